/* Each vendor library's results as statuses. A failure is recorded, with the name of the call. */
#ifndef BACKENDS_CUDA_ERRORS_H
#define BACKENDS_CUDA_ERRORS_H

#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <cusolverDn.h>

#include "backends/cuda/api.h"

/* Of the current context's card. The libraries often report a lack of memory as a failure to
 * initialise, or an internal one, and this tells those apart. */
bool card_is_full(void);

ivyc_status check_driver(CUresult result, const char *call);
ivyc_status check_blas(cublasStatus_t result, const char *call);
ivyc_status check_dnn(cudnnStatus_t result, const char *call);
/* The same, but a refusal gives IVYC_ERROR_UNSUPPORTED, and is not recorded. */
ivyc_status check_attempt(cudnnStatus_t result, const char *call);
ivyc_status check_solver(cusolverStatus_t result, const char *call);
ivyc_status check_fft(cufftResult result, const char *call);

#define DRIVER(function, ...) check_driver(api.function(__VA_ARGS__), #function)
#define BLAS(function, ...) check_blas(function(__VA_ARGS__), #function)
#define DNN(function, ...) check_dnn(function(__VA_ARGS__), #function)
#define ATTEMPT(function, ...) check_attempt(function(__VA_ARGS__), #function)
#define FFT(function, ...) check_fft(function(__VA_ARGS__), #function)
#define SOLVER(function, ...) check_solver(function(__VA_ARGS__), #function)

/* Calls a routine's form for a float type. Pass the arrays as void pointers. */
#define TYPED_BLAS(dtype, routine, ...)                                                            \
    ((dtype) == IVYC_FLOAT32 ? BLAS(cublasS##routine, __VA_ARGS__)                                 \
                             : BLAS(cublasD##routine, __VA_ARGS__))
#define TYPED_SOLVER(dtype, routine, ...)                                                          \
    ((dtype) == IVYC_FLOAT32 ? SOLVER(cusolverDnS##routine, __VA_ARGS__)                           \
                             : SOLVER(cusolverDnD##routine, __VA_ARGS__))

#endif
