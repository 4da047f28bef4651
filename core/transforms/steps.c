#include "core/transforms/steps.h"

#include "core/functions/operands.h"

#include <math.h>

static bool refuse_change(int c, const ivyc_tensor *input, const ivyc_tensor *output) {
    return refuse_difference("carried input", c, input, "before a step", output, "after it");
}

bool fit_carried(ivyc_tensor *const *inputs, ivyc_tensor **outputs, int count) {
    for (int c = 0; c < count; c++) {
        if (!same_ints(shape_of(inputs[c]), shape_of(outputs[c])))
            return refuse_change(c, inputs[c], outputs[c]);
        if (adapts_to(outputs[c], inputs[c]) &&
            !(outputs[c] = (ivyc_tensor *)conform(outputs[c], inputs[c])))
            return false;
        if (!this_thread.trace && rank_of(inputs[c]) > 0 && !are_alike(inputs[c], outputs[c]))
            return refuse_change(c, inputs[c], outputs[c]);
    }
    return true;
}

/* One scalar's type may depend on another's, so a type that was taken early may have to change. */
bool trace_step(struct closure *closure, const struct tracing *tracing, ivyc_tensor **models,
                int num_carried) {
    bool *is_open = SCOPE_NEW(bool, num_carried);
    if (!is_open) return false;
    for (int c = 0; c < num_carried; c++) is_open[c] = is_scalar(models[c]);
    for (int round = 0;; round++) {
        if (!trace_closure(closure, tracing, models)) return false;
        bool changed = false;
        for (int c = 0; c < num_carried; c++) {
            const ivyc_tensor *next = output_model(closure->body, c);
            if (are_alike(models[c], next)) continue;
            if (!is_open[c] || round > 3 * num_carried) return refuse_change(c, models[c], next);
            if (!(models[c] = tensor_like(next))) return false;
            changed = true;
        }
        if (!changed) return true;
    }
}

/* Whether a scalar's value is known, and would change if it took this type. */
static bool would_change(const ivyc_tensor *scalar, ivyc_dtype dtype) {
    if (!scalar->storage || !is_float(dtype_of(scalar)) || is_float(dtype)) return false;
    double value = *(const double *)ivyc_view_data(&scalar->view);
    return value != floor(value) || value < (double)dtype_facts[dtype].least ||
           value > (double)dtype_facts[dtype].most;
}

bool settle_carried(ivyc_tensor **inputs, ivyc_tensor *const *models, int num_carried) {
    for (int c = 0; c < num_carried; c++) {
        if (is_scalar(inputs[c]) && would_change(inputs[c], dtype_of(models[c])))
            return FAIL_FALSE(
                IVYC_ERROR_DTYPE,
                "carried input %d is the scalar %g, which does not fit the %s that a step gives", c,
                *(const double *)ivyc_view_data(&inputs[c]->view), DTYPE_TEXT(models[c]));
        if (!(inputs[c] = (ivyc_tensor *)conform(inputs[c], models[c]))) return false;
    }
    return true;
}

/* After the closure's outputs comes the place in the random stream for the next step. */
struct repetition {
    const struct closure *step;
    const struct blueprint *blueprint;
    int num_carried;
};

static bool fill_step(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    (void)which;
    const struct repetition *repetition = user;
    const struct closure *step = repetition->step;
    const struct trace *trace = &step->body->trace;
    if (!apply_body(step->body, inputs, outputs)) return false;
    for (int c = 0; c < repetition->num_carried; c++)
        if (repetition->blueprint->inputs[c].role == SHARED) outputs[c] = NULL;
    return !step->draws || (outputs[trace->num_outputs] = moved_on(
                                inputs[trace->num_inputs - 1], step->blocks, ivyc_scalar_int(1)));
}

ivyc_tensor **apply_loop(const struct closure *step, const struct loop *loop,
                         ivyc_tensor *const *inputs, int num_carried, int condition,
                         struct outcome *outcome) {
    const struct trace *trace = &step->body->trace;
    ivyc_tensor **operands = closure_operands(step, inputs, loop->length);
    struct blueprint blueprint;
    if (!operands || !blueprint_begin(&blueprint, OP(&loop_primitive, loop), trace->num_inputs,
                                      trace->num_outputs + 1))
        return NULL;
    blueprint.condition = condition;
    blueprint.fill = fill_step;
    blueprint.user = &(struct repetition){step, &blueprint, num_carried};
    for (int i = 0; i < trace->num_inputs; i++) {
        /* A carried value that never changes is shared, so that work on it can be hoisted. */
        bool changes =
            i < num_carried && (trace->outputs[i] != trace->inputs[i].value || i == condition);
        bool is_sliced = i >= num_carried && i < step->num_inputs;
        set_input(&blueprint, i, operands[i],
                  changes     ? CARRIED_FORWARD
                  : is_sliced ? SLICED
                              : SHARED,
                  i);
    }
    for (int k = 0; k < step->num_assigned; k++) {
        int i = step->num_inputs + step->assigned[k];
        set_input(&blueprint, i, operands[i], CARRIED_FORWARD, step->num_outputs + k);
    }
    if (step->draws)
        set_input(&blueprint, trace->num_inputs - 1, operands[trace->num_inputs - 1],
                  CARRIED_FORWARD, trace->num_outputs);

    ivyc_tensor **results = apply_blueprint(&blueprint, 0);
    for (int c = 0; results && c < num_carried; c++)
        if (!results[c]) results[c] = operands[c];
    return results && assign_afterwards(outcome, step, results) ? results : NULL;
}

bool end_step(bool succeeded, ivyc_tensor **carried, int num_carried, ivyc_tensor **outputs,
              int num_outputs) {
    if (call_end_with_all(status_of(succeeded), outputs, num_outputs) != IVYC_OK) return false;
    for (int c = 0; c < num_carried; c++) {
        tensor_free(carried[c]);
        carried[c] = outputs[c];
    }
    return true;
}
