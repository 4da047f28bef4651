/* Lets a variable's last value be written over its first. */
#include "core/compiler/build.h"

#include <stdlib.h>
#include <string.h>

static bool same_elements(const struct access *a, const struct access *b) {
    return a->offset == b->offset && memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

/* True only where that is easy to see: the two lie apart, or on lattices that never meet. */
static bool are_disjoint(const struct use *a, const struct use *b) {
    int64_t a_least, a_greatest, b_least, b_greatest, spacing = 0;
    access_range(&a->access, as_ints(&a->task->loops), 0, &a_least, &a_greatest);
    access_range(&b->access, as_ints(&b->task->loops), 0, &b_least, &b_greatest);
    for (int loop = 0; loop < MAX_RANK; loop++)
        spacing = common_divisor(common_divisor(spacing, a->access.strides[loop]),
                                 b->access.strides[loop]);
    return a_greatest < b_least || b_greatest < a_least ||
           (spacing > 0 && (a_least - b_least) % spacing != 0);
}

/* Whether a load and a store only carry elements over to the same place in another buffer. */
static bool are_a_carry(const struct use *load, const struct use *store) {
    return !load->stores && store->stores && store->fold == NO_FOLD &&
           load->task->kind == JOB_KERNEL && load->term == resolved(store->term) &&
           same_elements(&load->access, &store->access);
}

/* Whether a use is half of such a pair, the other half being on this buffer. */
static bool carries_over(const struct use *use, int buffer) {
    for (const struct use *other = use->task->uses; other; other = other->next_in_task)
        if (other->access.buffer == buffer && (are_a_carry(use, other) || are_a_carry(other, use)))
            return true;
    return false;
}

static bool can_overwrite(const struct build *build, const struct use *store, int first,
                          int last_call) {
    const struct task *task = store->task;
    /* Nothing may fail once a variable has changed, and no row may be computed twice. */
    if (task->step <= last_call || task->lead != task->lag) return false;
    for (const struct use *load = build->values[first].uses; load; load = load->next_of_buffer) {
        if (load->task->step < task->step || carries_over(load, store->access.buffer)) continue;
        bool same_point = load->task == task && store->fold == NO_FOLD &&
                          same_elements(&load->access, &store->access);
        if (!same_point && !are_disjoint(load, store)) return false;
    }
    return true;
}

static bool try_in_place(struct build *build, int first, int last, int last_call) {
    struct value *old = &build->values[first], *new = &build->values[last];
    if (!new->node || old->is_result) return false;
    for (const struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (use->stores && use->task->kind != JOB_KERNEL) return false;
        if (use->stores && !carries_over(use, first) &&
            !can_overwrite(build, use, first, last_call))
            return false;
    }
    for (struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores) continue;
        use->dropped = carries_over(use, first);
        use->task->in_place |= !use->dropped;
    }
    return true;
}

void update_in_place(struct build *build) {
    int last_call = -1;
    for (const struct task *task = build->tasks; task; task = task->next)
        if (task->kind != JOB_KERNEL) last_call = task->step;
    const struct trace *trace = build->program->trace;
    for (int i = 0; i < trace->num_variables; i++) {
        int first = trace->variables[i].first, last = build->lasts[i];
        if (last < 0 || build->values[last].overwrites ||
            !try_in_place(build, first, last, last_call))
            continue;
        build->values[last].overwrites = &build->values[first];
        build->values[first].stored = true;
    }
}
