/* A GPU as its backend and its slots see it. docs/gpu.md describes how the parts fit. */
#ifndef BACKENDS_DEVICE_DEVICE_H
#define BACKENDS_DEVICE_DEVICE_H

#include "backends/device/driver.h"
#include "backends/device/kernels/common.h"
#include "backends/operands.h"

/* Set by ivyc_backend_open. */
extern const ivyc_host *host;

/* A backend puts this first in a struct of its own, and fills all but `shared`. */
struct device {
    const struct driver *driver;
    const char *name;             /* the backend's */
    char place[32], details[512]; /* for ivyc_backend's `device` and `details` */
    bool has_float64;
    int group_size; /* a power of two, up to 256 */
    size_t most_parameter_bytes;
    int32_t dlpack_type, dlpack_id; /* if the driver has find_memory */

    /* Set by work that a graph could not repeat, such as a wait for the device. */
    bool unrecordable;
    struct shared *shared;
};

/* The table of an open device with the same place and details, or NULL. So "cuda" and "cuda:0" are
 * one backend. */
const ivyc_backend *opened_already(const struct device *described);

/* Gives the backend's table, or NULL with the error recorded. */
const ivyc_backend *device_open(struct device *device);

/* False, with the error recorded, in a child of a process that had opened a device: no vendor's
 * driver survives a fork. A backend asks before it touches its driver. */
bool check_not_forked(void);
bool is_forked(void);

/* A view's `buffer`. It starts with the vendor's handle. */
struct buffer;
static inline void *memory_of(const struct buffer *buffer) { return *(void *const *)buffer; }

#define UNUSED __attribute__((unused))
#define DEVICE_SLOT(name)                                                                          \
    ivyc_status name(struct device *device, UNUSED const ivyc_view *const *in,                     \
                     const ivyc_view *const *out, UNUSED const ivyc_settings *settings)

#define DECLARE_SLOT(group, member, ...) device_slot device_##member;
EACH_SLOT(DECLARE_SLOT)

/* Leaves the function with the status of a step that failed. */
#define TRY(step)                                                                                  \
    do {                                                                                           \
        ivyc_status step_status = (step);                                                          \
        if (step_status != IVYC_OK) return step_status;                                            \
    } while (0)

/* Runs one of the driver's slots, which may be NULL. */
static inline ivyc_status ask_vendor(device_slot *slot, struct device *device,
                                     const ivyc_view *const *in, const ivyc_view *const *out,
                                     const ivyc_settings *settings) {
    return slot ? slot(device, in, out, settings) : IVYC_ERROR_UNSUPPORTED;
}

static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

/* Uninitialised memory that lasts until the slot returns. A slot may ask 32 times. */
ivyc_status scratch(struct device *device, size_t bytes, struct buffer **buffer);

/* Transfers with the host. Each is in queue order, and is done with the host's memory when it
 * returns. */
ivyc_status write_memory(struct device *device, struct buffer *buffer, size_t offset,
                         const void *from, size_t bytes);
ivyc_status read_memory(struct device *device, struct buffer *buffer, size_t offset, void *to,
                        size_t bytes);

/* Frees the pool's spare buffers and idle scratch memory. */
void free_spare_memory(struct device *device);

/* A view that holds its own shape and strides, and so must not be copied by assignment. */
struct own_view {
    ivyc_view view;
    int64_t shape[LAYOUT_RANK], strides[LAYOUT_RANK];
};

/* The same elements as x. After changing the shape, strides or rank, call refresh_view. */
void own_view(struct own_view *own, const ivyc_view *x);
void refresh_view(struct own_view *own);

/* A dense view of new scratch memory. */
ivyc_status scratch_view(struct device *device, struct own_view *own, ivyc_dtype dtype, int rank,
                         const int64_t *shape);

/* x if it is dense, else a copy of it in scratch memory. */
ivyc_status dense_view(struct device *device, struct own_view *own, const ivyc_view *x);

/* As the copy slot. */
ivyc_status copy_view(struct device *device, const ivyc_view *from, const ivyc_view *to);
ivyc_status fill_with_zeros(struct device *device, const ivyc_view *x);

/* A layout with no axes yet, whose operands start at these views' offsets. */
void layout_begin(struct layout *layout, const ivyc_view *const *views, int count);

/* Adds an axis inside those so far. It is dropped if its length is 1, and merged with the last if
 * the strides allow. */
void layout_add(struct layout *layout, int64_t length, const int64_t strides[LAYOUT_OPERANDS]);

/* A layout over the axes whose bits are in `axes`, at the lengths that the first view has. */
void layout_over(struct layout *layout, const ivyc_view *const *views, int count, unsigned axes);

#define LIST(type, ...) (type[]){__VA_ARGS__}, (int)(sizeof(type[]){__VA_ARGS__} / sizeof(type))
#define VIEWS(...) LIST(const ivyc_view *const, __VA_ARGS__)
#define BUFFERS(...) LIST(struct buffer *const, __VA_ARGS__)

/* Defines `name` as the text of a file of kernels, by its path in the source tree. Include that
 * file too: it declares its kernels' parameters, and the build then tracks it. */
#define EMBED(name, path) EMBED_TEXTS(name, FILE_TEXT(path))

/* The same for several texts, as directives of the assembler. */
#define FILE_TEXT(path) ".incbin \"" path "\"\n"
#define EMBED_TEXTS(name, texts)                                                                   \
    __asm__(".pushsection .rodata\n.hidden " #name "\n.global " #name "\n" #name ":\n" texts       \
            ".byte 0\n.popsection");                                                               \
    extern const char name[] __attribute__((visibility("hidden")))

/* A kernel in an embedded file, which is compiled once for each type that it is used with. */
struct named_kernel {
    const char *file, *name;
    ivyc_dtype dtype; /* T */
};

/* Runs at least this many threads, in whole groups. */
ivyc_status launch(struct device *device, struct named_kernel kernel, int64_t threads,
                   struct buffer *const *buffers, int count, const void *parameters, size_t bytes);
#define LAUNCH(device, file, name, dtype, threads, buffers, parameters)                            \
    launch(device, (struct named_kernel){file, #name, dtype}, threads, buffers, &(parameters),     \
           sizeof(parameters))

/* The type that kernels call W. */
static inline ivyc_dtype wide_dtype(const struct device *device, ivyc_dtype dtype) {
    return computes_in_float(dtype) && device->has_float64 ? dtype_facts[dtype].accumulator : dtype;
}

/* `flags` has an int32 for each matrix in x's batch. If any is not 0, the slot's outputs are
 * spoiled, with an error that names the first. */
ivyc_status report_matrices(struct device *device, enum fault_kind kind, struct buffer *flags,
                            const ivyc_view *x);

#endif
