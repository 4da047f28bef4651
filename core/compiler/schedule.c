/* Orders the tasks, from the last back, and gathers into one step those that can advance together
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
    ivyc_ints loops = as_ints(&use->task->loops);
    if (rank_of(buffer) == 0) return -1;
    int64_t row_size = buffer->view.count / buffer->dims[0], least, greatest;
    access_range(&use->access, loops, 1, &least, &greatest);
    bool in_step = loops.values[0] == 1 || use->access.strides[0] == row_size;
    return in_step && least / row_size == greatest / row_size ? least / row_size : -1;
}

/* The number of rows of the buffers that a task fills, if it can fill them a stretch at a time.
 * Else 0. */
static int64_t rows_filled(const struct build *build, const struct task *task) {
    bool by_rows = task->kind == JOB_KERNEL ? !(task->reduced & 1)
                                            : task->kind == JOB_SLOT &&
                                                  task->op.primitive->fusion == FUSE_CALL_BY_ROWS &&
                                                  task->loops.count > 1;
    int64_t rows = 0;
    for (const struct use *use = task->uses; use && by_rows; use = use->next_in_task) {
        if (!use->stores) continue;
        if (row_of(build, use) < 0) return 0;
        rows = tensor_of(build, use->access.buffer)->dims[0];
    }
    return rows;
}

static bool is_worth_tiling(const struct build *build, const struct task *task) {
    if (build->program->device || rows_filled(build, task) == 0) return false;
    int64_t points = ints_product(as_ints(&task->loops)), rows = task->loops.values[0];
    return points >= LEAST_TILED_POINTS && rows >= LEAST_TILED_ROWS &&
           points / rows >= LEAST_ROW_POINTS;
}

/* Sets how far ahead of a step's time the task must run to supply its readers there. False if they
 * do not read it row by row. */
static bool keep_ahead(const struct build *build, struct task *task, int step) {
    int64_t lead = INT64_MIN, lag = INT64_MAX, natural = 0;
    bool leaves_step = false;
    for (const struct use *store = task->uses; store; store = store->next_in_task) {
        if (!store->stores) continue;
        int64_t written = row_of(build, store);
        natural = -written;
        leaves_step |= build->values[store->access.buffer].is_result;
        for (const struct use *load = build->values[store->access.buffer].uses; load;
             load = load->next_of_buffer) {
            if (load->stores) continue;
            leaves_step |= load->task->step != step;
            if (load->task->step != step) continue;
            int64_t read = row_of(build, load);
            if (read < 0) return false;
            if (load->task->lead + read - written > lead) lead = load->task->lead + read - written;
            if (load->task->lag + read - written < lag) lag = load->task->lag + read - written;
        }
    }
    if (lag > lead) lead = lag = natural;
    /* Two threads both compute the rows between lag and lead. A kernel writes only final values, so
     * they may share its buffer, but a slot might use its output for scratch work. */
    if (lead - lag > (task->kind == JOB_SLOT && leaves_step ? 0 : WIDEST_HALO)) return false;
    task->lead = lead;
    task->lag = lag;
    return true;
}

/* A task that is ready once all that read its results have been scheduled. */
struct candidate {
    struct task *task;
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
    if (a->task->position != b->task->position) return b->task->position - a->task->position;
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

/* Takes all the tasks off the build's list. */
static bool fill_queue(struct build *build, struct queue *queue) {
    int count = build->num_tasks;
    *queue = (struct queue){ARENA_NEW(&build->arena, struct candidate, count),
                            ARENA_NEW(&build->arena, struct candidate *, count),
                            ARENA_NEW(&build->arena, bool, count),
                            ARENA_NEW(&build->arena, bool, count), count};
    if (!queue->candidates || !queue->ranked || !queue->ready || !queue->ranked_ready) return false;
    for (int i = count - 1; i >= 0; i--, build->tasks = build->tasks->next) {
        struct task *task = build->tasks;
        queue->ranked[i] = task->candidate = &queue->candidates[i];
        *task->candidate = (struct candidate){.task = task,
                                              .rows = rows_filled(build, task),
                                              .worth_tiling = is_worth_tiling(build, task)};
        for (const struct use *use = task->uses; use; use = use->next_in_task)
            build->values[use->access.buffer].waiting_readers += !use->stores;
    }
    qsort(queue->ranked, (size_t)count, sizeof(struct candidate *), by_rank);
    for (int rank = 0; rank < count; rank++) {
        struct candidate *candidate = queue->ranked[rank];
        candidate->rank = rank;
        for (const struct use *use = candidate->task->uses; use; use = use->next_in_task)
            candidate->blocked_stores +=
                use->stores && build->values[use->access.buffer].waiting_readers > 0;
        set_ready(queue, candidate, candidate->blocked_stores == 0);
    }
    return true;
}

/* Moves a task from the queue to the front of the running order. */
static void commit(struct build *build, const struct queue *queue, struct task *task, int step) {
    set_ready(queue, task->candidate, false);
    task->next = build->tasks;
    task->step = step;
    build->tasks = task;
    for (const struct use *load = task->uses; load; load = load->next_in_task) {
        struct value *buffer = &build->values[load->access.buffer];
        if (load->stores || --buffer->waiting_readers > 0) continue;
        for (const struct use *use = buffer->uses; use; use = use->next_of_buffer)
            if (use->stores && --use->task->candidate->blocked_stores == 0)
                set_ready(queue, use->task->candidate, true);
    }
}

static void gather_step(struct build *build, const struct queue *queue, int step, int64_t rows) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = -1; (i = next_set(queue->ready, i + 1, queue->count)) >= 0;) {
            const struct candidate *candidate = &queue->candidates[i];
            bool joins = candidate->rows > 0 &&
                         llabs(candidate->rows - rows) <= WIDEST_HALO + rows / 8 &&
                         keep_ahead(build, candidate->task, step);
            if (joins) commit(build, queue, candidate->task, step);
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
        bool tiled = last->worth_tiling && keep_ahead(build, last->task, steps);
        commit(build, &queue, last->task, steps);
        if (tiled) gather_step(build, &queue, steps, last->rows);
    }

    struct program *program = build->program;
    if (!(program->steps = ARENA_NEW(&program->arena, struct step, steps))) return false;
    program->num_steps = steps;
    for (struct task *task = build->tasks; task; task = task->next) {
        task->step = steps - 1 - task->step;
        program->steps[task->step].num_jobs++;
        queue.count--;
    }
    return queue.count == 0 || give_up(build, "its kernels would wait for each other");
}
