#include "tests/faults/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

/* ThreadSanitizer allocates before any code that it has checked can run. */
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer) || !__GLIBC_PREREQ(2, 35)
#define CAN_STAND_IN 0
#else
#define CAN_STAND_IN 1
#endif

#define EXPORTED __attribute__((visibility("default")))
/* ASan allocates before it has the memory that its checks read. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define CALLER __builtin_return_address(0)

void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");
void *sanitizer_memalign(size_t alignment, size_t size) __asm__("__interceptor_memalign")
    __attribute__((weak));
void *sanitizer_malloc(size_t size) __asm__("__interceptor_malloc") __attribute__((weak));
void sanitizer_free(void *block) __asm__("__interceptor_free") __attribute__((weak));

enum { USUAL_ALIGNMENT = 16, MOST_BLOCKS = 1 << 16, GARBAGE = 0x5A };

struct block {
    void *address;
    size_t size;
    uint64_t serial;
};

/* Oldest first. Most blocks are freed young, so a search from the end is short. */
static struct block blocks[MOST_BLOCKS];
static int num_blocks;
static uint64_t next_serial;
static atomic_bool counting;
static _Thread_local bool runs_the_test;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool begun, refused, owes_a_refusal;
    enum shortage kind;
    int allocations_left;
    pthread_t thread;
} shortage;

#if CAN_STAND_IN
enum owner { ANYONE, UNCOUNTED, INTOLERANT };

static bool starts_with(const char *text, const char *start) {
    while (*start && *start == *text) start++, text++;
    return !*start;
}

static enum owner owner_of(void *caller) {
    static const char *const intolerant[] = {"libopenblas", "libgomp", "libomp", "libgfortran"};
    struct dl_find_object found;
    if (_dl_find_object(caller, &found) != 0) return ANYONE;
    const char *name = basename(found.dlfo_link_map->l_name);
    for (size_t i = 0; i < sizeof intolerant / sizeof *intolerant; i++)
        if (starts_with(name, intolerant[i])) return INTOLERANT;
    /* ASan allocates through libc as a thread starts, which one of OpenBLAS's may still be doing.
     */
    if (!runs_the_test && starts_with(name, "libc.")) return INTOLERANT;
    /* After a refusal libzip loses small blocks of its own, which a sanitizer would report. */
    if (starts_with(name, "libzip")) return sanitizer_malloc ? INTOLERANT : UNCOUNTED;
    return starts_with(name, "ld-") ? UNCOUNTED : ANYONE;
}

static bool must_refuse(void) {
    if (!shortage.begun) return false;
    if (--shortage.allocations_left == 0) {
        shortage.thread = pthread_self();
        shortage.owes_a_refusal = shortage.kind == DOUBLED;
        return shortage.refused = true;
    }
    if (shortage.owes_a_refusal && pthread_equal(shortage.thread, pthread_self())) {
        shortage.owes_a_refusal = false;
        return true;
    }
    return shortage.refused && shortage.kind == LASTING;
}

UNCHECKED static void *allocate_next(size_t alignment, size_t size) {
    /* While a sanitizer starts, only its malloc works. */
    if (sanitizer_malloc && alignment <= USUAL_ALIGNMENT) return sanitizer_malloc(size);
    return sanitizer_memalign ? sanitizer_memalign(alignment, size)
                              : libc_memalign(alignment, size);
}

/* Without the garbage, a result that was never written could hold the last attempt's values. */
static void *allocate_counted(size_t alignment, size_t size, enum owner owner) {
    pthread_mutex_lock(&lock);
    void *address = must_refuse() ? NULL : allocate_next(alignment, size);
    if (num_blocks == MOST_BLOCKS) abort();
    if (address && owner == ANYONE)
        blocks[num_blocks++] = (struct block){address, size, next_serial++};
    pthread_mutex_unlock(&lock);
    if (address) return memset(address, GARBAGE, size);
    errno = ENOMEM;
    return NULL;
}

UNCHECKED static void *allocate(size_t alignment, size_t size, void *caller) {
    enum owner owner = counting ? owner_of(caller) : INTOLERANT;
    return owner == INTOLERANT ? allocate_next(alignment, size)
                               : allocate_counted(alignment, size, owner);
}

static void forget(const void *address) {
    pthread_mutex_lock(&lock);
    int place = num_blocks - 1;
    while (place >= 0 && blocks[place].address != address) place--;
    if (place >= 0)
        memmove(&blocks[place], &blocks[place + 1],
                (size_t)(--num_blocks - place) * sizeof *blocks);
    pthread_mutex_unlock(&lock);
}

UNCHECKED static size_t product(size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

UNCHECKED static void *reallocate(void *old, size_t size, void *caller) {
    char *moved = allocate(USUAL_ALIGNMENT, size, caller);
    if (!moved || !old) return moved;
    size_t old_size = malloc_usable_size(old);
    memcpy(moved, old, old_size < size ? old_size : size);
    free(old);
    return moved;
}

EXPORTED UNCHECKED void *malloc(size_t size) { return allocate(USUAL_ALIGNMENT, size, CALLER); }

EXPORTED UNCHECKED void *calloc(size_t nmemb, size_t size) {
    void *items = allocate(USUAL_ALIGNMENT, product(nmemb, size), CALLER);
    return items ? memset(items, 0, nmemb * size) : NULL;
}

EXPORTED UNCHECKED void *realloc(void *ptr, size_t size) { return reallocate(ptr, size, CALLER); }

EXPORTED UNCHECKED void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    return reallocate(ptr, product(nmemb, size), CALLER);
}

EXPORTED UNCHECKED void *aligned_alloc(size_t alignment, size_t size) {
    return allocate(alignment, size, CALLER);
}

EXPORTED UNCHECKED int posix_memalign(void **memptr, size_t alignment, size_t size) {
    return (*memptr = allocate(alignment, size, CALLER)) ? 0 : ENOMEM;
}

EXPORTED UNCHECKED void free(void *ptr) {
    if (ptr && counting) forget(ptr);
    (sanitizer_free ? sanitizer_free : libc_free)(ptr);
}

/* LeakSanitizer excuses the loader's blocks by their caller, which is now always this file. The
 * sweeps count blocks themselves. */
EXPORTED int is_leak_check_off(void) __asm__("__lsan_is_turned_off");
int is_leak_check_off(void) { return 1; }
#else
__attribute__((constructor)) static void skip_the_suite(void) { exit(77); }
#endif

void begin_shortage(int nth, enum shortage kind) {
    pthread_mutex_lock(&lock);
    counting = true;
    runs_the_test = true;
    shortage.begun = true;
    shortage.refused = shortage.owes_a_refusal = false;
    shortage.kind = kind;
    shortage.allocations_left = nth;
    pthread_mutex_unlock(&lock);
}

bool end_shortage(void) {
    pthread_mutex_lock(&lock);
    shortage.begun = false;
    pthread_mutex_unlock(&lock);
    return shortage.refused;
}

uint64_t mark_blocks(void) {
    pthread_mutex_lock(&lock);
    counting = true;
    runs_the_test = true;
    uint64_t mark = next_serial;
    pthread_mutex_unlock(&lock);
    return mark;
}

int64_t block_held(uint64_t first_mark, uint64_t last_mark) {
    int64_t size = -1;
    pthread_mutex_lock(&lock);
    for (int i = num_blocks - 1; i >= 0 && blocks[i].serial >= first_mark; i--)
        if (blocks[i].serial < last_mark) size = (int64_t)blocks[i].size;
    pthread_mutex_unlock(&lock);
    return size;
}
