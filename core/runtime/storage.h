/* Counted buffers, and the pool that recycles them. */
#ifndef CORE_STORAGE_H
#define CORE_STORAGE_H

#include "core/runtime/kept_forms.h"
#include "core/runtime/thread.h"

#include <stdatomic.h>

struct storage {
    atomic_long references;
    void *buffer;
    size_t capacity;
    const struct backend *device; /* NULL for host memory, which any CPU backend can use */
    void *allocation;             /* what holds this struct, and on the host the buffer too */
    struct storage *next_spare;
    struct kept_form *_Atomic kept_forms;
    int small_class; /* the thread list that takes it back, or -1 */
    /* Other code has seen the buffer, so it is never written or pooled again. */
    atomic_bool external;
    /* In a pool, where `next_spare` is the next older of its size. */
    struct storage *newer_spare;
    uint64_t turn_returned;
};

enum { SMALLEST_BYTES = 64, LARGEST_SMALL_BYTES = SMALLEST_BYTES << (SMALL_CLASSES - 1) };

static inline int small_class_of(size_t bytes) {
    return bytes <= SMALLEST_BYTES ? 0 : 64 - __builtin_clzll((bytes - 1) / SMALLEST_BYTES);
}

struct storage *storage_from_pool(const struct backend *device, size_t bytes);
void storage_to_pool(struct storage *storage);

/* An uninitialised buffer with one reference, or NULL with the error recorded. */
static inline struct storage *storage_new(const struct backend *device, size_t bytes) {
    if (!device && bytes <= LARGEST_SMALL_BYTES) {
        struct storage **spares = &this_thread.spare_storage[small_class_of(bytes)];
        struct storage *storage = *spares;
        if (LIKELY(storage)) {
            *spares = storage->next_spare;
            this_thread.cache_room += storage->capacity;
            return storage;
        }
    }
    return storage_from_pool(device, bytes);
}

static inline struct storage *storage_retain(struct storage *storage) {
    atomic_fetch_add_explicit(&storage->references, 1, memory_order_relaxed);
    return storage;
}

static inline bool has_other_references(const struct storage *storage) {
    return atomic_load_explicit(&storage->references, memory_order_acquire) != 1;
}

/* Must come before a write. False if anything but the holder of one reference might see that. */
static inline bool storage_claim(struct storage *storage) {
    if (has_other_references(storage) ||
        atomic_load_explicit(&storage->external, memory_order_relaxed))
        return false;
    if (UNLIKELY(atomic_load_explicit(&storage->kept_forms, memory_order_relaxed)))
        drop_kept_forms(storage);
    return true;
}

static inline void storage_release(struct storage *storage) {
    /* A sole owner needs no atomic update. Spare storage rests with one reference. */
    if (has_other_references(storage)) {
        if (atomic_fetch_sub_explicit(&storage->references, 1, memory_order_acq_rel) != 1) return;
        atomic_store_explicit(&storage->references, 1, memory_order_relaxed);
    }
    if (storage->small_class >= 0 && this_thread.cache_room >= storage->capacity) {
        this_thread.cache_room -= storage->capacity;
        storage->next_spare = this_thread.spare_storage[storage->small_class];
        this_thread.spare_storage[storage->small_class] = storage;
    } else {
        storage_to_pool(storage);
    }
}

/* External storage with one reference, around a buffer that the pool did not make. If the device is
 * not NULL it releases the buffer, even when this fails. */
struct storage *storage_wrap(const struct backend *device, void *buffer, size_t bytes);

/* For storage from storage_wrap: what to call once the buffer is no longer in use. */
void storage_set_deleter(struct storage *storage, void (*deleter)(void *user), void *user);

void storage_make_external(struct storage *storage);

/* Frees this thread's spare buffers. */
void storage_trim_thread(void);

/* Pooled host memory with no count, as ivyc_host describes it. */
void *scratch_allocate(size_t bytes);
void scratch_release(void *memory);

#endif
