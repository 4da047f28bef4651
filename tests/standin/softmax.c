/* The stand-in cuDNN's softmax. */
#include "tests/standin/standin.h"

#include <math.h>

struct softmax {
    const void *x, *y;
    size_t item, rows, width;
    bool takes_log;
};

static void run_softmax(const void *arguments) {
    const struct softmax *s = arguments;
    size_t count = s->rows * s->width;
    const void *x = reach(s->x, count * s->item, s->item);
    void *y = reach(s->y, count * s->item, s->item);
    for (size_t first = 0, end = s->width; first < count; first = end, end += s->width) {
        double top = -INFINITY, total = 0;
        for (size_t i = first; i < end; i++) top = fmax(top, load_real(x, s->item, i));
        for (size_t i = first; i < end; i++) total += exp(load_real(x, s->item, i) - top);
        for (size_t i = first; i < end; i++) {
            double logarithm = load_real(x, s->item, i) - top - log(total);
            store_real(y, s->item, i, s->takes_log ? logarithm : exp(logarithm));
        }
    }
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                  cudnnSoftmaxMode_t mode, const void *alpha,
                                  cudnnTensorDescriptor_t x, const void *x_cells, const void *beta,
                                  cudnnTensorDescriptor_t y, void *y_cells) {
    ENTER();
    require_usable(handle);
    cudnnDataType_t type;
    int rank, shape[4], strides[4];
    REQUIRE(cudnnGetTensorNdDescriptor(x, 4, &type, &rank, shape, strides) == CUDNN_STATUS_SUCCESS);
    REQUIRE(x == y && rank == 4 && strides[0] == shape[1] * shape[2] * shape[3]);
    REQUIRE(mode == CUDNN_SOFTMAX_MODE_INSTANCE && algorithm != CUDNN_SOFTMAX_FAST);
    size_t item = type == CUDNN_DATA_FLOAT ? sizeof(float) : sizeof(double);
    REQUIRE(load_real(alpha, item, 0) == 1 && load_real(beta, item, 0) == 0);
    struct softmax s = {x_cells,  y_cells,    item,
                        shape[0], strides[0], algorithm == CUDNN_SOFTMAX_LOG};
    /* It refuses one width, so that the caller's other path runs too. */
    if (s.width == 1111) return CUDNN_STATUS_NOT_SUPPORTED;
    submit(handle->stream, run_softmax, &s, sizeof s);
    return CUDNN_STATUS_SUCCESS;
}
