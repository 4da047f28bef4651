/* The buffer plan. A buffer comes from the pool just before the step that first writes it, and
 * goes back after the step that last reads it, so a later one can take its memory. */
#include "core/compiler/constants.h"

enum { TILE_BYTES = 1 << 20 }; /* what a tile of a step should touch, to stay in the cache */

static int add_buffer(struct program *program, size_t bytes) {
    program->buffers[program->num_buffers] =
        (struct buffer){.bytes = bytes, .next_born = -1, .next_dead = -1, .heir = -1};
    return program->num_buffers++;
}

static void set_lifetime(struct program *program, int buffer, int born, int dead) {
    program->buffers[buffer].next_born = program->steps[born].first_born;
    program->steps[born].first_born = buffer;
    program->buffers[buffer].written = true;
    if (dead < 0) return;
    program->buffers[buffer].temporary = true;
    program->buffers[buffer].next_dead = program->steps[dead].first_dead;
    program->steps[dead].first_dead = buffer;
}

/* Sets a step's span of time, its tile and its threads. */
static void pace_step(const struct build *build, struct step *step, const struct draft *draft) {
    double work = build->work[draft->step], row_bytes = 1;
    bool divisible = true;
    *step = (struct step){.num_tasks = step->num_tasks,
                          .start = INT64_MAX,
                          .end = INT64_MIN,
                          .scratch = -1,
                          .first_born = -1,
                          .first_dead = -1};
    for (int i = 0; i < step->num_tasks; i++, draft = draft->next) {
        bool by_rows = step->num_tasks > 1 || draft->kind == TASK_KERNEL;
        int64_t rows = by_rows ? draft->loops.values[0] : 1;
        double points = (double)ints_product(as_ints(&draft->loops));
        if (-draft->lead < step->start) step->start = -draft->lead;
        if (rows - draft->lead > step->end) step->end = rows - draft->lead;
        if (draft->lead - draft->lag > step->warm_up) step->warm_up = draft->lead - draft->lag;
        divisible &= by_rows && !(draft->reduced & 1);
        for (const struct use *use = draft->uses; use; use = use->next_in_draft)
            row_bytes +=
                use->stores ? 2 * points * tensor_of(build, use->access.buffer)->view.item_size : 0;
    }
    int64_t span = step->end - step->start;
    row_bytes /= (double)span;
    step->tile = step->num_tasks == 1 || row_bytes * (double)span < TILE_BYTES
                     ? span + step->warm_up
                     : (int64_t)(TILE_BYTES / row_bytes) + 1 + step->warm_up / 2;

    /* A lone kernel's loops are yet to be merged, so lowering has the last word on its threads. */
    int64_t most = span / (1 + 4 * step->warm_up);
    double threads = divisible && !build->program->portable ? work / WORK_PER_THREAD : 1;
    if (step->num_tasks > 1 && threads > (double)most) threads = (double)most;
    step->threads = threads <= 1 ? 1
                    : threads > build->program->compiler->threads
                        ? build->program->compiler->threads
                        : (int)threads;
}

/* For a value that one step writes and reads. False if it must be whole all the same. */
static bool make_window(const struct build *build, int value, struct step *step,
                        struct window *window) {
    const ivyc_tensor *x = tensor_of(build, value);
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (const struct use *use = build->values[value].uses; use; use = use->next_of_buffer) {
        int64_t row = row_of(build, use);
        if (row < 0) return false;
        if (use->draft->lead + row < least) least = use->draft->lead + row;
        if (use->draft->lead + row > greatest) greatest = use->draft->lead + row;
    }
    *window = (struct window){buffer_of(build, value),          least,
                              greatest - least + step->tile,    greatest - least,
                              bytes_of(x) / (size_t)x->dims[0], step->thread_bytes};
    /* Starting on an odd cache line keeps windows of one size from sharing cache sets. */
    step->thread_bytes += (((size_t)window->rows * window->row_bytes + 63) / 64 | 1) * 64;
    return true;
}

/* Plans the buffer of a value, and of those that take that over. */
static void plan_value(struct build *build, int value) {
    const struct value *last = NULL;
    int born = INT32_MAX, dead = -1;
    for (const struct value *state = &build->values[value]; state; state = state->successor) {
        last = state;
        for (const struct use *use = state->uses; use; use = use->next_of_buffer) {
            if (use->draft->step < born) born = use->draft->step;
            if (use->draft->step > dead) dead = use->draft->step;
        }
    }
    struct step *step = &build->program->steps[born];
    if (born == dead && last == &build->values[value] && !last->is_result && step->num_tasks > 1 &&
        make_window(build, value, step, &step->windows[step->num_windows]))
        step->num_windows++;
    else
        set_lifetime(build->program, buffer_of(build, value), born, last->is_result ? -1 : dead);
}

static bool connect_ends(struct build *build) {
    struct program *program = build->program;
    const struct trace *trace = program->trace;
    program->inputs = ARENA_NEW(&program->arena, int, trace->num_inputs);
    program->outputs = ARENA_NEW(&program->arena, int, trace->num_outputs);
    program->variables = ARENA_NEW(&program->arena, struct variable_buffers, trace->num_variables);
    if (!program->inputs || !program->outputs || !program->variables) return false;
    for (int i = 0; i < trace->num_inputs; i++) {
        const struct traced_input *input = &trace->inputs[i];
        program->inputs[i] =
            input->is_variable || input->same_as != i ? -1 : buffer_of(build, input->value);
    }
    for (int i = 0; i < trace->num_outputs; i++)
        program->outputs[i] = buffer_of(build, build->outputs[i]);
    for (int i = 0; i < trace->num_variables; i++)
        program->variables[i] = (struct variable_buffers){
            buffer_of(build, trace->variables[i].first), buffer_of(build, build->lasts[i])};
    return true;
}

static bool number_buffers(struct build *build) {
    struct program *program = build->program;
    int count = program->num_steps + 2;
    for (int value = 0; value < build->graph->num_values; value++)
        count += build->values[value].stored;
    if (!(program->buffers = ARENA_NEW(&program->arena, struct buffer, count))) return false;
    for (int value = 0; value < build->graph->num_values; value++) {
        struct value *state = &build->values[value];
        if (state->stored && !state->overwrites)
            state->buffer = 1 + add_buffer(program, bytes_of(tensor_of(build, value)));
    }
    for (struct value *state = build->values; state < build->values + build->graph->num_values;
         state++)
        if (state->overwrites) {
            state->buffer = state->overwrites->buffer;
            program->buffers[state->buffer - 1].written = true;
        } else if (state->may_overwrite) {
            program->buffers[state->may_overwrite->buffer - 1].heir = state->buffer - 1;
        }
    return true;
}

bool plan_buffers(struct build *build) {
    struct program *program = build->program;
    for (const struct draft *draft = build->drafts; draft;) {
        struct step *step = &program->steps[draft->step];
        pace_step(build, step, draft);
        int stores = 0;
        for (int i = 0; i < step->num_tasks; i++, draft = draft->next) stores += draft->num_stores;
        if (!(step->windows = ARENA_NEW(&program->arena, struct window, stores))) return false;
    }
    if (!number_buffers(build)) return false;

    for (int value = 0; value < build->graph->num_values; value++) {
        const struct value *state = &build->values[value];
        if (!state->stored || state->overwrites) continue;
        if (state->node) plan_value(build, value);
        if (!state->node && tensor_of(build, value)->storage && !hold_constant(build, value))
            return false;
    }
    if (build->saves)
        set_lifetime(program, program->undo_buffer = add_buffer(program, 0), 0,
                     program->num_steps - 1);
    for (int i = 0; i < program->num_steps; i++) {
        struct step *step = &program->steps[i];
        if (step->num_tasks == 1) continue;
        /* Each thread also has its own table of addresses, since its windows move. */
        step->thread_bytes +=
            ((size_t)(program->num_buffers + program->num_steps) * sizeof(char *) + 63) / 64 * 64;
        step->scratch = add_buffer(program, step->thread_bytes * (size_t)step->threads);
        set_lifetime(program, step->scratch, i, i);
    }
    /* A call on a device makes all its allocations before the first step anyway. */
    if (program->device)
        program->workspace = add_buffer(program, 0);
    else if (build->first_final >= 0 && !allocate_early(build, build->first_final))
        return false;
    return connect_ends(build);
}
