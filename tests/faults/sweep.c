#include "tests/faults/sweep.h"

#include "include/private/tools.h"
#include "tests/faults/allocator.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEED = 7, WATCHED_DESCRIPTORS = 64 };

int sweep_errors, sweep_recoveries;

static uint64_t digest;

static void mix(uint64_t word) {
    digest = (digest ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    digest ^= digest >> 29;
}

void see_bytes(const void *bytes, size_t count) {
    uint64_t word;
    const char *next = bytes;
    mix(count);
    for (; count >= sizeof word; count -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        mix(word);
    }
    while (count-- > 0) mix((unsigned char)*next++);
}

void see(const ivyc_tensor *x) {
    mix(x == NULL);
    if (!x || x == IVYC_NONE) return;
    ivyc_dtype dtype = ivyc_get_dtype(x);
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(dtype);
    void *values = malloc(bytes + 1);
    if (!values || ivyc_to_host(x, values, bytes, dtype) != IVYC_OK)
        ck_abort_msg("a tensor cannot be read: %s", ivyc_last_error());
    mix(dtype);
    see_bytes(ivyc_shape(x).values, (size_t)ivyc_shape(x).count * sizeof(int64_t));
    see_bytes(values, bytes);
    free(values);
}

void see_params(const ivyc_params *params) {
    for (int i = 0; i < ivyc_params_count(params); i++) see(ivyc_params_list(params)[i]);
}

static uint64_t observe(const struct scenario *scenario, bool acted) {
    digest = 0;
    if (scenario->observe) scenario->observe(scenario->user, acted);
    return digest;
}

static int count_library(struct dl_phdr_info *library, size_t size, void *count) {
    (void)library, (void)size;
    ++*(int *)count;
    return 0;
}

static int descriptors_and_libraries(void) {
    struct pollfd descriptors[WATCHED_DESCRIPTORS];
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++) descriptors[i] = (struct pollfd){.fd = i};
    (void)poll(descriptors, WATCHED_DESCRIPTORS, 0);
    int count = 0;
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++) count += !(descriptors[i].revents & POLLNVAL);
    dl_iterate_phdr(count_library, &count);
    return count;
}

#define LEAKED_A_BLOCK "it leaked a block"

static char fault_text[1024];
#define FAULT(...) ((void)snprintf(fault_text, sizeof fault_text, __VA_ARGS__), fault_text)

/* What an undisturbed run shows. */
struct expected {
    uint64_t before, after;
};

static ivyc_status act(const struct scenario *scenario, int nth, enum shortage shortage,
                       bool *refused) {
    ivyc_seed(SEED);
    ivyc_clear_error();
    if (nth > 0) begin_shortage(nth, shortage);
    ivyc_status status = scenario->act(scenario->user);
    if (nth > 0) *refused = end_shortage();
    return status;
}

static const char *fault_in_failure(const struct scenario *scenario, ivyc_status status,
                                    const struct expected *expected) {
    if (status == IVYC_OK) return "it should have been refused";
    /* A reason that comes from glibc's loader may be about anything. */
    bool names_the_cause =
        strstr(ivyc_last_error(), "memory") || strstr(ivyc_last_error(), "cannot load");
    if ((status != IVYC_ERROR_MEMORY && status != scenario->also_for_memory) ||
        status != ivyc_last_status() || !names_the_cause)
        return FAULT("it gave status %d, with \"%s\"", (int)status, ivyc_last_error());
    return observe(scenario, false) == expected->before ? NULL : "it failed, yet changed something";
}

/* With `nth` 0, the run is undisturbed and fills `expected`. */
static const char *fault_in_work(const struct scenario *scenario, int nth, enum shortage shortage,
                                 struct expected *expected, bool *refused) {
    if (nth == 0) expected->before = observe(scenario, false);
    ivyc_status status = act(scenario, nth, shortage, refused);
    bool failed = *refused && status != scenario->refusal;
    *(failed ? &sweep_errors : &sweep_recoveries) += *refused;
    if (failed) {
        const char *fault = fault_in_failure(scenario, status, expected);
        if (fault) return fault;
        status = act(scenario, 0, shortage, refused);
    }
    const char *which = failed ? "the next call" : "it";
    if (status != scenario->refusal)
        return FAULT("%s gave status %d, with \"%s\"", which, (int)status, ivyc_last_error());
    uint64_t after = observe(scenario, status == IVYC_OK);
    if (nth == 0) expected->after = after;
    return after == expected->after ? NULL : FAULT("%s gave wrong values", which);
}

static const char *fault_in_attempt(const struct scenario *scenario, int nth,
                                    enum shortage shortage, struct expected *expected,
                                    bool *refused) {
    uint64_t mark = mark_blocks();
    int handles = scenario->uses_system ? descriptors_and_libraries() : 0;
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_seed(SEED);
    if (scenario->prepare) scenario->prepare(scenario->user);
    ivyc_pool_trim();
    *refused = false;
    const char *fault = fault_in_work(scenario, nth, shortage, expected, refused);
    if (scenario->tidy) scenario->tidy(scenario->user);
    ivyc_scope_end(scope);
    ivyc_pool_trim();
    while (dlerror())
        continue; /* libc keeps a message until it has been read and asked for again */

    /* The first run may start threads and load libraries. */
    if (fault || nth == 0) return fault;
    int64_t leaked = block_held(mark, mark_blocks());
    if (leaked >= 0) return FAULT(LEAKED_A_BLOCK " of %" PRId64 " bytes", leaked);
    return !scenario->uses_system || descriptors_and_libraries() == handles
               ? NULL
               : "it leaked a descriptor or a library";
}

static const char *located(const struct scenario *scenario, int nth, enum shortage shortage,
                           const char *fault) {
    static const char *const others[SHORTAGES] = {
        [BRIEF] = "", [DOUBLED] = " and the next", [LASTING] = " and all later"};
    static char text[2 * sizeof fault_text];
    (void)snprintf(text, sizeof text, "%s, refused allocation %d%s: %s", scenario->name, nth,
                   others[shortage], fault);
    return text;
}

const char *sweep(const struct scenario *scenario) {
    struct expected expected;
    bool refused;
    sweep_errors = sweep_recoveries = 0;
    const char *fault = fault_in_attempt(scenario, 0, BRIEF, &expected, &refused);
    if (fault) return located(scenario, 0, BRIEF, fault);
    int stride = scenario->stride > 0 && !getenv("ALL_FAULTS") ? scenario->stride : 1;
    for (int nth = 1;; nth += stride)
        for (enum shortage shortage = BRIEF; shortage < SHORTAGES; shortage++) {
            fault = fault_in_attempt(scenario, nth, shortage, &expected, &refused);
            /* A worker's first error makes its buffer for messages. A leak happens again. */
            if (fault && strstr(fault, LEAKED_A_BLOCK))
                fault = fault_in_attempt(scenario, nth, shortage, &expected, &refused);
            if (fault) return located(scenario, nth, shortage, fault);
            if (!refused) return NULL;
        }
}

void use_backend(enum pooling pooling) {
    if (pooling == UNPOOLED) ivyc_private_stop_pooling();
    setenv("IVYC_NUM_THREADS", "2", 1);
    /* Threads that spin between so many short calls would take most of the time. */
    setenv("OMP_WAIT_POLICY", "passive", 1);
    setenv("OPENBLAS_THREAD_TIMEOUT", "4", 1);
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_fail(IVYC_ERROR_ARGUMENT, "this makes the thread's buffer for messages");
    /* A device borrows the default backend, and that load would count as a leak. */
    if (strcmp(test_backend, "device") == 0) ASSERT_OK(ivyc_set_backend(NULL));
    ASSERT_OK(ivyc_set_backend(test_backend));
}
