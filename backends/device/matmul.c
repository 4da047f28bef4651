/* Products: the vendor's library for floats, and a generated fold for the rest. */
#include "backends/device/shared.h"

/* A library's tiles are mostly empty for matrices with fewer products than this. */
enum { LEAST_LIBRARY_PRODUCTS = 128 };

/* Each operand over [batch..., M, N, K]. */
static ivyc_status multiply_by_folding(struct device *device, const ivyc_view *a,
                                       const ivyc_view *b, const ivyc_view *c) {
    const ivyc_view *given[] = {a, b, c};
    struct own_view views[3];
    int m = c->rank - 2, n = m + 1, k = m + 2;
    for (int i = 0; i < 3; i++) {
        own_view(&views[i], given[i]);
        views[i].view.rank++;
        views[i].shape[m] = c->shape[m];
        views[i].shape[n] = c->shape[n];
        views[i].shape[k] = a->shape[n];
    }
    views[0].strides[k] = a->strides[n];
    views[1].strides[k] = b->strides[m];
    views[0].strides[n] = views[1].strides[m] = views[2].strides[k] = 0;
    struct recipe recipe = {2, IVYC_OP_MUL, IVYC_OP_ADD, c->dtype, c->dtype};
    return run_recipe(device, recipe, VIEWS(&views[0].view, &views[1].view, &views[2].view),
                      1U << k);
}

/* The distance between stored rows, if each is dense and they do not overlap. Else 0. */
static int64_t leading_of(const ivyc_view *x, int row_axis, int column_axis) {
    int64_t columns = x->shape[column_axis],
            leading = x->shape[row_axis] == 1 ? columns : x->strides[row_axis];
    bool usable = (columns == 1 || x->strides[column_axis] == 1) && leading >= columns;
    return usable && leading <= INT32_MAX ? leading : 0;
}

static bool describe(const ivyc_view *x, struct gemm_operand *operand) {
    int rows = x->rank - 2;
    struct layout batch;
    layout_over(&batch, &x, 1, (1U << rows) - 1);
    int64_t leading = leading_of(x, rows, rows + 1);
    *operand = (struct gemm_operand){memory_of(x->buffer), x->offset,
                                     leading ? leading : leading_of(x, rows + 1, rows),
                                     batch.strides[0][0], !leading};
    return operand->leading && batch.rank <= 1 && operand->batch_step >= 0;
}

static ivyc_status as_operand(struct device *device, const ivyc_view *x,
                              struct gemm_operand *operand) {
    if (describe(x, operand)) return IVYC_OK;
    struct own_view dense;
    TRY(dense_view(device, &dense, x));
    describe(&dense.view, operand);
    return IVYC_OK;
}

static ivyc_status multiply_by_library(struct device *device, struct gemm *gemm, const ivyc_view *a,
                                       const ivyc_view *b, const ivyc_view *c) {
    TRY(as_operand(device, a, &gemm->a));
    TRY(as_operand(device, b, &gemm->b));
    gemm->c =
        (struct gemm_operand){memory_of(c->buffer), c->offset, gemm->n, gemm->m * gemm->n, false};
    /* A batch that shares its second matrix is one taller product. */
    if (gemm->b.batch_step == 0 && !gemm->a.transposed &&
        gemm->a.batch_step == gemm->m * gemm->a.leading && gemm->m * gemm->batch <= INT32_MAX) {
        gemm->m *= gemm->batch;
        gemm->batch = 1;
    }
    return device->driver->gemm(device, gemm);
}

DEVICE_SLOT(device_matmul) {
    const ivyc_view *a = in[0], *b = in[1], *c = out[0];
    struct gemm gemm = {.dtype = c->dtype,
                        .m = c->shape[c->rank - 2],
                        .n = c->shape[c->rank - 1],
                        .k = a->shape[a->rank - 1]};
    gemm.batch = c->count / (gemm.m * gemm.n);
    bool is_dot = gemm.m == 1 && gemm.n == 1,
         fits = (gemm.m | gemm.n | gemm.k | gemm.batch) <= INT32_MAX;
    ivyc_status status = IVYC_ERROR_UNSUPPORTED;
    if (is_float(c->dtype) && fits && !is_dot &&
        gemm.k >= divide_up(LEAST_LIBRARY_PRODUCTS, gemm.m * gemm.n))
        status = multiply_by_library(device, &gemm, a, b, c);
    /* The core widens 16-bit floats that the library does not take. */
    return status == IVYC_ERROR_UNSUPPORTED && !is_half(c->dtype)
               ? multiply_by_folding(device, a, b, c)
               : status;
}
