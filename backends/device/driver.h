/* What a GPU backend gives the code in this folder, which does the rest.
 *
 * A device has one in-order queue. Unless a function says otherwise, it is called under the
 * device's lock and between `enter` and `leave`, it only enqueues its work, and it reports a
 * failure through host->fail. "Memory" is the vendor's handle for an allocation. */
#ifndef BACKENDS_DEVICE_DRIVER_H
#define BACKENDS_DEVICE_DRIVER_H

#include <ivyc/backend.h>

struct device;

/* A slot, given its device. A view's `buffer` is a struct buffer. */
typedef ivyc_status device_slot(struct device *device, const ivyc_view *const *in,
                                const ivyc_view *const *out, const ivyc_settings *settings);

/* A kernel takes pointers to the starts of allocations, and then one struct by value. */
struct launch {
    void *function;
    int64_t groups; /* each of device->group_size threads; under 2^31 */
    int num_memories;
    void *const *memories;
    const void *parameters;
    size_t parameter_bytes;
};

/* Row-major, in elements. A transposed operand is stored with its two axes swapped. `leading` is
 * at least the length of a stored row. `batch_step` is not negative, and may be 0 for an input. */
struct gemm_operand {
    void *memory;
    int64_t offset, leading, batch_step;
    bool transposed;
};

/* c [m, n] = a [m, k] b [k, n], `batch` times, in any float type. Sums of 16-bit floats
 * are taken in float32. c is dense, and its old contents may be NaN. The sizes are from 1 to
 * INT32_MAX, and so is each `leading`. */
struct gemm {
    ivyc_dtype dtype;
    int64_t m, n, k, batch;
    struct gemm_operand a, b, c;
};

/* Pinned host memory, which a device can copy while the host goes on. A driver puts this first in a
 * struct of its own. */
enum { STAGE_BYTES = 4 << 20 };
struct stage {
    char *bytes;
};
typedef ivyc_status transfer(struct device *device, struct stage *stage, void *memory,
                             size_t offset, size_t bytes);

struct driver {
    /* Make the device this thread's current one, and put back what was. They may nest. */
    ivyc_status (*enter)(struct device *device);
    void (*leave)(struct device *device);

    /* NULL on failure, which is recorded unless it is only that memory is out. */
    void *(*allocate)(struct device *device, size_t bytes);
    /* Called without the lock. Work already enqueued may still use the memory. */
    void (*release)(struct device *device, void *memory);

    /* Both are NULL unless memory is an address that other libraries can use. `find_memory` gives
     * the allocation that holds these bytes, once all the device's work is done, whoever queued it.
     * `let_go` is `release` for such memory: it waits for the queue, and frees nothing. */
    ivyc_status (*find_memory)(struct device *device, void *address, size_t bytes, void **memory);
    void (*let_go)(struct device *device);

    /* Transfers pass through stages. `open_stage` gives NULL, and records nothing, if memory is
     * out. `send` and `fetch` are in queue order, and cannot be recorded. They use the stage's
     * bytes until `await` has returned for it, or the queue has been waited for. */
    struct stage *(*open_stage)(struct device *device);
    void (*close_stage)(struct device *device, struct stage *stage);
    transfer *send, *fetch;
    ivyc_status (*await)(struct device *device, struct stage *stage);
    ivyc_status (*finish)(struct device *device);

    /* Compiles the text after the driver's own definitions of the dialect that kernels/common.h
     * describes. Arithmetic is IEEE's, with no contraction into FMA. */
    ivyc_status (*build)(struct device *device, const char *source, void **module);
    /* The function lasts as long as its module. */
    ivyc_status (*find)(struct device *device, void *module, const char *name, void **function);
    /* Work already enqueued may still use the module. */
    void (*unload)(struct device *device, void *module);
    ivyc_status (*launch)(struct device *device, const struct launch *launch);

    /* IVYC_ERROR_UNSUPPORTED leaves the product to a kernel of ours. */
    ivyc_status (*gemm)(struct device *device, const struct gemm *gemm);

    /* Between start_graph and end_graph, work is recorded and not run. It is work that has just
     * run with the same arguments, and did not set device->unrecordable. end_graph is called even
     * if some of it failed, and gives NULL if there is no graph. */
    ivyc_status (*start_graph)(struct device *device);
    void *(*end_graph)(struct device *device);
    ivyc_status (*run_graph)(struct device *device, void *graph);
    /* The graph may still be running. */
    void (*free_graph)(struct device *device, void *graph);

    /* A vendor library's form of a slot. One that is NULL, or that returns IVYC_ERROR_UNSUPPORTED,
     * leaves the work to a kernel of ours. A factorisation is not asked for small matrices, and
     * leaves large ones to the host. */
    device_slot *conv, *conv_input, *conv_filters, *softmax, *svd, *eigh, *qr, *cholesky, *solve,
        *det;
    /* Likewise. Its input is dense, and it leaves any scaling to its caller. */
    device_slot *fourier;
};

#endif
