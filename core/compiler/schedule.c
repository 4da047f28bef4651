/* Orders the tasks, from the last back, and gathers into one step those that can advance together
 * along their first axis. */
#include "core/compiler/build.h"

#include <stdlib.h>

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
    bool by_rows = task->kind == JOB_KERNEL
                       ? !(task->reduced & 1)
                       : task->kind == JOB_SLOT && task->op.primitive == SLOT_SOLVE_TRIDIAGONAL &&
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

static bool is_ready(const struct build *build, const struct task *task) {
    for (const struct use *use = task->uses; use; use = use->next_in_task)
        if (use->stores && build->values[use->access.buffer].waiting_readers > 0) return false;
    return true;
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

/* Moves a task from the waiting list to the front of the running order. */
static void commit(struct build *build, struct task **link, int step) {
    struct task *task = *link;
    *link = task->next;
    task->next = build->tasks;
    task->step = step;
    build->tasks = task;
    for (const struct use *use = task->uses; use; use = use->next_in_task)
        build->values[use->access.buffer].waiting_readers -= !use->stores;
}

/* The ready task that is latest in the program, or first one that can start a tiled step. */
static struct task **choose_last(const struct build *build, struct task **waiting, bool *tiled) {
    struct task **best = NULL;
    *tiled = false;
    for (struct task **link = waiting; *link; link = &(*link)->next) {
        if (!is_ready(build, *link)) continue;
        bool worth = is_worth_tiling(build, *link);
        if (best && (worth != *tiled ? !worth : (*link)->position <= (*best)->position)) continue;
        best = link;
        *tiled = worth;
    }
    return best;
}

static void gather_step(struct build *build, struct task **waiting, int step, int64_t rows) {
    for (bool grew = true; grew;) {
        grew = false;
        for (struct task **link = waiting; *link;) {
            int64_t its_rows = is_ready(build, *link) ? rows_filled(build, *link) : 0;
            bool joins = its_rows > 0 && llabs(its_rows - rows) <= WIDEST_HALO + rows / 8 &&
                         keep_ahead(build, *link, step);
            if (joins)
                commit(build, link, step);
            else
                link = &(*link)->next;
            grew |= joins;
        }
    }
}

bool schedule(struct build *build) {
    /* Reversed, the list has readers before writers, so that a step gathers in few rounds. */
    struct task *waiting = NULL;
    while (build->tasks) {
        struct task *task = build->tasks;
        build->tasks = task->next;
        task->next = waiting;
        waiting = task;
        for (const struct use *use = task->uses; use; use = use->next_in_task)
            build->values[use->access.buffer].waiting_readers += !use->stores;
    }

    int steps = 0;
    for (bool tiled; waiting; steps++) {
        struct task **last = choose_last(build, &waiting, &tiled), *task = *last;
        tiled = tiled && keep_ahead(build, task, steps);
        commit(build, last, steps);
        if (tiled) gather_step(build, &waiting, steps, rows_filled(build, task));
    }

    struct program *program = build->program;
    if (!(program->steps = ARENA_NEW(&program->arena, struct step, steps))) return false;
    program->num_steps = steps;
    for (struct task *task = build->tasks; task; task = task->next) {
        task->step = steps - 1 - task->step;
        program->steps[task->step].num_jobs++;
    }
    return true;
}
