/* What is done to a batch of matrices before and after cuSOLVER works on it. They are column-major
 * here, one after another. `largest` has each one's largest magnitude, or NaN if it holds one. */
#ifndef ON_DEVICE
#pragma once
#include "backends/device/kernels/common.h"
#endif

enum triangle { WHOLE_MATRIX, LOWER_TRIANGLE, UPPER_TRIANGLE };

struct matrix_batch {
    i64 count, rows, columns;
    i64 triangle;       /* the part that is read */
    i64 takes_infinity; /* else that spoils a matrix, as NaN always does */
    i64 rescales;       /* whether to bring the magnitudes into a range that is safe to square */
};

struct matrix_survey {
    struct matrix_batch batch;
    i64 threads_each;
};

/* Element (i, j) of result b is number b * batch_step + i * row_step + j * column_step. */
struct matrix_result {
    i64 rows, columns, batch_step, row_step, column_step;
    i64 triangle;         /* the rest is zeros */
    i64 grows_with_input; /* as eigenvalues do, and eigenvectors do not */
};

struct matrix_delivery {
    struct matrix_batch batch;
    struct matrix_result result;
    i64 offset;
};

struct matrix_addresses {
    i64 count, first, step;
};

#ifdef ON_DEVICE

INLINE int is_in_triangle(i64 triangle, i64 row, i64 column) {
    if (triangle == WHOLE_MATRIX) return 1;
    return triangle == LOWER_TRIANGLE ? row >= column : row <= column;
}

INLINE int is_spoiled(const struct matrix_batch *batch, T largest) {
    return largest != largest || (!batch->takes_infinity && largest == (T)INFINITY);
}

/* The power of two that a finite matrix is divided by. Scaling down can lose small elements, so it
 * goes no further than it must. */
INLINE int excess_exponent(const struct matrix_batch *batch, T largest) {
    if (!batch->rescales) return 0;
    int exponent, safe = sizeof(T) == 4 ? 32 : 256;
    frexp(largest, &exponent);
    return exponent < 0 ? exponent : exponent > safe ? exponent - safe : 0;
}

/* Each thread finds the largest magnitude in its share of a matrix. */
KERNEL ivyc_survey_matrices(GLOBAL const T *a, GLOBAL T *shares, PARAMETERS(struct matrix_survey)) {
    i64 matrix = THREAD, size = p.batch.rows * p.batch.columns;
    i64 first = take_digit(&matrix, p.threads_each);
    if (matrix >= p.batch.count) return;
    T largest = 0;
    for (i64 cell = first; cell < size; cell += p.threads_each) {
        i64 column = cell, row = take_digit(&column, p.batch.rows);
        if (!is_in_triangle(p.batch.triangle, row, column)) continue;
        T magnitude = fabs(a[matrix * size + cell]);
        if (magnitude > largest || magnitude != magnitude) largest = magnitude;
    }
    shares[THREAD] = largest;
}

/* A spoiled matrix becomes the identity, on which no routine fails or iterates for ever. */
KERNEL ivyc_condition_matrices(GLOBAL T *a, GLOBAL const T *largest, GLOBAL i32 *failures,
                               PARAMETERS(struct matrix_batch)) {
    i64 matrix = THREAD;
    i64 row = take_digit(&matrix, p.rows);
    i64 column = take_digit(&matrix, p.columns);
    if (matrix >= p.count) return;
    if (row == 0 && column == 0) failures[matrix] = 0;
    if (is_spoiled(&p, largest[matrix]))
        a[THREAD] = (T)(row == column);
    else if (!is_in_triangle(p.triangle, row, column))
        a[THREAD] = 0;
    else if (p.rescales)
        a[THREAD] = ldexp(a[THREAD], -excess_exponent(&p, largest[matrix]));
}

/* Writes a row-major output, which is all NaN for a spoiled matrix. */
KERNEL ivyc_deliver_matrices(GLOBAL const T *from, GLOBAL const T *largest, GLOBAL T *to,
                             PARAMETERS(struct matrix_delivery)) {
    i64 matrix = THREAD;
    i64 column = take_digit(&matrix, p.result.columns);
    i64 row = take_digit(&matrix, p.result.rows);
    if (matrix >= p.batch.count) return;
    T value = 0;
    if (is_spoiled(&p.batch, largest[matrix])) {
        value = (T)NAN;
    } else if (is_in_triangle(p.result.triangle, row, column)) {
        value = from[matrix * p.result.batch_step + row * p.result.row_step +
                     column * p.result.column_step];
        if (p.result.grows_with_input)
            value = ldexp(value, excess_exponent(&p.batch, largest[matrix]));
    }
    to[p.offset + THREAD] = value;
}

/* potrf can let a NaN that arose on the way pass for a positive pivot. */
KERNEL ivyc_check_cholesky(GLOBAL const T *l, GLOBAL const T *largest, GLOBAL i32 *failures,
                           PARAMETERS(struct matrix_batch)) {
    i64 matrix = THREAD;
    if (matrix >= p.count) return;
    int failed = is_spoiled(&p, largest[matrix]);
    for (i64 i = 0; i < p.rows; i++) {
        T pivot = l[(matrix * p.rows + i) * p.rows + i];
        if (!(pivot > 0 && pivot < (T)INFINITY)) failed = 1;
    }
    if (failed) failures[matrix] = 1;
}

/* From getrf's factors and its swaps, which count from 1. The exponent is kept apart, so that only
 * the final product can overflow or vanish. */
KERNEL ivyc_multiply_pivots(GLOBAL const T *lu, GLOBAL const i32 *swaps, GLOBAL const i32 *singular,
                            GLOBAL T *determinants, PARAMETERS(struct matrix_batch)) {
    i64 matrix = THREAD;
    if (matrix >= p.count) return;
    W fraction = 1;
    int exponent = 0;
    for (i64 i = 0; i < p.rows; i++) {
        W pivot = lu[(matrix * p.rows + i) * p.rows + i];
        if (pivot == 0 || singular[matrix]) {
            determinants[matrix] = 0;
            return;
        }
        if (swaps[matrix * p.rows + i] != i + 1) pivot = -pivot;
        int of_pivot, of_product;
        fraction = frexp(fraction * frexp(pivot, &of_pivot), &of_product);
        if (fabs(fraction) < (W)INFINITY) exponent += of_pivot + of_product;
    }
    determinants[matrix] = (T)ldexp(fraction, exponent);
}

KERNEL ivyc_list_addresses(GLOBAL i64 *addresses, PARAMETERS(struct matrix_addresses)) {
    if (THREAD < p.count) addresses[THREAD] = p.first + THREAD * p.step;
}

#endif
