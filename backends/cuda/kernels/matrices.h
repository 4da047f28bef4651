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

/* The threads of one result of the fold take a column of the product. */
struct reflecting {
    struct fold_plan fold;
    struct matrix_batch batch;
    i64 has_right;
};

struct elimination {
    i64 n, sides;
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

/* The R [columns, columns] of tall matrices that geqrf has factored. */
KERNEL ivyc_copy_triangles(GLOBAL const T *a, GLOBAL T *r, PARAMETERS(struct matrix_batch)) {
    i64 matrix = THREAD;
    const i64 row = take_digit(&matrix, p.columns), column = take_digit(&matrix, p.columns);
    if (matrix >= p.count) return;
    r[THREAD] = row <= column ? a[(matrix * p.columns + column) * p.rows + row] : (T)0;
}

/* Element i of reflector j. Its leading 1 is not stored. */
INLINE T reflector_at(GLOBAL const T *a, i64 rows, i64 i, i64 j) {
    return i == j ? (T)1 : a[j * rows + i];
}

/* A thread keeps to its own rows of the column, so only the sums pass between threads. */
KERNEL ivyc_reflect_columns(GLOBAL const T *a, GLOBAL const T *scales, GLOBAL const T *right,
                            GLOBAL T *product, PARAMETERS(struct reflecting)) {
    SHARED W sums[GROUP];
    const struct fold_share share = share_of_fold(&p.fold);
    const i64 rows = p.batch.rows, k = lesser(rows, p.batch.columns);
    i64 matrix = lesser(share.kept, p.fold.kept - 1);
    const i64 column = take_digit(&matrix, k);
    a += matrix * rows * p.batch.columns;
    product += share.kept * rows;
    for (i64 i = share.first; i < share.end; i += share.step)
        product[i] = p.has_right && i < k ? right[share.kept * k + i] : (T)(i == column);
    for (i64 j = k - 1; j >= 0; j--) {
        W sum = 0;
        for (i64 i = share.first; i < share.end; i += share.step)
            if (i >= j) sum += (W)reflector_at(a, rows, i, j) * product[i];
        BARRIER();
        sums[LANE] = sum;
        for (int apart = (int)p.fold.lanes / 2; apart > 0; apart /= 2) {
            BARRIER();
            if (share.lane < apart) sums[LANE] += sums[LANE + apart];
        }
        BARRIER();
        sum = sums[LANE - share.lane] * scales[matrix * k + j];
        for (i64 i = share.first; i < share.end; i += share.step)
            if (i >= j) product[i] = (T)(product[i] - sum * reflector_at(a, rows, i, j));
    }
}

/* Element (i, j) of the matrix [lu x]. */
#define AUGMENTED(i, j) (*((j) < p.n ? lu + (j)*p.n + (i) : x + ((j)-p.n) * p.n + (i)))

/* NVIDIA's LU multiplies by a pivot's reciprocal, which overflows if the pivot is subnormal. A
 * group looks at one matrix, and if it has such a pivot factors and solves it again, by division.
 * `a` and `b` are the operands as they were. CUDA's barrier also orders the writes to these. */
KERNEL ivyc_mend_elimination(GLOBAL const T *a, GLOBAL const T *b, GLOBAL T *lu, GLOBAL T *x,
                             GLOBAL i32 *swaps, GLOBAL i32 *failures,
                             PARAMETERS(struct elimination)) {
    SHARED u32 is_subnormal[GROUP];
    const i64 matrix = GROUP_NUMBER, width = p.n + p.sides;
    a += matrix * p.n * p.n, lu += matrix * p.n * p.n;
    b += matrix * p.n * p.sides, x += matrix * p.n * p.sides;
    swaps += matrix * p.n;
    u32 is_needed = 0;
    for (i64 i = LANE; i < p.n; i += GROUP) {
        const T pivot = fabs(AUGMENTED(i, i));
        is_needed |= pivot > 0 && pivot < (sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
    }
    is_subnormal[LANE] = is_needed;
    BARRIER();
    for (int lane = 0; lane < lesser(p.n, GROUP); lane++) is_needed |= is_subnormal[lane];
    const i64 n = is_needed ? p.n : 0;
    for (i64 cell = LANE; cell < n * n; cell += GROUP) lu[cell] = a[cell];
    for (i64 cell = LANE; cell < n * p.sides; cell += GROUP) x[cell] = b[cell];
    if (LANE == 0 && n > 0) failures[matrix] = 0;

    for (i64 k = 0; k < n; k++) {
        BARRIER();
        if (LANE == 0) {
            i64 best = k;
            for (i64 i = k + 1; i < n; i++)
                if (fabs(AUGMENTED(i, k)) > fabs(AUGMENTED(best, k))) best = i;
            swaps[k] = (i32)best + 1;
            if (AUGMENTED(best, k) == 0) failures[matrix] = 1;
        }
        BARRIER();
        for (i64 j = LANE; j < width; j += GROUP) {
            const T top = AUGMENTED(k, j);
            AUGMENTED(k, j) = AUGMENTED(swaps[k] - 1, j);
            AUGMENTED(swaps[k] - 1, j) = top;
        }
        BARRIER();
        for (i64 i = k + 1 + LANE; i < n && AUGMENTED(k, k) != 0; i += GROUP) {
            const T factor = AUGMENTED(i, k) /= AUGMENTED(k, k);
            for (i64 j = k + 1; j < width; j++) AUGMENTED(i, j) -= factor * AUGMENTED(k, j);
        }
    }
    for (i64 k = n - 1; k >= 0; k--) {
        BARRIER();
        for (i64 j = n + LANE; j < width; j += GROUP) AUGMENTED(k, j) /= AUGMENTED(k, k);
        BARRIER();
        for (i64 i = LANE; i < k; i += GROUP)
            for (i64 j = n; j < width; j++) AUGMENTED(i, j) -= AUGMENTED(i, k) * AUGMENTED(k, j);
    }
}

KERNEL ivyc_list_addresses(GLOBAL i64 *addresses, PARAMETERS(struct matrix_addresses)) {
    if (THREAD < p.count) addresses[THREAD] = p.first + THREAD * p.step;
}

#endif
