/* A simulated clock, which only its readings and the spin plugin move. */
#ifndef TESTS_TIMING_HELPERS_H
#define TESTS_TIMING_HELPERS_H

#include "include/private/tools.h"
#include "tests/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* In nanoseconds. A probe is what a reading of the clock costs. */
enum { PROBE = 20, SECOND = 1000000000 };

static int64_t *simulated_time;

static inline int64_t read_clock(void) { return *simulated_time += PROBE; }

static inline void start_simulated_time(void) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/libivyc_spin.so", plugin_folder);
    void *plugin = dlopen(path, RTLD_NOW);
    ck_assert_msg(plugin, "%s", dlerror());
    simulated_time = dlsym(plugin, "spin_simulated_time");
    ck_assert_ptr_nonnull(simulated_time);
    /* The stamps soon cross into a new second. */
    *simulated_time = INT64_C(1000) * SECOND - 25000;
}

#define ASSERT_HOLDS(text, ...)                                                                    \
    do {                                                                                           \
        char part[256];                                                                            \
        (void)snprintf(part, sizeof part, __VA_ARGS__);                                            \
        ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.1000s", part, text);                   \
    } while (0)

#endif
