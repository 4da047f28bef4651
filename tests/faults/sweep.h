/* Runs a piece of work once for each allocation that it makes, with that allocation refused. */
#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include "tests/support.h"

/* An attempt is prepare, act, observe and tidy, in a scope of its own. Only `act` is ever short of
 * memory, and only it is needed. Under a shortage it must either leave all that `observe` sees as
 * an undisturbed run does, or fail, change nothing, and then get there at its next call. No block,
 * descriptor or library may outlast the attempt. */
struct scenario {
    const char *name;
    void (*prepare)(void *user);
    ivyc_status (*act)(void *user);

    /* Shows the state to `see`, and with `acted` the results too. */
    void (*observe)(void *user, bool acted);
    void (*tidy)(void *user);
    void *user;

    ivyc_status refusal;         /* what an undisturbed run gives */
    ivyc_status also_for_memory; /* what a shortage may give besides IVYC_ERROR_MEMORY */
    bool uses_system;            /* whether descriptors and libraries are worth counting */
    int stride; /* if set, only one allocation in this many, unless ALL_FAULTS is */
};

void see(const ivyc_tensor *x);
void see_params(const ivyc_params *params);
void see_bytes(const void *bytes, size_t count);

/* NULL if all is well, else the first fault and the allocation that led to it. */
const char *sweep(const struct scenario *scenario);

/* How many attempts of the latest sweep ended in an error, and how many recovered. */
extern int sweep_errors, sweep_recoveries;

/* The arguments fill a scenario. */
#define ASSERT_SURVIVES(...)                                                                       \
    do {                                                                                           \
        ASSERT_FINE(sweep(&(struct scenario){.name = __VA_ARGS__}));                               \
        ck_assert_int_gt(sweep_errors, 0);                                                         \
    } while (0)

/* Reuse hides allocations, so most sweeps do without the pool. */
enum pooling { UNPOOLED, POOLED };

/* Moves to test_backend, with two threads. It must come before any other call. */
void use_backend(enum pooling pooling);

/* As BACKEND_LOOP_TEST, but on no GPU, whose driver would not survive, and with the backend left
 * to use_backend. */
#define SWEEP_TEST(name, rows)                                                                     \
    static void name##_row(int row);                                                               \
    LOOP_TEST(name, (rows)*num_test_backends) {                                                    \
        test_backend = test_backends[row % num_test_backends];                                     \
        if (!is_on_gpu()) name##_row(row / num_test_backends);                                     \
    }                                                                                              \
    static void name##_row(__attribute__((unused)) int row)

#endif
