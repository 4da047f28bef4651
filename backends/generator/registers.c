/* Orders a formula's terms so that few values are live at a time, as a GPU's thread has only its
 * registers to hold them. Terms keep their order, but one that frees as many registers as it takes
 * is brought forward to where its operands are ready. */
#include "backends/generator/formulas.h"

#include <stdlib.h>

/* Each list is by term, but for `next_use`, which is by 3 * term + operand. */
struct ordering {
    const struct kernel *kernel;
    int *uses_left, *first_use, *next_use, *is_placed, *candidates;
    int *order;
    int count, num_candidates, live, most;
};

static int registers_for(const struct kernel_term *term) {
    return term->kind == TERM_LITERAL ? 0 : dtype_bytes(term->dtype) == 8 ? 2 : 1;
}

static bool is_repeated(const struct kernel_term *term, int i) {
    return (i > 0 && term->operands[i] == term->operands[0]) ||
           (i > 1 && term->operands[i] == term->operands[1]);
}

static bool is_ready_and_free(const struct ordering *o, int number) {
    const struct kernel_term *term = &o->kernel->terms[number];
    int growth = o->uses_left[number] > 0 ? registers_for(term) : 0;
    for (int i = 0; i < term->num_operands; i++) {
        int operand = term->operands[i];
        if (!o->is_placed[operand]) return false;
        if (o->uses_left[operand] == 1 && !is_repeated(term, i))
            growth -= registers_for(&o->kernel->terms[operand]);
    }
    return !o->is_placed[number] && growth <= 0;
}

static void reconsider_users(struct ordering *o, int number) {
    for (int use = o->first_use[number]; use >= 0; use = o->next_use[use])
        o->candidates[o->num_candidates++] = use / 3;
}

static void place(struct ordering *o, int number) {
    const struct kernel_term *terms = o->kernel->terms, *term = &terms[number];
    o->order[o->count++] = number;
    o->is_placed[number] = true;
    if ((o->live += registers_for(term)) > o->most) o->most = o->live;
    if (o->uses_left[number] == 0) o->live -= registers_for(term);
    for (int i = 0; i < term->num_operands; i++) {
        int operand = term->operands[i];
        if (is_repeated(term, i)) continue;
        if (--o->uses_left[operand] == 0) o->live -= registers_for(&terms[operand]);
        if (o->uses_left[operand] == 1) reconsider_users(o, operand);
    }
    reconsider_users(o, number);
}

/* What a step carries on, or checks at its end, has one more use than its terms show. */
static void list_uses(struct ordering *o) {
    const struct kernel *kernel = o->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        o->first_use[number] = -1;
        for (int i = 0; i < term->num_operands; i++) {
            if (is_repeated(term, i)) continue;
            o->uses_left[term->operands[i]]++;
            o->next_use[3 * number + i] = o->first_use[term->operands[i]];
            o->first_use[term->operands[i]] = 3 * number + i;
        }
    }
    for (int i = 0; i < kernel->num_stores; i++)
        o->uses_left[kernel->stores[i].term] += is_carried(kernel, kernel->stores[i].access.buffer);
    for (int i = 0; i < kernel->num_checks; i++) o->uses_left[kernel->checks[i].term]++;
}

int *order_terms(const struct kernel *kernel, int *registers) {
    /* A use is a candidate at most twice: when its operand is made, and when it is the last. */
    size_t count = (size_t)kernel->num_terms;
    int *memory = calloc(13 * count + 1, sizeof(int));
    if (!memory) return NULL;
    struct ordering o = {.kernel = kernel,
                         .order = memory,
                         .uses_left = memory + count,
                         .first_use = memory + 2 * count,
                         .is_placed = memory + 3 * count,
                         .next_use = memory + 4 * count,
                         .candidates = memory + 7 * count};
    list_uses(&o);
    for (int number = 0; number < kernel->num_terms; number++)
        if (kernel->terms[number].kind == TERM_LOAD &&
            is_carried(kernel, kernel->terms[number].access.buffer))
            place(&o, number);
    for (int number = 0; number < kernel->num_terms; number++) {
        if (!o.is_placed[number]) place(&o, number);
        while (o.num_candidates > 0)
            if (is_ready_and_free(&o, o.candidates[--o.num_candidates]))
                place(&o, o.candidates[o.num_candidates]);
    }
    *registers = o.most;
    return memory;
}
