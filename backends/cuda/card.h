/* One opened card, and the parts of its struct driver. */
#ifndef BACKENDS_CUDA_CARD_H
#define BACKENDS_CUDA_CARD_H

#include "backends/cuda/errors.h"
#include "backends/device/device.h"

enum { GROUP_SIZE = 256, MOST_PARAMETER_BYTES = 4096, MOST_FFT_PLANS = 64 };

/* The arguments of cufftMakePlanMany64. An entry that is not in use has an n of 0. */
struct fft_plan {
    struct fft_shape {
        long long n, stride, distance, batch, type;
    } shape;
    cufftHandle plan;
    size_t work_bytes;
};

struct card {
    struct device device;
    bool tf32;
    int architecture; /* 90 for sm_90 */
    size_t memory_bytes;
    CUcontext context;

    /* The queue never captures, since other threads wait on it. Large uploads run beside it. */
    CUstream queue, capture_stream, upload_stream;
    bool capturing;

    /* Each is made at its first use. */
    struct {
        cublasHandle_t handle;
        CUstream stream;
        CUdeviceptr workspace;
    } blas;
    struct {
        cudnnHandle_t handle;
        CUstream stream;
        cudnnTensorDescriptor_t x, y;
        cudnnFilterDescriptor_t filters;
        cudnnConvolutionDescriptor_t window;
        void *choices; /* a tree for tsearch */
    } dnn;
    cusolverDnParams_t solver_settings;
    gesvdjInfo_t jacobi_settings;
    cusolverDnHandle_t solver;
    struct fft_plan fft_plans[MOST_FFT_PLANS];
};

static inline struct card *card_of(struct device *device) { return (struct card *)device; }

/* Where work goes now. */
static inline CUstream stream_of(const struct card *card) {
    return card->capturing ? card->capture_stream : card->queue;
}

/* "Memory" is a device address. */
static inline void *first_element(const ivyc_view *x) {
    return (char *)memory_of(x->buffer) + x->offset * x->item_size;
}

static inline void *as_pointer(CUdeviceptr address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* For a call that takes memory of its own, which it cannot get back from the core's pool. */
static inline void make_room(struct device *device) {
    if (card_is_full()) free_spare_memory(device);
}

void *cuda_allocate(struct device *device, size_t bytes);
void cuda_release(struct device *device, void *memory);
ivyc_status cuda_find_memory(struct device *device, void *address, size_t bytes, void **memory);
void cuda_let_go(struct device *device);
ivyc_status cuda_finish(struct device *device);

struct stage *cuda_open_stage(struct device *device);
void cuda_close_stage(struct device *device, struct stage *stage);
transfer cuda_send, cuda_fetch;
ivyc_status cuda_await(struct device *device, struct stage *stage);

ivyc_status cuda_build(struct device *device, const char *source, void **module);
ivyc_status cuda_find(struct device *device, void *module, const char *name, void **function);
void cuda_unload(struct device *device, void *module);
ivyc_status cuda_launch(struct device *device, const struct launch *launch);

ivyc_status cuda_start_graph(struct device *device);
void *cuda_end_graph(struct device *device);
ivyc_status cuda_run_graph(struct device *device, void *graph);
void cuda_free_graph(struct device *device, void *graph);

ivyc_status cuda_gemm(struct device *device, const struct gemm *gemm);

device_slot cuda_conv, cuda_conv_input, cuda_conv_filters, cuda_softmax, cuda_fourier;
device_slot cuda_svd, cuda_eigh, cuda_qr, cuda_cholesky, cuda_solve, cuda_det;

#endif
