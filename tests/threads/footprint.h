/* What the process holds, as the system and the C library count it. */
#ifndef TESTS_THREADS_FOOTPRINT_H
#define TESTS_THREADS_FOOTPRINT_H

#include <check.h>
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

struct footprint {
    size_t heap_bytes; /* 0 under a sanitizer, which finds leaks itself */
    int threads, files;
};

static inline int count_matches(const char *pattern) {
    glob_t found;
    ck_assert_int_eq(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

/* A thread that has been joined, or told to go, takes a moment more to be gone. */
static inline struct footprint footprint_once_down_to(int threads) {
    for (int tries = 0; tries < 30000 && count_matches("/proc/self/task/*") > threads; tries++)
        usleep(1000);
    struct footprint now = {0, count_matches("/proc/self/task/*"),
                            count_matches("/proc/self/fd/*")};
    struct mallinfo2 heap = mallinfo2();
    now.heap_bytes = heap.uordblks + heap.hblkhd;
    return now;
}

/* Else glibc's spare arenas, and the thread-local data of its spare stacks, would count as growth.
 */
static inline void keep_no_spares_for_threads(void) {
    const size_t too_large_to_keep = 64 << 20;
    pthread_attr_t attributes;
    ck_assert_int_eq(pthread_attr_init(&attributes), 0);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, too_large_to_keep), 0);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
    mallopt(M_ARENA_MAX, 1);
}

#endif
