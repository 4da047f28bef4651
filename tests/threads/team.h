/* Eight threads that start together. */
#ifndef TESTS_THREADS_TEAM_H
#define TESTS_THREADS_TEAM_H

#include "tests/support.h"

#include <pthread.h>
#include <string.h>

enum { TEAM = 8 };

/* Each of Check's assertions takes a lock, which would order the threads and hide their races. This
 * one does so only when it fails. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("[%s] %s; %s", test_backend, #condition, ivyc_last_error());              \
    } while (0)

typedef void member_work(int number, void *shared);

struct member {
    pthread_t thread;
    pthread_barrier_t *start;
    member_work *work;
    void *shared;
    int number;
};

static inline void *run_member(void *own) {
    const struct member *member = own;
    pthread_barrier_wait(member->start);
    member->work(member->number, member->shared);
    return NULL;
}

/* Returns when all have exited. They start with no scope open. */
static inline void run_team(member_work *work, void *shared) {
    struct member members[TEAM];
    pthread_barrier_t start;
    EXPECT(pthread_barrier_init(&start, NULL, TEAM) == 0);
    for (int i = 0; i < TEAM; i++) {
        members[i] = (struct member){.start = &start, .work = work, .shared = shared, .number = i};
        EXPECT(pthread_create(&members[i].thread, NULL, run_member, &members[i]) == 0);
    }
    for (int i = 0; i < TEAM; i++) EXPECT(pthread_join(members[i].thread, NULL) == 0);
    pthread_barrier_destroy(&start);
}

static inline double total_of(const ivyc_tensor *x) {
    ivyc_tensor *sum = ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
    double total = ivyc_item(sum);
    ivyc_free(sum);
    return total;
}

/* ref, and openblas where it is built. They lead test_backends. */
static inline int num_host_backends(void) {
    return 1 + (strcmp(test_backends[1], "openblas") == 0);
}

#endif
