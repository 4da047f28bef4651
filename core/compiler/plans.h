/* The plans that one compiled function keeps. Calls find theirs without a lock. */
#ifndef CORE_PLANS_H
#define CORE_PLANS_H

#include "core/compiler/differentiated.h"

enum { MOST_PLANS = 256 };

/* The struct lasts as long as its list, but is given a new trace when no call holds it. */
struct plan {
    struct plan *next;
    _Atomic uint64_t signature; /* of its inputs, so that a search can pass it without a hold */
    _Atomic uint64_t last_use;
    atomic_int holders; /* negative while its trace is being replaced */
    struct trace trace;
    /* Built at the first call that is neither traced nor differentiated. */
    struct program program;
    atomic_bool built;
    /* Made at the first call that is differentiated. It holds its body. */
    struct closure closure;
    atomic_bool closed;
    const struct program *_Atomic differentiated; /* the forward program of the latest such call */
};

struct plans {
    struct plan *_Atomic first, *_Atomic latest;
    _Atomic uint64_t clock;
    int count;
};

/* Holds the plan for these inputs, if there is one, and makes it the latest. */
struct plan *plans_find(struct plans *plans, const struct input_list *inputs);

/* The same for a new plan, which takes over the trace unless the result is NULL. With MOST_PLANS
 * there, it replaces the least recently used. One thread at a time may add. */
struct plan *plans_add(struct plans *plans, const struct input_list *inputs,
                       const struct trace *trace);

static inline void plan_release(struct plan *plan) { atomic_fetch_sub(&plan->holders, 1); }

void plans_free(struct plans *plans);

#endif
