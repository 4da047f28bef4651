/* The orthogonal factorisations. Each asks LAPACK for its workspace once, with a length of -1. No
 * NaN or infinity reaches LAPACK, which may print or loop for ever on one. */
#include "backends/openblas/linalg/lapack.h"
#include "backends/openblas/linalg/linalg.h"

#include <float.h>
#include <limits.h>
#include <string.h>

static bool is_2x2(const struct grid *a) { return a->rows == 2 && a->columns == 2; }

/* LAPACK counts a matrix and a workspace of `squares` K by K matrices in an int. The margin is for
 * its panels. */
static bool fits_lapack(const struct grid *a, int squares) {
    double k = (double)smaller(a->rows, a->columns), sides = (double)(a->rows + a->columns);
    return a->rows * a->columns <= INT_MAX && squares * k * k + 64 * sides < 0.99 * INT_MAX;
}

/* Where a query leaves its answer. */
union answer {
    float single;
    double wide;
};

static blasint length_asked(const struct batch *batch, union answer answer) {
    /* As a float it may have been rounded down. */
    bool single = batch->in[0].item_size == sizeof(float);
    double length = single ? answer.single * (1.0 + FLT_EPSILON) : answer.wide;
    return length < INT_MAX ? (blasint)length : INT_MAX;
}

static void allocate_work(struct batch *batch, blasint length) {
    batch->work_length = length;
    batch->work = batch_allocate(batch, length, (size_t)batch->in[0].item_size);
}

/* LAPACK sees a row-major matrix as its transpose, whose U and V^T are our Vh and U. That suits a
 * wide matrix, since LAPACK is faster on a tall one. Any other goes in column-major, because its
 * transpose would lose small singular values, as when it is upper bidiagonal. */
static bool is_wide(const struct grid *a) { return a->rows < a->columns; }
static struct grid as_tall(const struct grid *a) { return is_wide(a) ? turned(a) : *a; }

static blasint call_gesdd(struct batch *batch, void *work, blasint work_length) {
    const struct grid *a = &batch->packed[0];
    bool wide = is_wide(&batch->in[0]);
    blasint m = (blasint)a->rows, n = (blasint)a->columns, info;
    LAPACK(gesdd, *a, "S", &m, &n, a->data, &m, batch->out[1].data, batch->out[wide ? 2 : 0].data,
           &m, batch->out[wide ? 0 : 2].data, &n, work, &work_length, batch->integers, &info, 1);
    return info;
}

/* Transposes a square matrix in place, in tiles whose rows are a cache line long. */
#define TRANSPOSE(name, T)                                                                         \
    static void name(T a[], int64_t n) {                                                           \
        enum { TILE = 64 / sizeof(T) };                                                            \
        for (int64_t top = 0; top < n; top += TILE)                                                \
            for (int64_t left = 0; left <= top; left += TILE)                                      \
                for (int64_t i = top; i < smaller(top + TILE, n); i++)                             \
                    for (int64_t j = left; j < smaller(left + TILE, i); j++) {                     \
                        T held = a[i * n + j];                                                     \
                        a[i * n + j] = a[j * n + i];                                               \
                        a[j * n + i] = held;                                                       \
                    }                                                                              \
    }
TRANSPOSE(transpose_f32, float)
TRANSPOSE(transpose_f64, double)

/* Reorders an output that was written column-major. `spare` has room for it. */
static void make_row_major(const struct grid *out, void *spare) {
    if (out->rows != out->columns) {
        memcpy(spare, out->data, (size_t)(out->rows * out->columns * out->item_size));
        copy_grid(out,
                  &(struct grid){spare, out->rows, out->columns, 1, out->rows, out->item_size});
    } else if (out->item_size == sizeof(float)) {
        transpose_f32(out->data, out->rows);
    } else {
        transpose_f64(out->data, out->rows);
    }
}

static enum fault svd_by_lapack(struct batch *batch) {
    struct grid tall = as_tall(&batch->in[0]);
    copy_grid(&batch->packed[0], &tall);
    if (!all_finite(&batch->packed[0])) return give_nan(batch);
    if (call_gesdd(batch, batch->work, batch->work_length) != 0) return UNCONVERGED;
    if (is_wide(&batch->in[0])) return NO_FAULT;
    make_row_major(&batch->out[0], batch->packed[0].data);
    make_row_major(&batch->out[2], batch->packed[0].data);
    return NO_FAULT;
}

SLOT(openblas_svd) {
    struct batch batch;
    batch_begin(&batch, in, 1, out, 3);
    const struct grid *a = &batch.in[0];
    if (is_2x2(a)) return batch_run(&batch, svd_2x2);
    if (!fits_lapack(a, 4)) return IVYC_ERROR_UNSUPPORTED;
    struct grid tall = as_tall(a);
    batch.packed[0] = batch_matrix(&batch, tall.rows, tall.columns);
    batch.integers = batch_allocate(&batch, 8 * smaller(a->rows, a->columns), sizeof(blasint));
    union answer answer = {0};
    call_gesdd(&batch, &answer, -1);
    allocate_work(&batch, length_asked(&batch, answer));
    return batch_run(&batch, svd_by_lapack);
}

static blasint call_syevd(struct batch *batch, void *work, blasint work_length, blasint *integers,
                          blasint integers_length) {
    const struct grid *a = &batch->packed[0];
    blasint n = (blasint)a->rows, info;
    LAPACK(syevd, *a, "V", "L", &n, a->data, &n, batch->out[0].data, work, &work_length, integers,
           &integers_length, &info, 1, 1);
    return info;
}

static enum fault eigh_by_lapack(struct batch *batch) {
    /* LAPACK's upper triangle would need no transposing, but loses the small eigenvalues of a
     * matrix whose entries shrink down the diagonal. */
    const struct grid *a = &batch->packed[0];
    copy_grid(a, &batch->in[0]);
    for (int64_t j = 1; j < a->columns; j++) memset(cell(a, 0, j), 0, (size_t)(j * a->item_size));
    if (!all_finite(&batch->packed[0])) return give_nan(batch);
    if (call_syevd(batch, batch->work, batch->work_length, batch->integers,
                   batch->integers_length) != 0)
        return UNCONVERGED;
    copy_grid(&batch->out[1], &batch->packed[0]);
    return NO_FAULT;
}

SLOT(openblas_eigh) {
    struct batch batch;
    batch_begin(&batch, in, 1, out, 2);
    const struct grid *a = &batch.in[0];
    if (is_2x2(a)) return batch_run(&batch, eigh_2x2);
    if (!fits_lapack(a, 2)) return IVYC_ERROR_UNSUPPORTED;
    batch.packed[0] = batch_matrix(&batch, a->rows, a->rows);
    union answer answer = {0};
    call_syevd(&batch, &answer, -1, &batch.integers_length, -1);
    allocate_work(&batch, length_asked(&batch, answer));
    batch.integers = batch_allocate(&batch, batch.integers_length, sizeof(blasint));
    return batch_run(&batch, eigh_by_lapack);
}

/* Leaves R and the reflectors in packed[0], and the reflectors' scales in packed[1]. */
static void call_geqrf(struct batch *batch, void *work, blasint work_length) {
    const struct grid *a = &batch->packed[0];
    blasint m = (blasint)a->rows, n = (blasint)a->columns, info;
    LAPACK(geqrf, *a, &m, &n, a->data, &m, batch->packed[1].data, work, &work_length, &info);
}

/* Turns the reflectors into Q. */
static void call_orgqr(struct batch *batch, void *work, blasint work_length) {
    const struct grid *a = &batch->packed[0];
    blasint m = (blasint)a->rows, k = (blasint)batch->packed[1].rows, info;
    LAPACK(orgqr, *a, &m, &k, &k, a->data, &m, batch->packed[1].data, work, &work_length, &info);
}

static void take_r(const struct batch *batch) {
    const struct grid *r = &batch->out[1];
    copy_grid(r, &batch->packed[0]);
    for (int64_t i = 1; i < r->rows; i++) memset(cell(r, i, 0), 0, (size_t)(i * r->item_size));
}

static enum fault qr_by_lapack(struct batch *batch) {
    const struct grid *a = &batch->packed[0];
    copy_grid(a, &batch->in[0]);
    if (!all_finite(a)) return give_nan(batch);
    call_geqrf(batch, batch->work, batch->work_length);
    take_r(batch);
    call_orgqr(batch, batch->work, batch->work_length);
    copy_grid(&batch->out[0], a);
    return NO_FAULT;
}

enum { QR_BLOCK = 64 };

/* geqrt keeps each block of reflectors as a triangle, in packed[1], which orgqr would work out
 * again. Applied from the right, they build Q's transpose, which is our row-major Q. */
static enum fault qr_in_blocks(struct batch *batch) {
    const struct grid *a = &batch->packed[0], *t = &batch->packed[1], *q = &batch->out[0];
    copy_grid(a, &batch->in[0]);
    if (!all_finite(a)) return give_nan(batch);
    blasint m = (blasint)a->rows, n = (blasint)a->columns, k = (blasint)q->columns,
            block = QR_BLOCK, info;
    LAPACK(geqrt, *a, &m, &n, &block, a->data, &m, t->data, &block, batch->work, &info);
    take_r(batch);
    memset(q->data, 0, (size_t)(q->rows * q->columns * q->item_size));
    for (blasint i = 0; i < k; i++) put(q, i, i, 1);
    for (blasint at = (k - 1) / block * block; at >= 0; at -= block) {
        blasint rows = k - at, columns = m - at, reflectors = rows < block ? rows : block;
        LAPACK(larfb, *a, "R", "T", "F", "C", &rows, &columns, &reflectors, cell(a, at, at), &m,
               cell(t, 0, at), &block, cell(q, at, at), &k, batch->work, &rows, 1, 1, 1, 1);
    }
    return NO_FAULT;
}

SLOT(openblas_qr) {
    struct batch batch;
    batch_begin(&batch, in, 1, out, 2);
    const struct grid *a = &batch.in[0];
    if (is_2x2(a)) return batch_run(&batch, qr_2x2);
    if (!fits_lapack(a, 0)) return IVYC_ERROR_UNSUPPORTED;
    batch.packed[0] = batch_matrix(&batch, a->rows, a->columns);
    int64_t k = smaller(a->rows, a->columns);
    if (k >= 2 * (int64_t)QR_BLOCK) {
        batch.packed[1] = batch_matrix(&batch, QR_BLOCK, k);
        allocate_work(&batch, QR_BLOCK * (blasint)a->columns);
        return batch_run(&batch, qr_in_blocks);
    }
    batch.packed[1] = batch_matrix(&batch, k, 1);
    union answer to_factor = {0}, to_expand = {0};
    call_geqrf(&batch, &to_factor, -1);
    call_orgqr(&batch, &to_expand, -1);
    blasint first = length_asked(&batch, to_factor), second = length_asked(&batch, to_expand);
    allocate_work(&batch, first > second ? first : second);
    return batch_run(&batch, qr_by_lapack);
}
