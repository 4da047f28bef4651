/* The stand-in cuDNN's convolutions, as plain loops. Descriptors need no card, so they are the real
 * library's, and so are their checks and the size of an output. */
#include "tests/standin/standin.h"

enum role { X, W, Y };
enum { RANK = 5 };

/* An image with two spatial axes has a third of length 1, last. */
struct convolution {
    enum role result;
    int algorithm, rank, groups;
    int shapes[3][RANK], strides[3][RANK], pads[3], steps[3], dilations[3];
    bool channels_last, tf32;
    size_t item;
    struct half_format half; /* if the item is of 2 bytes */
    const void *operands[3], *workspace;
    size_t workspace_bytes;
};

#define REAL(call) REQUIRE((call) == CUDNN_STATUS_SUCCESS)

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    ENTER();
    if (!charge_for_handle()) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    *handle = new_object(sizeof **handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    ENTER();
    require_usable(handle);
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

static size_t cells_in(const int *shape) {
    size_t cells = 1;
    for (int axis = 0; axis < RANK; axis++) cells *= shape[axis];
    return cells;
}

static int packed_stride(const struct convolution *c, enum role role, int axis) {
    const int *shape = c->shapes[role];
    if (c->channels_last && axis == 1) return 1;
    int stride = c->channels_last && axis > 1 ? shape[1] : 1;
    while (++axis < RANK) stride *= shape[axis];
    return stride;
}

static struct convolution describe(cudnnHandle_t handle, enum role result, int algorithm,
                                   cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                                   cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t y) {
    require_usable(handle);
    struct convolution c = {.result = result, .algorithm = algorithm};
    cudnnDataType_t type, x_type, y_type, compute_type;
    cudnnTensorFormat_t format;
    cudnnConvolutionMode_t mode;
    cudnnMathType_t math;
    int x_rank, y_rank, spatial_rank, y_shape[RANK];
    REAL(cudnnGetTensorNdDescriptor(x, RANK, &x_type, &x_rank, c.shapes[X], c.strides[X]));
    REAL(cudnnGetTensorNdDescriptor(y, RANK, &y_type, &y_rank, c.shapes[Y], c.strides[Y]));
    REAL(cudnnGetFilterNdDescriptor(w, RANK, &type, &format, &c.rank, c.shapes[W]));
    REAL(cudnnGetConvolutionNdDescriptor(window, 3, &spatial_rank, c.pads, c.steps, c.dilations,
                                         &mode, &compute_type));
    REAL(cudnnGetConvolutionGroupCount(window, &c.groups));
    REAL(cudnnGetConvolutionMathType(window, &math));
    REQUIRE(c.rank == 4 || c.rank == 5);
    REQUIRE(x_rank == c.rank && y_rank == c.rank && spatial_rank == c.rank - 2);
    bool is_half = type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16;
    REQUIRE(is_half || type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE);
    REQUIRE(x_type == type && y_type == type &&
            compute_type == (is_half ? CUDNN_DATA_FLOAT : type));
    REQUIRE(mode == CUDNN_CROSS_CORRELATION);
    REQUIRE(c.shapes[X][1] == c.shapes[W][1] * c.groups && c.shapes[W][0] % c.groups == 0);
    REAL(cudnnGetConvolutionNdForwardOutputDim(window, x, w, c.rank, y_shape));
    REQUIRE(memcmp(y_shape, c.shapes[Y], c.rank * sizeof(int)) == 0);
    if (c.rank == 4) {
        c.shapes[X][4] = c.shapes[W][4] = c.shapes[Y][4] = c.steps[2] = c.dilations[2] = 1;
        c.pads[2] = 0;
    }
    c.channels_last = format == CUDNN_TENSOR_NHWC;
    c.half = half_format(type == CUDNN_DATA_BFLOAT16);
    c.item = is_half ? sizeof(uint16_t) : type == CUDNN_DATA_FLOAT ? sizeof(float) : sizeof(double);
    c.tf32 = type == CUDNN_DATA_FLOAT && math != CUDNN_FMA_MATH;
    for (int axis = 0; axis < RANK; axis++) c.strides[W][axis] = packed_stride(&c, W, axis);
    for (int axis = 0; axis < c.rank; axis++)
        REQUIRE(c.strides[X][axis] == packed_stride(&c, X, axis) &&
                c.strides[Y][axis] == packed_stride(&c, Y, axis));
    return c;
}

/* Less than a real cuDNN 9 takes, so that a caller's second and third choices run too. */
static bool is_supported(const struct convolution *c) {
    bool dilated = c->dilations[0] > 1 || c->dilations[1] > 1 || c->dilations[2] > 1;
    if (c->item == sizeof(uint16_t) && !c->channels_last) return false;
    if (c->channels_last && (c->item == sizeof(double) || c->rank != 4)) return false;
    if (c->result == Y)
        return c->algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
               (c->algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM && !dilated);
    /* Both backward passes number their deterministic direct algorithm 1. */
    if (c->algorithm != 1) misuse("the algorithm is not deterministic, or spreads a NaN");
    return !dilated || c->channels_last;
}

static cudnnStatus_t size_workspace(struct convolution c, size_t *bytes) {
    if (!is_supported(&c)) return CUDNN_STATUS_NOT_SUPPORTED;
    *bytes = c.algorithm == 0 ? 0 : cells_in(c.shapes[c.result]) * c.item + 5000;
    return CUDNN_STATUS_SUCCESS;
}

/* Where a cell of y and a cell of its filter meet x. False if that is in the padding. */
static bool locate(const struct convolution *c, size_t y_cell, size_t tap, size_t at[3]) {
    at[X] = at[W] = at[Y] = 0;
    for (int axis = RANK - 1; axis >= 2; axis--) {
        long out = (long)(y_cell % c->shapes[Y][axis]), k = (long)(tap % c->shapes[W][axis]);
        long in = out * c->steps[axis - 2] + k * c->dilations[axis - 2] - c->pads[axis - 2];
        if (in < 0 || in >= c->shapes[X][axis]) return false;
        at[X] += in * c->strides[X][axis];
        at[W] += k * c->strides[W][axis];
        at[Y] += out * c->strides[Y][axis];
        y_cell /= c->shapes[Y][axis];
        tap /= c->shapes[W][axis];
    }
    size_t image = y_cell / c->shapes[Y][1], filter = y_cell % c->shapes[Y][1];
    size_t group = filter / (c->shapes[W][0] / c->groups);
    at[X] += image * c->strides[X][0] + (group * c->shapes[W][1] + tap) * c->strides[X][1];
    at[W] += filter * c->strides[W][0] + tap * c->strides[W][1];
    at[Y] += image * c->strides[Y][0] + filter * c->strides[Y][1];
    return true;
}

static void convolve(const void *arguments) {
    const struct convolution *c = arguments;
    scribble(c->workspace, c->workspace_bytes);
    void *cells[3];
    for (enum role role = X; role <= Y; role++)
        cells[role] = reach(c->operands[role], cells_in(c->shapes[role]) * c->item, c->item);
    size_t count = cells_in(c->shapes[c->result]), outputs = cells_in(c->shapes[Y]),
           taps = cells_in(c->shapes[W]) / c->shapes[W][0], at[3];
    double *sums = zeroed(count * sizeof *sums);
    for (size_t y_cell = 0; y_cell < outputs; y_cell++)
        for (size_t tap = 0; tap < taps; tap++) {
            if (!locate(c, y_cell, tap, at)) continue;
            double term = 1;
            for (enum role role = X; role <= Y; role++) {
                if (role == c->result) continue;
                double factor = c->item == sizeof(uint16_t)
                                    ? from_half(c->half, ((uint16_t *)cells[role])[at[role]])
                                    : load_real(cells[role], c->item, at[role]);
                term *= c->tf32 ? round_to_tf32(factor) : factor;
            }
            sums[at[c->result]] += term;
        }
    for (size_t i = 0; i < count; i++) {
        if (c->item == sizeof(uint16_t))
            ((uint16_t *)cells[c->result])[i] = to_half(c->half, sums[i]);
        else
            store_real(cells[c->result], c->item, i, sums[i]);
    }
    free(sums);
}

static cudnnStatus_t enqueue(cudnnHandle_t handle, struct convolution c, const void *alpha,
                             const void *beta, const void *const operands[3], const void *workspace,
                             size_t workspace_bytes) {
    if (size_workspace(c, &c.workspace_bytes)) return CUDNN_STATUS_NOT_SUPPORTED;
    /* A card may refuse to run what it offered. Here that is five groups, with channels first. */
    if (c.groups == 5 && !c.channels_last) return CUDNN_STATUS_NOT_SUPPORTED;
    REQUIRE(workspace_bytes >= c.workspace_bytes);
    memcpy(c.operands, operands, sizeof c.operands);
    c.workspace = workspace;
    c.workspace_bytes = workspace_bytes;
    size_t scalar = c.item == sizeof(double) ? sizeof(double) : sizeof(float);
    REQUIRE(load_real(alpha, scalar, 0) == 1 && load_real(beta, scalar, 0) == 0);
    submit(handle->stream, convolve, &c, sizeof c);
    return CUDNN_STATUS_SUCCESS;
}

#define DESCRIBE(result, algorithm) describe(handle, result, algorithm, x, w, window, y)
#define ENQUEUE(result)                                                                            \
    enqueue(handle, DESCRIBE(result, algorithm), alpha, beta,                                      \
            (const void *[]){x_cells, w_cells, y_cells}, workspace, bytes)

/* Those that cannot run are listed too, and here come first. */
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t y, int requested, int *count,
    cudnnConvolutionFwdAlgoPerf_t *ranked) {
    ENTER();
    REQUIRE(requested > 0);
    *count = 0;
    for (int algorithm = CUDNN_CONVOLUTION_FWD_ALGO_COUNT; algorithm-- && *count < requested;) {
        cudnnConvolutionFwdAlgoPerf_t *entry = &ranked[(*count)++];
        *entry =
            (cudnnConvolutionFwdAlgoPerf_t){.algo = algorithm, .determinism = CUDNN_DETERMINISTIC};
        entry->status = size_workspace(DESCRIBE(Y, algorithm), &entry->memory);
    }
    return CUDNN_STATUS_SUCCESS;
}

/* Algorithm 1 of a backward pass is said to be deterministic unless the groups are seven. */
#define RANK_BACKWARD(result)                                                                      \
    ENTER();                                                                                       \
    REQUIRE(requested >= 2);                                                                       \
    struct convolution c = DESCRIBE(result, 1);                                                    \
    memset(ranked, 0, (size_t)(*count = 2) * sizeof *ranked);                                      \
    ranked[1].algo = 1;                                                                            \
    ranked[1].determinism = c.groups == 7 ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC;         \
    ranked[1].status = size_workspace(c, &ranked[1].memory);                                       \
    return CUDNN_STATUS_SUCCESS

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t x, int requested, int *count,
    cudnnConvolutionBwdDataAlgoPerf_t *ranked) {
    RANK_BACKWARD(X);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnFilterDescriptor_t w, int requested, int *count,
    cudnnConvolutionBwdFilterAlgoPerf_t *ranked) {
    RANK_BACKWARD(W);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, size_t *bytes) {
    ENTER();
    return size_workspace(DESCRIBE(Y, algorithm), bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t x,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t *bytes) {
    ENTER();
    return size_workspace(DESCRIBE(X, algorithm), bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnFilterDescriptor_t w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t *bytes) {
    ENTER();
    return size_workspace(DESCRIBE(W, algorithm), bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x, const void *x_cells,
                                      cudnnFilterDescriptor_t w, const void *w_cells,
                                      cudnnConvolutionDescriptor_t window,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t bytes, const void *beta, cudnnTensorDescriptor_t y,
                                      void *y_cells) {
    ENTER();
    return ENQUEUE(Y);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w, const void *w_cells,
                                           cudnnTensorDescriptor_t y, const void *y_cells,
                                           cudnnConvolutionDescriptor_t window,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t bytes, const void *beta,
                                           cudnnTensorDescriptor_t x, void *x_cells) {
    ENTER();
    return ENQUEUE(X);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t x, const void *x_cells,
                                             cudnnTensorDescriptor_t y, const void *y_cells,
                                             cudnnConvolutionDescriptor_t window,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void *workspace, size_t bytes, const void *beta,
                                             cudnnFilterDescriptor_t w, void *w_cells) {
    ENTER();
    return ENQUEUE(W);
}
