#include "core/graph/body.h"
#include "core/graph/execute.h"
#include "core/graph/nan_check.h"
#include "core/graph/rules.h"
#include "core/graph/tape.h"
#include "core/graph/trace.h"

const ivyc_settings no_settings;

/* Arithmetic on a trace's own scalars happens at once, so that they stay readable. */
static bool is_constant_scalar_work(const ivyc_tensor *const *inputs, int count,
                                    const ivyc_tensor *output) {
    for (int i = 0; i < count; i++)
        if (!(inputs[i]->flags & TENSOR_LITERAL)) return false;
    return count > 0 && is_scalar(output);
}

/* The composed form gets a bracket of its own, so that its temporaries go at once. */
static bool apply_composed(const struct op *op, const ivyc_tensor *const *inputs,
                           ivyc_tensor **outputs, int num_outputs) {
    call_begin(__func__);
    op->primitive->compose(op, inputs, (const ivyc_tensor **)outputs);
    return call_end_with_all(IVYC_OK, outputs, num_outputs) == IVYC_OK;
}

/* Whether the steps of a fused primitive must be applied, and so recorded, one by one. */
static bool needs_steps(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                        const ivyc_tensor *output) {
    for (int i = 0; i < num_inputs; i++)
        if (inputs[i]->view.count == 0) return true;
    return output->view.count == 0 || is_constant_scalar_work(inputs, num_inputs, output) ||
           (this_thread.tape && !op->primitive->gradient && is_float(dtype_of(output)) &&
            tapes_track(inputs, num_inputs));
}

/* Runs a fused primitive by its slot if it can. The tapes do not see the steps of the other way. */
static bool run_fused(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                      ivyc_tensor **outputs, int num_outputs) {
    if (has_slot(outputs[0]->backend, op->primitive)) {
        ivyc_status status = execute(op, inputs, num_inputs, outputs, num_outputs);
        if (status != IVYC_ERROR_UNSUPPORTED)
            return status == IVYC_OK &&
                   (!switches.check_nan || note_nans(inputs, num_inputs, outputs, num_outputs));
        for (int i = 0; i < num_outputs; i++) {
            storage_release(outputs[i]->storage);
            outputs[i]->storage = NULL;
        }
    }
    struct tape *tape = this_thread.tape;
    this_thread.tape = NULL;
    bool done = apply_composed(op, inputs, outputs, num_outputs);
    this_thread.tape = tape;
    return done;
}

__attribute__((noinline)) static bool apply_fused(const struct op *op,
                                                  const ivyc_tensor *const *inputs, int num_inputs,
                                                  ivyc_tensor **outputs, int num_outputs) {
    const struct trace *trace = this_thread.trace;
    bool whole = !needs_steps(op, inputs, num_inputs, outputs[0]);
    if (whole && trace && trace->choose &&
        !trace->choose(op, inputs, num_inputs, outputs, num_outputs, &whole))
        return false;
    if (!whole) return apply_composed(op, inputs, outputs, num_outputs);
    return (trace ? trace_record(op, inputs, num_inputs, outputs, num_outputs)
                  : run_fused(op, inputs, num_inputs, outputs, num_outputs)) &&
           (!this_thread.tape || tapes_record(op, inputs, num_inputs, outputs, num_outputs));
}

ivyc_tensor *taken(ivyc_tensor *x) {
    ivyc_tensor *own = tensor_like(x);
    if (!own) return NULL;
    tensor_alias(own, x);
    if (x->flags & TENSOR_EXPENDABLE) {
        storage_release(x->storage);
        x->storage = NULL;
    }
    return own;
}

/* The tapes do not see its steps, and need its inputs afterwards. */
static bool run_control(const struct op *op, ivyc_tensor *const *inputs, int num_inputs,
                        ivyc_tensor **outputs, int num_outputs) {
    struct tape *tape = this_thread.tape;
    for (int i = 0; i < num_inputs && tape; i++)
        if (inputs[i]->flags & TENSOR_EXPENDABLE) inputs[i]->flags ^= TENSOR_EXPENDABLE;
    this_thread.tape = NULL;
    call_begin(__func__);
    ivyc_tensor **results = SCOPE_NEW(ivyc_tensor *, num_outputs);
    bool done = results &&
                op->primitive->control->run(
                    &(struct control_call){op, inputs, outputs, num_inputs, num_outputs}, results);
    for (int i = 0; i < num_outputs && done; i++) tensor_alias(outputs[i], results[i]);
    call_end(IVYC_OK);
    this_thread.tape = tape;
    return done;
}

__attribute__((noinline)) static bool apply_control(const struct op *op,
                                                    const ivyc_tensor *const *inputs,
                                                    int num_inputs, ivyc_tensor **outputs,
                                                    int num_outputs) {
    const struct trace *trace = this_thread.trace;
    ivyc_tensor *const *operands = (ivyc_tensor *const *)inputs;
    for (int i = 0; i < 2 && body_of(op, i); i++)
        if (body_of(op, i)->trace.holds_gradient) note_gradient();
    if (trace && trace->choose && op->primitive->control->is_inlined)
        return replay(&body_of(op, 0)->trace, operands, outputs) == IVYC_OK;
    return (trace ? trace_record(op, inputs, num_inputs, outputs, num_outputs)
                  : run_control(op, operands, num_inputs, outputs, num_outputs)) &&
           (!this_thread.tape || tapes_record(op, inputs, num_inputs, outputs, num_outputs));
}

bool apply(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
           ivyc_tensor **outputs, int num_outputs) {
    for (int i = 0; i < num_inputs; i++)
        if (!inputs[i]) return false;
    for (int i = 0; i < num_outputs; i++)
        if (!outputs[i]) return false;
    if (op->primitive->compose) return apply_fused(op, inputs, num_inputs, outputs, num_outputs);
    if (UNLIKELY(op->primitive->control))
        return apply_control(op, inputs, num_inputs, outputs, num_outputs);
    if (this_thread.trace && !is_constant_scalar_work(inputs, num_inputs, outputs[0])) {
        if (!trace_record(op, inputs, num_inputs, outputs, num_outputs)) return false;
    } else if (execute(op, inputs, num_inputs, outputs, num_outputs) != IVYC_OK ||
               (UNLIKELY(switches.check_nan) && !op->primitive->execute &&
                !note_nans(inputs, num_inputs, outputs, num_outputs))) {
        return false;
    }
    return !this_thread.tape || tapes_record(op, inputs, num_inputs, outputs, num_outputs);
}

/* Flattened, so that a plain primitive with one result runs as straight-line code. That takes about
 * 3% off a loop of small calls. */
__attribute__((flatten)) ivyc_tensor *apply_for(ivyc_tensor *output, const struct op *op,
                                                const ivyc_tensor *const *inputs, int num_inputs) {
    return apply(op, inputs, num_inputs, &output, 1) ? output : NULL;
}

static ivyc_status execute_alias(const struct op *op, const ivyc_tensor *const *inputs,
                                 ivyc_tensor *output) {
    (void)op;
    tensor_alias(output, inputs[0]);
    return IVYC_OK;
}

static bool identity_gradient(const struct backward_step *step) {
    return GIVE(step, 0, step->cotangents[0]);
}

bool zero_gradient(const struct backward_step *step) {
    (void)step;
    return true;
}

/* The examples need no telling apart, so the primitive is applied to the batch as it is. */
static bool batch_alias(const struct batching_step *step) {
    return (step->outputs[0] = APPLY(tensor_like(step->inputs[0]), step->op, step->inputs[0]));
}

static const struct primitive identity_primitive = {.name = "identity",
                                                    .execute = execute_alias,
                                                    .fusion = FUSE_IDENTITY,
                                                    .gradient = identity_gradient,
                                                    .is_linear = true,
                                                    .batch = batch_alias};

static const struct primitive stop_gradient_primitive = {.name = "stop_gradient",
                                                         .execute = execute_alias,
                                                         .fusion = FUSE_RESHAPE,
                                                         .gradient = zero_gradient,
                                                         .batch = batch_alias};

ivyc_tensor *identity_of(const ivyc_tensor *x) {
    return APPLY(tensor_like(x), BARE_OP(&identity_primitive), x);
}

ivyc_tensor *without_gradient(const ivyc_tensor *x) {
    return APPLY(tensor_like(x), BARE_OP(&stop_gradient_primitive), x);
}
