/* Softmax by cuDNN. It gives a row to a group of threads, so it is asked only for rows that are
 * long and many. */
#include "backends/cuda/libraries.h"

enum { LEAST_WIDTH = 1025, LEAST_ROWS = 256 };

DEVICE_SLOT(cuda_softmax) {
    struct card *card = card_of(device);
    const ivyc_view *x = in[0];
    int64_t width = x->shape[x->rank - 1], rows = x->count / width;
    if (!x->dense || x->count > INT32_MAX || width < LEAST_WIDTH || rows < LEAST_ROWS ||
        (uintptr_t)first_element(x) % 16 != 0 || (uintptr_t)first_element(out[0]) % 16 != 0)
        return IVYC_ERROR_UNSUPPORTED;
    TRY(prepare_dnn(card));
    TRY(DNN(cudnnSetTensor4dDescriptor, card->dnn.x, CUDNN_TENSOR_NCHW,
            x->dtype == IVYC_FLOAT32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE, (int)rows, (int)width,
            1, 1));
    ivyc_status status =
        ATTEMPT(cudnnSoftmaxForward, card->dnn.handle,
                settings->op == IVYC_OP_LOG ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE,
                CUDNN_SOFTMAX_MODE_INSTANCE, host_scalar(x->dtype, 1), card->dnn.x,
                first_element(x), host_scalar(x->dtype, 0), card->dnn.x, first_element(out[0]));
    if (status == IVYC_ERROR_UNSUPPORTED) TRY(host->vendor_refused("cuDNN", "softmax"));
    return status;
}
