/* Running a loop. Its steps are cut into segments. A pass that a later one reads leaves a
 * checkpoint at the start of each segment, and is run again from there when its values are needed.
 * So it keeps values for only one segment at a time. */
#include "core/functions/operands.h"
#include "core/graph/transfer.h"
#include "core/transforms/loop_run.h"

#include <math.h>
#include <string.h>

/* By default a segment has as many steps as fit in this, if that is more than the square root. A
 * value that is not in a stack counts as at least HANDLE_BYTES: keeping more of them than a thread
 * has spare handles for costs more than computing them again. */
enum { SEGMENT_BYTES = 8 << 20, HANDLE_BYTES = 4096 };

/* Room for the stacks is taken before the length of a conditional loop is known. */
enum { UNKNOWN_STACK_BYTES = 64 << 10 };

static int64_t count_segments(const struct loop_run *run) {
    return (run->length - 1) / run->segment_length + 1;
}

static bool recall(const struct loop_run *run, int p, int64_t segment);

/* Runs a pass on from its carried values, through one segment. */
static bool run_segment(const struct loop_run *run, int p, int64_t segment, bool keeps) {
    const struct pass *pass = &run->schedule->passes[p];
    for (int i = 0; i < pass->body->trace.num_inputs; i++)
        if (pass->sources[i].pass >= 0 && !recall(run, pass->sources[i].pass, segment))
            return false;
    return start_keeping(run, p, keeps ? segment : -1) &&
           take_steps(run, p, segment * run->segment_length, segment_end(run, segment), false) >= 0;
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
    return !is_last_pass(run, p) && count_kept(&run->schedule->passes[p]) > 0;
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
    if (pass->num_carried == 0 && !is_last_pass(run, p)) return true;
    for (int64_t k = 0; k < count; k++)
        if (!leave_checkpoint(run, p) ||
            !run_segment(run, p, pass->backward ? count - 1 - k : k, k == count - 1))
            return false;
    return true;
}

/* Roughly, what all the passes keep for one step. */
static size_t kept_bytes(const struct loop_run *run) {
    size_t bytes = run->schedule->kept_bytes,
           least = run->keeps_stacks ? 0 : HANDLE_BYTES * (size_t)run->schedule->num_kept;
    return bytes > least ? bytes : least;
}

/* About the square root of the steps. That is for a checkpoint as large as what one step keeps, and
 * larger checkpoints are best fewer. */
static int64_t balanced_length(const struct loop_run *run, int64_t steps) {
    double ratio = (double)run->schedule->checkpoint_bytes / (double)(kept_bytes(run) + 1);
    return (int64_t)ceil(sqrt((double)steps * fmax(ratio, 1)));
}

/* Drops every other checkpoint of the first pass. */
static void double_segments(struct loop_run *run) {
    struct shelf *checkpoints = &run->passes[0].checkpoints;
    int64_t carried = run->schedule->passes[0].num_carried, count = 0;
    for (int64_t i = 0; i < checkpoints->count; i++) {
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
    int64_t taken = 0, most = run->loop->length;
    for (uint64_t goes_on = 1; goes_on && taken < most;) {
        if (taken / run->segment_length % 2 == 0 &&
            balanced_length(run, taken) > run->segment_length)
            double_segments(run);
        int64_t end = segment_end(run, taken / run->segment_length), more = -1;
        if (!leave_checkpoint(run, 0) || !start_keeping(run, 0, taken == 0 ? 0 : -1) ||
            (more = take_steps(run, 0, taken, end, true)) < 0 ||
            !read_first_bits(run->passes[0].carried[0], &goes_on))
            return false;
        taken += more;
    }
    run->length = taken;
    return true;
}

static int64_t choose_segment_length(const struct loop_run *run) {
    int64_t every = run->loop->checkpoint_every;
    size_t bytes = kept_bytes(run);
    if (every == 1 || bytes == 0) return run->length;
    if (every > 1) return every;
    if (run->schedule->hoisted.rest->conditional)
        return (int64_t)((run->keeps_stacks ? UNKNOWN_STACK_BYTES : SEGMENT_BYTES) / bytes) + 1;
    int64_t fitting = (int64_t)(SEGMENT_BYTES / bytes) + 1,
            root = balanced_length(run, run->length);
    return fitting > root ? fitting : root;
}

static bool run_passes(struct loop_run *run) {
    const struct schedule *schedule = run->schedule;
    const struct runner *runner = this_thread.runner;
    for (int p = 0; p < schedule->num_passes && runner; p++)
        run->keeps_stacks |= run->passes[p].repeats =
            runner->can_repeat(runner, schedule->passes[p].body);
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
        scratch_release(run.passes[p].checkpoints.handles);
        scratch_release(run.passes[p].kept.handles);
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
