#include "tools/verify/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The math module's bound on a CPU; the loosest of OpenCL's and CUDA's bounds for its functions;
 * and the error of the C library, which is what ref gives. */
enum { CPU_ULPS = 4, DEVICE_ULPS = 16, REFERENCE_ULPS = 2 };

/* The cases sum up to a few thousand terms near 1, in any order. Rounding errors and partial sums
 * both grow as the square root of that count. A factorisation multiplies the error by a condition
 * number, which the cases keep small. A gradient has the error of two passes. */
enum { SUM_EPSILONS = 32, LARGEST_PARTIAL_SUM = 64, CONDITION = 8, PASSES = 2 };

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0) names++;
    return *names != NULL;
}

static struct tolerance sum_tolerance(const struct module *module) {
    bool factorises = strcmp(module->name, "linalg") == 0;
    return (struct tolerance){.epsilons = SUM_EPSILONS * (factorises ? CONDITION : 1),
                              .least_term = 1,
                              .largest_term = LARGEST_PARTIAL_SUM};
}

struct tolerance result_tolerance(const struct module *module, const struct function *function,
                                  bool on_cpu) {
    /* These round nothing, but may give either zero. */
    static const char *const selections[] = {"minimum",    "maximum",  "clip", "reduce_min",
                                             "reduce_max", "max_pool", NULL};
    if (function->traits & EXACT) return (struct tolerance){.same_bits = true};
    if (is_among(function->name, selections)) return (struct tolerance){0};
    if (strcmp(module->name, "activations") == 0)
        return (struct tolerance){.epsilons = 1e-5 / FLT_EPSILON, .absolute = 1e-6 / FLT_EPSILON};
    if (strcmp(module->name, "math") == 0 || strcmp(function->name, "floormod") == 0)
        return (struct tolerance){.ulps = (on_cpu ? CPU_ULPS : DEVICE_ULPS) + REFERENCE_ULPS};
    return sum_tolerance(module);
}

struct tolerance gradient_tolerance(const struct module *module) {
    struct tolerance tolerance = sum_tolerance(module);
    tolerance.epsilons *= PASSES;
    return tolerance;
}

/* Sums here have up to a million terms. In float64 the reference rounds as much as the backend. A
 * 16-bit result is rounded once, and an identity adds up many such errors. */
struct tolerance large_tolerance(ivyc_dtype dtype, bool tf32) {
    double allowed = dtype == IVYC_FLOAT64    ? 2048 * DBL_EPSILON
                     : dtype == IVYC_BFLOAT16 ? 0x1p-7
                     : dtype == IVYC_FLOAT16  ? 0x1p-10
                     : tf32                   ? 0x1p-9
                                              : 256 * FLT_EPSILON;
    return (struct tolerance){.epsilons = allowed / DBL_EPSILON, .largest_term = INFINITY};
}

static char description[512];
#define DESCRIBE(...) ((void)snprintf(description, sizeof description, __VA_ARGS__), description)

struct shape_text {
    char text[200];
};

static struct shape_text shape_text(const ivyc_tensor *x) {
    struct shape_text result = {""};
    ivyc_ints shape = ivyc_shape(x);
    for (int axis = 0; axis < shape.count; axis++) {
        size_t used = strlen(result.text);
        (void)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                       axis ? ", " : "", shape.values[axis]);
    }
    return result;
}

struct host_copy {
    unsigned char *bytes;
    double *values;
};

static bool copy_out(const ivyc_tensor *x, struct host_copy *copy) {
    size_t count = (size_t)ivyc_size(x), item = ivyc_dtype_size(ivyc_get_dtype(x));
    copy->bytes = calloc(count + 1, item);
    copy->values = calloc(count + 1, sizeof(double));
    if (!copy->bytes || !copy->values) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for a comparison");
        return false;
    }
    return ivyc_to_host(x, copy->bytes, count * item, ivyc_get_dtype(x)) == IVYC_OK &&
           ivyc_to_host(x, copy->values, count * sizeof(double), IVYC_FLOAT64) == IVYC_OK;
}

static double term_size(const double *expected, int64_t count, const struct tolerance *tolerance) {
    double size = tolerance->least_term;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(expected[i])) size = fmax(size, fabs(expected[i]));
    return fmin(size, tolerance->largest_term);
}

static double allowed_error(double expected, double terms, ivyc_dtype dtype,
                            const struct tolerance *tolerance) {
    double epsilon = dtype == IVYC_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    double least_normal = dtype == IVYC_FLOAT32 ? FLT_MIN : DBL_MIN;
    double ulp = ldexp(epsilon, ilogb(fmax(fabs(expected), least_normal)));
    return tolerance->ulps * ulp + tolerance->epsilons * epsilon * (fabs(expected) + terms) +
           tolerance->absolute * epsilon;
}

static const char *values_difference(const struct host_copy *got, const struct host_copy *expected,
                                     int64_t count, ivyc_dtype dtype,
                                     const struct tolerance *tolerance) {
    size_t item = ivyc_dtype_size(dtype);
    bool rounds = !tolerance->same_bits && computes_in_float(dtype);
    double terms = term_size(expected->values, count, tolerance);
    int digits = dtype == IVYC_FLOAT32 ? 9 : 17;
    for (int64_t i = 0; i < count; i++) {
        if (memcmp(got->bytes + i * item, expected->bytes + i * item, item) == 0) continue;
        double value = got->values[i], wanted = expected->values[i];
        if (isnan(value) && isnan(wanted)) continue;
        bool near = rounds && isfinite(wanted);
        double allowed = near ? allowed_error(wanted, terms, dtype, tolerance) : 0;
        if (near && fabs(value - wanted) <= allowed) continue;
        if (!near && value == wanted && wanted != 0)
            return DESCRIBE("element %" PRId64 " is about %.*g, but its bits are not ref's", i,
                            digits, value);
        return DESCRIBE("element %" PRId64 " is %.*g, and ref gives %.*g (allowed error %.2g)", i,
                        digits, value, digits, wanted, allowed);
    }
    return NULL;
}

const char *difference(const ivyc_tensor *got, const ivyc_tensor *expected,
                       const struct tolerance *tolerance) {
    ivyc_dtype dtype = ivyc_get_dtype(expected);
    if (ivyc_get_dtype(got) != dtype)
        return DESCRIBE("the type is %s, and ref gives %s", ivyc_dtype_name(ivyc_get_dtype(got)),
                        ivyc_dtype_name(dtype));
    struct shape_text shape = shape_text(got), wanted_shape = shape_text(expected);
    if (strcmp(shape.text, wanted_shape.text) != 0)
        return DESCRIBE("the shape is (%s), and ref gives (%s)", shape.text, wanted_shape.text);

    struct host_copy values = {0}, wanted = {0};
    const char *found = copy_out(got, &values) && copy_out(expected, &wanted)
                            ? values_difference(&values, &wanted, ivyc_size(got), dtype, tolerance)
                            : ivyc_last_error();
    free(values.bytes);
    free(values.values);
    free(wanted.bytes);
    free(wanted.values);
    return found;
}
