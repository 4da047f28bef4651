/* What the suites of the GPU backends' shared code have in common. They run on opencl. */
#ifndef TESTS_DEVICE_GPU_H
#define TESTS_DEVICE_GPU_H

#include "tests/compiler/helpers.h"

#include <stdlib.h>

/* Unlike the other suites, these have PoCL run kernels on threads of its own, as a GPU would. */
__attribute__((constructor)) static void run_asynchronously(void) { unsetenv("POCL_DEVICES"); }

#define GPU_TEST(name) GPU_LOOP_TEST(name, 1)
#define GPU_LOOP_TEST(name, rows)                                                                  \
    static void name##_on_gpu(int row);                                                            \
    LOOP_TEST(name, rows) {                                                                        \
        ASSERT_OK(ivyc_set_backend(test_backend = "opencl"));                                      \
        name##_on_gpu(row);                                                                        \
    }                                                                                              \
    static void name##_on_gpu(__attribute__((unused)) int row)

static inline ivyc_tensor *on_ref(const ivyc_tensor *x) { return ivyc_to_backend(x, "ref"); }

static inline ivyc_status read_status(const ivyc_tensor *x) {
    ck_assert_msg(x, "%s", ivyc_last_error());
    return on_ref(x) ? IVYC_OK : ivyc_last_status();
}

#define ASSERT_SPOILED(x, status, text)                                                            \
    ASSERT_FINE((ivyc_clear_error(), error_problem(read_status(x) == (status), status, text)))

#endif
