/* The compiler's random graphs, as the bodies of loops and branches, give the same results compiled
 * as they do in a C loop on ref. They are large enough for tiles and threads, and update variables
 * and carried values in place. GRAPH_SEEDS and FIRST_GRAPH_SEED choose the seeds. */
#include "tests/compiler/graphs.h"
#include "tests/transforms/helpers.h"

#include <stdlib.h>
#include <string.h>

/* The loop carries two tensors and the number of the step, and slices one tensor. */
enum { STEPS = 3, CARRIED = 3, EXACT_OUTPUTS = OUTPUTS - 1 };
enum { RESULTS = CARRIED + EXACT_OUTPUTS };

struct loop {
    enum family family;
    int seed;
    bool branches; /* the graph is skipped at step 1, and gives nothing but the carried values */
    bool is_in_c;
    ivyc_tensor *variables[VARIABLES];
};

CALLBACK(play_graph) {
    const struct loop *loop = user;
    struct graph g = {
        .family = loop->family, .calls = !loop->branches, .state = (uint64_t)loop->seed << 16};
    ivyc_tensor *outputs[OUTPUTS];
    memcpy(g.variables, loop->variables, sizeof g.variables);
    play(&g, IVYC_LIST(in[0], in[1], in[3], ivyc_scalar(1.5)), outputs);
    ivyc_tensor *first = successor_of(&g, in[0], NULL);
    /* A variable's handle would follow the next step's assignments. */
    out[0] = ivyc_stop_gradient(first);
    out[1] = ivyc_stop_gradient(successor_of(&g, in[1], first));
    out[2] = plus(in[2], 1);
    for (int i = 0; !loop->branches && i < EXACT_OUTPUTS; i++)
        out[CARRIED + i] = ivyc_stop_gradient(outputs[i]);
    return IVYC_OK;
}

FORMULA(skip_graph, in[1], in[0], plus(in[2], 1))

CALLBACK(body) {
    const struct loop *loop = user;
    if (!loop->branches) return play_graph(in, out, user);
    if (loop->is_in_c) return (ivyc_item(in[2]) == 1 ? skip_graph : play_graph)(in, out, user);
    return ivyc_cond(ivyc_equal(in[2], ivyc_scalar_int(1)), FN(skip_graph, CARRIED + 1, CARRIED),
                     IVYC_FUNCTION(play_graph, user, CARRIED + 1, CARRIED), in, out);
}

static int count_results(const struct loop *loop) { return loop->branches ? CARRIED : RESULTS; }

CALLBACK(by_scan) {
    return ivyc_scan(IVYC_FUNCTION(body, user, CARRIED + 1, count_results(user)), in, CARRIED, out,
                     NULL);
}

CALLBACK(by_c_loop) {
    ivyc_tensor *operands[] = {in[0], in[1], in[2], NULL}, *rows[RESULTS][STEPS];
    for (int step = 0; step < STEPS; step++) {
        operands[CARRIED] = ivyc_slice(in[CARRIED], "%d", step);
        ASSERT_OK(body(operands, out, user));
        memcpy(operands, out, CARRIED * sizeof *out);
        for (int i = CARRIED; i < count_results(user); i++) rows[i][step] = out[i];
    }
    for (int i = CARRIED; i < count_results(user); i++) out[i] = ivyc_stack(rows[i], STEPS, 0);
    return IVYC_OK;
}

/* The variables' final values follow the loop's results. */
static void run_loop(struct loop loop, const char *backend, ivyc_tensor **results) {
    static const struct shape shapes[FAMILIES][3] = {
        [SMALL] = {{{19}, 1}, {{5, 13}, 2}, {{3, 4, 7}, 3}},
        [STENCIL] = {{{131, 67}, 2}, {{23, 19, 26}, 3}, {{300, 200}, 2}},
        [PIPELINE] = {{{1100, 45}, 2}, {{40, 30, 37}, 3}, {{12, 5001}, 2}}};
    ivyc_ints shape = ints_of(&shapes[loop.family][loop.seed / FAMILIES % 3]);
    ivyc_dtype dtype = loop.seed % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64;
    ivyc_tensor *sources[2 + VARIABLES + STEPS];
    ASSERT_OK(ivyc_set_backend(test_backend = backend));
    ivyc_seed((uint64_t)loop.seed);
    for (int i = 0; i < COUNT(sources); i++) sources[i] = ivyc_random_uniform(-6, 6, shape, dtype);
    for (int i = 0; i < VARIABLES; i++) loop.variables[i] = ivyc_variable(sources[2 + i]);
    int count = count_results(&loop);
    ASSERT_OK(run(
        loop.is_in_c ? DIRECTLY : COMPILED,
        IVYC_FUNCTION(loop.is_in_c ? by_c_loop : by_scan, &loop, CARRIED + 1, count),
        IVYC_LIST(sources[0], sources[1], INDEX(0), ivyc_stack(&sources[2 + VARIABLES], STEPS, 0)),
        results));
    for (int i = 0; i < VARIABLES; i++) {
        results[count + i] = ivyc_stop_gradient(loop.variables[i]);
        ivyc_free(loop.variables[i]);
    }
}

static void check_seed(const char *backend, int row) {
    int seed = setting("FIRST_GRAPH_SEED", 0) + row;
    struct loop loop = {seed % FAMILIES, seed, .branches = seed % 4 == 1};
    ivyc_tensor *got[RESULTS + VARIABLES], *wanted[RESULTS + VARIABLES];
    run_loop(loop, backend, got);
    loop.is_in_c = true;
    run_loop(loop, "ref", wanted);
    for (int i = 0; i < count_results(&loop) + VARIABLES; i++) {
        double *values = values_of(wanted[i]);
        const char *problem = shape_problem(got[i], ivyc_shape(wanted[i]));
        if (!problem) problem = dtype_problem(got[i], ivyc_get_dtype(wanted[i]));
        if (!problem) problem = values_problem(got[i], 0, values, ivyc_size(wanted[i]));
        ck_assert_msg(!problem, "seed %d, result %d: %s", seed, i, problem);
        free(values);
    }
}

LONG_TEST(bodies_match_ref, setting("GRAPH_SEEDS", 6), row >= 2) { check_seed("openblas", row); }

#ifdef WITH_OPENCL
LONG_TEST(bodies_match_ref_on_a_gpu, setting("GRAPH_SEEDS", 1), true) { check_seed("opencl", row); }
#endif
