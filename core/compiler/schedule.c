/* Orders the drafts, from the last back, and gathers into one step those that can advance together
 * along their first axis. */
#include "core/compiler/build.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_TILED_POINTS = 1 << 12, /* smaller work is in the cache anyway */
    LEAST_TILED_ROWS = 8,
    LEAST_ROW_POINTS = 32, /* shorter rows vectorise better when merged with the first axis */
    WIDEST_HALO = 8
};

int64_t row_of(const struct build *build, const struct use *use) {
    const ivyc_tensor *buffer = tensor_of(build, use->access.buffer);
    ivyc_ints loops = as_ints(&use->draft->loops);
    if (rank_of(buffer) == 0) return -1;
    int64_t row_size = buffer->view.count / buffer->dims[0], least, greatest;
    access_range(&use->access, loops, 1, &least, &greatest);
    bool in_step = loops.values[0] == 1 || use->access.strides[0] == row_size;
    return in_step && least / row_size == greatest / row_size ? least / row_size : -1;
}

/* The number of rows of the buffers that a draft fills, if it can fill them a stretch at a time.
 * Else 0. */
static int64_t rows_filled(const struct build *build, const struct draft *draft) {
    bool by_rows = draft->kind == TASK_KERNEL
                       ? !(draft->reduced & 1)
                       : draft->kind == TASK_SLOT &&
                             draft->op.primitive->fusion == FUSE_CALL_BY_ROWS &&
                             draft->loops.count > 1;
    int64_t rows = 0;
    for (const struct use *use = draft->uses; use && by_rows; use = use->next_in_draft) {
        if (!use->stores) continue;
        if (row_of(build, use) < 0) return 0;
        rows = tensor_of(build, use->access.buffer)->dims[0];
    }
    return rows;
}

static bool is_worth_tiling(const struct build *build, const struct draft *draft) {
    if (build->program->device || build->program->portable || rows_filled(build, draft) == 0)
        return false;
    int64_t points = ints_product(as_ints(&draft->loops)), rows = draft->loops.values[0];
    return points >= LEAST_TILED_POINTS && rows >= LEAST_TILED_ROWS &&
           points / rows >= LEAST_ROW_POINTS;
}

/* Sets how far ahead of a step's time the draft must run to supply its readers there. False if they
 * do not read it row by row. */
static bool keep_ahead(const struct build *build, struct draft *draft, int step) {
    int64_t lead = INT64_MIN, lag = INT64_MAX, natural = 0;
    bool leaves_step = false;
    for (const struct use *store = draft->uses; store; store = store->next_in_draft) {
        if (!store->stores) continue;
        int64_t written = row_of(build, store);
        natural = -written;
        leaves_step |= build->values[store->access.buffer].is_result;
        for (const struct use *load = build->values[store->access.buffer].uses; load;
             load = load->next_of_buffer) {
            if (load->stores) continue;
            leaves_step |= load->draft->step != step;
            if (load->draft->step != step) continue;
            int64_t read = row_of(build, load);
            if (read < 0) return false;
            if (load->draft->lead + read - written > lead)
                lead = load->draft->lead + read - written;
            if (load->draft->lag + read - written < lag) lag = load->draft->lag + read - written;
        }
    }
    if (lag > lead) lead = lag = natural;
    /* Two threads both compute the rows between lag and lead. A kernel writes only final values, so
     * they may share its buffer, but a slot might use its output for scratch work. */
    if (lead - lag > (draft->kind == TASK_SLOT && leaves_step ? 0 : WIDEST_HALO)) return false;
    draft->lead = lead;
    draft->lag = lag;
    return true;
}

/* A draft that is ready once all that read its results have been scheduled. */
struct candidate {
    struct draft *draft;
    int64_t rows;
    bool worth_tiling;
    int blocked_stores;
    int rank; /* its place in `ranked` */
};

struct queue {
    /* In the order that fusion made them. That has readers before writers, so that a step gathers
     * in few rounds. */
    struct candidate *candidates;
    struct candidate **ranked;  /* those that can start a tiled step first, and then the latest */
    bool *ready, *ranked_ready; /* by place in each list */
    int count;
};

static int by_rank(const void *first, const void *second) {
    const struct candidate *a = *(struct candidate *const *)first,
                           *b = *(struct candidate *const *)second;
    if (a->worth_tiling != b->worth_tiling) return b->worth_tiling - a->worth_tiling;
    if (a->draft->position != b->draft->position) return b->draft->position - a->draft->position;
    return (a > b) - (a < b);
}

static void set_ready(const struct queue *queue, const struct candidate *candidate, bool ready) {
    queue->ready[candidate - queue->candidates] = queue->ranked_ready[candidate->rank] = ready;
}

/* The first place from `start` on that is set, or -1. */
static int next_set(const bool *flags, int start, int count) {
    const bool *found = memchr(flags + start, true, (size_t)(count - start));
    return found ? (int)(found - flags) : -1;
}

/* Takes all the drafts off the build's list. */
static bool fill_queue(struct build *build, struct queue *queue) {
    int count = build->num_drafts;
    *queue = (struct queue){ARENA_NEW(&build->arena, struct candidate, count),
                            ARENA_NEW(&build->arena, struct candidate *, count),
                            ARENA_NEW(&build->arena, bool, count),
                            ARENA_NEW(&build->arena, bool, count), count};
    if (!queue->candidates || !queue->ranked || !queue->ready || !queue->ranked_ready) return false;
    for (int i = count - 1; i >= 0; i--, build->drafts = build->drafts->next) {
        struct draft *draft = build->drafts;
        queue->ranked[i] = draft->candidate = &queue->candidates[i];
        *draft->candidate = (struct candidate){.draft = draft,
                                               .rows = rows_filled(build, draft),
                                               .worth_tiling = is_worth_tiling(build, draft)};
        for (const struct use *use = draft->uses; use; use = use->next_in_draft)
            build->values[use->access.buffer].waiting_readers += !use->stores;
    }
    qsort(queue->ranked, (size_t)count, sizeof(struct candidate *), by_rank);
    for (int rank = 0; rank < count; rank++) {
        struct candidate *candidate = queue->ranked[rank];
        candidate->rank = rank;
        for (const struct use *use = candidate->draft->uses; use; use = use->next_in_draft)
            candidate->blocked_stores +=
                use->stores && build->values[use->access.buffer].waiting_readers > 0;
        set_ready(queue, candidate, candidate->blocked_stores == 0);
    }
    return true;
}

/* Moves a draft from the queue to the front of the running order. */
static void commit(struct build *build, const struct queue *queue, struct draft *draft, int step) {
    set_ready(queue, draft->candidate, false);
    draft->next = build->drafts;
    draft->step = step;
    build->drafts = draft;
    for (const struct use *load = draft->uses; load; load = load->next_in_draft) {
        struct value *buffer = &build->values[load->access.buffer];
        if (load->stores || --buffer->waiting_readers > 0) continue;
        for (const struct use *use = buffer->uses; use; use = use->next_of_buffer)
            if (use->stores && --use->draft->candidate->blocked_stores == 0)
                set_ready(queue, use->draft->candidate, true);
    }
}

static void gather_step(struct build *build, const struct queue *queue, int step, int64_t rows) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = -1; (i = next_set(queue->ready, i + 1, queue->count)) >= 0;) {
            const struct candidate *candidate = &queue->candidates[i];
            bool joins = candidate->rows > 0 &&
                         llabs(candidate->rows - rows) <= WIDEST_HALO + rows / 8 &&
                         keep_ahead(build, candidate->draft, step);
            if (joins) commit(build, queue, candidate->draft, step);
            grew |= joins;
        }
    }
}

bool schedule(struct build *build) {
    struct queue queue;
    if (!fill_queue(build, &queue)) return false;
    int steps = 0;
    for (int rank; (rank = next_set(queue.ranked_ready, 0, queue.count)) >= 0; steps++) {
        const struct candidate *last = queue.ranked[rank];
        bool tiled = last->worth_tiling && keep_ahead(build, last->draft, steps);
        commit(build, &queue, last->draft, steps);
        if (tiled) gather_step(build, &queue, steps, last->rows);
    }

    struct program *program = build->program;
    if (!(program->steps = ARENA_NEW(&program->arena, struct step, steps)) ||
        !(build->work = ARENA_NEW(&build->arena, double, steps)))
        return false;
    program->num_steps = steps;
    for (struct draft *draft = build->drafts; draft; draft = draft->next) {
        draft->step = steps - 1 - draft->step;
        program->steps[draft->step].num_tasks++;
        build->work[draft->step] +=
            (double)ints_product(as_ints(&draft->loops)) * (draft->num_terms + draft->num_stores);
        queue.count--;
    }
    return queue.count == 0 || give_up(build, "its kernels would wait for each other");
}
