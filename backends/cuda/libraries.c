#include "backends/cuda/libraries.h"

/* What NVIDIA recommends for Hopper and later, which is the most for any card. */
enum { BLAS_WORKSPACE_BYTES = 32 << 20 };

/* With a workspace of its own choosing, cuBLAS would allocate inside graphs, and pick kernels by
 * what is free. It forgets ours at each change of stream. */
static ivyc_status move_blas(struct card *card, CUstream stream) {
    if (!card->blas.handle || card->blas.stream == stream) return IVYC_OK;
    card->blas.stream = NULL;
    TRY(BLAS(cublasSetStream, card->blas.handle, stream));
    TRY(BLAS(cublasSetWorkspace, card->blas.handle, as_pointer(card->blas.workspace),
             BLAS_WORKSPACE_BYTES));
    card->blas.stream = stream;
    return IVYC_OK;
}

static ivyc_status move_dnn(struct card *card, CUstream stream) {
    if (!card->dnn.handle || card->dnn.stream == stream) return IVYC_OK;
    card->dnn.stream = NULL;
    TRY(DNN(cudnnSetStream, card->dnn.handle, stream));
    card->dnn.stream = stream;
    return IVYC_OK;
}

ivyc_status move_libraries(struct card *card, CUstream stream) {
    TRY(move_blas(card, stream));
    return move_dnn(card, stream);
}

/* Makes an object if there is none yet. A call that fails may have written anything. */
#define CREATE_ONCE(object, call)                                                                  \
    do {                                                                                           \
        __typeof__(object) created;                                                                \
        if (object) break;                                                                         \
        make_room(&card->device);                                                                  \
        TRY(call);                                                                                 \
        object = created;                                                                          \
    } while (0)

ivyc_status prepare_blas(struct card *card, bool tf32) {
    CREATE_ONCE(card->blas.workspace, DRIVER(cuMemAlloc, &created, BLAS_WORKSPACE_BYTES));
    CREATE_ONCE(card->blas.handle, BLAS(cublasCreate, &created));
    TRY(move_blas(card, stream_of(card)));
    return BLAS(cublasSetMathMode, card->blas.handle,
                tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
}

ivyc_status prepare_dnn(struct card *card) {
    CREATE_ONCE(card->dnn.handle, DNN(cudnnCreate, &created));
    CREATE_ONCE(card->dnn.x, DNN(cudnnCreateTensorDescriptor, &created));
    CREATE_ONCE(card->dnn.y, DNN(cudnnCreateTensorDescriptor, &created));
    CREATE_ONCE(card->dnn.filters, DNN(cudnnCreateFilterDescriptor, &created));
    CREATE_ONCE(card->dnn.window, DNN(cudnnCreateConvolutionDescriptor, &created));
    return move_dnn(card, stream_of(card));
}

ivyc_status prepare_solver(struct card *card) {
    card->device.unrecordable = true;
    if (card->capturing)
        return host->fail(IVYC_ERROR_BACKEND, "a CUDA graph cannot hold a call to cuSOLVER");
    CREATE_ONCE(card->solver, SOLVER(cusolverDnCreate, &created));
    CREATE_ONCE(card->solver_settings, SOLVER(cusolverDnCreateParams, &created));
    CREATE_ONCE(card->jacobi_settings, SOLVER(cusolverDnCreateGesvdjInfo, &created));
    return SOLVER(cusolverDnSetStream, card->solver, card->queue);
}
