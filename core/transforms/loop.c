/* Running a loop. Its steps are cut into segments. A pass that a later one reads leaves a
 * checkpoint at the start of each segment, and is run again from there when its values are needed.
 * So it keeps values for only one segment at a time. */
#include "core/functions/operands.h"
#include "core/graph/layout.h"
#include "core/graph/transfer.h"
#include "core/transforms/passes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* By default a segment has as many steps as fit in this, if that is more than the square root. */
enum { SEGMENT_BYTES = 8 << 20 };

/* Handles that the loop's scope owns, in groups of equal size. */
struct shelf {
    ivyc_tensor **handles;
    int count, capacity;
};

struct progress {
    ivyc_tensor **carried;
    struct shelf checkpoints; /* the carried values at the start of each segment, as it met them */
    struct shelf kept;        /* for each step of one segment, as it met them */
    int64_t kept_segment;     /* or -1 */
};

struct loop_run {
    const struct loop *loop;
    const struct schedule *schedule;
    ivyc_tensor **inputs, **results;
    int64_t length, segment_length;
    struct progress *passes;
    ivyc_tensor **operands; /* room for the inputs and outputs of any pass */
};

static bool shelve(struct shelf *shelf, ivyc_tensor *x) {
    if (!x || !grow_items(&shelf->handles, shelf->count, &shelf->capacity, sizeof(ivyc_tensor *)))
        return false;
    shelf->handles[shelf->count++] = x;
    return true;
}

static void clear_shelf(struct shelf *shelf) {
    while (shelf->count > 0) tensor_free(shelf->handles[--shelf->count]);
}

static int64_t count_segments(const struct loop_run *run) {
    return (run->length - 1) / run->segment_length + 1;
}

static int64_t segment_end(const struct loop_run *run, int64_t segment) {
    int64_t first = segment * run->segment_length;
    return run->length - first < run->segment_length ? run->length : first + run->segment_length;
}

static int count_kept(const struct pass *pass) {
    return pass->body->trace.num_outputs - pass->num_carried;
}

/* The view of a stack's entry for step t. */
static ivyc_tensor *slice_of(const struct loop_run *run, const ivyc_tensor *stack, int64_t t) {
    ivyc_tensor *slice = scope_adopt(
        handle_new(stack->backend, dtype_of(stack), ints_part(shape_of(stack), 1, rank_of(stack))));
    if (!slice) return NULL;
    tensor_share(slice, stack);
    if (slice->view.count > 0)
        slice->view.offset +=
            (run->loop->reverse ? run->length - 1 - t : t) * stack->view.strides[0];
    if (stack->view.dense) return slice;
    memcpy(strides_of(slice), stack->view.strides + 1, (size_t)rank_of(slice) * sizeof(int64_t));
    view_update_dense(&slice->view);
    return slice;
}

static ivyc_tensor *value_at(const struct loop_run *run, struct source source, int64_t t) {
    if (source.pass < 0) {
        ivyc_tensor *x = run->inputs[source.index];
        return role_of(run->schedule->hoisted.rest, source.index) == SLICED ? slice_of(run, x, t)
                                                                            : x;
    }
    const struct pass *pass = &run->schedule->passes[source.pass];
    const struct progress *progress = &run->passes[source.pass];
    int64_t place = pass->backward ? segment_end(run, progress->kept_segment) - 1 - t
                                   : t - progress->kept_segment * run->segment_length;
    return progress->kept.handles[place * count_kept(pass) + source.index];
}

static bool write_slices(const struct loop_run *run, ivyc_tensor *const *slices, int count,
                         int64_t t) {
    ivyc_tensor *const *stacks = run->results + run->schedule->hoisted.rest->num_carried;
    for (int k = 0; k < count; k++) {
        const ivyc_tensor *place = slice_of(run, stacks[k], t);
        if (!place || copy_view(place->backend, &slices[k]->view, &place->view) != IVYC_OK)
            return false;
    }
    return true;
}

/* Runs in a scope of its own, from which what must last is moved to the loop's. */
static bool take_step(const struct loop_run *run, int p, int64_t t, bool keeps) {
    const struct pass *pass = &run->schedule->passes[p];
    struct progress *progress = &run->passes[p];
    int num_inputs = pass->body->trace.num_inputs, carried = pass->num_carried;
    ivyc_tensor **inputs = run->operands, **outputs = inputs + num_inputs;
    for (int i = 0; i < num_inputs; i++) {
        if (!(inputs[i] = i < carried ? progress->carried[i] : value_at(run, pass->sources[i], t)))
            return false;
        if (i < carried) inputs[i]->flags |= TENSOR_EXPENDABLE;
    }
    if (!run_body(pass->body, inputs, outputs)) return false;
    for (int c = 0; c < carried; c++) {
        tensor_free(progress->carried[c]);
        (progress->carried[c] = outputs[c])->owner--;
    }
    if (p == run->schedule->num_passes - 1)
        return write_slices(run, outputs + carried, count_kept(pass), t);
    for (int o = carried; o < pass->body->trace.num_outputs && keeps; o++) {
        if (!shelve(&progress->kept, outputs[o])) return false;
        outputs[o]->owner--;
    }
    return true;
}

static bool step(const struct loop_run *run, int p, int64_t t, bool keeps) {
    return STATUS_CALL0(status_of(take_step(run, p, t, keeps))) == IVYC_OK;
}

static bool recall(const struct loop_run *run, int p, int64_t segment);

/* Runs a pass on from its carried values, through one segment. */
static bool run_segment(const struct loop_run *run, int p, int64_t segment, bool keeps) {
    const struct pass *pass = &run->schedule->passes[p];
    for (int i = 0; i < pass->body->trace.num_inputs; i++)
        if (pass->sources[i].pass >= 0 && !recall(run, pass->sources[i].pass, segment))
            return false;
    clear_shelf(&run->passes[p].kept);
    run->passes[p].kept_segment = keeps ? segment : -1;
    int64_t first = segment * run->segment_length, end = segment_end(run, segment);
    for (int64_t t = first; t < end; t++)
        if (!step(run, p, pass->backward ? first + end - 1 - t : t, keeps)) return false;
    return true;
}

/* Makes a finished pass have the values that it keeps for this segment. */
static bool recall(const struct loop_run *run, int p, int64_t segment) {
    const struct pass *pass = &run->schedule->passes[p];
    const struct progress *progress = &run->passes[p];
    if (progress->kept_segment == segment) return true;
    int64_t place = pass->backward ? count_segments(run) - 1 - segment : segment;
    for (int c = 0; c < pass->num_carried; c++) {
        tensor_free(progress->carried[c]);
        progress->carried[c] = taken(progress->checkpoints.handles[place * pass->num_carried + c]);
        if (!progress->carried[c]) return false;
    }
    return run_segment(run, p, segment, true);
}

static bool is_read_later(const struct loop_run *run, int p) {
    return p < run->schedule->num_passes - 1 && count_kept(&run->schedule->passes[p]) > 0;
}

static bool leave_checkpoint(const struct loop_run *run, int p) {
    struct progress *progress = &run->passes[p];
    for (int c = 0; c < run->schedule->passes[p].num_carried && is_read_later(run, p); c++)
        if (!shelve(&progress->checkpoints, taken(progress->carried[c]))) return false;
    return true;
}

/* The next pass starts where this one ends, so the last segment's values are kept at once. */
static bool run_pass(const struct loop_run *run, int p) {
    const struct pass *pass = &run->schedule->passes[p];
    int64_t count = count_segments(run);
    if (pass->num_carried == 0 && p < run->schedule->num_passes - 1) return true;
    for (int64_t k = 0; k < count; k++)
        if (!leave_checkpoint(run, p) ||
            !run_segment(run, p, pass->backward ? count - 1 - k : k, k == count - 1))
            return false;
    return true;
}

/* About the square root of the steps. That is for a checkpoint as large as what one step keeps, and
 * larger checkpoints are best fewer. */
static int64_t balanced_length(const struct schedule *schedule, int64_t steps) {
    double ratio = (double)schedule->checkpoint_bytes / (double)(schedule->kept_bytes + 1);
    return (int64_t)ceil(sqrt((double)steps * fmax(ratio, 1)));
}

/* Drops every other checkpoint of the first pass. */
static void double_segments(struct loop_run *run) {
    struct shelf *checkpoints = &run->passes[0].checkpoints;
    int carried = run->schedule->passes[0].num_carried, count = 0;
    for (int i = 0; i < checkpoints->count; i++) {
        if (i / carried % 2 == 0)
            checkpoints->handles[count++] = checkpoints->handles[i];
        else
            tensor_free(checkpoints->handles[i]);
    }
    checkpoints->count = count;
    run->segment_length *= 2;
}

/* The first pass of a conditional loop, which finds its length. Segments grow with the square root
 * of the steps taken. Values are kept at once only if the first segment is the only one. */
static bool run_while_true(struct loop_run *run) {
    struct progress *progress = &run->passes[0];
    progress->kept_segment = 0;
    uint64_t goes_on = 1;
    for (run->length = 0; goes_on && run->length < run->loop->length; run->length++) {
        if (run->length == run->segment_length) {
            clear_shelf(&progress->kept);
            progress->kept_segment = -1;
        }
        int64_t segments = run->length / run->segment_length;
        if (run->length % run->segment_length == 0 && segments % 2 == 0 &&
            balanced_length(run->schedule, run->length) > run->segment_length)
            double_segments(run);
        if ((run->length % run->segment_length == 0 && !leave_checkpoint(run, 0)) ||
            !step(run, 0, run->length, progress->kept_segment == 0) ||
            !read_first_bits(progress->carried[0], &goes_on))
            return false;
    }
    return true;
}

static int64_t choose_segment_length(const struct loop_run *run) {
    int64_t every = run->loop->checkpoint_every, length = run->length;
    if (every == 1 || run->schedule->kept_bytes == 0) return length;
    if (every > 1) return every;
    int64_t fitting = (int64_t)(SEGMENT_BYTES / run->schedule->kept_bytes) + 1;
    int64_t root =
        run->schedule->hoisted.rest->conditional ? 1 : balanced_length(run->schedule, length);
    return fitting > root ? fitting : root;
}

static bool run_passes(struct loop_run *run) {
    const struct schedule *schedule = run->schedule;
    run->segment_length = choose_segment_length(run);
    for (int p = 0; p < schedule->num_passes; p++) {
        const struct pass *pass = &schedule->passes[p];
        struct progress *progress = &run->passes[p];
        progress->kept_segment = -1;
        if (!(progress->carried = SCOPE_NEW(ivyc_tensor *, pass->num_carried))) return false;
        for (int c = 0; c < pass->num_carried; c++)
            progress->carried[c] = run->inputs[pass->sources[c].index];
        if (!(p == 0 && schedule->hoisted.rest->conditional ? run_while_true(run)
                                                            : run_pass(run, p)))
            return false;
        for (int c = 0; c < pass->num_carried; c++)
            if (!(run->results[pass->sources[c].index] = taken(progress->carried[c]))) return false;
    }
    return true;
}

/* Kernels read dense inputs, so a shared one is copied here once, and not at every step. */
static bool prepare(struct loop_run *run, ivyc_tensor *const *outputs) {
    const struct schedule *schedule = run->schedule;
    const struct body *body = schedule->hoisted.rest;
    if (!(run->inputs = with_hoisted(&schedule->hoisted, run->inputs, run_body))) return false;
    for (int i = 0; i < body->trace.num_inputs && this_thread.runner; i++)
        if (role_of(body, i) == SHARED &&
            !(run->inputs[i] = (ivyc_tensor *)made_dense(run->inputs[i])))
            return false;
    for (int o = body->num_carried; o < body->trace.num_outputs; o++)
        if (!(run->results[o] = tensor_like(outputs[o])) || !tensor_allocate(run->results[o]))
            return false;
    int room = 0;
    for (int p = 0; p < schedule->num_passes; p++)
        room += schedule->passes[p].body->trace.num_inputs +
                schedule->passes[p].body->trace.num_outputs;
    return (run->operands = SCOPE_NEW(ivyc_tensor *, room)) &&
           (run->passes = SCOPE_NEW(struct progress, schedule->num_passes));
}

static bool run_loop(const struct control_call *call, ivyc_tensor **results) {
    const struct op *op = call->op;
    ivyc_tensor *const *inputs = call->inputs;
    uint64_t starts = 1;
    if (body_of(op, 0)->conditional && !read_first_bits(inputs[0], &starts)) return false;
    if (!starts) return memcpy(results, inputs, (size_t)call->num_outputs * sizeof(ivyc_tensor *));

    struct loop_run run = {.loop = op->parameters,
                           .schedule = schedule_of(body_of(op, 0)),
                           .inputs = SCOPE_NEW(ivyc_tensor *, call->num_inputs),
                           .results = results};
    run.length = run.loop->length;
    bool going = run.schedule && run.inputs;
    for (int i = 0; i < call->num_inputs && going; i++) going = (run.inputs[i] = taken(inputs[i]));
    if (!going || !prepare(&run, call->outputs)) return false;
    const struct backend *device = device_of(body_of(op, 0)->backend);
    const struct kernel_compiler *compiler = device ? compiler_of(device) : NULL;
    if (compiler) compiler->share_faults(true);
    going = run_passes(&run);
    if (compiler) compiler->share_faults(false);
    for (int p = 0; p < run.schedule->num_passes; p++) {
        free(run.passes[p].checkpoints.handles);
        free(run.passes[p].kept.handles);
    }
    return going;
}

static bool list_loop_bodies(const struct op *op,
                             bool (*visit)(void *user, const struct body *body), void *user) {
    const struct schedule *schedule = schedule_of(body_of(op, 0));
    bool going = schedule && (!schedule->hoisted.prelude || visit(user, schedule->hoisted.prelude));
    for (int p = 0; going && p < schedule->num_passes; p++)
        going = visit(user, schedule->passes[p].body);
    return going;
}

const struct primitive loop_primitive = {
    .name = "loop",
    .control = &(const struct control){.run = run_loop,
                                       .list_bodies = list_loop_bodies,
                                       .tangent = control_tangent},
    .gradient = control_gradient,
    .reads = READS_INPUTS,
    .batch = batch_control};
