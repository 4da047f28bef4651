#include "core/compiler/plans.h"

#include <limits.h>
#include <stdlib.h>

/* Searches that hold a plan for a moment cannot bring this back to zero. */
enum { BEING_REPLACED = INT_MIN / 2 };

static uint64_t signature_of(const struct input_list *inputs) {
    uint64_t signature = 0;
    for (int i = 0; i < inputs->index.count; i++)
        signature = signature * 1000003 + (uint64_t)inputs->list[i]->view.count;
    return signature;
}

/* Calls that keep to one plan write nothing here. */
static struct plan *note_use(struct plans *plans, struct plan *plan) {
    if (plans->latest != plan) {
        plan->last_use = ++plans->clock;
        plans->latest = plan;
    }
    return plan;
}

struct plan *plans_find(struct plans *plans, const struct input_list *inputs) {
    uint64_t signature = signature_of(inputs);
    for (struct plan *plan = plans->first; plan; plan = plan->next) {
        if (plan->signature != signature) continue;
        if (atomic_fetch_add(&plan->holders, 1) >= 0 && trace_matches(&plan->trace, inputs))
            return note_use(plans, plan);
        plan_release(plan);
    }
    return NULL;
}

static void empty_plan(struct plan *plan) {
    plan->built = false;
    if (plan->closed) body_release(plan->closure.body);
    plan->closed = false;
    plan->differentiated = NULL;
    program_free(&plan->program);
    trace_free(&plan->trace);
}

/* The least recently used plan, emptied and shut to searches. NULL if calls hold them all. */
static struct plan *evict(const struct plans *plans) {
    for (;;) {
        struct plan *oldest = NULL;
        for (struct plan *plan = plans->first; plan; plan = plan->next)
            if (plan->holders == 0 && (!oldest || plan->last_use < oldest->last_use)) oldest = plan;
        if (!oldest) return NULL;
        int unheld = 0;
        if (atomic_compare_exchange_strong(&oldest->holders, &unheld, BEING_REPLACED)) {
            empty_plan(oldest);
            return oldest;
        }
    }
}

struct plan *plans_add(struct plans *plans, const struct input_list *inputs,
                       const struct trace *trace) {
    struct plan *plan = plans->count >= MOST_PLANS ? evict(plans) : NULL;
    if (!plan) {
        if (!(plan = allocate_items(1, sizeof *plan))) return NULL;
        plan->holders = BEING_REPLACED;
        plan->next = plans->first;
        plans->first = plan;
        plans->count++;
    }
    plan->trace = *trace;
    plan->signature = signature_of(inputs);
    atomic_fetch_add(&plan->holders, 1 - BEING_REPLACED);
    return note_use(plans, plan);
}

void plans_free(struct plans *plans) {
    for (struct plan *plan = plans->first, *next; plan; plan = next) {
        next = plan->next;
        empty_plan(plan);
        free(plan);
    }
}
