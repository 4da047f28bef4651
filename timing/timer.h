/* A timer takes one thread's stamps. The sweep and the profile each keep them in their own way. */
#ifndef TIMING_TIMER_H
#define TIMING_TIMER_H

#include "core/hook.h"
#include "timing/clock.h"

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
    KEY_PART,
    KEY_PART_END,
    KEY_REGION,
    KEY_REGION_END,
    KEY_COUNT
};

/* The backend time of a slot that fell back to ref, or that a vendor's library refused, is also
 * kept as a part of one of these kinds. */
enum { PART_ON_REF = -1, PART_REFUSED = -2 };

struct stamp {
    int64_t ticks;
    enum key key;
    int detail;       /* of a span, its enum span; of a part, its kind */
    const char *what; /* a part's name, or the slot of a backend span that has a part's kind */
};

struct stamps {
    struct stamp *list;
    size_t count, capacity;
};

/* False, with nothing changed, when memory is out. New room is written at once, so that no page
 * fault lands inside a record. */
bool reserve_stamps(struct stamps *stamps, size_t count);

/* What the open call is logged under. */
struct subject {
    const char *function, *backend;
    int64_t largest; /* -1 until a tensor is noted */
    void (*callback)(void);
    const char *name; /* that the callback's compiled function was given, or NULL */
    bool replays;     /* for the timer's `reason` */
};

struct timer {
    clock_reader *clock;
    struct stamps stamps;
    /* Called when the stamps are full, and makes room for one more. */
    void (*make_room)(struct timer *timer);
    /* Called after each outermost call. NULL for the sweep, which also stamps no parts. */
    void (*take_call)(struct timer *timer);

    struct subject subject;
    int call_depth, span_depth, part_depth;
    bool in_forward_part;
    enum key span;    /* the start of the open span */
    bool interrupted; /* the open span is adaptation inside a backend span */
    char reason[512];
};

void stamp(struct timer *timer, enum key key);

/* What one stamp costs, in ticks. The timer must have room for this many more. */
enum { PROBE_STAMPS = 65 };
double measure_probe(struct timer *timer);

/* profile.c: gives the thread its timer, or NULL. */
struct timer *attach_profile(void);

#endif
