/* Loading and running ONNX models, short of memory. */
#include "tests/faults/sweep.h"

#include <ivyc/onnx.h>

#ifndef FIXTURE_FOLDER
#define FIXTURE_FOLDER "tests/onnx/fixtures"
#endif

static const struct network {
    const char *path;
    int rank;
    int64_t shape[4];
} networks[] = {{FIXTURE_FOLDER "/encoder-new.onnx", 3, {2, 3, 8}},
                {FIXTURE_FOLDER "/vision-old.onnx", 4, {1, 2, 9, 10}},
                {FIXTURE_FOLDER "/recurrent-old.onnx", 3, {1, 2, 3}},
                {FIXTURE_FOLDER "/control-old.onnx", 2, {2, 3}}};

static ivyc_tensor *result;

static ivyc_status load_and_run(void *user) {
    const struct network *network = user;
    ivyc_onnx *model = ivyc_onnx_load(network->path);
    ivyc_status status = ivyc_onnx_freeze(model, "*");
    if (status == IVYC_OK) {
        ivyc_function f = ivyc_onnx_function(model);
        ivyc_tensor *x = ivyc_ones((ivyc_ints){network->shape, network->rank}, IVYC_FLOAT32);
        status = f.fn(&x, &result, f.user);
    }
    ivyc_onnx_free(model);
    return status;
}

static void observe(void *user, bool acted) {
    (void)user;
    if (acted) see(result);
}

LOOP_TEST(a_model_loads_and_runs_or_says_why, COUNT(networks)) {
    test_backend = "ref";
    use_backend(UNPOOLED);
    ASSERT_SURVIVES(networks[row].path, .act = load_and_run, .observe = observe,
                    .user = (void *)&networks[row], .uses_system = true, .stride = 23);
}
