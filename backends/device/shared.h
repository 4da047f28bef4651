/* The state that this folder keeps for a device, and what its files need of each other. */
#ifndef BACKENDS_DEVICE_SHARED_H
#define BACKENDS_DEVICE_SHARED_H

#include "backends/device/device.h"
#include "backends/generator/generator.h"

#include <pthread.h>

enum { SCRATCH_BUFFERS = 32, STAGES = 16, FAULT_RECORDS = 64 };
enum { ENOUGH_GROUPS = 2048 }; /* of threads, to fill a large card */

/* An error that a kernel found. Numbers start at 1, so a zeroed one is none. */
struct fault {
    uint64_t number;
    struct fault_record record;
};

struct buffer {
    void *memory;
    uint64_t serial; /* no other buffer has had it */
    size_t bytes;
    bool wrapped; /* the memory is another library's */

    /* The unread fault records, as bits, of the work that its contents depend on. While there are
     * any, it is in the log's list of marked buffers. `fault` is set once one of them shows a
     * failure. */
    uint64_t unread_records;
    struct buffer *next_marked, **link;
    struct fault fault;
};

/* Each piece of work that may fail reserves a record in device memory, where its kernels write any
 * fault. The host reads the records only when it must, since that waits for the device. */
struct fault_log {
    pthread_mutex_t lock; /* also guards the buffers' marks; nothing else is locked under it */
    struct buffer *records, *marked;
    int num_reserved;
    uint64_t reads;                  /* how many times the records have been read and let go */
    uint64_t threads[FAULT_RECORDS]; /* the thread that reserved each record */
    uint64_t slot_record;            /* the running slot's record as a bit, or 0 */
    uint64_t faults;                 /* how many there have been */
    bool in_plan, plan_may_fail;
    struct unreported {
        struct fault fault;
        uint64_t thread;
    } unreported[FAULT_RECORDS];
    int num_unreported;
};

struct shared {
    ivyc_backend table;
    struct device *older; /* the one opened before it */
    pthread_mutex_t lock; /* recursive; the order in which it is taken is the queue's order */
    struct fault_log fault_log;
    void *modules, *functions; /* search trees */

    /* One queue runs the slots in turn, so they can all use the same scratch buffers. */
    struct buffer *scratch[SCRATCH_BUFFERS];
    int scratch_used;
    uint64_t scratch_changes;

    /* A ring, in which the `busy` stages before the next may still be in use. */
    struct stages {
        struct stage *ring[STAGES];
        int count, next, busy;
    } stages;
};

/* lock.c. Call watch_for_forks once. Each lock that succeeds must be followed by an unlock, which
 * returns the status that it is given. */
void watch_for_forks(void);
ivyc_status device_lock(struct device *device);
ivyc_status device_unlock(struct device *device, ivyc_status status);

/* memory.c. The first eight fill ivyc_backend. */
void *device_allocate(void *context, size_t bytes);
void device_release(void *context, void *buffer);
ivyc_status device_upload(void *context, void *buffer, size_t offset, const void *from,
                          size_t bytes);
ivyc_status device_download(void *context, void *buffer, size_t offset, void *to, size_t bytes);
ivyc_status device_synchronize(void *context);
ivyc_status device_wait(void *context);
ivyc_status device_wrap(void *context, void *address, size_t bytes, void **buffer, size_t *offset);
ivyc_status device_expose(void *context, void *buffer, void **address);
/* Allocates a buffer for the backend itself. If memory is out, it frees the spare buffers in the
 * core's pool and tries again. */
ivyc_status own_buffer(struct device *device, size_t bytes, struct buffer **buffer);

/* transfers.c */
ivyc_status finish_queue(struct device *device);
void close_stages(struct device *device);

/* faults.c */
ivyc_status open_fault_log(struct device *device);

/* Fills struct kernel_compiler. */
void share_faults(bool on);

/* The place, in fault_log.records, where the running slot's kernels report a fault. */
ivyc_status reserve_fault_record(struct device *device, i64 *record);

/* The unread records and the fault that pass from the inputs of some work to its outputs. */
struct fault_marks {
    uint64_t unread_records;
    struct fault fault;
};
void collect_fault_marks(struct fault_marks *marks, const struct buffer *buffer);
void add_fault_marks(struct device *device, const struct fault_marks *marks, struct buffer *buffer);
void clear_fault_marks(void *context, void *buffer);

/* Gives the running slot's record as a bit, or 0, and lets the next slot start without one. */
uint64_t finish_slot_record(struct device *device);

/* Inside a plan all kernels share one fixed record, since a graph cannot be given another. This
 * moves its contents to a newly reserved record, which finish_slot_record then gives. */
ivyc_status move_plan_record(struct device *device);

/* These wait for the device if need be. The first fails if the buffer depends on work that failed,
 * and the second if this thread caused a fault that nothing has reported. */
ivyc_status check_buffer_valid(struct device *device, const struct buffer *buffer);
ivyc_status check_no_fault(struct device *device);

/* modules.c. A stream that holds the start of any source, and the module that its text becomes.
 * end_source closes the stream whatever happens, and leaves the text to be freed. */
struct source {
    FILE *out;
    char *text;
    size_t length;
};
ivyc_status begin_source(const struct device *device, struct source *source);
ivyc_status end_source(struct device *device, struct source *source, void **module);

/* A module that lasts as long as the device is looked up by the addresses of static objects, such
 * as its source text. `recall` gives NULL for a key that the tree lacks. */
struct module_key {
    const void *owner, *name;
    int64_t variant;
};
void *recall(void *const *tree, struct module_key key);

/* Ends and frees a source, and puts its module in shared->modules. */
ivyc_status keep_module(struct device *device, struct module_key key, struct source *source,
                        void **module);

/* Finds a kernel in a module from keep_module. The name lacks its "ivyc_". It is remembered by its
 * address, so it must be a string literal. */
ivyc_status find_function(struct device *device, void *module, const char *name, void **function);

/* Unloads every module, after a device has failed to open. */
void forget_modules(struct device *device);

/* Compiles and loads a kernel, unless that has been done. */
ivyc_status find_named(struct device *device, struct named_kernel kernel, void **function);

ivyc_status launch_groups(struct device *device, void *function, int64_t groups,
                          struct buffer *const *buffers, int count, const void *parameters,
                          size_t bytes);

/* folds.c. Shares out `kept` results of `reduced` points each, by their shape alone. */
struct fold_plan plan_fold(const struct device *device, int64_t kept, int64_t reduced,
                           bool innermost_is_reduced);

/* How many threads of a group work on each result, of the `wanted` that it has work for. */
int64_t count_lanes(const struct device *device, int64_t kept, int64_t wanted,
                    bool innermost_is_reduced);

static inline int64_t threads_of_fold(const struct device *device, const struct fold_plan *fold) {
    return divide_up(fold->kept * fold->lanes, device->group_size) * fold->splits *
           device->group_size;
}

static inline size_t bytes_for_parts(const struct fold_plan *fold, int stores) {
    return (size_t)(fold->part_room * stores) * sizeof(i64);
}

/* Runs a generated kernel, whose parameters start with its plan. */
ivyc_status launch_generated(struct device *device, void *function, struct buffer *const *buffers,
                             int count, struct fold_plan *parameters, size_t bytes);

/* eager.c. A generated kernel that serves any shape. It loads up to three operands, applies an
 * operation to them unless that is NO_OPERATION, and stores or folds the value as the last. With
 * no inputs, the value is its place in the output, a vector; or 0 if `op` is ZEROS. */
enum { NO_OPERATION = -1, ZEROS = -2 };
struct recipe {
    int inputs, op, fold;
    ivyc_dtype from, to; /* of the last input, and of the output */
};

/* The operands are the inputs and then the output. `folded` has the axes of the first to fold, as
 * bits. */
ivyc_status run_recipe(struct device *device, struct recipe recipe,
                       const ivyc_view *const *operands, int count, unsigned folded);

/* updates.c. Loads their kernels beforehand, so that no update fails half way for want of one. */
ivyc_status load_updates(struct device *device);

/* plans.c */
extern const struct kernel_compiler device_compiler;

/* graphs.c. A recorded graph is tied to buffer addresses, so a compiled function keeps one for each
 * set of buffers that it has recently run on. */
enum { KEPT_GRAPHS = 8 };
struct graphs {
    struct graph {
        struct graph_key {
            uint64_t serial;
            int64_t offset;
        } * key; /* for each place */
        uint64_t last_used, scratch_changes;
        bool recordable, may_fail;
        void *recording;
    } kept[KEPT_GRAPHS];
    uint64_t calls;
    bool refused; /* by the driver, once */
};
ivyc_status run_pass(struct device *device, struct graphs *graphs, const struct kernel_pass *pass);
void free_graphs(struct device *device, struct graphs *graphs);

/* A dense view as [outer, length, inner], about one axis. */
static inline struct lines lines_of(const ivyc_view *x, int axis) {
    struct lines lines = {1, x->shape[axis], 1};
    for (int i = 0; i < x->rank; i++)
        if (i != axis) *(i < axis ? &lines.outer : &lines.inner) *= x->shape[i];
    return lines;
}

/* The one type of this size that kernels which only move elements are compiled for. */
static inline ivyc_dtype dtype_of_size(int bytes) {
    return bytes == 1   ? IVYC_UINT8
           : bytes == 2 ? IVYC_UINT16
           : bytes == 4 ? IVYC_INT32
                        : IVYC_INT64;
}

#endif
