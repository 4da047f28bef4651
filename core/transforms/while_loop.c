/* The loop carries the user's n values, then the number of steps taken, and then what the test gave
 * for those values. */
#include "core/graph/transfer.h"
#include "core/transforms/steps.h"

#include <inttypes.h>

#define TEST "the test of ivyc_while_loop"
#define BODY "the body of ivyc_while_loop"

struct while_loop {
    ivyc_function test, body;
    int64_t most_steps;
};

static bool run_test(const void *user, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct while_loop *loop = user;
    return call_callback(loop->test, TEST, inputs, outputs) &&
           (outputs[0] = as_condition(outputs[0], "the test's output"));
}

/* As in C, the test is not made once the limit is reached. That is seen only if it has effects. */
static ivyc_tensor *goes_on(const struct while_loop *loop, ivyc_tensor *const *values,
                            const ivyc_tensor *steps) {
    struct closure test;
    struct tracing tracing = {run_test, loop, loop->test.num_inputs, 1, TEST, false, false};
    ivyc_tensor **operands =
        trace_closure(&test, &tracing, values) ? closure_operands(&test, values, 1) : NULL;
    if (!operands) return NULL;
    ivyc_tensor *result = NULL, **results = &result;
    if (test.body->effects)
        results =
            apply_only_if(ivyc_less(steps, ivyc_scalar_int(loop->most_steps)), test.body, operands);
    else if (!apply_body(test.body, operands, results))
        return NULL;
    return results ? results[0] : NULL;
}

static bool run_step(const void *user, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct while_loop *loop = user;
    int n = loop->body.num_inputs;
    if (!call_callback(loop->body, NULL, inputs, outputs) || !fit_carried(inputs, outputs, n) ||
        !(outputs[n] = ivyc_add(inputs[n], ivyc_scalar_int(1))))
        return false;
    /* To the user the test stands beside the body, so it does not count as nested in it. */
    this_thread.open_graphs--;
    outputs[n + 1] = goes_on(loop, outputs, outputs[n]);
    this_thread.open_graphs++;
    return outputs[n + 1] != NULL;
}

static ivyc_tensor **run_traced_steps(const struct while_loop *loop, ivyc_tensor **values,
                                      struct outcome *outcome) {
    int n = loop->body.num_inputs;
    ivyc_tensor **models = SCOPE_NEW(ivyc_tensor *, n + 2);
    if (!models || !(models[n] = values[n] = ivyc_scalar_int(0))) return NULL;
    for (int i = 0; i < n; i++) models[i] = values[i];
    /* The step does not read the test's last output, so any model will do for it. */
    models[n + 1] = models[n];
    struct closure step;
    struct tracing tracing = {run_step, loop, n + 2, n + 2, BODY, true, false};
    if (!trace_step(&step, &tracing, models, n) || !settle_carried(values, models, n)) return NULL;
    if (loop->most_steps == 0) return values;
    if (!(values[n + 1] = goes_on(loop, values, values[n]))) return NULL;
    return apply_loop(&step, &(struct loop){.length = loop->most_steps}, values, n + 2, n + 1,
                      outcome);
}

static bool try_step(const struct while_loop *loop, ivyc_tensor **values, ivyc_tensor **outputs,
                     uint64_t *holds) {
    ivyc_tensor *condition;
    uint64_t position = this_thread.stream.position;
    if (!run_test(loop, values, &condition) || !check_no_draw(position, TEST) ||
        !read_first_bits(condition, holds))
        return false;
    return !*holds ||
           (call_callback(loop->body, NULL, values, outputs) && check_no_draw(position, BODY) &&
            fit_carried(values, outputs, loop->body.num_inputs));
}

static bool run_on_real_values(const struct while_loop *loop, ivyc_tensor **values) {
    int n = loop->body.num_inputs;
    ivyc_tensor **outputs = SCOPE_NEW(ivyc_tensor *, n);
    bool going = outputs != NULL;
    for (int i = 0; i < n && going; i++) going = (values[i] = identity_of(values[i]));
    uint64_t holds = 1;
    for (int64_t step = 0; step < loop->most_steps && holds && going; step++) {
        call_begin(__func__);
        going = try_step(loop, values, outputs, &holds);
        going = end_step(going, values, holds ? n : 0, outputs, holds ? n : 0);
    }
    return going;
}

static bool check_arguments(const struct while_loop *loop, ivyc_tensor *const *inputs) {
    ivyc_function test = loop->test, body = loop->body;
    if (!check_function(test, "the test") || !check_function(body, "the body")) return false;
    if (body.num_outputs != body.num_inputs)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the body has %d inputs and %d outputs; it must have as many of each",
                          body.num_inputs, body.num_outputs);
    if (test.num_inputs != body.num_inputs || test.num_outputs != 1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the test has %d inputs and %d outputs; it must have the body's %d "
                          "inputs, and one output",
                          test.num_inputs, test.num_outputs, body.num_inputs);
    if (loop->most_steps < 0)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "most_steps is %" PRId64 "; it must not be negative",
                          loop->most_steps);
    return check_tensors(inputs, body.num_inputs, "inputs", false);
}

static bool run_while_loop(const struct while_loop *loop, ivyc_tensor *const *inputs,
                           struct outcome *outcome) {
    int n = loop->body.num_inputs;
    ivyc_tensor **values = check_arguments(loop, inputs) ? SCOPE_NEW(ivyc_tensor *, n + 2) : NULL;
    if (!values) return false;
    for (int i = 0; i < n; i++) values[i] = inputs[i];
    if (runs_callbacks())
        outcome->lists[0].values = run_on_real_values(loop, values) ? values : NULL;
    else
        outcome->lists[0].values = run_traced_steps(loop, values, outcome);
    return outcome->lists[0].values != NULL;
}

ivyc_status ivyc_while_loop(ivyc_function test, ivyc_function body, ivyc_tensor *const *inputs,
                            int64_t most_steps, ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(body, inputs, outputs);
    return TRANSFORM_CALL(
        &outcome, run_while_loop(&(struct while_loop){test, body, most_steps}, inputs, &outcome));
}
