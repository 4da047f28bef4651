/* Random programs that nest the transforms give the same results as with loops and branches in C.
 * PROGRAM_SEEDS sets how many seeds each test runs, and FIRST_PROGRAM_SEED where they start. */
#include "tests/transforms/helpers.h"
#include "tests/transforms/program.h"

#include <stdlib.h>

enum { CALLS = 2, RESULTS = 3 };
enum route { EAGERLY = 1, BY_REPLAY = 2, BY_KERNELS = 4, STEP_BY_STEP = 8 };

/* Fourth derivatives of a few hundred operations lose several digits. */
static const double tolerance = 1e-9;

/* The outputs and the variable after each call. */
struct outcome {
    ivyc_tensor *results[CALLS][RESULTS];
    ivyc_random_state stream;
};

/* Each call has other inputs, and so takes other branches. Gives what went wrong, or NULL. */
static const char *run_calls(struct program *program, int seed, enum route route,
                             struct outcome *outcome) {
    struct node *root = program->nodes;
    ivyc_compiled_set_eager(root->compiled, route == STEP_BY_STEP);
    ivyc_seed((uint64_t)seed);
    for (int call = 0; call < CALLS; call++) {
        ivyc_tensor *inputs[2], **results = outcome->results[call];
        for (int i = 0; i < 2; i++)
            inputs[i] = ivyc_random_uniform(-1, 1, IVYC_INTS(LENGTH), IVYC_FLOAT64);
        if (route == EAGERLY ? run_node(inputs, results, &root->closed_frame)
                             : ivyc_call(root->compiled, inputs, results))
            return ivyc_last_error();
        if (route == BY_KERNELS && ivyc_compiled_fallback(root->compiled))
            return ivyc_compiled_fallback(root->compiled);
        results[2] = ivyc_add(program->variable, ivyc_scalar(0));
    }
    return ivyc_get_random_state(&outcome->stream) ? ivyc_last_error() : NULL;
}

static const char *difference(const struct outcome *got, const struct outcome *wanted) {
    const char *problem = NULL;
    for (int i = 0; i < CALLS * RESULTS && !problem; i++) {
        double *values = values_of(wanted->results[i / RESULTS][i % RESULTS]);
        problem = isfinite(values[0]) ? values_problem(got->results[i / RESULTS][i % RESULTS],
                                                       tolerance, values, LENGTH)
                                      : "the expected result is not finite";
        free(values);
    }
    if (problem || got->stream.position == wanted->stream.position) return problem;
    return "the stream of random numbers ends elsewhere";
}

static bool agrees(int seed, enum route route, const struct outcome *wanted) {
    struct program program;
    struct outcome got = {0};
    program_make(&program, seed, &library_toolkit);
    const char *problem = run_calls(&program, seed, route, &got);
    if (!problem) problem = difference(&got, wanted);
    if (problem) {
        fprintf(stderr, "[%s] seed %d, %s, ", test_backend, seed,
                route == EAGERLY        ? "eager"
                : route == STEP_BY_STEP ? "in eager mode"
                                        : "compiled");
        program_print(&program, stderr);
        fprintf(stderr, ": %s\n", problem);
    }
    program_free(&program);
    return !problem;
}

static void try_seed(const char *backend, int row, unsigned routes) {
    int seed = setting("FIRST_PROGRAM_SEED", 0) + row, failures = 0;
    struct program program;
    struct outcome wanted = {0};
    if (!(routes & BY_KERNELS)) setenv("IVYC_CC", "/no/compiler", 1);
    ASSERT_OK(ivyc_set_backend("ref"));
    program_make(&program, seed, &plain_toolkit);
    ASSERT_FINE(run_calls(&program, seed, EAGERLY, &wanted));
    program_free(&program);
    ASSERT_OK(ivyc_set_backend(test_backend = backend));
    for (unsigned route = EAGERLY; route <= STEP_BY_STEP; route *= 2)
        if (routes & route) failures += !agrees(seed, route, &wanted);
    ck_assert_msg(failures == 0, "seed %d failed", seed);
}

LONG_TEST(programs_match_on_ref, setting("PROGRAM_SEEDS", SANITIZED ? 20 : 120), row >= 80) {
    try_seed("ref", row, EAGERLY | BY_REPLAY | STEP_BY_STEP);
}

LOOP_TEST(programs_match_in_device_memory, setting("PROGRAM_SEEDS", 10)) {
    try_seed("device", row, EAGERLY | BY_REPLAY);
}

#ifdef WITH_OPENBLAS
LOOP_TEST(programs_match_on_openblas, setting("PROGRAM_SEEDS", 10)) {
    try_seed("openblas", row, EAGERLY | BY_REPLAY);
}

LONG_TEST(programs_match_in_kernels, setting("PROGRAM_SEEDS", 2), row >= 1) {
    try_seed("openblas", row, EAGERLY | BY_KERNELS);
}
#endif

#ifdef WITH_OPENCL
LONG_TEST(programs_match_on_a_gpu, setting("PROGRAM_SEEDS", 1), true) {
    try_seed("opencl", row, EAGERLY | (getenv("ALL_COMPILED") ? BY_KERNELS : 0));
}
#endif
