/* Matrices of doubles in scratch memory. A vector is one column. */
#ifndef BACKENDS_REF_MATRIX_H
#define BACKENDS_REF_MATRIX_H

#include <stdint.h>

/* A view: copies of it share the numbers. */
struct matrix {
    double *data;
    int64_t rows, columns, row_step, column_step;
};

#define AT(a, row, column) ((a).data[(row) * (a).row_step + (column) * (a).column_step])

static inline struct matrix transposed(struct matrix a) {
    return (struct matrix){a.data, a.columns, a.rows, a.column_step, a.row_step};
}

/* Column j from row `first` down. */
static inline struct matrix column_from(struct matrix a, int64_t first, int64_t j) {
    return (struct matrix){&AT(a, first, j), a.rows - first, 1, a.row_step, a.column_step};
}

static inline struct matrix column(struct matrix a, int64_t j) { return column_from(a, 0, j); }

void fill(struct matrix a, double value);
void set_identity(struct matrix a);
void swap_columns(struct matrix a, int64_t first, int64_t second);

/* Of two vectors. */
double dot(struct matrix a, struct matrix b);

/* NaN if a holds one. */
double largest_magnitude(struct matrix a);

/* Divides a finite matrix by the power of two that brings its largest magnitude into [0.5, 1)
 * times 2^headroom, and gives the exponent. Sums of squares then neither overflow nor vanish. */
int normalise(struct matrix a, int headroom);

#endif
