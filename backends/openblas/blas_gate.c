/* A caller takes one of a fixed number of seats. Each thread goes back to the seat that it had
 * last, so threads that are not short of seats share no cache line. A fork takes them all. */
#include "backends/openblas/blas_gate.h"

#include <cblas.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_SEATS = 25, MOST_SEATS = 256, CACHE_LINE = 64 };

static struct { _Alignas(CACHE_LINE) sem_t vacant; } seats[MOST_SEATS];
static int num_seats;
static _Thread_local int own_seat __attribute__((tls_model("initial-exec")));

/* New callers queue behind a fork. A busy thread would otherwise always retake its seat first. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_forking;

static bool try_seat(int seat) { return sem_trywait(&seats[seat].vacant) == 0; }

/* Neither a signal nor a request to cancel the thread ends the wait. */
static void await_seat(int seat) {
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    while (sem_wait(&seats[seat].vacant) != 0) continue;
    pthread_setcancelstate(cancellation, NULL);
}

__attribute__((noinline)) static int find_seat(void) {
    static atomic_uint turn;
    if (is_forking) {
        pthread_mutex_lock(&fork_lock);
        pthread_mutex_unlock(&fork_lock);
    }
    int first = (int)(++turn % (unsigned)num_seats);
    for (int i = 0; i < num_seats; i++)
        if (try_seat((first + i) % num_seats)) return (first + i) % num_seats;
    await_seat(first);
    return first;
}

void enter_blas(void) {
    if (is_forking || !try_seat(own_seat)) own_seat = find_seat();
}

void leave_blas(void) { sem_post(&seats[own_seat].vacant); }

static void close_for_fork(void) {
    pthread_mutex_lock(&fork_lock);
    is_forking = true;
    for (int seat = 0; seat < num_seats; seat++) await_seat(seat);
}

static void reopen_after_fork(void) {
    for (int seat = 0; seat < num_seats; seat++) sem_post(&seats[seat].vacant);
    is_forking = false;
    pthread_mutex_unlock(&fork_lock);
}

/* OpenBLAS has two buffers for each thread that it was built for, and at least 50. Its own threads
 * can hold half of them. */
static int seats_that_fit(void) {
    static const char label[] = "MAX_THREADS=";
    const char *found = strstr(openblas_get_config(), label);
    long threads = found ? strtol(found + strlen(label), NULL, 10) : 0;
    return threads < FEWEST_SEATS ? FEWEST_SEATS : threads > MOST_SEATS ? MOST_SEATS : (int)threads;
}

void open_blas_gate(void) {
    num_seats = seats_that_fit();
    for (int seat = 0; seat < num_seats; seat++) sem_init(&seats[seat].vacant, 0, 1);
    /* The latest handler runs first, so the gate closes before OpenBLAS stops its threads. */
    pthread_atfork(close_for_fork, reopen_after_fork, reopen_after_fork);
}
