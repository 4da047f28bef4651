/* Values and two derivatives at the hard angles, against expected.txt. make_expected.py gives its
 * format. */
#include "tests/support.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The build defines this. The default is for linters, which see one file at a time. */
#ifndef EXPECTED
#define EXPECTED "expected.txt"
#endif

enum { MOST_NUMBERS = 16, VALUE_EPSILONS = 16, SLOPE_EPSILONS = 32, CURVATURE_EPSILONS = 256 };

struct numbers {
    int count;
    double values[MOST_NUMBERS];
};

struct line {
    char name[64], order[4];
    double angle;
    struct numbers operand[3], result[3];
    ivyc_dtype dtype;
};

static double read_number(FILE *file) {
    char word[64];
    ck_assert_int_eq(fscanf(file, "%63s", word), 1);
    return strtod(word, NULL);
}

static bool read_line(FILE *file, struct line *line) {
    if (fscanf(file, "%63s %3s", line->name, line->order) != 2) return false;
    line->angle = read_number(file);
    for (int part = 0; part < 6; part++) {
        struct numbers *numbers = part < 3 ? &line->operand[part] : &line->result[part - 3];
        numbers->count = (int)read_number(file);
        for (int i = 0; i < numbers->count; i++) numbers->values[i] = read_number(file);
    }
    return true;
}

static ivyc_tensor *operand_of(const struct line *line, int part) {
    int count = line->operand[part].count, side = count == 9 ? 3 : 4;
    return tensor_of(line->dtype, count >= 9 ? IVYC_INTS(side, side) : IVYC_INTS(count),
                     line->operand[part].values, count);
}

static ivyc_tensor *call(const struct line *line, const ivyc_tensor *x) {
#define NAMED(name)                                                                                \
    { #name, ivyc_##name }
    static const struct {
        const char *name;
        ivyc_tensor *(*function)(const ivyc_tensor *);
    } functions[] = {NAMED(quaternion_to_matrix),
                     NAMED(matrix_to_quaternion),
                     NAMED(rotation_vector_to_quaternion),
                     NAMED(quaternion_to_rotation_vector),
                     NAMED(rotation_vector_to_matrix),
                     NAMED(matrix_to_rotation_vector),
                     NAMED(nearest_rotation),
                     NAMED(pose_exp),
                     NAMED(pose_log)};
    for (int i = 0; i < COUNT(functions); i++)
        if (strcmp(line->name, functions[i].name) == 0) return functions[i].function(x);
    if (strcmp(line->name, "euler_to_matrix") == 0) return ivyc_euler_to_matrix(x, line->order);
    if (strcmp(line->name, "matrix_to_euler") == 0) return ivyc_matrix_to_euler(x, line->order);
    return ivyc_quaternion_slerp(x, VECTOR_OF(line->dtype, 0, 0, 0, 1), ivyc_scalar(0.25));
}

static ivyc_status along_curve(ivyc_tensor *const *t, ivyc_tensor **y, void *line) {
    ivyc_tensor *bend = ivyc_mul(operand_of(line, 2), ivyc_mul(t[0], ivyc_scalar(0.5)));
    y[0] = call(line,
                ivyc_add(operand_of(line, 0), ivyc_mul(t[0], ivyc_add(operand_of(line, 1), bend))));
    return IVYC_OK;
}

static ivyc_status with_slope(ivyc_tensor *const *t, ivyc_tensor **y, void *line) {
    return ivyc_jacobian(IVYC_FUNCTION(along_curve, line, 1, 1), t, IVYC_INTS(0), &y[0], &y[1]);
}

/* A value's error is relative, down to the size of the angle. */
static void check(const struct line *line, int order, const ivyc_tensor *got, double epsilons) {
    const struct numbers *expected = &line->result[order];
    ck_assert_msg(ivyc_size(got) == expected->count, "%s: %s", line->name, ivyc_last_error());
    double *values = values_of(got),
           epsilon = line->dtype == IVYC_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    double least = order > 0 ? 1 : fmin(1, line->angle);
    for (int i = 0; i < expected->count; i++)
        ck_assert_msg(fabs(values[i] - expected->values[i]) <=
                          epsilons * epsilon * fmax(fabs(expected->values[i]), least),
                      "[%s] %s in %s at %g, derivative %d: entry %d is %.17g, not %.17g",
                      test_backend, line->name, ivyc_dtype_name(line->dtype), line->angle, order, i,
                      values[i], expected->values[i]);
    free(values);
}

BACKEND_LOOP_TEST(values_and_derivatives_match_mpmath, 2) {
    FILE *file = fopen(EXPECTED, "re");
    ck_assert_ptr_nonnull(file);
    struct line line = {.dtype = row ? IVYC_FLOAT32 : IVYC_FLOAT64};
    int count = 0;
    for (; read_line(file, &line); count++) {
        if (is_on_gpu() && line.angle > 1e-4) continue;
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *t = ivyc_zeros(IVYC_RANK0, line.dtype), *values[2], *slopes[2];
        ASSERT_OK(ivyc_jacobian(IVYC_FUNCTION(with_slope, &line, 1, 2), &t, IVYC_INTS(0), values,
                                slopes));
        check(&line, 0, call(&line, operand_of(&line, 0)), VALUE_EPSILONS);
        check(&line, 0, values[0], VALUE_EPSILONS);
        check(&line, 1, slopes[0], SLOPE_EPSILONS);
        check(&line, 2, slopes[1], CURVATURE_EPSILONS);
        ivyc_scope_end(scope);
    }
    ck_assert_int_eq(count, 100);
    fclose(file);
}
