/* float16 and bfloat16 give what float32 gives on the same values, rounded. */
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"

#include <string.h>

static ivyc_dtype half;

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0) names++;
    return *names != NULL;
}
#define IS_AMONG(name, ...) is_among(name, (const char *[]){__VA_ARGS__, NULL})

static ivyc_status run_traced(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct trial *trial = ((void **)user)[0];
    struct arguments a = *(struct arguments *)((void **)user)[1];
    ivyc_tensor *tensors[MOST_OPERANDS];
    for (int i = 0; i < a.num_tensors; i++)
        tensors[i] = a.tensors[i] == IVYC_NONE ? a.tensors[i] : *in++;
    a.tensors = tensors;
    return trial->function->run(&a, out) < 0 ? ivyc_last_status() : IVYC_OK;
}

static void check_compiled(const struct trial *trial, struct arguments *a, ivyc_tensor **eager,
                           int count) {
    ivyc_tensor *in[MOST_OPERANDS], *out[MOST_RESULTS];
    int inputs = 0;
    for (int i = 0; i < a->num_tensors; i++)
        if (a->tensors[i] != IVYC_NONE) in[inputs++] = a->tensors[i];
    ivyc_compiled *fn = ivyc_compile_fn(run_traced, (const void *[]){trial, a}, inputs, count);
    ivyc_seed(ORACLE_SEED);
    bool ran = ivyc_call(fn, in, out) == IVYC_OK;
    report(trial, "compiled", 0, ran ? NULL : ivyc_last_error());
    for (int i = 0; i < count && ran; i++)
        report(trial, "compiled", i,
               difference(ivyc_cast(out[i], IVYC_FLOAT32), ivyc_cast(eager[i], IVYC_FLOAT32),
                          (struct tolerance){0, 0x1p-7, 1e-4, false}));
    ivyc_compiled_free(fn);
}

static void check_trial(const struct trial *trial) {
    /* These make several calls, and round in each. A GPU builds a kernel for each trial. */
    if (IS_AMONG(trial->module, "transforms", "gradients") || strstr(trial->key, "v[") ||
        (is_on_gpu() && random_between(0, 49) > 0))
        return;
    struct arguments narrow, wide;
    ASSERT_OK(arguments_build(&narrow, trial->text, half, DENSE, 0));
    ASSERT_OK(arguments_build(&wide, trial->text, IVYC_FLOAT32, DENSE, 0));
    bool has_halves = false;
    for (int i = 0; i < wide.num_tensors; i++) {
        if (narrow.tensors[i] == IVYC_NONE || ivyc_get_dtype(narrow.tensors[i]) != half) continue;
        has_halves = true;
        ivyc_free(wide.tensors[i]);
        wide.tensors[i] = ivyc_keep(ivyc_cast(narrow.tensors[i], IVYC_FLOAT32));
    }
    ivyc_tensor *found[MOST_RESULTS], *expected[MOST_RESULTS];
    int count = has_halves ? run_trial(trial, &wide, expected) : -1;
    if (count > 0 && run_trial(trial, &narrow, found) != count) {
        report(trial, ivyc_dtype_name(half), 0, ivyc_last_error());
        count = 0;
    }
    struct tolerance within = {0, half == IVYC_FLOAT16 ? 0x1p-10 : 0x1p-7, 1e-5, false};
    for (int i = 0; i < count; i++) {
        bool is_rounded = ivyc_get_dtype(expected[i]) == IVYC_FLOAT32 &&
                          !strstr(trial->key, "f[") &&
                          !IS_AMONG(trial->function->name, "quantise", "cast");
        ivyc_tensor *wanted = is_rounded ? ivyc_cast(expected[i], half) : expected[i];
        report(trial, ivyc_dtype_name(half), i,
               ivyc_get_dtype(found[i]) != ivyc_get_dtype(wanted)
                   ? "it has the wrong type"
                   : difference(ivyc_cast(found[i], IVYC_FLOAT32), ivyc_cast(wanted, IVYC_FLOAT32),
                                within));
    }
    bool is_sampled = strcmp(test_backend, "ref") == 0 || random_between(0, 99) == 0;
    if (count > 0 && is_sampled && !(trial->function->traits & EAGER_ONLY))
        check_compiled(trial, &narrow, found, count);
    arguments_free(&narrow);
    arguments_free(&wide);
}

BACKEND_LOOP_TEST(every_function_rounds_once, 2) {
    half = row ? IVYC_BFLOAT16 : IVYC_FLOAT16;
    for (const struct module *module = modules; module->name; module++)
        each_trial(module, TYPE(FLOAT32), check_trial);
    fail_if_reported();
}

BACKEND_LOOP_TEST(sums_are_taken_in_float32, 2) {
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(2, 8192), row ? IVYC_BFLOAT16 : IVYC_FLOAT16);
    ASSERT_VALUES(ivyc_reduce_sum(ones, IVYC_INTS(1), false), 8192, 8192);
    ASSERT_VALUES(ivyc_linear(ones, ones, IVYC_NONE), 8192, 8192, 8192, 8192);
    ASSERT_VALUES(ivyc_slice(ivyc_cumsum(ones, 1), ":, -1"), 8192, 8192);
    ASSERT_DTYPE(ivyc_matmul(ones, ivyc_swapaxes(ones, 0, 1)), ivyc_get_dtype(ones));
}

BACKEND_TEST(promotion_is_pytorchs) {
    ivyc_tensor *h = VECTOR_OF(IVYC_FLOAT16, 1, 2048), *b = VECTOR_OF(IVYC_BFLOAT16, 1, 256);
    ASSERT_DTYPE(ivyc_add(h, b), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_add(h, VECTOR_OF(IVYC_INT64, 1, 2)), IVYC_FLOAT16);
    ASSERT_DTYPE(ivyc_mul(b, F64(IVYC_RANK0, 2)), IVYC_BFLOAT16);
    ASSERT_DTYPE(ivyc_mul(b, VECTOR(1, 2)), IVYC_FLOAT32);
    ASSERT_VALUES(ivyc_add(h, ivyc_scalar(1)), 2, 2048);
    ASSERT_VALUES(ivyc_add(b, ivyc_scalar(3)), 4, 260);
}

static ivyc_status cube(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_mul(ivyc_square(in[0]), in[0]);
    return IVYC_OK;
}

BACKEND_LOOP_TEST(derivatives_keep_the_type, 2) {
    ivyc_dtype dtype = row ? IVYC_BFLOAT16 : IVYC_FLOAT16;
    ivyc_tensor *x = VECTOR_OF(dtype, 1, -2, 0.5), *seed = VECTOR_OF(dtype, 1, 1, 4), *y, *slope;
    for (int forward = 0; forward < 2; forward++) {
        ASSERT_OK((forward ? ivyc_jvp : ivyc_vjp)(IVYC_FUNCTION(cube, NULL, 1, 1), &x, &seed, &y,
                                                  &slope));
        ASSERT_DTYPE(slope, dtype);
        ASSERT_VALUES(slope, 3, 12, 3);
    }
}
