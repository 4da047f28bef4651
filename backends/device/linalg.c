/* The factorisations: chooses between the vendor's and our kernels, and launches ours. */
#include "backends/device/device.h"
#include "backends/device/slices.h"

#include "backends/device/kernels/linalg.h"

EMBED(linalg_kernels, "backends/device/kernels/linalg.h");

/* Our kernels give each matrix one thread. For a tiny matrix that is as fast as a call to the
 * vendor's library. For a small one it is faster only in a large batch. */
enum { TINY_SIDE = 8, SMALL_SIDE = 32, LARGE_BATCH = 64, RIGHT_SIDES_PER_THREAD = 16 };

struct method {
    device_slot *vendor;
    const char *kernel;
    int inputs, outputs;
    enum fault_kind fault;
    int64_t grid_cells; /* as the kernel's comment gives them */
};

static int64_t rows_of(const ivyc_view *x) { return x->shape[x->rank - 2]; }
static int64_t columns_of(const ivyc_view *x) { return x->shape[x->rank - 1]; }
static int64_t short_side(const ivyc_view *x) { return lesser(rows_of(x), columns_of(x)); }
static int64_t long_side(const ivyc_view *x) { return rows_of(x) + columns_of(x) - short_side(x); }

static struct factoring describe(const struct method *method, const ivyc_view *const *in,
                                 const ivyc_view *const *out) {
    int batch_rank = in[0]->rank - 2;
    struct factoring p = {.rows = rows_of(in[0]),
                          .columns = columns_of(in[0]),
                          .right_sides = method->inputs > 1 ? columns_of(in[1]) : 1};
    p.threads_each = (p.right_sides - 1) / RIGHT_SIDES_PER_THREAD + 1;
    layout_over(&p.batch, in, method->inputs, (1U << batch_rank) - 1);
    for (int i = 0; i < method->inputs; i++)
        for (int axis = 0; axis < 2; axis++) p.steps[i][axis] = in[i]->strides[batch_rank + axis];
    for (int i = 0; i < method->outputs; i++) p.out_starts[i] = out[i]->offset;
    return p;
}

static ivyc_status run_kernel(struct device *device, const struct method *method,
                              const ivyc_view *const *in, const ivyc_view *const *out) {
    struct factoring p = describe(method, in, out);
    struct named_kernel kernel = {linalg_kernels, method->kernel, in[0]->dtype};
    int64_t threads = p.batch.count * p.threads_each;
    int64_t bytes_each =
        method->grid_cells * (wide_dtype(device, kernel.dtype) == IVYC_FLOAT64 ? 8 : 4);
    int64_t length = slice_length(threads, bytes_each);

    struct buffer *buffers[6], *flags = NULL;
    int count = 0;
    for (int i = 0; i < method->inputs; i++) buffers[count++] = in[i]->buffer;
    for (int i = 0; i < method->outputs; i++) buffers[count++] = out[i]->buffer;
    TRY(scratch(device, (size_t)(length * bytes_each), &buffers[count++]));
    if (method->fault != FAULT_NONE) {
        TRY(scratch(device, (size_t)p.batch.count * sizeof(int32_t), &flags));
        buffers[count++] = flags;
    }
    for (; p.first < threads; p.first += length) {
        p.count = lesser(length, threads - p.first);
        TRY(launch(device, kernel, p.count, buffers, count, &p, sizeof p));
    }
    return flags ? report_matrices(device, method->fault, flags, in[0]) : IVYC_OK;
}

static ivyc_status factor(struct device *device, const struct method *method,
                          const ivyc_view *const *in, const ivyc_view *const *out,
                          const ivyc_settings *settings) {
    int64_t side = long_side(in[0]), batch = in[0]->count / (side * short_side(in[0]));
    bool ours_is_faster = side <= (batch >= LARGE_BATCH ? SMALL_SIDE : TINY_SIDE);
    if (method->vendor && !ours_is_faster) {
        ivyc_status status = method->vendor(device, in, out, settings);
        if (status != IVYC_ERROR_UNSUPPORTED) return status;
    }
    return side <= SMALL_SIDE ? run_kernel(device, method, in, out) : IVYC_ERROR_UNSUPPORTED;
}

DEVICE_SLOT(device_svd) {
    int64_t k = short_side(in[0]);
    struct method method = {.vendor = device->driver->svd,
                            .kernel = "factor_svd",
                            .inputs = 1,
                            .outputs = 3,
                            .fault = FAULT_UNCONVERGED,
                            .grid_cells = (2 * long_side(in[0]) + k + 1) * k};
    return factor(device, &method, in, out, settings);
}

DEVICE_SLOT(device_eigh) {
    int64_t n = rows_of(in[0]);
    struct method method = {.vendor = device->driver->eigh,
                            .kernel = "factor_eigh",
                            .inputs = 1,
                            .outputs = 2,
                            .fault = FAULT_UNCONVERGED,
                            .grid_cells = (2 * n + 1) * n};
    return factor(device, &method, in, out, settings);
}

DEVICE_SLOT(device_qr) {
    struct method method = {.vendor = device->driver->qr,
                            .kernel = "factor_qr",
                            .inputs = 1,
                            .outputs = 2,
                            .grid_cells = rows_of(in[0]) * (columns_of(in[0]) + short_side(in[0]))};
    return factor(device, &method, in, out, settings);
}

DEVICE_SLOT(device_cholesky) {
    int64_t n = rows_of(in[0]);
    struct method method = {.vendor = device->driver->cholesky,
                            .kernel = "factor_cholesky",
                            .inputs = 1,
                            .outputs = 1,
                            .fault = FAULT_INDEFINITE,
                            .grid_cells = n * n};
    return factor(device, &method, in, out, settings);
}

DEVICE_SLOT(device_solve) {
    int64_t n = rows_of(in[0]), sides = lesser(columns_of(in[1]), RIGHT_SIDES_PER_THREAD);
    struct method method = {.vendor = device->driver->solve,
                            .kernel = "solve_systems",
                            .inputs = 2,
                            .outputs = 1,
                            .fault = FAULT_SINGULAR,
                            .grid_cells = n * (n + sides)};
    return factor(device, &method, in, out, settings);
}

DEVICE_SLOT(device_det) {
    int64_t n = rows_of(in[0]);
    struct method method = {.vendor = device->driver->det,
                            .kernel = "find_determinants",
                            .inputs = 1,
                            .outputs = 1,
                            .grid_cells = n * n};
    return factor(device, &method, in, out, settings);
}
