/* Handles: their life cycle and their owners. */
#ifndef CORE_TENSOR_H
#define CORE_TENSOR_H

#include "core/runtime/backend.h"
#include "core/runtime/dtype.h"
#include "core/runtime/error.h"
#include "core/runtime/shape.h"
#include "core/runtime/storage.h"

enum tensor_flag {
    TENSOR_VARIABLE = 1 << 0,
    TENSOR_CONSTANT = 1 << 1,   /* a trace may capture it */
    TENSOR_EXPENDABLE = 1 << 2, /* its next use is its last, and may overwrite unshared storage */
    TENSOR_TRACED = 1 << 3,     /* stands for a value inside a trace, and has no storage */
    TENSOR_FREED = 1 << 4,
    TENSOR_NONE = 1 << 5,
    TENSOR_LITERAL = 1 << 6, /* a constant that a trace made, which no outer gradient can be by */
    TENSOR_TRACKED = 1 << 7  /* on a tape: a gradient can flow through it */
};

struct ivyc_tensor {
    ivyc_view view;
    struct storage *storage;
    struct backend *backend; /* NULL for a scalar */
    uint64_t id;             /* names the value: snapshots share it, and assignment renews it */
    unsigned flags;

    /* Scopes. The thread's list is sorted by `listed`, the depth at which a handle is next looked
     * at, so an escape only has to lower `owner`. 0 means the caller, and not in the list. */
    int owner, listed;
    atomic_int holders; /* of a variable: its owner and the plans that use it */
    ivyc_tensor *older, *newer;
    const struct thread *maker; /* the only thread whose scopes can own it */

    int64_t dims[]; /* the shape, then the strides */
};

/* Handles up to this rank have one size, and are recycled. */
enum {
    POOLED_RANK = 6,
    POOLED_HANDLE_BYTES = sizeof(ivyc_tensor) + sizeof(int64_t[2 * POOLED_RANK])
};

static inline ivyc_ints shape_of(const ivyc_tensor *x) {
    return (ivyc_ints){x->dims, x->view.rank};
}
static inline int64_t *strides_of(ivyc_tensor *x) { return x->dims + x->view.rank; }
static inline int rank_of(const ivyc_tensor *x) { return x->view.rank; }
static inline ivyc_dtype dtype_of(const ivyc_tensor *x) { return x->view.dtype; }
static inline bool is_scalar(const ivyc_tensor *x) { return !x->backend; }
static inline bool is_none(const ivyc_tensor *x) { return x && x->flags & TENSOR_NONE; }
static inline size_t bytes_of(const ivyc_tensor *x) {
    return (size_t)x->view.count * (size_t)x->view.item_size;
}

/* The length of an axis that x has; a negative one counts from the end. */
static inline int64_t length_of(const ivyc_tensor *x, int axis) {
    return x->dims[axis < 0 ? axis + x->view.rank : axis];
}

#define SHAPE_TEXT(x) TEXT(shape_of(x))
#define DTYPE_TEXT(x) (dtype_facts[dtype_of(x)].name)

ivyc_tensor *handle_allocate(int rank);
void handle_discard(ivyc_tensor *x);

/* As tensor_new, for a shape known to be valid. The handle has no owner yet. */
static inline ivyc_tensor *handle_new(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape) {
    ivyc_tensor *x = this_thread.spare_handles;
    if (LIKELY(x && shape.count <= POOLED_RANK)) {
        this_thread.spare_handles = x->older;
        this_thread.cache_room += POOLED_HANDLE_BYTES;
    } else if (!(x = handle_allocate(shape.count))) {
        return NULL;
    }
    int64_t count = 1, *strides = x->dims + shape.count;
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        x->dims[axis] = shape.values[axis];
        strides[axis] = count;
        count *= shape.values[axis];
    }
    x->view = (ivyc_view){.count = count,
                          .shape = x->dims,
                          .strides = strides,
                          .rank = shape.count,
                          .dtype = dtype,
                          .item_size = dtype_facts[dtype].size,
                          .dense = true};
    x->storage = NULL;
    x->backend = backend;
    x->id = new_value_id();
    x->flags = this_thread.trace ? TENSOR_CONSTANT | TENSOR_LITERAL : 0;
    x->owner = x->listed = 0;
    x->maker = &this_thread;
    return x;
}

/* The depth of this thread's scope that owns x, or 0. Another thread's depths mean nothing here. */
static inline int owner_here(const ivyc_tensor *x) {
    return x->maker == &this_thread ? x->owner : 0;
}

/* Whether this thread may take x from its owner. If not, the error is recorded. */
static inline bool check_not_in_foreign_scope(const char *function, const ivyc_tensor *x) {
    if (LIKELY(x->maker == &this_thread) || !x->listed) return true;
    ivyc_fail(IVYC_ERROR_ARGUMENT,
              "%s: the tensor belongs to a scope of another thread, which must ivyc_keep it first",
              function);
    return false;
}

/* Gives an unowned handle to the innermost scope, if one is open. */
static inline ivyc_tensor *scope_adopt(ivyc_tensor *x) {
    if (x && this_thread.scope_depth > 0) {
        x->owner = x->listed = this_thread.scope_depth;
        x->older = this_thread.newest_owned;
        x->newer = NULL;
        if (x->older) x->older->newer = x;
        this_thread.newest_owned = x;
    }
    return x;
}

static inline void scope_disown(ivyc_tensor *x) {
    if (!x->listed) return;
    if (x->older) x->older->newer = x->newer;
    *(x->newer ? &x->newer->older : &this_thread.newest_owned) = x->older;
    x->owner = x->listed = 0;
}

/* Frees what the scopes from this depth inward own, and closes them. */
void scope_close(int depth);

/* Frees a handle that is not a variable. */
static inline void tensor_free(ivyc_tensor *x) {
    scope_disown(x);
    if (x->storage) storage_release(x->storage);
    x->flags = TENSOR_FREED;
    if (LIKELY(x->view.rank <= POOLED_RANK && this_thread.cache_room >= POOLED_HANDLE_BYTES)) {
        this_thread.cache_room -= POOLED_HANDLE_BYTES;
        x->older = this_thread.spare_handles;
        this_thread.spare_handles = x;
    } else {
        handle_discard(x);
    }
}

/* A dense handle with a new id and no storage, owned by the innermost scope. */
ivyc_tensor *tensor_new(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape);

/* The same, with the shape, type and backend of another. */
static inline ivyc_tensor *tensor_like(const ivyc_tensor *x) {
    return x ? scope_adopt(handle_new(x->backend, dtype_of(x), shape_of(x))) : NULL;
}

/* Gives a new handle uninitialised storage. */
static inline bool tensor_allocate(ivyc_tensor *x) {
    x->storage = storage_new(device_of(x->backend), bytes_of(x));
    if (x->storage) x->view.buffer = x->storage->buffer;
    return x->storage != NULL;
}

/* Points a handle that has no storage at that of `source`, keeping its own strides. */
void tensor_share(ivyc_tensor *x, const ivyc_tensor *source);

/* Makes a handle that has no storage the same view as `source`, whose shape it has. */
void tensor_alias(ivyc_tensor *x, const ivyc_tensor *source);

/* Sets view.dense after the strides have changed. */
void view_update_dense(ivyc_view *view);

/* An unowned handle to x's present value, under the same id. */
ivyc_tensor *tensor_snapshot(const ivyc_tensor *x, bool with_storage);

/* A variable stays alive while a plan holds it. */
void variable_hold(ivyc_tensor *variable);
void variable_release(ivyc_tensor *variable);

/* Frees this thread's spare handles. */
void handles_trim(void);

#endif
