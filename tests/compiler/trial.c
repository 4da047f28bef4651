/* Runs the graphs of one seed, compiled and eagerly, and compares them. */
#include "tests/compiler/graphs.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_GRAPHS = 6, CALLS = 2, RESULTS = OUTPUTS + VARIABLES };

/* One backend's run. A graph's results are its outputs, and then what its variables hold. */
struct side {
    const char *backend; /* that compiles */
    enum family family;
    int seed, graphs;
    ivyc_tensor *variables[MOST_GRAPHS][VARIABLES];
    ivyc_tensor *results[CALLS][MOST_GRAPHS][RESULTS];
    char *listings[MOST_GRAPHS];
    ivyc_random_state stream;
};

enum purpose { FOR_MOVES, FOR_SHAPE, FOR_VARIABLES, FOR_INPUTS };

static struct graph start(const struct side *side, int graph, enum purpose purpose) {
    return (struct graph){.family = side->family,
                          .calls = side->seed % 3 != 0,
                          .state = (uint64_t)side->seed << 16 | (uint64_t)(graph << 8) | purpose};
}

/* The shape that most of a graph's sources have. */
static struct shape usual_shape(const struct side *side, int graph) {
    static const struct shape large[] = {{{60, 40, 37}, 3},    {{300, 700}, 2},  {{131, 67}, 2},
                                         {{23, 19, 26}, 3},    {{1100, 45}, 2},  {{12, 9001}, 2},
                                         {{41, 9, 11, 13}, 4}, {{97, 300, 3}, 3}};
    static const int lengths[] = {1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 19, 37, 70, 131};
    if (side->family != SMALL) return large[side->seed % COUNT(large)];
    struct graph g = start(side, graph, FOR_SHAPE);
    struct shape shape = {.rank = one_in(&g, 20) ? 0 : 1 + choose(&g, 4)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] = lengths[choose(&g, COUNT(lengths) - 3 * (shape.rank - 1))];
    return shape;
}

static ivyc_tensor *source(struct graph *g, struct shape shape, int call) {
    static const double rare[] = {NAN, INFINITY, -INFINITY, 1e30, -3e9};
    ivyc_dtype dtype = one_in(g, g->family == SMALL ? 3 : 12) ? IVYC_BOOL + choose(g, 4)
                                                              : IVYC_FLOAT32 + choose(g, 2);
    bool strided = shape.rank > 0 && one_in(g, 4), special = one_in(g, 4);
    if (strided) shape.lengths[shape.rank - 1] *= 2;
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) count *= shape.lengths[axis];
    double *values = malloc((size_t)count * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = special && one_in(g, 40) ? rare[choose(g, COUNT(rare))]
                                             : (choose(g, 81) - 40 + call) / 7.0;
    ivyc_tensor *x =
        ivyc_array(values, (size_t)count * sizeof *values, ints_of(&shape), IVYC_FLOAT64);
    free(values);
    x = ivyc_cast(x, dtype);
    return strided ? ivyc_slice(x, "..., ::-2") : x;
}

/* Each call gets the same shapes and types, with other values. */
static void make_inputs(const struct side *side, int graph, int call, ivyc_tensor **inputs) {
    struct graph g = start(side, graph, FOR_INPUTS);
    for (int i = 0; i < INPUTS - 1; i++) {
        int kind = choose(&g, 16);
        ivyc_tensor *variable = side->variables[graph][choose(&g, VARIABLES)];
        struct shape shape = usual_shape(side, graph);
        if (kind == 3 && shape.rank > 0) shape.lengths[choose(&g, shape.rank)] = 1;
        if (kind == 4 && shape.rank > 0) shape.lengths[0] += 3;
        inputs[i] = kind == 0            ? variable
                    : kind == 1          ? ivyc_slice(variable, "...")
                    : kind == 2 && i > 0 ? inputs[0]
                                         : source(&g, shape, call);
    }
    inputs[INPUTS - 1] = one_in(&g, 2) ? ivyc_scalar(1.5 - call) : ivyc_scalar_int(2 + call);
}

static ivyc_status play_all(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    struct side *side = user;
    for (size_t graph = 0; graph < (size_t)side->graphs; graph++) {
        struct graph g = start(side, (int)graph, FOR_MOVES);
        size_t length;
        memcpy(g.variables, side->variables[graph], sizeof g.variables);
        if (!side->listings[graph]) g.listing = open_memstream(&side->listings[graph], &length);
        play(&g, inputs + graph * INPUTS, outputs + graph * OUTPUTS);
        if (g.listing) (void)fclose(g.listing);
    }
    return IVYC_OK;
}

/* A copy that shares no storage, and so does not keep a variable from changing in place. */
static ivyc_tensor *copy_of(const ivyc_tensor *x) {
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(ivyc_get_dtype(x));
    void *data = malloc(bytes + 1);
    ASSERT_OK(ivyc_to_host(x, data, bytes, ivyc_get_dtype(x)));
    ivyc_tensor *copy = ivyc_array(data, bytes, ivyc_shape(x), ivyc_get_dtype(x));
    free(data);
    return copy;
}

/* Gives what went wrong, or NULL. Compiled outputs are not copied, so that the second call is seen
 * if it changes those of the first. */
static const char *run_calls(struct side *side, ivyc_compiled *fn) {
    for (int call = 0; call < CALLS; call++) {
        ivyc_tensor *inputs[MOST_GRAPHS * INPUTS], *outputs[MOST_GRAPHS * OUTPUTS];
        for (int graph = 0; graph < side->graphs; graph++)
            make_inputs(side, graph, call, inputs + (size_t)graph * INPUTS);
        if ((fn ? ivyc_call(fn, inputs, outputs) : play_all(inputs, outputs, side)) != IVYC_OK)
            return ivyc_last_error();
        if (ivyc_compiled_fallback(fn)) return ivyc_compiled_fallback(fn);
        for (int graph = 0; graph < side->graphs; graph++)
            for (int i = 0; i < RESULTS; i++) {
                ivyc_tensor *x = i < OUTPUTS ? outputs[graph * OUTPUTS + i]
                                             : side->variables[graph][i - OUTPUTS];
                side->results[call][graph][i] = fn && i < OUTPUTS ? x : copy_of(x);
            }
    }
    return fn && ivyc_compiled_traces(fn) != 1 ? "it was traced twice" : NULL;
}

static bool run_side(struct side *side, bool compiles) {
    ASSERT_OK(ivyc_set_backend(compiles ? side->backend : "ref"));
    for (int graph = 0; graph < side->graphs; graph++) {
        struct graph g = start(side, graph, FOR_VARIABLES);
        ivyc_scope scope = ivyc_scope_begin();
        for (int i = 0; i < VARIABLES; i++)
            side->variables[graph][i] = ivyc_variable(source(&g, usual_shape(side, graph), 0));
        ivyc_scope_end(scope);
    }
    ivyc_seed((uint64_t)side->seed);
    ivyc_compiled *fn =
        compiles ? ivyc_compile_fn(play_all, side, side->graphs * INPUTS, side->graphs * OUTPUTS)
                 : NULL;
    const char *problem = run_calls(side, fn);
    if (problem) fprintf(stderr, "seed %d: %s\n", side->seed, problem);
    for (int graph = 0; graph < side->graphs; graph++) {
        if (problem && side->listings[graph]) fputs(side->listings[graph], stderr);
        for (int i = 0; i < VARIABLES; i++) ivyc_free(side->variables[graph][i]);
    }
    ivyc_compiled_free(fn);
    ASSERT_OK(ivyc_get_random_state(&side->stream));
    return !problem;
}

static bool agree(const ivyc_tensor *got, const ivyc_tensor *wanted, double tolerance) {
    const char *problem = shape_problem(got, ivyc_shape(wanted));
    if (!problem) problem = dtype_problem(got, ivyc_get_dtype(wanted));
    if (!problem && ivyc_get_dtype(wanted) < IVYC_FLOAT32) {
        problem = bits_problem(got, wanted);
    } else if (!problem) {
        double *values = values_of(wanted);
        problem = values_problem(got, tolerance, values, ivyc_size(wanted));
        free(values);
    }
    if (problem) fprintf(stderr, "%s\n", problem);
    return !problem;
}

static bool sides_agree(const struct side *compiled, const struct side *eager) {
    for (int call = 0; call < CALLS; call++)
        for (int graph = 0; graph < eager->graphs; graph++)
            for (int i = 0; i < RESULTS; i++) {
                if (agree(compiled->results[call][graph][i], eager->results[call][graph][i],
                          i == OUTPUTS - 1 ? 1e-12 : 0))
                    continue;
                fprintf(stderr, "in %s %d of call %d, graph %d, seed %d:\n%s",
                        i < OUTPUTS ? "output" : "variable", i % OUTPUTS, call, graph, eager->seed,
                        eager->listings[graph]);
                return false;
            }
    if (compiled->stream.position == eager->stream.position) return true;
    fprintf(stderr, "seed %d: the random streams end in different places\n", eager->seed);
    return false;
}

/* Which NaN an operation passes on is left to the processor, so they all count as one. */
static void mix_into(uint64_t *digest, const ivyc_tensor *x) {
    double *values = values_of(x);
    for (int64_t i = 0, count = ivyc_size(x); i < count; i++) {
        uint64_t bits = 1;
        if (!isnan(values[i])) memcpy(&bits, &values[i], sizeof bits);
        *digest = (*digest ^ *digest >> 29 ^ bits) * UINT64_C(0xD6E8FEB86659FD93);
    }
    free(values);
}

bool try_seed(const char *backend, enum family family, int seed, bool checks, uint64_t *digest) {
    struct side compiled = {.backend = backend,
                            .family = family,
                            .seed = seed,
                            .graphs = family == SMALL ? MOST_GRAPHS : 1},
                eager = compiled;
    ivyc_scope scope = ivyc_scope_begin();
    bool fine = run_side(&compiled, true) &&
                (!checks || (run_side(&eager, false) && sides_agree(&compiled, &eager)));
    for (int graph = 0; graph < compiled.graphs; graph++) {
        for (int i = 0; i < RESULTS && fine; i++)
            mix_into(digest, compiled.results[CALLS - 1][graph][i]);
        free(compiled.listings[graph]);
        free(eager.listings[graph]);
    }
    ivyc_scope_end(scope);
    return fine;
}
