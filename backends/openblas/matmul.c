#include "backends/openblas/blas_gate.h"
#include "backends/openblas/products/products.h"

#include <cblas.h>
#include <limits.h>
#include <string.h>

/* Below this many multiplications, a call into BLAS costs more than the product. */
enum { TINY_PRODUCT = 128, NEVER_THREADED = 1 << 13 };
#define LEFT_TO_BLAS 1e9

static enum CBLAS_TRANSPOSE flag(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

/* y = a * x for an m by k matrix, with y dense. */
static void multiply_vector(ivyc_dtype dtype, int m, int k, struct matrix a, const void *x,
                            int x_step, void *y) {
    int rows = a.transposed ? k : m, columns = a.transposed ? m : k, leading = (int)a.leading;
    /* Some versions scale what y held by beta, and would keep a NaN. */
    memset(y, 0, (size_t)m * (dtype == IVYC_FLOAT32 ? sizeof(float) : sizeof(double)));
    if (dtype == IVYC_FLOAT32)
        cblas_sgemv(CblasRowMajor, flag(a.transposed), rows, columns, 1, a.data, leading, x, x_step,
                    1, y, 1);
    else
        cblas_dgemv(CblasRowMajor, flag(a.transposed), rows, columns, 1, a.data, leading, x, x_step,
                    1, y, 1);
}

void multiply(ivyc_dtype dtype, int64_t m, int64_t n, int64_t k, struct matrix a, struct matrix b,
              bool adds, void *c, int64_t c_leading) {
    int a_step = a.transposed ? (int)a.leading : 1, b_step = b.transposed ? 1 : (int)b.leading;
    bool single = dtype == IVYC_FLOAT32;
    enter_blas();
    if (!adds && m == 1 && n == 1 && single)
        *(float *)c = cblas_sdot((int)k, a.data, a_step, b.data, b_step);
    else if (!adds && m == 1 && n == 1)
        *(double *)c = cblas_ddot((int)k, a.data, a_step, b.data, b_step);
    else if (!adds && m == 1)
        multiply_vector(dtype, (int)n, (int)k, (struct matrix){b.data, b.leading, !b.transposed},
                        a.data, a_step, c);
    else if (!adds && n == 1 && c_leading == 1)
        multiply_vector(dtype, (int)m, (int)k, a, b.data, b_step, c);
    else if (single)
        cblas_sgemm(CblasRowMajor, flag(a.transposed), flag(b.transposed), (int)m, (int)n, (int)k,
                    1, a.data, (int)a.leading, b.data, (int)b.leading, adds, c, (int)c_leading);
    else
        cblas_dgemm(CblasRowMajor, flag(a.transposed), flag(b.transposed), (int)m, (int)n, (int)k,
                    1, a.data, (int)a.leading, b.data, (int)b.leading, adds, c, (int)c_leading);
    leave_blas();
}

/* The first matrix of a batch. */
static ivyc_view matrix_view(const ivyc_view *batch) {
    ivyc_view view = *batch;
    view.shape += view.rank - 2;
    view.strides += view.rank - 2;
    view.rank = 2;
    view.count = view.shape[0] * view.shape[1];
    view.dense = false;
    return view;
}

bool blas_can_read(const ivyc_view *view, struct matrix *matrix) {
    const int64_t *shape = view->shape + view->rank - 2, *strides = view->strides + view->rank - 2;
    for (int inner = 1; inner >= 0; inner--) {
        int64_t length = shape[inner], leading = shape[!inner] == 1 ? length : strides[!inner];
        if ((length == 1 || strides[inner] == 1) && leading >= length && leading <= INT_MAX) {
            *matrix = (struct matrix){ivyc_view_data(view), leading, inner == 0};
            return true;
        }
    }
    return false;
}

/* The matrix in place if BLAS can step through it, else packed into *scratch. */
static struct matrix for_blas(const ivyc_view *view, void **scratch) {
    struct matrix matrix;
    *scratch = NULL;
    if (blas_can_read(view, &matrix)) return matrix;
    return (struct matrix){dense_data(view, scratch), view->shape[1], false};
}

/* One product, cut across the longer side of its result. */
struct matrix_product {
    ivyc_dtype dtype;
    int64_t item_size, m, n, k;
    struct matrix a, b;
    char *c;
};

static ivyc_status multiply_part(void *user, int64_t first, int64_t end) {
    struct matrix_product p = *(const struct matrix_product *)user;
    bool by_rows = p.m >= p.n;
    struct matrix *cut = by_rows ? &p.a : &p.b;
    cut->data = (const char *)cut->data +
                first * (cut->transposed == by_rows ? 1 : cut->leading) * p.item_size;
    multiply(p.dtype, by_rows ? end - first : p.m, by_rows ? p.n : end - first, p.k, p.a, p.b,
             false, p.c + first * (by_rows ? p.n : 1) * p.item_size, p.n);
    return IVYC_OK;
}

static void share_product(struct matrix_product p) {
    enum { GRAIN = 16 };
    int64_t longer = p.m >= p.n ? p.m : p.n, shorter = p.m >= p.n ? p.n : p.m;
    /* However thin the result, each element of the larger operand must be read. */
    double each = (double)p.k * ((double)shorter + 4) * NANOSECONDS_FOR_A_PRODUCT;
    if ((double)p.m * (double)p.n * (double)p.k >= LEFT_TO_BLAS)
        multiply_part(&p, 0, longer);
    else
        share(longer, each, GRAIN, multiply_part, &p);
}

static ivyc_status multiply_by_blas(const ivyc_view *a, const ivyc_view *b, void *c) {
    void *a_scratch, *b_scratch;
    struct matrix left = for_blas(a, &a_scratch), right = for_blas(b, &b_scratch);
    if (left.data && right.data)
        share_product((struct matrix_product){a->dtype, a->item_size, a->shape[0], b->shape[1],
                                              a->shape[1], left, right, c});
    host->release(a_scratch);
    host->release(b_scratch);
    return left.data && right.data ? IVYC_OK : IVYC_ERROR_MEMORY;
}

/* Integers are unsigned here, so that they wrap. */
#define BY_LOOPS(name, T, accumulate)                                                              \
    static ivyc_status name(const ivyc_view *a, const ivyc_view *b, void *c) {                     \
        const T *left = ivyc_view_data(a), *right = ivyc_view_data(b);                             \
        int64_t m = a->shape[0], k = a->shape[1], n = b->shape[1];                                 \
        int64_t a_row = a->strides[0], a_column = a->strides[1], b_row = b->strides[0],            \
                b_column = b->strides[1];                                                          \
        for (int64_t i = 0; i < m; i++) {                                                          \
            for (int64_t j = 0; j < n; j++) {                                                      \
                T sum = 0;                                                                         \
                for (int64_t p = 0; p < k; p++)                                                    \
                    sum accumulate left[i * a_row + p * a_column] *                                \
                        right[p * b_row + j * b_column];                                           \
                ((T *)c)[i * n + j] = sum;                                                         \
            }                                                                                      \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
BY_LOOPS(multiply_b8, uint8_t, |=)
BY_LOOPS(multiply_u8, uint8_t, +=)
BY_LOOPS(multiply_i32, uint32_t, +=)
BY_LOOPS(multiply_i64, uint64_t, +=)
BY_LOOPS(multiply_f32, float, +=)
BY_LOOPS(multiply_f64, double, +=)

struct products {
    const ivyc_view *const *in, *c;
    ivyc_status (*multiply)(const ivyc_view *a, const ivyc_view *b, void *c);
};

static ivyc_status multiply_stretch(void *user, int64_t first, int64_t end) {
    const struct products *all = user;
    ivyc_view a = matrix_view(all->in[0]), b = matrix_view(all->in[1]);
    struct walk matrices;
    walk_over(&matrices, VIEWS(all->in[0], all->in[1], all->c), FIRST_AXES(all->c->rank - 2));
    walk_skip(&matrices, first);
    ivyc_status status = IVYC_OK;
    for (; first < end && status == IVYC_OK; first++, walk_next(&matrices)) {
        a.offset = matrices.at[0];
        b.offset = matrices.at[1];
        status = all->multiply(&a, &b, element_at(all->c, matrices.at[2]));
    }
    return status;
}

static ivyc_status multiply_small_stretch(void *user, int64_t first, int64_t end) {
    const struct products *all = user;
    multiply_small(all->in[0], all->in[1], all->c, first, end);
    return IVYC_OK;
}

SLOT(openblas_matmul) {
    static ivyc_status (*const by_loops[DTYPE_LIMIT])(const ivyc_view *, const ivyc_view *,
                                                      void *) =
        BY_DTYPE(multiply_b8, multiply_u8, multiply_i32, multiply_i64, multiply_f32, multiply_f64);
    const ivyc_view *c = out[0];
    int64_t m = c->shape[c->rank - 2], n = c->shape[c->rank - 1], k = in[0]->shape[c->rank - 1],
            batch = c->rank == 2 ? 1 : c->count / (m * n);
    if ((m | n | k) > INT_MAX) return IVYC_ERROR_UNSUPPORTED;
    double products = (double)m * (double)n * (double)k;
    bool by_blas = is_real(c) && products > TINY_PRODUCT;
    struct products all = {in, c, by_blas ? multiply_by_blas : by_loops[c->dtype]};
    if (is_real(c) && (by_blas || batch > 1) && is_small_product(m, n, k, c->item_size))
        return share(batch, products * NANOSECONDS_FOR_A_PRODUCT + 20, 1, multiply_small_stretch,
                     &all);
    if (by_blas && suits_own_loops(in[0], in[1]))
        return multiply_layer(in[0], in[1], NULL, &(struct ending){0}, c);
    /* OpenBLAS keeps small products to one thread itself, and its own threads do the largest best.
     */
    bool holds = by_blas && products > NEVER_THREADED && products < LEFT_TO_BLAS;
    if (holds) hold_blas_threads();
    ivyc_status status =
        batch < compiler.threads || (by_blas && products >= LEFT_TO_BLAS)
            ? multiply_stretch(&all, 0, batch)
            : share(batch, by_blas ? products * NANOSECONDS_FOR_A_PRODUCT + 100 : products, 1,
                    multiply_stretch, &all);
    if (holds) release_blas_threads();
    return status;
}
