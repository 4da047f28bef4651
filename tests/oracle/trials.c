#include "tests/oracle/trials.h"

#include "tests/oracle/expected.h"
#include "tools/cases/operands.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_WEIGHT_SERIES = 1000 };

static int num_reported;

int count_modules(void) {
    int count = 0;
    while (modules[count].name) count++;
    return count;
}

int each_trial(const struct module *module, unsigned types, void (*visit)(const struct trial *)) {
    int count = 0;
    for (const struct function *function = module->functions; function->name; function++)
        for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_UINT64; dtype++) {
            if (!(function->types & types & 1U << dtype)) continue;
            for (const char *text = function->cases; text; text = next_case(text), count++) {
                struct trial trial = {module->name, function, dtype, text, ""};
                (void)snprintf(trial.key, sizeof trial.key, "%s %s %.*s", function->name,
                               ivyc_dtype_name(dtype), (int)strcspn(text, "|"), text);
                ivyc_scope scope = ivyc_scope_begin();
                visit(&trial);
                ivyc_scope_end(scope);
            }
        }
    return count;
}

void report(const struct trial *trial, const char *how, int place, const char *problem) {
    if (!problem) return;
    (void)fprintf(stderr, "[%s] %s: %s %d: %s\n", test_backend, trial->key, how, place, problem);
    num_reported++;
}

void fail_if_reported(void) {
    int count = num_reported;
    num_reported = 0;
    ck_assert_msg(count == 0, "[%s] %d problems, listed above", test_backend, count);
}

int run_trial(const struct trial *trial, struct arguments *a, ivyc_tensor **results) {
    ivyc_seed(ORACLE_SEED);
    int count = trial->function->run(a, results);
    /* No scope frees a variable, so its value stands in for it. */
    if (count == 1 && trial->function->traits & EAGER_ONLY && is_variable(results[0])) {
        ivyc_tensor *variable = results[0];
        results[0] = ivyc_stop_gradient(variable);
        ivyc_free(variable);
    }
    return count;
}

bool is_scalar(const ivyc_tensor *x) { return *ivyc_get_backend(x) == '\0'; }

bool is_float_tensor(const ivyc_tensor *x) {
    return x != IVYC_NONE && !is_scalar(x) && FLOATS & 1U << ivyc_get_dtype(x);
}

/* Only a variable accepts an assignment, and this one changes nothing. */
bool is_variable(ivyc_tensor *x) { return ivyc_assign(x, x) == IVYC_OK; }

ivyc_tensor *weighted_sum(const ivyc_tensor *y, int place) {
    if (!y) return NULL;
    size_t count = (size_t)ivyc_size(y);
    double *values = calloc(count + 1, sizeof *values);
    if (!values) abort();
    for (size_t i = 0; i < count; i++)
        values[i] = 0.5 + fixed_fraction(FIRST_WEIGHT_SERIES + place, (int64_t)i);
    ivyc_tensor *weights = ivyc_array(values, count * sizeof *values, ivyc_shape(y), IVYC_FLOAT64);
    free(values);
    return ivyc_reduce_sum(ivyc_mul(ivyc_to_backend(y, test_backend), weights), IVYC_ALL_AXES,
                           false);
}

struct tolerance rounding_tolerance(ivyc_dtype dtype) {
    double bound = 64 * (dtype == IVYC_FLOAT64 ? DBL_EPSILON : FLT_EPSILON);
    return (struct tolerance){.relative = bound, .absolute = bound};
}

static bool is_within(double value, double expected, ivyc_dtype dtype, struct tolerance within) {
    if (isnan(expected)) return isnan(value);
    if (value == expected) return !within.signed_zeros || !signbit(value) == !signbit(expected);
    if (isinf(expected) || !(FLOATS & 1U << dtype)) return false;
    double size = fabs(expected);
    double ulp = dtype == IVYC_FLOAT64 ? nextafter(size, INFINITY) - size
                                       : nextafterf((float)size, INFINITY) - size;
    return fabs(value - expected) <= within.ulps * ulp + within.relative * size + within.absolute;
}

/* Not values_of, since each of Check's assertions costs a system call. */
static void *read_as(const ivyc_tensor *x, ivyc_dtype dtype) {
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(dtype);
    void *values = calloc(bytes + 1, 1);
    if (!values) abort();
    if (ivyc_to_host(x, values, bytes, dtype) != IVYC_OK) ck_abort_msg("%s", ivyc_last_error());
    return values;
}

const char *difference(const ivyc_tensor *x, const ivyc_tensor *expected, struct tolerance within) {
    static char text[128];
    if (!x || !expected) return ivyc_last_error();
    ivyc_dtype dtype = ivyc_get_dtype(expected);
    const char *found = shape_problem(x, ivyc_shape(expected));
    if (!found) found = dtype_problem(x, dtype);
    if (found) return found;

    /* A double cannot tell large integers apart. */
    bool wide = dtype == IVYC_INT64 || dtype == IVYC_UINT64;
    void *got = read_as(x, wide ? dtype : IVYC_FLOAT64),
         *wanted = read_as(expected, wide ? dtype : IVYC_FLOAT64);
    for (long long i = 0, count = ivyc_size(x); i < count && !found; i++) {
        if (wide && ((int64_t *)got)[i] != ((int64_t *)wanted)[i]) {
            (void)snprintf(text, sizeof text, "element %lld is %lld, not %lld", i,
                           (long long)((int64_t *)got)[i], (long long)((int64_t *)wanted)[i]);
            found = text;
        } else if (!wide && !is_within(((double *)got)[i], ((double *)wanted)[i], dtype, within)) {
            (void)snprintf(text, sizeof text, "element %lld is %.17g, not %.17g", i,
                           ((double *)got)[i], ((double *)wanted)[i]);
            found = text;
        }
    }
    free(got);
    free(wanted);
    return found;
}
