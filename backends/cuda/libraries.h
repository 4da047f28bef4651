/* The handles of cuBLAS, cuDNN and cuSOLVER. */
#ifndef BACKENDS_CUDA_LIBRARIES_H
#define BACKENDS_CUDA_LIBRARIES_H

#include "backends/cuda/card.h"

/* Each makes the card's handle ready for work on stream_of(card). After a failure, such as a lack
 * of memory, it can be called again. */
ivyc_status prepare_blas(struct card *card, bool tf32);
ivyc_status prepare_dnn(struct card *card);
/* cuSOLVER does not promise that any of its calls can be captured, so this sets `unrecordable`. */
ivyc_status prepare_solver(struct card *card);

/* Points cuBLAS and cuDNN, if they have started, at a stream. */
ivyc_status move_libraries(struct card *card, CUstream stream);

/* 0 or 1 in the type that sums are taken in, for a library's alpha or beta. With a beta of 0, it
 * reads no output. */
static inline const void *host_scalar(ivyc_dtype dtype, int value) {
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    return dtype == IVYC_FLOAT64 ? (const void *)&doubles[value] : &floats[value];
}

#endif
