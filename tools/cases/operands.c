#include "tools/cases/operands.h"

#include "include/private/dtypes.h"

#include <math.h>
#include <stdlib.h>

double fixed_fraction(int64_t series, int64_t index) {
    uint64_t bits = ((uint64_t)series << 40) + (uint64_t)index + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9E3779B97F4A7C15U;
        bits ^= bits >> 29;
    }
    return (double)(bits >> 40) * 0x1p-24;
}

/* A cast saturates, so for an integer type the infinities become its extremes. */
static double edge_value(int64_t index) {
    static const double edges[] = {0,   -0.0, 1,   -1,   2,       -2,       0.5,       -0.5,
                                   2.5, 3,    100, -100, 0x1p-70, INFINITY, -INFINITY, NAN};
    return edges[index % (int64_t)(sizeof edges / sizeof *edges)];
}

/* Diagonally dominant, with diagonal entries far enough apart to keep the spectrum distinct. */
static double matrix_value(const struct operand *operand, int64_t index) {
    int64_t columns = operand->shape.values[operand->shape.count - 1],
            rows = operand->shape.values[operand->shape.count - 2];
    int64_t column = index % columns, row = index / columns % rows;
    if (operand->kind == 'p' && column > row) index += (column - row) * (columns - 1);
    double value = (2 * fixed_fraction(operand->place, index) - 1) /
                   sqrt((double)(rows > columns ? rows : columns));
    /* Shifting the large entries off the diagonal makes a factorisation pivot. */
    bool large = operand->kind == 'p' ? row == column
                                      : row == (column + 1) % (rows < columns ? rows : columns);
    return large ? value / 4 + 2 + (double)column : value;
}

/* An entry of the matrix of a quaternion, which keeps its digits in float64. */
static double rotation_value(const struct operand *operand, int64_t index) {
    int64_t columns = operand->shape.values[operand->shape.count - 1],
            rows = operand->shape.values[operand->shape.count - 2];
    int64_t j = index % columns, i = index / columns % rows, first = index - i * columns - j;
    if (i == 3) return j == 3;
    if (j == 3) return 4 * fixed_fraction(operand->place, index) - 2;
    double q[4], square = 0;
    for (int k = 0; k < 4; k++) {
        q[k] = 2 * fixed_fraction(operand->place + 100, first + k) - 1;
        square += q[k] * q[k];
    }
    if (i == j) return 2 * (q[i] * q[i] + q[3] * q[3]) / square - 1;
    return 2 * (q[i] * q[j] + (j == (i + 1) % 3 ? -q[3] : q[3]) * q[3 - i - j]) / square;
}

static double value_at(const struct operand *operand, ivyc_dtype dtype, int64_t index) {
    double fraction = fixed_fraction(operand->place, index);
    if (operand->kind == 'e') return edge_value(index);
    if (operand->kind == 'w' || operand->kind == 'p') return (float)matrix_value(operand, index);
    if (operand->kind == 'r') return rotation_value(operand, index);
    if (operand->kind == 'a') {
        int64_t length = operand->shape.values[operand->shape.count - 1];
        fraction = ((double)(index % length) + fraction / 2) / (double)length;
    }
    if (dtype == IVYC_BOOL) return fraction < 0.6;
    if (operand->kind == 't') return floor(4 * fraction) - is_signed(dtype);
    double reach = is_float(dtype) ? 2 : 8;
    double low = operand->has_range  ? operand->low
                 : !is_signed(dtype) ? 0
                                     : -reach,
           high = operand->has_range ? operand->high : reach;
    double value = low + fraction * (high - low);
    return is_float(dtype) ? (float)value : floor(value);
}

/* x's values, as a view of the given slice of a larger tensor. */
static ivyc_tensor *embedded(const ivyc_tensor *x, int64_t factor, const char *index) {
    int64_t lengths[LONGEST_LIST];
    ivyc_ints shape = ivyc_shape(x);
    for (int axis = 0; axis < shape.count; axis++)
        lengths[axis] =
            axis + 1 < shape.count ? shape.values[axis] : factor * shape.values[axis] + 1;
    ivyc_tensor *larger = ivyc_ones((ivyc_ints){lengths, shape.count}, ivyc_get_dtype(x));
    return ivyc_slice(ivyc_set_slice(larger, x, "%s", index), "%s", index);
}

static ivyc_tensor *laid_out(ivyc_tensor *x, const struct operand *operand, enum layout layout) {
    int rank = operand->shape.count;
    if (layout == DENSE || ivyc_size(x) <= 0) return x;
    if (rank == 0)
        return ivyc_slice(
            laid_out(ivyc_expand_dims(x, 0), &(struct operand){.shape = IVYC_INTS(1)}, SHIFTED),
            "0");
    if (layout == SHIFTED) return embedded(x, 1, "..., 1:");
    if (layout == STRIDED)
        return ivyc_transpose(embedded(ivyc_transpose(x, IVYC_ALL_AXES), 2, "..., -2::-2"),
                              IVYC_ALL_AXES);
    bool matrix = operand->kind == 'w' || operand->kind == 'p' || operand->kind == 'r';
    return matrix && rank == 2 ? x : ivyc_broadcast_to(ivyc_slice(x, ":1"), operand->shape);
}

ivyc_tensor *make_operand(const struct operand *operand, ivyc_dtype dtype, enum layout layout) {
    if (operand->kind == 'i') dtype = IVYC_INT64;
    if (operand->kind == 'b') dtype = IVYC_BOOL;
    if (operand->kind == 'f') dtype = IVYC_FLOAT32;
    if (operand->kind == 'q') dtype = IVYC_INT8;
    size_t count = 1;
    for (int axis = 0; axis < operand->shape.count; axis++)
        count *= (size_t)operand->shape.values[axis];
    double *values = calloc(count + 1, sizeof *values);
    if (!values) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for an operand of %zu elements", count);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) values[i] = value_at(operand, dtype, (int64_t)i);

    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = laid_out(
        ivyc_cast(ivyc_array(values, count * sizeof *values, operand->shape, IVYC_FLOAT64), dtype),
        operand, layout);
    x = operand->kind == 'v' ? ivyc_variable(x) : ivyc_keep(x);
    ivyc_scope_end(scope);
    free(values);
    return x;
}
