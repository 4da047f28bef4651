#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/transforms/steps.h"

#include <inttypes.h>

struct scan {
    ivyc_function body;
    int num_carried;
    struct loop loop;
};

static bool find_length(struct scan *scan, ivyc_tensor *const *inputs, int64_t given) {
    int first = scan->num_carried;
    for (int i = first; i < scan->body.num_inputs; i++) {
        if (rank_of(inputs[i]) == 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "input %d has rank 0, and so no axis to slice; carry it, or reach it "
                              "through `user`",
                              i);
        if (given >= 0 && inputs[i]->dims[0] != given)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "input %d has shape %s, but the option `length` is %" PRId64, i,
                              SHAPE_TEXT(inputs[i]), given);
        if (inputs[i]->dims[0] != inputs[first]->dims[0])
            return FAIL_FALSE(
                IVYC_ERROR_SHAPE,
                "the sliced inputs differ in length: input %d has shape %s, and input "
                "%d has shape %s",
                first, SHAPE_TEXT(inputs[first]), i, SHAPE_TEXT(inputs[i]));
    }
    scan->loop.length = first < scan->body.num_inputs ? inputs[first]->dims[0] : given;
    return scan->loop.length >= 0 ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                      "no input is sliced, so the option `length` must give the number of steps");
}

static bool read_arguments(struct scan *scan, ivyc_tensor *const *inputs,
                           const ivyc_scan_options *given) {
    ivyc_scan_options options = ivyc_scan_defaults();
    ivyc_function body = scan->body;
    if (!check_function(body, "the body") ||
        !check_tensors(inputs, body.num_inputs, "inputs", false) ||
        !read_options(&options, sizeof options, given))
        return false;
    if (scan->num_carried < 0 || scan->num_carried > body.num_inputs ||
        scan->num_carried > body.num_outputs)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "num_carried is %d, which is out of range for a body of %d inputs and %d "
                          "outputs",
                          scan->num_carried, body.num_inputs, body.num_outputs);
    if (options.length < -1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the option `length` is %" PRId64
                          "; it must be at least 0, or -1 for that "
                          "of the sliced inputs",
                          options.length);
    if (options.checkpoint_every < 0)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the option `checkpoint_every` is %" PRId64 "; it must not be negative",
                          options.checkpoint_every);
    scan->loop.reverse = options.reverse;
    scan->loop.checkpoint_every = options.checkpoint_every;
    return find_length(scan, inputs, options.length);
}

static bool run_step(const void *user, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct scan *scan = user;
    bool going = call_callback(scan->body, NULL, inputs, outputs) &&
                 fit_carried(inputs, outputs, scan->num_carried);
    for (int o = scan->num_carried; o < scan->body.num_outputs && going; o++)
        going = (outputs[o] = (ivyc_tensor *)as_tensor(outputs[o]));
    return going;
}

/* `values` starts as the inputs, and the results replace the carried ones and follow them. */
static bool run_on_real_values(const struct scan *scan, ivyc_tensor *const *inputs,
                               ivyc_tensor **values) {
    int carried = scan->num_carried, n = scan->body.num_inputs, m = scan->body.num_outputs;
    int64_t length = scan->loop.length;
    if (length > INT32_MAX / (m + 1))
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "%" PRId64 " steps are too many to run eagerly",
                          length);
    ivyc_tensor **slices = SCOPE_NEW(ivyc_tensor *, length * (m - carried)),
                **outputs = SCOPE_NEW(ivyc_tensor *, m);
    bool going = slices && outputs;
    for (int c = 0; c < carried && going; c++) going = (values[c] = identity_of(inputs[c]));
    for (int64_t step = 0; step < length && going; step++) {
        int64_t t = scan->loop.reverse ? length - 1 - step : step;
        call_begin(__func__);
        for (int i = carried; i < n && going; i++)
            going = (values[i] = entry_along(inputs[i], 0, t));
        going = end_step(going && run_step(scan, values, outputs), values, carried, outputs, m);
        for (int o = carried; o < m; o++) slices[(o - carried) * length + t] = outputs[o];
    }
    for (int o = carried; o < m && going; o++)
        going = (values[o] = ivyc_stack(slices + (o - carried) * length, (int)length, 0));
    return going;
}

static ivyc_tensor **run_traced_steps(const struct scan *scan, ivyc_tensor **values,
                                      struct outcome *outcome) {
    int carried = scan->num_carried, n = scan->body.num_inputs, m = scan->body.num_outputs;
    ivyc_tensor **models = SCOPE_NEW(ivyc_tensor *, n);
    for (int i = 0; models && i < n; i++) {
        ivyc_tensor *x = values[i];
        models[i] = i < carried ? x
                                : tensor_new(x->backend, dtype_of(x),
                                             ints_part(shape_of(x), 1, rank_of(x)));
    }
    struct closure step;
    struct tracing tracing = {run_step, scan, n, m, "the body of ivyc_scan", true, true};
    if (!models || !trace_step(&step, &tracing, models, carried) ||
        !settle_carried(values, models, carried))
        return NULL;
    if (scan->loop.length > 0) return apply_loop(&step, &scan->loop, values, carried, -1, outcome);
    return give_empty_stacks(step.body, carried, m, values) ? values : NULL;
}

static bool run_scan(struct scan *scan, ivyc_tensor *const *inputs,
                     const ivyc_scan_options *options, struct outcome *outcome) {
    if (!read_arguments(scan, inputs, options)) return false;
    ivyc_tensor **values = SCOPE_NEW(ivyc_tensor *, scan->body.num_inputs + scan->body.num_outputs);
    if (!values) return false;
    for (int i = 0; i < scan->body.num_inputs; i++) values[i] = inputs[i];
    if (runs_callbacks() && scan->loop.length > 0)
        outcome->lists[0].values = run_on_real_values(scan, inputs, values) ? values : NULL;
    else
        outcome->lists[0].values = run_traced_steps(scan, values, outcome);
    return outcome->lists[0].values != NULL;
}

ivyc_status ivyc_scan(ivyc_function body, ivyc_tensor *const *inputs, int num_carried,
                      ivyc_tensor **outputs, const ivyc_scan_options *options) {
    struct scan scan = {.body = body, .num_carried = num_carried};
    struct outcome outcome = OUTCOME(body, inputs, outputs);
    return TRANSFORM_CALL(&outcome, run_scan(&scan, inputs, options, &outcome));
}
