/* The stamps that a timer has collected. */
#ifndef TIMING_TIMER_H
#define TIMING_TIMER_H

#include "core/hook.h"

/* Each start is followed by its end. */
enum key {
    KEY_CALL,
    KEY_CALL_END,
    KEY_BACKEND,
    KEY_BACKEND_END,
    KEY_ADAPTATION,
    KEY_ADAPTATION_END,
    KEY_PLAIN,
    KEY_PLAIN_END,
    KEY_COUNT
};

struct stamp {
    int64_t nanoseconds;
    enum key key;
};

struct section {
    char *backend;
    int batch;
    double probe_nanoseconds;
    size_t first_stamp;
};

struct timer {
    int64_t (*clock)(void);
    struct stamp *stamps;
    size_t num_stamps, stamp_capacity;
    struct section *sections;
    size_t num_sections;
    int call_depth, span_depth;
    enum key span; /* the start of the open span */
    bool out_of_memory;
};

#endif
