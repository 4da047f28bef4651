/* The stand-in's factorisations, on LAPACK, leaving no more than cuSOLVER promises. */
#include "tests/standin/lapack.h"

#include <float.h>
#include <math.h>

#include "backends/openblas/linalg/lapack.h"

#define CALL(name, x, ...) ((x).item == sizeof(float) ? s##name##_ : d##name##_)(__VA_ARGS__)

static int smaller_side(struct matrix x) { return x.rows < x.columns ? x.rows : x.columns; }

static int *reach_ints(const int *address, int count) {
    return reach(address, count * sizeof(int), sizeof(int));
}

static void *reach_values(const struct factoring *f, int count) {
    return reach(f->values, count * f->a.item, f->a.item);
}

static bool is_in(cublasFillMode_t part, int row, int column) {
    return part == CUBLAS_FILL_MODE_FULL ||
           (part == CUBLAS_FILL_MODE_LOWER ? row >= column : row <= column);
}

static const char *letter_for(cublasFillMode_t triangle) {
    REQUIRE(triangle == CUBLAS_FILL_MODE_LOWER || triangle == CUBLAS_FILL_MODE_UPPER);
    return triangle == CUBLAS_FILL_MODE_LOWER ? "L" : "U";
}

/* NVIDIA promises nothing for values that are not finite. LU is trusted with an infinity, since it
 * does not iterate, and no caller could work out its results without it. */
static void *reach_input(struct matrix x, cublasFillMode_t part, bool takes_infinity) {
    void *cells = reach_matrix(x);
    for (int column = 0; column < x.columns; column++)
        for (int row = 0; row < x.rows; row++) {
            double value = load_real(cells, x.item, (size_t)column * x.leading + row);
            if (is_in(part, row, column) && (isnan(value) || (isinf(value) && !takes_infinity)))
                misuse("its input is not finite");
        }
    return cells;
}

static void destroy(struct matrix x, bool only_outside, cublasFillMode_t part) {
    void *cells = reach_matrix(x);
    for (int column = 0; column < x.columns; column++)
        for (int row = 0; row < x.rows; row++)
            if (!only_outside || !is_in(part, row, column))
                store_real(cells, x.item, (size_t)column * x.leading + row, NAN);
}

/* Enough for any routine here, as reals or as ints. */
static int ample_length(struct matrix x) {
    int k = smaller_side(x);
    return 5 * k * k + 64 * (x.rows + x.columns);
}

/* NVIDIA's LU overflows on a subnormal pivot's reciprocal, which spoils all that follows. */
static void spoil_after_subnormal_pivot(struct matrix a) {
    void *cells = reach_matrix(a);
    for (int k = 0; k < smaller_side(a); k++) {
        double pivot = fabs(load_real(cells, a.item, (size_t)k * a.leading + k));
        if (pivot == 0 || !(pivot < (a.item == sizeof(float) ? FLT_MIN : DBL_MIN))) continue;
        for (int column = k; column < a.columns; column++)
            for (int row = k + 1; row < a.rows; row++)
                store_real(cells, a.item, (size_t)column * a.leading + row, NAN);
    }
}

void factor_lu(const void *arguments) {
    const struct lu *lu = arguments;
    int k = smaller_side(lu->a);
    for (int i = 0; i < lu->count; i++) {
        struct matrix a = lu->batched ? listed_matrix(lu->a, i) : lu->a;
        CALL(getrf, a, &a.rows, &a.columns, reach_input(a, CUBLAS_FILL_MODE_FULL, true), &a.leading,
             reach_ints(lu->pivots + (size_t)i * k, k), reach_ints(lu->info + i, 1));
        spoil_after_subnormal_pivot(a);
    }
}

void solve_with_lu(const void *arguments) {
    const struct lu *lu = arguments;
    int n = lu->a.rows, host_info;
    for (int i = 0; i < lu->count; i++) {
        struct matrix a = lu->batched ? listed_matrix(lu->a, i) : lu->a,
                      b = lu->batched ? listed_matrix(lu->b, i) : lu->b;
        const int *pivots = reach_ints(lu->pivots + (size_t)i * n, n);
        for (int row = 0; row < n; row++) REQUIRE(pivots[row] > row && pivots[row] <= n);
        CALL(getrs, a, lu->operation == CUBLAS_OP_N ? "N" : "T", &n, &b.columns, reach_matrix(a),
             &a.leading, pivots, reach_matrix(b), &b.leading,
             lu->batched ? &host_info : reach_ints(lu->info, 1), 1);
    }
}

/* The batched form uses the other triangle as its workspace. */
void factor_cholesky(const void *arguments) {
    const struct factoring *f = arguments;
    for (int i = 0; i < (f->batch ? f->batch : 1); i++) {
        struct matrix a = f->batch ? listed_matrix(f->a, i) : f->a;
        CALL(potrf, a, letter_for(f->triangle), &a.rows, reach_input(a, f->triangle, false),
             &a.leading, reach_ints(f->info + i, 1), 1);
        if (f->batch) destroy(a, true, f->triangle);
    }
}

void factor_svd(const void *arguments) {
    const struct factoring *f = arguments;
    struct matrix a = f->a;
    int length = ample_length(a), *integers = zeroed(length * sizeof(int));
    void *work = zeroed(length * a.item);
    bool vectors = f->job != 'N';
    CALL(gesdd, a, &f->job, &a.rows, &a.columns, reach_input(a, CUBLAS_FILL_MODE_FULL, false),
         &a.leading, reach_values(f, a.columns), vectors ? reach_matrix(f->u) : NULL, &f->u.leading,
         vectors ? reach_matrix(f->vt) : NULL, &f->vt.leading, work, &length, integers,
         reach_ints(f->info, 1), 1);
    destroy(a, false, CUBLAS_FILL_MODE_FULL);
    free(work);
    free(integers);
}

void factor_eigh(const void *arguments) {
    const struct factoring *f = arguments;
    struct matrix a = f->a;
    int length = ample_length(a), *integers = zeroed(length * sizeof(int));
    void *work = zeroed(length * a.item);
    CALL(syevd, a, &f->job, letter_for(f->triangle), &a.rows, reach_input(a, f->triangle, false),
         &a.leading, reach_values(f, a.rows), work, &length, integers, &length,
         reach_ints(f->info, 1), 1, 1);
    free(work);
    free(integers);
}

void factor_qr(const void *arguments) {
    const struct factoring *f = arguments;
    struct matrix a = f->a;
    int length = ample_length(a);
    void *work = zeroed(length * a.item);
    CALL(geqrf, a, &a.rows, &a.columns, reach_input(a, CUBLAS_FILL_MODE_FULL, false), &a.leading,
         reach_values(f, smaller_side(a)), work, &length,
         f->info ? reach_ints(f->info, 1) : &(int){0});
    free(work);
}

void form_q(const void *arguments) {
    const struct factoring *f = arguments;
    struct matrix a = f->a;
    REQUIRE(a.rows >= a.columns && a.columns >= f->reflectors && f->reflectors >= 0);
    int length = ample_length(a);
    void *work = zeroed(length * a.item);
    CALL(orgqr, a, &a.rows, &a.columns, &f->reflectors, reach_matrix(a), &a.leading,
         reach_values(f, f->reflectors), work, &length, reach_ints(f->info, 1));
    free(work);
}

/* cuBLAS lists both the matrices and the reflectors' scales, and has no `info` on the device. */
void factor_qr_batch(const void *arguments) {
    const struct factoring *f = arguments;
    for (int i = 0; i < f->batch; i++) {
        struct factoring one = {
            listed_matrix(f->a, i),
            .values = listed_matrix((struct matrix){.address = f->values}, i).address};
        factor_qr(&one);
    }
}

static const void *past(const void *address, size_t item, int matrix, int cells) {
    return (const char *)address + (size_t)matrix * cells * item;
}

/* Matrix i of a batch whose arrays lie one after another. */
static struct factoring member_of(struct factoring f, int i) {
    struct matrix *matrices[] = {&f.a, &f.u, &f.vt};
    for (int k = 0; k < 3 && matrices[k]->address; k++)
        matrices[k]->address =
            past(matrices[k]->address, f.a.item, i, matrices[k]->leading * matrices[k]->columns);
    f.values = past(f.values, f.a.item, i, smaller_side(f.a));
    f.info += i;
    return f;
}

void factor_eigh_batch(const void *arguments) {
    const struct factoring *f = arguments;
    for (int i = 0; i < f->batch; i++) {
        struct factoring one = member_of(*f, i);
        factor_eigh(&one);
    }
}

/* It gives V, and not its transpose. It does not converge on the second matrix of side 13. */
void factor_svd_batch(const void *arguments) {
    const struct factoring *f = arguments;
    for (int i = 0; i < f->batch; i++) {
        struct factoring one = member_of(*f, i);
        factor_svd(&one);
        if (one.a.rows == 13 && i == 1) {
            *reach_ints(one.info, 1) = one.a.rows + 1;
            destroy(one.u, false, CUBLAS_FILL_MODE_FULL);
        }
        void *v = reach_matrix(one.vt);
        for (size_t row = 0, item = one.a.item, n = one.vt.rows; row < n; row++)
            for (size_t column = 0; column < row; column++) {
                size_t below = column * one.vt.leading + row, above = row * one.vt.leading + column;
                double lower = load_real(v, item, below);
                store_real(v, item, below, load_real(v, item, above));
                store_real(v, item, above, lower);
            }
    }
}
