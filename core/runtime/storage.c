#include "core/runtime/storage.h"

#include "core/runtime/backend.h"
#include "core/runtime/error.h"
#include "core/runtime/tensor.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HEADER_BYTES = 128, /* a host buffer follows its struct storage at this distance */
    PAGE_BYTES = 4096,
    STAGGERED_FROM = 64 << 10,
    HUGE_PAGES_FROM = 4 << 20,
    SIZE_CLASSES = 8 * 64
};
_Static_assert(sizeof(struct storage) <= HEADER_BYTES, "the header fits before the buffer");

/* Spare buffers of all threads, with a list for each size. */
struct pool {
    struct spares {
        struct storage *newest, *oldest;
    } by_size[SIZE_CLASSES];
    uint64_t turns; /* how many buffers have been returned */
    size_t bytes, limit;
    size_t lent, most_lent; /* the bytes in use, now and at their peak */
};

/* Devices may keep more, since giving a buffer back to one waits for all its work. */
enum { HOST_POOL, DEVICE_POOL, POOLS };
static struct pool pools[POOLS] = {
    [HOST_POOL] = {.limit = (size_t)1 << 30}, [DEVICE_POOL] = {.limit = (size_t)16 << 30}};
static size_t joint_limit = SIZE_MAX;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

static struct pool *pool_of(const struct backend *device) {
    return &pools[device ? DEVICE_POOL : HOST_POOL];
}

static void lock_pool(void) { pthread_mutex_lock(&pool_lock); }
static void unlock_pool(void) { pthread_mutex_unlock(&pool_lock); }

__attribute__((constructor)) static void keep_pool_whole_across_fork(void) {
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}

/* Eight sizes to a doubling, so that near sizes share buffers and waste at most an eighth. */
static size_t capacity_for(size_t bytes) {
    if (!switches.pooling) return bytes ? bytes : 1;
    if (bytes <= LARGEST_SMALL_BYTES) return (size_t)SMALLEST_BYTES << small_class_of(bytes);
    size_t step = (size_t)1 << (60 - __builtin_clzll(bytes));
    return (bytes + step - 1) / step * step;
}

static struct storage *create_on_host(size_t capacity) {
    /* malloc starts all large blocks at one offset in a page, where they fight over cache sets. */
    static atomic_uint turn;
    size_t stagger = 0;
    if (capacity >= STAGGERED_FROM) stagger = (size_t)atomic_fetch_add(&turn, 5) * 64 % PAGE_BYTES;
    void *allocation;
    if (posix_memalign(&allocation, 64, stagger + HEADER_BYTES + capacity) != 0) return NULL;
    struct storage *storage = (void *)((char *)allocation + stagger);
    char *buffer = (char *)storage + HEADER_BYTES;
    *storage = (struct storage){.buffer = buffer, .allocation = allocation, .small_class = -1};
    if (switches.pooling && capacity <= LARGEST_SMALL_BYTES)
        storage->small_class = small_class_of(capacity);
    if (capacity >= HUGE_PAGES_FROM) {
        size_t to_page = PAGE_BYTES - (uintptr_t)buffer % PAGE_BYTES;
        madvise(buffer + to_page, capacity - to_page, MADV_HUGEPAGE);
    }
    return storage;
}

static struct storage *create_on_device(const struct backend *device, size_t capacity) {
    struct storage *storage = malloc(sizeof *storage);
    if (!storage) return NULL;
    void *buffer = device->plugin.allocate(device->plugin.context, capacity);
    if (!buffer) {
        free(storage);
        return NULL;
    }
    *storage = (struct storage){
        .buffer = buffer, .device = device, .allocation = storage, .small_class = -1};
    return storage;
}

static struct storage *create(const struct backend *device, size_t capacity) {
    struct storage *storage =
        device ? create_on_device(device, capacity) : create_on_host(capacity);
    if (!storage) return NULL;
    storage->capacity = capacity;
    atomic_init(&storage->references, 1);
    return storage;
}

static void destroy(struct storage *storage) {
    const struct backend *device = storage->device;
    if (device) device->plugin.release(device->plugin.context, storage->buffer);
    free(storage->allocation); /* NOLINT(clang-analyzer-unix.Malloc): no two spares share one */
}

/* A capacity from capacity_for is at least 8, and has only four significant bits. */
static struct spares *spares_of(struct pool *pool, size_t capacity) {
    int shift = 60 - __builtin_clzll(capacity);
    return &pool->by_size[8 * shift + (int)(capacity >> shift & 7)];
}

static void add_spare(struct pool *pool, struct storage *storage) {
    struct spares *list = spares_of(pool, storage->capacity);
    storage->newer_spare = NULL;
    storage->turn_returned = pool->turns++;
    storage->next_spare = list->newest;
    *(list->newest ? &list->newest->newer_spare : &list->oldest) = storage;
    list->newest = storage;
    pool->bytes += storage->capacity;
}

static struct storage *take_spare(struct pool *pool, struct storage *storage) {
    struct spares *list = spares_of(pool, storage->capacity);
    struct storage *older = storage->next_spare, *newer = storage->newer_spare;
    *(older ? &older->newer_spare : &list->oldest) = newer;
    *(newer ? &newer->next_spare : &list->newest) = older;
    pool->bytes -= storage->capacity;
    return storage;
}

static struct storage *oldest_spare(const struct pool *pool) {
    struct storage *oldest = NULL;
    for (const struct spares *list = pool->by_size; list < pool->by_size + SIZE_CLASSES; list++)
        if (list->oldest && (!oldest || list->oldest->turn_returned < oldest->turn_returned))
            oldest = list->oldest;
    return oldest;
}

static void shrink_pool(struct pool *pool, size_t bytes) {
    for (struct storage *oldest; pool->bytes > bytes && (oldest = oldest_spare(pool));)
        destroy(take_spare(pool, oldest));
}

static void keep_under_joint_limit(const struct pool *newest) {
    shrink_pool(&pools[newest == pools], joint_limit - newest->bytes);
}

static void count_lent(struct pool *pool, size_t bytes) {
    pool->lent += bytes;
    if (pool->lent > pool->most_lent) pool->most_lent = pool->lent;
}

struct storage *storage_from_pool(const struct backend *device, size_t bytes) {
    if (bytes > SIZE_MAX / 2)
        return FAIL_NULL(IVYC_ERROR_MEMORY, "out of memory for %zu bytes", bytes);
    size_t capacity = capacity_for(bytes);
    struct pool *pool = pool_of(device);
    struct storage *storage = NULL;
    bool pooled = switches.pooling && (device || capacity > LARGEST_SMALL_BYTES);
    if (pooled) {
        lock_pool();
        storage = spares_of(pool, capacity)->newest;
        while (storage && storage->device != device) storage = storage->next_spare;
        if (storage) take_spare(pool, storage);
        /* Sizes that keep changing would otherwise fill the pool with buffers that never fit. */
        if (!storage) shrink_pool(pool, pool->most_lent);
        if (storage) count_lent(pool, capacity);
        unlock_pool();
    }
    if (storage && device && device->plugin.recycle)
        device->plugin.recycle(device->plugin.context, storage->buffer);
    if (storage) return storage;
    unsigned failures = this_thread.failures;
    if (!(storage = create(device, capacity))) {
        ivyc_pool_trim();
        storage = create(device, capacity);
    }
    if (storage && pooled) {
        lock_pool();
        count_lent(pool, capacity);
        unlock_pool();
    }
    /* A device that cannot be used at all has said why. */
    if (!storage && this_thread.failures == failures)
        record_error(IVYC_ERROR_MEMORY, "out of %smemory for %zu bytes", device ? "device " : "",
                     bytes);
    return storage;
}

/* It is told from our own by `allocation`, which is NULL. */
struct wrapped_storage {
    struct storage storage;
    void (*deleter)(void *user);
    void *user;
};

struct storage *storage_wrap(const struct backend *device, void *buffer, size_t bytes) {
    struct wrapped_storage *wrapped = allocate_items(1, sizeof *wrapped);
    if (!wrapped) {
        if (device) device->plugin.release(device->plugin.context, buffer);
        return NULL;
    }
    wrapped->storage = (struct storage){.references = 1,
                                        .buffer = buffer,
                                        .capacity = bytes,
                                        .device = device,
                                        .small_class = -1,
                                        .external = true};
    return &wrapped->storage;
}

void storage_set_deleter(struct storage *storage, void (*deleter)(void *user), void *user) {
    struct wrapped_storage *wrapped = (struct wrapped_storage *)storage;
    wrapped->deleter = deleter;
    wrapped->user = user;
}

static void unwrap(struct wrapped_storage *wrapped) {
    const struct backend *device = wrapped->storage.device;
    if (device) device->plugin.release(device->plugin.context, wrapped->storage.buffer);
    if (wrapped->deleter) wrapped->deleter(wrapped->user);
    free(wrapped);
}

static bool counts_as_lent(const struct storage *storage) {
    return switches.pooling && storage->small_class < 0;
}

/* Only the last owner reads small_class, so no other thread can be reading it now. */
void storage_make_external(struct storage *storage) {
    if (atomic_exchange(&storage->external, true)) return;
    if (counts_as_lent(storage)) {
        lock_pool();
        pool_of(storage->device)->lent -= storage->capacity;
        unlock_pool();
    }
    storage->small_class = -1;
}

void storage_to_pool(struct storage *storage) {
    if (storage->kept_forms) drop_kept_forms(storage);
    if (!storage->allocation) {
        unwrap((struct wrapped_storage *)storage);
        return;
    }
    if (counts_as_lent(storage) && !storage->external) {
        struct pool *pool = pool_of(storage->device);
        lock_pool();
        pool->lent -= storage->capacity;
        bool fits = storage->capacity <= pool->limit;
        if (fits) {
            shrink_pool(pool, pool->limit - storage->capacity);
            add_spare(pool, storage);
            keep_under_joint_limit(pool);
        }
        unlock_pool();
        if (fits) return;
    }
    destroy(storage);
}

void storage_trim_thread(void) {
    for (int i = 0; i < SMALL_CLASSES; i++)
        while (this_thread.spare_storage[i])
            destroy(storage_new(NULL, (size_t)SMALLEST_BYTES << i));
}

void *scratch_allocate(size_t bytes) {
    struct storage *storage = storage_new(NULL, bytes);
    return storage ? storage->buffer : NULL;
}

void scratch_release(void *memory) {
    if (memory) storage_release((void *)((char *)memory - HEADER_BYTES));
}

size_t ivyc_pool_bytes(void) {
    lock_pool();
    size_t bytes = pools[HOST_POOL].bytes + pools[DEVICE_POOL].bytes;
    unlock_pool();
    bool caching = this_thread.registered && switches.pooling;
    return bytes + (caching ? THREAD_CACHE_BYTES - this_thread.cache_room : 0);
}

void ivyc_pool_trim(void) {
    handles_trim();
    storage_trim_thread();
    lock_pool();
    for (int i = 0; i < POOLS; i++) shrink_pool(&pools[i], 0);
    unlock_pool();
}

void ivyc_set_pool_limit(size_t bytes) {
    lock_pool();
    for (int i = 0; i < POOLS; i++) shrink_pool(&pools[i], pools[i].limit = bytes);
    joint_limit = bytes;
    keep_under_joint_limit(pools);
    unlock_pool();
}
