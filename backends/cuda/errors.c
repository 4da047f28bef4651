#include "backends/cuda/errors.h"

#include "backends/device/device.h"

/* Enough for a library to start, or to load some kernels. */
enum { AMPLE_BYTES = 256 << 20 };

bool card_is_full(void) {
    size_t free_bytes, total_bytes;
    return api.cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS && free_bytes < AMPLE_BYTES;
}

static ivyc_status fail_call(const char *call, const char *name, int code, bool out_of_memory) {
    if (out_of_memory)
        return host->fail(IVYC_ERROR_MEMORY, "out of memory in %s: %s (%d)", call, name, code);
    return host->fail(IVYC_ERROR_BACKEND, "%s failed: %s (%d)", call, name, code);
}

ivyc_status check_driver(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS) return IVYC_OK;
    const char *name = NULL;
    if (!api.cuGetErrorName || api.cuGetErrorName(result, &name) != CUDA_SUCCESS)
        name = "an unknown error";
    return fail_call(call, name, (int)result, result == CUDA_ERROR_OUT_OF_MEMORY);
}

ivyc_status check_blas(cublasStatus_t result, const char *call) {
    if (result == CUBLAS_STATUS_SUCCESS) return IVYC_OK;
    bool vague = result == CUBLAS_STATUS_NOT_INITIALIZED ||
                 result == CUBLAS_STATUS_INTERNAL_ERROR || result == CUBLAS_STATUS_EXECUTION_FAILED;
    return fail_call(call, cublasGetStatusName(result), (int)result,
                     result == CUBLAS_STATUS_ALLOC_FAILED || (vague && card_is_full()));
}

ivyc_status check_dnn(cudnnStatus_t result, const char *call) {
    if (result == CUDNN_STATUS_SUCCESS) return IVYC_OK;
    bool plain = result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                 result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    bool vague = result == CUDNN_STATUS_NOT_INITIALIZED ||
                 CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_INTERNAL_ERROR ||
                 CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_EXECUTION_FAILED;
    return fail_call(call, cudnnGetErrorString(result), (int)result,
                     plain || (vague && card_is_full()));
}

/* cuSOLVER has no function for this. */
static const char *solver_status_name(cusolverStatus_t result) {
    switch (result) {
    case CUSOLVER_STATUS_NOT_INITIALIZED: return "CUSOLVER_STATUS_NOT_INITIALIZED";
    case CUSOLVER_STATUS_ALLOC_FAILED: return "CUSOLVER_STATUS_ALLOC_FAILED";
    case CUSOLVER_STATUS_INVALID_VALUE: return "CUSOLVER_STATUS_INVALID_VALUE";
    case CUSOLVER_STATUS_ARCH_MISMATCH: return "CUSOLVER_STATUS_ARCH_MISMATCH";
    case CUSOLVER_STATUS_EXECUTION_FAILED: return "CUSOLVER_STATUS_EXECUTION_FAILED";
    case CUSOLVER_STATUS_INTERNAL_ERROR: return "CUSOLVER_STATUS_INTERNAL_ERROR";
    case CUSOLVER_STATUS_NOT_SUPPORTED: return "CUSOLVER_STATUS_NOT_SUPPORTED";
    default: return "an unknown error";
    }
}

/* A part of cuDNN that is not installed is a fault to report, not a limit to work around. */
ivyc_status check_attempt(cudnnStatus_t result, const char *call) {
    bool is_refusal = CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_NOT_SUPPORTED &&
                      result != CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
    return is_refusal ? IVYC_ERROR_UNSUPPORTED : check_dnn(result, call);
}

ivyc_status check_solver(cusolverStatus_t result, const char *call) {
    if (result == CUSOLVER_STATUS_SUCCESS) return IVYC_OK;
    bool vague = result == CUSOLVER_STATUS_NOT_INITIALIZED ||
                 result == CUSOLVER_STATUS_INTERNAL_ERROR ||
                 result == CUSOLVER_STATUS_EXECUTION_FAILED;
    return fail_call(call, solver_status_name(result), (int)result,
                     result == CUSOLVER_STATUS_ALLOC_FAILED || (vague && card_is_full()));
}

ivyc_status check_fft(cufftResult result, const char *call) {
    if (result == CUFFT_SUCCESS) return IVYC_OK;
    bool vague = result == CUFFT_INTERNAL_ERROR || result == CUFFT_EXEC_FAILED ||
                 result == CUFFT_SETUP_FAILED;
    return fail_call(call, "a cufftResult", (int)result,
                     result == CUFFT_ALLOC_FAILED || (vague && card_is_full()));
}
