/* Lets a variable's last value be written over its first, and a slice update over its base. */
#include "core/compiler/build.h"

#include <stdlib.h>
#include <string.h>

/* Saving more than this share of a variable, to undo a change, is no cheaper than a new buffer. */
enum { UNDONE_SHARE = 2 };

/* An update of more than this share of a temporary has too little left to copy to matter. */
enum { UPDATED_SHARE = 2 };

static bool same_elements(const struct access *a, const struct access *b) {
    return a->offset == b->offset && memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

/* True only where that is easy to see: the two lie apart, or on lattices that never meet. */
static bool are_disjoint(const struct use *a, const struct use *b) {
    int64_t a_least, a_greatest, b_least, b_greatest, spacing = 0;
    access_range(&a->access, extent_of(a), 0, &a_least, &a_greatest);
    access_range(&b->access, extent_of(b), 0, &b_least, &b_greatest);
    for (int loop = 0; loop < MAX_RANK; loop++)
        spacing = common_divisor(common_divisor(spacing, a->access.strides[loop]),
                                 b->access.strides[loop]);
    return a_greatest < b_least || b_greatest < a_least ||
           (spacing > 0 && (a_least - b_least) % spacing != 0);
}

/* Whether a load and a store only carry elements over to the same place in another buffer. */
static bool are_a_carry(const struct use *load, const struct use *store) {
    if (load->stores || !store->stores || store->fold != NO_FOLD) return false;
    const struct draft *draft = load->draft;
    if (draft->kind == TASK_KERNEL)
        return load->term == resolved(store->term) && same_elements(&load->access, &store->access);
    if (draft->kind != TASK_SLOT || draft->op.primitive->fusion != FUSE_CAST) return false;
    for (int axis = 0; axis < rank_of(load->operand); axis++)
        if (load->operand->dims[axis] > 1 &&
            load->access.strides[axis] != store->access.strides[axis])
            return false;
    return load->access.offset == store->access.offset;
}

/* Whether a use is half of such a pair, the other half being on this buffer. */
static bool carries_over(const struct use *use, int buffer) {
    for (const struct use *other = use->draft->uses; other; other = other->next_in_draft)
        if (other->access.buffer == buffer && (are_a_carry(use, other) || are_a_carry(other, use)))
            return true;
    return false;
}

static bool can_overwrite(const struct build *build, const struct use *store, int first) {
    const struct draft *draft = store->draft;
    if (draft->lead != draft->lag) return false; /* some rows would be updated twice */
    for (const struct use *load = build->values[first].uses; load; load = load->next_of_buffer) {
        if (load->draft->step < draft->step) continue;
        /* What a nest carries over is not overwritten, and a call that carries over is dropped. */
        if (carries_over(load, store->access.buffer)) continue;
        bool same_point = load->draft == draft && draft->kind == TASK_KERNEL &&
                          store->fold == NO_FOLD && same_elements(&load->access, &store->access);
        if (!same_point && !are_disjoint(load, store)) return false;
    }
    return true;
}

/* Variables change all or none, and a call may fail. So what is overwritten before the last call
 * ends must be saved. */
static bool try_in_place(struct build *build, int first, int last) {
    struct value *old = &build->values[first], *new = &build->values[last];
    if (!new->node || old->is_result) return false;
    /* A device cannot undo. And there a late error stays with a buffer, which a variable that is
     * assigned afresh must leave behind. */
    if (build->program->device && !old->uses) return false;
    int64_t savable =
        build->program->device ? 0 : tensor_of(build, first)->view.count / UNDONE_SHARE;
    for (const struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores || carries_over(use, first)) continue;
        if (use->draft->step <= build->last_call) savable -= ints_product(extent_of(use));
        if (savable < 0 || !can_overwrite(build, use, first)) return false;
    }
    for (struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores) continue;
        use->dropped = carries_over(use, first);
        use->saved = !use->dropped && use->draft->step <= build->last_call;
        use->draft->in_place |= !use->dropped;
    }
    return true;
}

/* The temporary that a slice update carries elements over from, or -1. */
static int base_of(const struct build *build, int value) {
    const ivyc_tensor *x = tensor_of(build, value);
    for (const struct use *store = build->values[value].uses; store;
         store = store->next_of_buffer) {
        for (const struct use *load = store->draft->uses; load && store->stores;
             load = load->next_in_draft) {
            int base = load->access.buffer;
            const struct value *state = &build->values[base];
            if (are_a_carry(load, store) && state->node && !state->is_result && !state->successor &&
                dtype_of(tensor_of(build, base)) == dtype_of(x) &&
                same_ints(shape_of(tensor_of(build, base)), shape_of(x)))
                return base;
        }
    }
    return -1;
}

/* A long chain of slice updates is stored every so often. Writing each stored value over the one
 * before keeps the chain from copying the whole tensor each time. */
static void try_over_base(struct build *build, int value) {
    int base = base_of(build, value);
    if (base < 0) return;
    struct value *old = &build->values[base], *new = &build->values[value];
    int complete = old->settled, last_use = old->settled;
    for (const struct use *use = old->uses; use; use = use->next_of_buffer) {
        if (use->stores && use->draft->step > complete) complete = use->draft->step;
        if (use->draft->step > last_use) last_use = use->draft->step;
    }
    int64_t writable = tensor_of(build, value)->view.count / UPDATED_SHARE;
    for (const struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores || carries_over(use, base)) continue;
        writable -= ints_product(extent_of(use));
        if (writable < 0 || use->draft->step <= complete || !can_overwrite(build, use, base))
            return;
    }
    for (struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores) continue;
        use->dropped = carries_over(use, base);
        use->draft->in_place |= !use->dropped;
    }
    old->successor = new;
    new->overwrites = old;
    new->settled = last_use;
}

void update_in_place(struct build *build) {
    build->last_call = build->first_final = -1;
    for (const struct draft *draft = build->drafts; draft; draft = draft->next)
        if (draft->kind != TASK_KERNEL) build->last_call = draft->step;
    const struct trace *trace = build->program->trace;
    for (int i = 0; i < trace->num_variables; i++) {
        int first = trace->variables[i].first, last = build->lasts[i];
        if (last < 0 || build->values[last].overwrites || !try_in_place(build, first, last))
            continue;
        build->values[last].overwrites = &build->values[first];
        build->values[first].stored = true;
    }
    for (const struct draft *draft = build->drafts; draft && build->first_final < 0;
         draft = draft->next)
        if (draft->in_place && draft->step > build->last_call) build->first_final = draft->step;

    for (int value = 0; value < build->graph->num_values; value++) {
        const struct value *state = &build->values[value];
        if (state->node && state->node->op.primitive->effects & WRITES && !state->overwrites)
            try_over_base(build, value);
    }
}
