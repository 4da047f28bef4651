/* What the shared code asks of a driver, and what it does when one has limits. This program defines
 * a few OpenCL functions, which the backend then calls in place of the real ones. */
#define CL_TARGET_OPENCL_VERSION 120
#include "tests/backends/device/gpu.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    bool lacks_float64, lacks_platforms;
    size_t largest_group, room; /* 0 for no limit */
    size_t allocated;
    int waits, allocations;
} driver;

#define INTERPOSED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(&function))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

INTERPOSED cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    enum { NO_PLATFORM = -1001 };
    return driver.lacks_platforms ? NO_PLATFORM : REAL(clGetPlatformIDs)(room, platforms, count);
}

INTERPOSED cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t room, void *answer,
                                  size_t *size) {
    cl_int code = REAL(clGetDeviceInfo)(id, what, room, answer, size);
    if (answer && what == CL_DEVICE_DOUBLE_FP_CONFIG && driver.lacks_float64)
        memset(answer, 0, room);
    if (answer && what == CL_DEVICE_MAX_WORK_GROUP_SIZE && driver.largest_group)
        *(size_t *)answer = driver.largest_group;
    return code;
}

INTERPOSED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                                const char **texts, const size_t *lengths,
                                                cl_int *code) {
    const char *refusing[] = {texts[0], "\n#define double no_such_type\n", texts[count - 1]};
    return driver.lacks_float64
               ? REAL(clCreateProgramWithSource)(context, 3, refusing, NULL, code)
               : REAL(clCreateProgramWithSource)(context, count, texts, lengths, code);
}

INTERPOSED cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *from,
                                 cl_int *code) {
    if (flags & CL_MEM_ALLOC_HOST_PTR)
        return REAL(clCreateBuffer)(context, flags, size, from, code);
    if (driver.room && driver.allocated + size > driver.room) return NULL;
    driver.allocated += size;
    driver.allocations++;
    return REAL(clCreateBuffer)(context, flags, size, from, code);
}

INTERPOSED cl_int clReleaseMemObject(cl_mem memory) {
    size_t size = 0;
    REAL(clGetMemObjectInfo)(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    driver.allocated -= size;
    return REAL(clReleaseMemObject)(memory);
}

INTERPOSED cl_int clFinish(cl_command_queue queue) {
    driver.waits++;
    return REAL(clFinish)(queue);
}

INTERPOSED cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    driver.waits++;
    return REAL(clWaitForEvents)(count, events);
}

TEST(choosing_a_device_that_is_not_there_says_why) {
    ASSERT_FAILS(ivyc_set_backend("opencl:99"), IVYC_ERROR_BACKEND, "no OpenCL device 99");
    ASSERT_FAILS(ivyc_set_backend("opencl:-1"), IVYC_ERROR_BACKEND, "number, not '-1'");
    driver.lacks_platforms = true;
    ASSERT_FAILS(ivyc_set_backend("opencl"), IVYC_ERROR_BACKEND, "no OpenCL driver is installed");
}

CALLBACK(mean_square) {
    out[0] = ivyc_reduce_mean(ivyc_mul(ivyc_square(in[0]), in[1]), IVYC_ALL_AXES, false);
}

TEST(a_device_with_no_float64_says_so_and_does_the_rest) {
    driver.lacks_float64 = true;
    driver.largest_group = 100;
    ASSERT_OK(ivyc_set_backend("opencl"));
    ivyc_tensor *x = VECTOR(1, 2, 3, 6), *wide = VECTOR_OF(IVYC_FLOAT64, 0.1, 2), *result;
    ASSERT_VALUES(wide, 0.1, 2);
    ASSERT_NULL(ivyc_add(wide, wide), IVYC_ERROR_DTYPE, "opencl:0 has no float64");
    ASSERT_VALUES(ivyc_cast(wide, IVYC_FLOAT32), 0.1F, 2);
    ASSERT_VALUES(ivyc_reduce_var(x, IVYC_ALL_AXES, false, 0), 3.5);
    ASSERT_VALUES(ivyc_arange(0, 1, 0.25, IVYC_FLOAT32), 0, 0.25, 0.5, 0.75);
    ASSERT_VALUES(ivyc_linspace(ivyc_scalar(0), ivyc_scalar(1), 3, 0, IVYC_FLOAT32), 0, 0.5, 1);
    ASSERT_VALUES(ivyc_multinomial(VECTOR(0, 5, 0), 2, true), 1, 1);
    ASSERT_CLOSE(ivyc_det(F32(IVYC_INTS(2, 2), 1, 2, 3, 4)), 1e-6, -2);
    ASSERT_OK(ivyc_svd(F32(IVYC_INTS(2, 2), 1, 2, 0, 1e-20), NULL, &result, NULL));
    ASSERT_CLOSE(ivyc_mul(result, VECTOR(1, 1e20)), 1e-6, sqrt(5), sqrt(0.2));
    ASSERT_OK(ivyc_svd(ivyc_ones(IVYC_INTS(4, 4), IVYC_FLOAT32), NULL, &result, NULL));
    ASSERT_CLOSE(result, 1e-6, 4, 0, 0, 0);
    ASSERT_OK(ivyc_eigh(F32(IVYC_INTS(2, 2), 1e30, 1e20, 1e20, 3e10), &result, NULL));
    ASSERT_CLOSE(result, 1e-6, 2e10, 1e30);
    ASSERT_CLOSE(ivyc_gelu(VECTOR(1)), 1e-6, 0.8413447460685429);

    ivyc_tensor *ones = ivyc_broadcast_to(VECTOR(1), IVYC_INTS(25165824));
    ASSERT_VALUES(sum_of(ones), 25165824);
    ASSERT_VALUES(ivyc_slice(ivyc_cumsum(VECTOR(0x1p24, 1, 1), 0), "-1"), 0x1p24 + 2);

    ivyc_compiled *fn = ivyc_compile_fn(mean_square, NULL, 2, 1);
    ASSERT_RUNS(fn, ((ivyc_tensor *[]){x, ivyc_scalar(2)}), &result);
    ASSERT_VALUES(result, 25);
    ASSERT_FAILS(ivyc_call(fn, (ivyc_tensor *[]){wide, wide}, &result), IVYC_ERROR_DTYPE,
                 "no float64");
    ivyc_compiled_free(fn);
}

enum { MEGABYTE = 1 << 20, FLOATS_IN_ONE = MEGABYTE / sizeof(float) };

GPU_TEST(running_out_of_memory_can_be_recovered_from) {
    driver.room = (size_t)10 * MEGABYTE;
    ivyc_tensor *x = ivyc_ones(IVYC_INTS(INT64_C(4) * FLOATS_IN_ONE), IVYC_FLOAT32),
                *y = ivyc_neg(x);
    ASSERT_NULL(ivyc_neg(x), IVYC_ERROR_MEMORY, "out of device memory");
    ivyc_free(y);
    /* This needs the memory that the pool holds, and the sort then needs working space. */
    ivyc_tensor *part = ivyc_neg(ivyc_slice(x, ":%d", FLOATS_IN_ONE));
    ASSERT_NULL(ivyc_sort(part, 0), IVYC_ERROR_MEMORY, "working space");
    ivyc_free(x);
    ASSERT_VALUES(ivyc_slice(ivyc_sort(ivyc_slice(part, ":50000"), 0), "0"), -1);
    ASSERT_VALUES(sum_of(part), -FLOATS_IN_ONE);
}

CALLBACK(grow_then_sort) {
    ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], ivyc_scalar(1))));
    out[0] = ivyc_slice(ivyc_sort(in[0], 0), "0");
}

GPU_TEST(a_call_that_runs_out_of_memory_changes_no_variable) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1)),
                *x = ivyc_ones(IVYC_INTS(FLOATS_IN_ONE), IVYC_FLOAT32), *least;
    ivyc_compiled *fn = ivyc_compile_fn(grow_then_sort, &v, 1, 1);
    int failures = 0;
    for (driver.room = driver.allocated + MEGABYTE; ivyc_call(fn, &x, &least) != IVYC_OK;
         driver.room += MEGABYTE, failures++) {
        ASSERT_ERROR(IVYC_ERROR_MEMORY, "out of device memory");
        ASSERT_VALUES(v, 1);
    }
    ck_assert_int_ge(failures, 4);
    ASSERT_VALUES(v, 2);
    ASSERT_VALUES(least, 1);
    ivyc_compiled_free(fn);
    ivyc_free(v);
}

/* Inputs: a batch and a rate. */
CALLBACK(noisy_step) {
    ivyc_tensor *noise = ivyc_random_uniform(0, 1, IVYC_INTS(8, 8), IVYC_FLOAT32),
                *change = ivyc_matmul(ivyc_floor(ivyc_mul(noise, ivyc_scalar(4))), in[0]);
    out[0] = ivyc_gather(ivyc_sort(change, 1), VECTOR_OF(IVYC_INT64, 0, -1), 0);
    out[1] = ivyc_mul(in[1], ivyc_scalar(2));
    ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], ivyc_mul(change, out[1]))));
}

static ivyc_tensor *train(const char *backend, int steps) {
    ASSERT_OK(ivyc_set_backend(backend));
    ivyc_seed(5);
    ivyc_tensor *v = ivyc_variable(ivyc_zeros(IVYC_INTS(8, 8), IVYC_FLOAT32)),
                *batches = counting(IVYC_INTS(steps, 8, 8), IVYC_FLOAT32), *outputs[2];
    ivyc_compiled *fn = ivyc_compile_fn(noisy_step, &v, 2, 2);
    for (int step = 0; step < steps; step++) {
        if (step == 5) driver.waits = driver.allocations = 0;
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *inputs[] = {ivyc_slice(batches, "%d", step), ivyc_scalar(step % 3)};
        ASSERT_OK(ivyc_call(fn, inputs, outputs));
        ASSERT_VALUES(outputs[1], 2 * (step % 3));
        ASSERT_OK(ivyc_assign_slice(v, ivyc_slice(outputs[0], "1"), "%d", step % 8));
        ivyc_scope_end(scope);
    }
    ck_assert_int_eq(driver.waits, 0);
    ck_assert(SANITIZED || driver.allocations == 0);
    ivyc_tensor *result = on_ref(v);
    ivyc_compiled_free(fn);
    ivyc_free(v);
    return result;
}

TEST(a_training_loop_neither_waits_nor_allocates) {
    ivyc_tensor *wanted = train("ref", 30);
    ASSERT_SAME_BITS(train("opencl", 30), wanted);
}

CALLBACK(sorted) { out[0] = ivyc_sort(in[0], 0); }

GPU_TEST(a_graph_does_not_outlive_its_working_space) {
    ivyc_tensor *x = ivyc_neg(counting(IVYC_INTS(100), IVYC_FLOAT32)), *result;
    ivyc_compiled *fn = ivyc_compile_fn(sorted, NULL, 1, 1);
    for (int call = 0; call < 12; call++) {
        if (call % 5 == 4) ivyc_sort(ivyc_ones(IVYC_INTS(INT64_C(5000) * call), IVYC_FLOAT32), 0);
        ASSERT_RUNS(fn, &x, &result);
        ASSERT_SAME_BITS(result, ivyc_sort(on_ref(x), 0));
        ivyc_free(result);
    }
    ivyc_compiled_free(fn);
}

enum { MANY_INPUTS = 100 };

CALLBACK(add_all) {
    out[0] = in[0];
    for (int i = 1; i < MANY_INPUTS; i++) out[0] = ivyc_add(out[0], in[i]);
}

GPU_TEST(a_kernel_with_too_many_buffers_is_replayed) {
    ivyc_tensor *inputs[MANY_INPUTS], *result;
    for (int i = 0; i < MANY_INPUTS; i++) inputs[i] = VECTOR(i, 1);
    ivyc_compiled *fn = ivyc_compile_fn(add_all, NULL, MANY_INPUTS, 1);
    ASSERT_OK(ivyc_call(fn, inputs, &result));
    ASSERT_VALUES(result, 4950, 100);
    ck_assert_ptr_nonnull(strstr(ivyc_compiled_fallback(fn), "more buffers"));
    ivyc_compiled_free(fn);
}

GPU_TEST(a_forked_child_gets_an_error_and_does_not_hang) {
    ivyc_tensor *x = VECTOR(1, 2);
    pid_t child = fork();
    if (child == 0) {
        bool refused = !ivyc_neg(x) && strstr(ivyc_last_error(), "forked") && !on_ref(x);
        ivyc_free(x);
        ivyc_pool_trim();
        _exit(!refused);
    }
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ASSERT_VALUES(ivyc_neg(x), -1, -2);
}

GPU_TEST(two_names_for_a_device_are_one_backend) {
    ASSERT_VALUES(ivyc_add(VECTOR(1), ivyc_to_backend(VECTOR(2), "opencl:0")), 3);
}

/* From here on no kernel can be built, since its source cannot be dumped. */
GPU_TEST(an_update_needs_no_kernel_that_could_fail_to_build) {
    ivyc_tensor *vs[] = {ivyc_variable(VECTOR(0)), ivyc_variable(VECTOR_OF(IVYC_FLOAT64, 0))},
                *grads[] = {VECTOR(1), VECTOR_OF(IVYC_FLOAT64, 1)};
    for (int i = 0; i < 2; i++) ASSERT_OK(ivyc_assign_slice(vs[i], ivyc_scalar(0), "..."));
    setenv("IVYC_DUMP_KERNELS", scratch_path("absent"), 1);
    ASSERT_NULL(ivyc_exp(grads[0]), IVYC_ERROR_IO, "IVYC_DUMP_KERNELS");
    ASSERT_OK(ivyc_gradient_descent_update(vs, grads, 2, ivyc_scalar(2)));
    for (int i = 0; i < 2; i++) {
        ck_assert_double_eq(ivyc_item(vs[i]), -2);
        ivyc_free(vs[i]);
    }
}

static ivyc_status add_entry(ivyc_tensor *const *in, ivyc_tensor **out, void *table) {
    out[0] = ivyc_add(in[0], ivyc_dynamic_slice(table, in[1], 1, 0));
    return IVYC_OK;
}

static ivyc_status add_entries(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    return ivyc_scan(IVYC_FUNCTION(add_entry, in[2], 2, 1), in, 1, out, NULL);
}

/* Every step could fail, and the host keeps records for only 64 such calls. */
GPU_LOOP_TEST(a_loop_of_fixed_length_never_waits, 2) {
    ivyc_tensor *offsets = ivyc_ones(IVYC_INTS(200), IVYC_INT64), *sum;
    ivyc_tensor *in[] = {VECTOR(0), offsets, VECTOR(5, 3)};
    ivyc_compiled *fn = ivyc_compile_fn(add_entries, NULL, 3, 1);
    for (int round = 0; round < 2; round++) {
        int waits = driver.waits;
        ASSERT_OK(row ? ivyc_call(fn, in, &sum) : add_entries(in, &sum, NULL));
        if (round > 0) ck_assert_int_eq(driver.waits, waits);
        ASSERT_VALUES(sum, 600);
    }
    in[1] = ivyc_set_slice(offsets, ivyc_scalar_int(7), "100");
    ASSERT_OK(row ? ivyc_call(fn, in, &sum) : add_entries(in, &sum, NULL));
    ASSERT_SPOILED(sum, IVYC_ERROR_INDEX, "index 7 is out of range");
    ASSERT_VALUES(ivyc_gather(in[2], VECTOR_OF(IVYC_INT64, 1), 0), 3);
    ivyc_compiled_free(fn);
}
