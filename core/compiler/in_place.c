/* Lets a variable's last value be written over its first, a body's output over an input that is
 * given up, and a slice update over its base. */
#include "core/compiler/build.h"

#include <stdlib.h>
#include <string.h>

/* Saving more than this share of a variable, to undo a change, is no cheaper than a new buffer. */
enum { UNDONE_SHARE = 2 };

/* An update of more than this share of a temporary has too little left to copy to matter. */
enum { UPDATED_SHARE = 2 };

/* Of stored slice updates that all go into a variable's own buffer. */
enum { LONGEST_CHAIN = 1024 };

static bool same_elements(const struct access *a, const struct access *b) {
    return a->offset == b->offset && memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

/* The stretch that a use covers within each row of this length. False if it runs across rows. */
static bool stretch_in_rows(const struct use *use, int64_t length, int64_t *least,
                            int64_t *greatest) {
    struct access within = use->access;
    within.offset %= length;
    for (int loop = 0; loop < MAX_RANK; loop++)
        if (within.strides[loop] % length == 0) within.strides[loop] = 0;
    access_range(&within, extent_of(use), 0, least, greatest);
    return *least >= 0 && *greatest < length;
}

/* True only where that is easy to see: the two lie on lattices that never meet, or apart along some
 * axis of the buffer. */
static bool are_disjoint(const struct use *a, const struct use *b, ivyc_ints shape) {
    int64_t a_least, a_greatest, b_least, b_greatest, spacing = 0;
    for (int axis = 0; axis < shape.count; axis++) {
        int64_t length = ints_product(ints_part(shape, axis, shape.count));
        if (stretch_in_rows(a, length, &a_least, &a_greatest) &&
            stretch_in_rows(b, length, &b_least, &b_greatest) &&
            (a_greatest < b_least || b_greatest < a_least))
            return true;
    }
    for (int loop = 0; loop < MAX_RANK; loop++)
        spacing = common_divisor(common_divisor(spacing, a->access.strides[loop]),
                                 b->access.strides[loop]);
    return spacing > 0 && (a->access.offset - b->access.offset) % spacing != 0;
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
    /* Two threads would both update some rows. */
    if (draft->lead != draft->lag && build->work[draft->step] >= 2 * WORK_PER_THREAD) return false;
    for (const struct use *load = build->values[first].uses; load; load = load->next_of_buffer) {
        if (load->draft->step < draft->step) continue;
        /* What a nest carries over is not overwritten, and a call that carries over is dropped. */
        if (carries_over(load, store->access.buffer)) continue;
        bool same_point = load->draft == draft && draft->kind == TASK_KERNEL &&
                          store->fold == NO_FOLD && same_elements(&load->access, &store->access);
        if (!same_point && !are_disjoint(load, store, shape_of(tensor_of(build, first))))
            return false;
    }
    return true;
}

/* The value that a slice update carries elements over from, or -1. */
static int base_of(const struct build *build, int value) {
    const struct value *state = &build->values[value];
    if (!state->node || !(state->node->op.primitive->effects & WRITES)) return -1;
    for (const struct use *store = state->uses; store; store = store->next_of_buffer) {
        for (const struct use *load = store->draft->uses; load && store->stores;
             load = load->next_in_draft) {
            const ivyc_tensor *base = tensor_of(build, load->access.buffer),
                              *x = tensor_of(build, value);
            if (are_a_carry(load, store) && dtype_of(base) == dtype_of(x) &&
                base->view.count == x->view.count && !base->storage)
                return load->access.buffer;
        }
    }
    return -1;
}

static int64_t elements_written(const struct use *store) {
    if (!is_scatter_into(store->draft)) return ints_product(extent_of(store));
    const struct use *updates = store->draft->uses;
    while (updates->next_in_draft) updates = updates->next_in_draft;
    return updates->operand->view.count;
}

/* Variables change all or none, and a call may fail. So what is overwritten before the last call
 * ends must be saved. A scatter that fails has written nothing. */
static bool may_be_undone(const struct build *build, const struct use *store) {
    return store->draft->step <= build->last_call - is_scatter_into(store->draft);
}

/* Whether a value can be written over another, and then how much that writes, or saves. */
struct overwriting {
    bool is_safe;
    int64_t written, saved;
    int last_use; /* the last step that uses the old value, or one that had its buffer before it */
};

static struct overwriting consider(const struct build *build, int base, int value, int settled) {
    const struct value *old = &build->values[base], *new = &build->values[value];
    struct overwriting result = {
        new->node && !new->overwrites && !old->is_result && !old->successor, 0, 0, settled};
    int complete = settled;
    for (const struct use *use = old->uses; use; use = use->next_of_buffer) {
        if (use->stores && use->draft->step > complete) complete = use->draft->step;
        if (use->draft->step > result.last_use) result.last_use = use->draft->step;
    }
    for (const struct use *use = new->uses; use &&result.is_safe; use = use->next_of_buffer) {
        if (!use->stores || carries_over(use, base)) continue;
        result.written += elements_written(use);
        result.saved += may_be_undone(build, use) ? elements_written(use) : 0;
        result.is_safe =
            (!old->node || use->draft->step > complete) && can_overwrite(build, use, base);
    }
    return result;
}

static void overwrite(struct build *build, int base, int value, bool is_variable) {
    struct value *old = &build->values[base], *new = &build->values[value];
    new->settled = consider(build, base, value, old->settled).last_use;
    for (struct use *use = new->uses; use; use = use->next_of_buffer) {
        if (!use->stores) continue;
        use->dropped = carries_over(use, base);
        use->draft->in_place |= !use->dropped;
        if (use->dropped || !is_variable) continue;
        build->saves |= use->saved = may_be_undone(build, use);
        if (!use->saved && (build->first_final < 0 || use->draft->step < build->first_final))
            build->first_final = use->draft->step;
    }
    old->successor = new;
    old->stored = true;
    new->overwrites = old;
}

/* `chain` lists values that are each to be written over the next, and the last over `first`. */
static bool try_chain(struct build *build, int first, const int *chain, int count) {
    int64_t savable = tensor_of(build, first)->view.count / UNDONE_SHARE;
    for (int i = count - 1, base = first, settled = 0; i >= 0; base = chain[i--]) {
        struct overwriting link = consider(build, base, chain[i], settled);
        settled = link.last_use;
        savable -= link.saved;
        if (!link.is_safe || savable < 0) return false;
    }
    for (int i = count - 1, base = first; i >= 0; base = chain[i--])
        overwrite(build, base, chain[i], true);
    return true;
}

/* Writes a variable's last value over its first, with any slice updates between. */
static void try_over_variable(struct build *build, int first, int last) {
    /* On a device a late error stays with a buffer, which a value that is made afresh must leave.
     */
    if (first == last || (build->program->device && !build->values[first].uses)) return;
    int chain[LONGEST_CHAIN], count = 0, value = last;
    for (; value >= 0 && value != first && count < LONGEST_CHAIN; value = base_of(build, value))
        chain[count++] = value;
    if (value != first || !try_chain(build, first, chain, count)) try_chain(build, first, &last, 1);
}

/* Whether a run may find the input of this value expendable: a body's is, and so is the head's. */
static bool may_be_given_up(const struct build *build, int value) {
    const struct program *program = build->program;
    const struct trace *trace = program->trace;
    int first = build->body
                    ? 0
                    : trace->num_inputs - (program->head ? program->head->trace.num_outputs : 0);
    for (int i = first; i < trace->num_inputs; i++)
        if (trace->inputs[i].value == value) return true;
    return false;
}

/* A long chain of slice updates is stored every so often. Writing each stored value over the one
 * before, or over an input that is given up, keeps it from copying the whole tensor each time. */
static void try_over_base(struct build *build, int value) {
    int base = base_of(build, value);
    if (base < 0 || !(build->values[base].node || may_be_given_up(build, base))) return;
    struct overwriting link = consider(build, base, value, build->values[base].settled);
    if (link.is_safe && link.written <= tensor_of(build, value)->view.count / UPDATED_SHARE)
        overwrite(build, base, value, false);
}

/* Lets a run put a body's output in the buffer of an input, if it finds that nothing else needs it.
 * A loop then keeps less memory in the cache. */
static void try_over_input(struct build *build, int output) {
    const struct trace *trace = &build->body->trace;
    int value = build->outputs[output];
    struct value *new = &build->values[value];
    const ivyc_tensor *x = tensor_of(build, value);
    if (bytes_of(x) <= LARGEST_SMALL_BYTES) return;
    for (const struct use *use = new->uses; use; use = use->next_of_buffer)
        if (use->stores && use->draft->kind != TASK_KERNEL) return;
    for (int k = 0; k < trace->num_inputs && !new->may_overwrite; k++) {
        int input = (output + k) % trace->num_inputs,
            base = build->program->trace->inputs[input].value;
        struct value *old = &build->values[base];
        if (!trace->inputs[input].is_given_up || !old->uses ||
            dtype_of(tensor_of(build, base)) != dtype_of(x) ||
            tensor_of(build, base)->view.count != x->view.count ||
            !consider(build, base, value, 0).is_safe)
            continue;
        for (struct use *use = new->uses; use; use = use->next_of_buffer)
            use->draft->in_place |= use->stores;
        old->successor = new;
        new->may_overwrite = old;
    }
}

void update_in_place(struct build *build) {
    build->last_call = build->first_final = -1;
    for (const struct draft *draft = build->drafts; draft; draft = draft->next)
        if (draft->kind == TASK_GENERATED ? draft->op.primitive->effects & MAY_FAIL
                                          : draft->kind != TASK_KERNEL)
            build->last_call = draft->step;
    const struct trace *trace = build->program->trace;
    for (int i = 0; i < trace->num_variables; i++)
        if (build->lasts[i] >= 0)
            try_over_variable(build, trace->variables[i].first, build->lasts[i]);
    for (int value = 0; value < build->graph->num_values; value++) try_over_base(build, value);
    for (int o = 0; build->body && o < trace->num_outputs; o++) try_over_input(build, o);
}
