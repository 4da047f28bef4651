/* The first and second derivatives of each elementwise function over its whole range, against
 * mpmath. The variable DERIVATIVES may name a longer table from make_derivatives.py. */
#include "tests/accuracy/ways.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The build defines this. The default is for linters, which see one file at a time. */
#ifndef DERIVATIVES
#define DERIVATIVES "derivatives.txt"
#endif

static ivyc_tensor *leaky_relu(const ivyc_tensor *x) { return ivyc_leaky_relu(x, 0.25); }

#define OF_ONE(name, ...)                                                                          \
    {                                                                                              \
#name, ivyc_##name, NULL, { __VA_ARGS__ }                                                  \
    }
#define OF_TWO(name)                                                                               \
    {                                                                                              \
#name, NULL, ivyc_##name, { NAN, NAN }                                                     \
    }
#define NO_ZEROS NAN, NAN

static const struct function {
    const char *name;
    ivyc_tensor *(*of_one)(const ivyc_tensor *);
    ivyc_tensor *(*of_two)(const ivyc_tensor *, const ivyc_tensor *);
    /* Sizes of the operand at which terms of the first and of the second derivative cancel to 0.
     * Only an absolute error can be asked for there. */
    double zeros[2];
} functions[] = {
    OF_ONE(neg, NO_ZEROS),
    OF_ONE(square, NO_ZEROS),
    OF_ONE(abs, NO_ZEROS),
    OF_ONE(relu, NO_ZEROS),
    OF_ONE(sqrt, NO_ZEROS),
    OF_ONE(exp, NO_ZEROS),
    OF_ONE(expm1, NO_ZEROS),
    OF_ONE(log, NO_ZEROS),
    OF_ONE(log1p, NO_ZEROS),
    OF_ONE(erf, NO_ZEROS),
    OF_ONE(sin, NO_ZEROS),
    OF_ONE(cos, NO_ZEROS),
    OF_ONE(tan, NO_ZEROS),
    OF_ONE(asin, NO_ZEROS),
    OF_ONE(acos, NO_ZEROS),
    OF_ONE(atan, NO_ZEROS),
    OF_ONE(sinh, NO_ZEROS),
    OF_ONE(cosh, NO_ZEROS),
    OF_ONE(tanh, NO_ZEROS),
    OF_ONE(asinh, NO_ZEROS),
    OF_ONE(acosh, NO_ZEROS),
    OF_ONE(atanh, NO_ZEROS),
    {"leaky_relu", leaky_relu, NULL, {NO_ZEROS}},
    OF_ONE(sigmoid, NAN, 0),
    OF_ONE(softplus, NO_ZEROS),
    OF_ONE(gelu, 0.7518, M_SQRT2),
    OF_ONE(silu, 1.2785, 2.3994),
    OF_TWO(add),
    OF_TWO(sub),
    OF_TWO(mul),
    OF_TWO(div),
    OF_TWO(floormod),
    OF_TWO(minimum),
    OF_TWO(maximum),
    OF_TWO(pow),
    OF_TWO(atan2),
};

enum { MOST_POINTS = 1 << 16, BY_AA = 4, BY_AB = 5, MOST_COLUMNS = 7 };

/* The table's lines for all functions of as many operands, so that one compilation serves them all.
 * The columns are the operands, and then the derivatives. */
struct points {
    ivyc_dtype dtype;
    int operands, count;
    const struct function *functions[MOST_POINTS];
    double columns[MOST_COLUMNS][MOST_POINTS];
};

static const struct function *function_named(const char *name) {
    for (int i = 0; i < COUNT(functions); i++)
        if (strcmp(functions[i].name, name) == 0) return &functions[i];
    ck_abort_msg("the table has an unknown function, %s", name);
}

/* Leaves out the lines whose operands the type does not hold. */
static void read_points(struct points *points) {
    const char *longer = getenv("DERIVATIVES");
    FILE *table = fopen(longer ? longer : DERIVATIVES, "r");
    ck_assert_ptr_nonnull(table);
    const struct function *function = functions;
    char line[512];
    while (fgets(line, sizeof line, table) && points->count < MOST_POINTS) {
        line[strcspn(line, "\n")] = '\0';
        bool is_name = !strchr(line, ' ');
        if (is_name) function = function_named(line);
        bool wanted = !is_name && (function->of_one ? 1 : 2) == points->operands;
        char *next = line;
        for (int column = 0; column < MOST_COLUMNS && wanted; column++) {
            double value = points->columns[column][points->count] = strtod(next, &next);
            wanted = column >= points->operands || points->dtype == IVYC_FLOAT64 ||
                     (fabs(value) <= FLT_MAX && (float)value == value);
        }
        if (wanted) points->functions[points->count++] = function;
    }
    ck_assert_int_eq(fclose(table), 0);
    ck_assert_int_ge(points->count, 400);
}

/* Each function on its own run of the points. */
static ivyc_tensor *applied(ivyc_tensor *const *in, void *user) {
    const struct points *points = user;
    ivyc_tensor *pieces[COUNT(functions)];
    int count = 0;
    for (int first = 0, end = 0; first < points->count; first = end) {
        const struct function *function = points->functions[first];
        while (end < points->count && points->functions[end] == function) end++;
        ivyc_tensor *a = ivyc_slice(in[0], "%d:%d", first, end);
        pieces[count++] = points->operands == 1
                              ? function->of_one(a)
                              : function->of_two(a, ivyc_slice(in[1], "%d:%d", first, end));
    }
    return ivyc_concatenate(pieces, count, 0);
}

static ivyc_tensor *summed(ivyc_tensor *const *in, void *user) {
    return ivyc_reduce_sum(applied(in, user), IVYC_ALL_AXES, false);
}

static ivyc_tensor *slope(ivyc_tensor *const *in, struct points *points, int by) {
    ivyc_tensor *grads[2];
    return ivyc_execute_with_gradients(summed, points, in, points->operands, NULL, grads) == IVYC_OK
               ? grads[by]
               : NULL;
}

static ivyc_tensor *slope_by_a(ivyc_tensor *const *in, void *user) { return slope(in, user, 0); }
static ivyc_tensor *slope_by_b(ivyc_tensor *const *in, void *user) { return slope(in, user, 1); }

/* The error that a derivative may have at a point, or infinity where nothing is promised. */
static double allowed_error(const struct points *points, int column, int i) {
    bool single = points->dtype == IVYC_FLOAT32;
    double tolerance = single ? 1e-5 : 1e-11, least = 64 * (single ? FLT_MIN : DBL_MIN),
           most = (single ? FLT_MAX : DBL_MAX) / 64;
    const struct function *function = points->functions[i];
    double a = points->columns[0][i], b = points->columns[1][i],
           size = fabs(points->columns[column][i]);
    if (size > most) return INFINITY;
    if (size < least) return least;
    if (points->operands == 1)
        return fabs(fabs(a) - function->zeros[column - 1]) < 0.05 ? tolerance / 20
                                                                  : tolerance * size;
    /* The rules for two operands share steps, so one derivative that overflows spoils the rest. */
    for (int other = 2; other < MOST_COLUMNS; other++)
        if (fabs(points->columns[other][i]) > most) return INFINITY;
    if (function->of_two == ivyc_pow && column == BY_AA && pow(a, b - 2) > most) return INFINITY;
    /* These mixed derivatives are differences, of which this is one term. */
    if (function->of_two == ivyc_pow && column == BY_AB) size = fmax(size, pow(a, b - 1));
    if (function->of_two == ivyc_atan2 && column == BY_AB) size = fmax(size, pow(hypot(a, b), -2));
    return tolerance * size;
}

static void check_column(const struct points *points, int column, const ivyc_tensor *x) {
    double *found = values_of(x);
    for (int i = 0; i < points->count; i++) {
        double allowed = allowed_error(points, column, i), expected = points->columns[column][i];
        if (!isinf(allowed) && !(fabs(found[i] - expected) <= allowed))
            ck_abort_msg("[%s] %s in %s, column %d of the line that starts %a: %.12g, not %.12g",
                         test_backend, points->functions[i]->name, ivyc_dtype_name(points->dtype),
                         column, points->columns[0][i], found[i], expected);
    }
    free(found);
}

static void check_functions(int operands, ivyc_dtype dtype, enum way way) {
    struct points *points = calloc(1, sizeof *points);
    ck_assert_ptr_nonnull(points);
    points->dtype = dtype;
    points->operands = operands;
    read_points(points);
    ivyc_tensor *in[2], *one = ivyc_scalar(1);
    for (int i = 0; i < operands; i++)
        in[i] = tensor_of(dtype, IVYC_INTS(points->count), points->columns[i], points->count);

    struct outcome first = run_formula(way, applied, points, one, in, operands);
    for (int by = 0; by < operands; by++) {
        struct outcome second =
            run_formula(way, by ? slope_by_b : slope_by_a, points, one, in, operands);
        check_column(points, operands + by, first.grads[by]);
        check_column(points, operands + by, second.recorded);
        for (int again = 0; again < operands; again++)
            check_column(points, 2 * operands + by + again, second.grads[again]);
    }
    free(points);
}

EVERY_WAY_TEST(functions_of_one_operand) {
    check_functions(1, IVYC_FLOAT32, row);
    check_functions(1, IVYC_FLOAT64, row);
}

EVERY_WAY_TEST(functions_of_two_operands) {
    check_functions(2, IVYC_FLOAT32, row);
    check_functions(2, IVYC_FLOAT64, row);
}
