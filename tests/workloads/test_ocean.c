/* The ocean kernels against results that were computed without libivyc. */
#include "bench/workloads/ocean.h"
#include "tests/support.h"

#include <limits.h>
#include <stdlib.h>

#ifndef OCEAN_FOLDER
#define OCEAN_FOLDER "tests/workloads/ocean"
#endif

static const struct reference {
    const char *name;
    const struct ocean_kernel *kernel;
    double tolerance;
} references[] = {
    {"eos", &eos_kernel, 1e-6}, /* its terms cancel */
    {"isoneutral", &isoneutral_kernel, 1e-9},
    {"tke", &tke_kernel, 1e-9},
};

static ivyc_tensor *load(const struct reference *reference, const char *side, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%s.safetensors", OCEAN_FOLDER, reference->name, side);
    ivyc_tensor *x = ivyc_load_safetensors(path, name);
    ck_assert_msg(x, "%s", ivyc_last_error());
    return x;
}

static void load_inputs(const struct reference *reference, ivyc_tensor **inputs) {
    ck_assert_int_le(reference->kernel->num_inputs, MOST_OCEAN_ARRAYS);
    for (int i = 0; i < reference->kernel->num_inputs; i++)
        inputs[i] = load(reference, "in", reference->kernel->inputs[i].name);
}

/* The median of the magnitudes that are not zero. */
static double typical_size(const ivyc_tensor *x) {
    double *sorted = values_of(ivyc_sort(ivyc_reshape(ivyc_abs(x), IVYC_INTS(-1)), 0));
    int64_t first = 0, last = ivyc_size(x) - 1;
    while (first < last && sorted[first] == 0) first++;
    double median = (sorted[(first + last) / 2] + sorted[(first + last + 1) / 2]) / 2;
    free(sorted);
    return median;
}

static void check_outputs(const struct reference *reference, ivyc_tensor *const *outputs) {
    for (int i = 0; i < reference->kernel->num_outputs; i++) {
        const char *name = reference->kernel->outputs[i];
        ivyc_tensor *expected = load(reference, "out", name);
        ASSERT_SHAPE(outputs[i], ivyc_shape(expected));
        ASSERT_DTYPE(outputs[i], IVYC_FLOAT64);
        double *got = values_of(outputs[i]), *want = values_of(expected);
        double typical = typical_size(expected);
        for (int64_t n = 0; n < ivyc_size(expected); n++)
            if (!(fabs(got[n] - want[n]) <= reference->tolerance * (fabs(want[n]) + typical)))
                ck_abort_msg("[%s] element %ld of %s is %.17g, not %.17g", test_backend, (long)n,
                             name, got[n], want[n]);
        free(got);
        free(want);
    }
}

BACKEND_LOOP_TEST(eager_results_match_the_reference, COUNT(references)) {
    ivyc_tensor *inputs[MOST_OCEAN_ARRAYS], *outputs[MOST_OCEAN_ARRAYS];
    load_inputs(&references[row], inputs);
    ASSERT_OK(references[row].kernel->fn(inputs, outputs, NULL));
    check_outputs(&references[row], outputs);
}

/* The second call would show an input that the first had overwritten, or a stale buffer. */
BACKEND_LOOP_TEST(compiled_results_match_the_reference_twice, COUNT(references)) {
    const struct ocean_kernel *kernel = references[row].kernel;
    ivyc_tensor *inputs[MOST_OCEAN_ARRAYS], *outputs[MOST_OCEAN_ARRAYS];
    load_inputs(&references[row], inputs);
    ivyc_compiled *fn = ivyc_compile_fn(kernel->fn, NULL, kernel->num_inputs, kernel->num_outputs);
    for (int call = 0; call < 2; call++) {
        ivyc_scope scope = ivyc_scope_begin();
        ASSERT_OK(ivyc_call(fn, inputs, outputs));
        check_outputs(&references[row], outputs);
        ivyc_scope_end(scope);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ivyc_compiled_free(fn);
}
