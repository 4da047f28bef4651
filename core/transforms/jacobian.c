/* Jacobians and Hessians. Each is one batch of products with the rows of an identity matrix. */
#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/transforms/batches.h"
#include "core/transforms/closure.h"
#include "core/transforms/forward.h"

#include <limits.h>

/* The inputs or the outputs of a body, with the elements of the chosen ones laid end to end. */
struct side {
    int count;
    ivyc_tensor **models;
    bool *chosen;
    int64_t *starts, elements;
};

struct problem {
    const struct body *body;
    struct side inputs, outputs;
    ivyc_ints by;
    struct backend *home;
};

static bool measure(struct side *side, const struct body *body,
                    ivyc_tensor *(*model_of)(const struct body *, int), int count) {
    *side = (struct side){count, SCOPE_NEW(ivyc_tensor *, count), side->chosen,
                          SCOPE_NEW(int64_t, count), 0};
    if (!side->models || !side->starts) return false;
    for (int i = 0; i < count; i++) {
        side->models[i] = model_of(body, i);
        side->starts[i] = side->elements;
        if (side->chosen[i] &&
            !checked_length(side->models[i]->view.count, 1, side->elements, &side->elements))
            return false;
    }
    return true;
}

/* The columns of the identity matrix that belong to one tensor, as a batch of its derivatives. */
static ivyc_tensor *basis_for(const struct side *side, int i, struct backend *home) {
    const ivyc_tensor *model = derivative_like(side->models[i], home);
    if (!model) return NULL;
    const ivyc_tensor *rows =
        reshaped(iota(model->backend, side->elements), IVYC_INTS(side->elements, 1));
    const ivyc_tensor *columns =
        ivyc_add(iota(model->backend, model->view.count), ivyc_scalar_int(side->starts[i]));
    struct dims room;
    return (ivyc_tensor *)reshaped(conform(ivyc_equal(rows, columns), model),
                                   led_by(&room, side->elements, shape_of(model)));
}

/* Applies a body that takes the inputs and then a derivative for each chosen tensor of `seeded`. */
static bool apply_to_basis(const struct problem *problem, const struct body *product,
                           const struct side *seeded, const struct batched_list *results) {
    struct batched_list operands;
    if (!product || !new_batched_list(&operands, product->trace.num_inputs)) return false;
    int count = 0;
    for (; count < problem->inputs.count; count++)
        if (!(operands.values[count] = trace_input(problem->inputs.models[count], SHARED)))
            return false;
    for (int i = 0; i < seeded->count; i++) {
        if (!seeded->chosen[i]) continue;
        operands.batched[count] = seeded->elements > 0;
        operands.values[count] = seeded->elements > 0
                                     ? basis_for(seeded, i, problem->home)
                                     : as_derivative(NULL, seeded->models[i], problem->home);
        if (!operands.values[count++]) return false;
    }
    struct batch batch = {seeded->elements, problem->home, NULL, false};
    return apply_batched(product, &batch, operands.values, operands.batched, results);
}

/* `products` has a row for each element of the seeded side. */
static const ivyc_tensor *block_of(const struct problem *problem, const ivyc_tensor *products,
                                   bool is_forward, int o, int i) {
    const ivyc_tensor *y = problem->outputs.models[o], *x = problem->inputs.models[i];
    struct dims shape;
    dims_set(&shape, shape_of(y));
    dims_extend(&shape, shape_of(x));
    const ivyc_tensor *rows =
        is_forward
            ? moved_axis(part_along(products, 0, problem->inputs.starts[i], x->view.count), 0, -1)
            : part_along(products, 0, problem->outputs.starts[o], y->view.count);
    ivyc_dtype dtype = is_scalar(x)   ? dtype_of(y)
                       : is_scalar(y) ? dtype_of(x)
                                      : wider_dtype(dtype_of(x), dtype_of(y));
    return cast_to(reshaped(rows, as_ints(&shape)), dtype);
}

/* The place of an input's gradient among those of the chosen ones. */
static int place_among_chosen(const struct side *side, int i) {
    int place = 0;
    while (i > 0) place += side->chosen[--i];
    return place;
}

/* Gives the body's outputs, and then the blocks of those that are chosen. */
static bool fill_jacobian(const struct problem *problem) {
    const struct body *body = problem->body;
    const struct side *inputs = &problem->inputs, *outputs = &problem->outputs;
    bool is_forward = inputs->elements <= outputs->elements && !body->has_custom_gradient;
    const struct side *seeded = is_forward ? inputs : outputs;
    int m = outputs->count;
    struct batched_list results;
    bool going = new_batched_list(&results, 2 * m + inputs->count) &&
                 apply_to_basis(problem,
                                is_forward ? tangent_body(body, inputs->chosen)
                                           : gradient_body(body, inputs->chosen, outputs->chosen),
                                seeded, &results);
    for (int o = 0; o < m && going; o++) going = trace_output(results.values[o]);
    struct batch batch = {seeded->elements, problem->home, NULL, false};
    for (int o = 0; o < m && going; o++) {
        for (int k = 0; k < problem->by.count && outputs->chosen[o] && going; k++) {
            int i = (int)problem->by.values[k];
            int place = m + (is_forward ? o : place_among_chosen(inputs, i));
            const ivyc_tensor *products =
                over_batch(&batch, results.values[place], results.batched[place]);
            going = trace_output(block_of(problem, products, is_forward, o, i));
        }
    }
    return going;
}

/* Gives the body's outputs, and then the blocks of each output from `first` on. */
static ivyc_tensor **jacobian_of(const struct body *body, ivyc_tensor *const *operands,
                                 bool *listed, ivyc_ints by, int first) {
    int m = body->trace.num_outputs, count = m + (m - first) * by.count;
    struct problem problem = {.body = body, .by = by, .home = home_of(body)};
    problem.inputs.chosen = listed;
    problem.outputs.chosen = SCOPE_NEW(bool, m);
    ivyc_tensor **given = SCOPE_NEW(ivyc_tensor *, count),
                **results = SCOPE_NEW(ivyc_tensor *, count);
    if (!operands || !problem.home || !problem.outputs.chosen || !given || !results) return NULL;
    for (int o = first; o < m; o++)
        problem.outputs.chosen[o] = is_float(dtype_of(output_model(body, o)));
    if (!measure(&problem.inputs, body, input_model, body->trace.num_inputs) ||
        !measure(&problem.outputs, body, output_model, m) ||
        !apply_body(pruned(BUILD_BODY(fill_jacobian(&problem))), operands, given))
        return NULL;
    for (int k = 0; k < count; k++)
        results[k] =
            k < m || problem.outputs.chosen[first + (k - m) / by.count] ? *given++ : IVYC_NONE;
    return results;
}

/* Gives a flag for each input of the closure's body, which is set for those that `by` lists. */
static bool *trace_by(struct closure *closure, const ivyc_function *f, const char *name,
                      ivyc_tensor *const *inputs, ivyc_ints by) {
    if (!check_function(*f, "f") || !check_tensors(inputs, f->num_inputs, "inputs", false) ||
        !listed_inputs(by, f->num_inputs, "by"))
        return NULL;
    for (int k = 0; k < by.count; k++)
        if (!is_float(dtype_of(inputs[by.values[k]])))
            return FAIL_NULL(IVYC_ERROR_DTYPE,
                             "by[%d] is input %d, which is %s; only floats have derivatives", k,
                             (int)by.values[k], DTYPE_TEXT(inputs[by.values[k]]));
    struct tracing tracing = tracing_of(f, name);
    return trace_closure(closure, &tracing, inputs)
               ? listed_inputs(by, closure->body->trace.num_inputs, "by")
               : NULL;
}

static bool jacobian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                     struct outcome *outcome) {
    struct closure closure;
    bool *listed = trace_by(&closure, &f, "the function of ivyc_jacobian", inputs, by);
    ivyc_tensor **results =
        listed ? jacobian_of(closure.body, closure_operands(&closure, inputs, 1), listed, by, 0)
               : NULL;
    if (!results) return false;
    outcome->lists[0].values = results;
    outcome->lists[1].values = results + f.num_outputs;
    return true;
}

/* The length of a caller's array of blocks, or 0 for counts that will be refused. */
static int count_blocks(int rows, int columns) {
    return rows > 0 && columns > 0 && rows <= INT_MAX / columns ? rows * columns : 0;
}

ivyc_status ivyc_jacobian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                          ivyc_tensor **outputs, ivyc_tensor **jacobians) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    outcome.lists[1] = (struct result_list){jacobians, count_blocks(f.num_outputs, by.count), NULL};
    return TRANSFORM_CALL(&outcome, jacobian(f, inputs, by, &outcome));
}

/* Gives the body's one output, and then its gradients in the order of `by`. */
static bool fill_slope(const struct body *body, const bool *listed, ivyc_ints by) {
    int n = body->trace.num_inputs;
    struct backend *home = home_of(body);
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, n);
    struct pull pull;
    bool going = home && pull_begin(&pull, inputs, listed, n, 1) &&
                 (pull.cotangents[0] =
                      (ivyc_tensor *)filled_like(derivative_like(output_model(body, 0), home), 1));
    for (int i = 0; i < n && going; i++)
        going = (inputs[i] = trace_input(input_model(body, i), SHARED));
    going = going && pull_through_body(&pull, body) && trace_output(pull.outputs[0]);
    for (int k = 0; k < by.count && going; k++)
        going = trace_output(as_derivative(pull.sums[by.values[k]], inputs[by.values[k]], home));
    return going;
}

static bool hessian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                    struct outcome *outcome) {
    if (f.num_outputs != 1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "f has %d outputs; it must have one", f.num_outputs);
    struct closure closure;
    bool *listed = trace_by(&closure, &f, "the function of ivyc_hessian", inputs, by);
    if (!listed) return false;
    const ivyc_tensor *value = output_model(closure.body, 0);
    if (value->view.count != 1)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "f's output has shape %s; it must have one element",
                          SHAPE_TEXT(value));
    if (!is_float(dtype_of(value)))
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "f's output is %s; it must be a float",
                          DTYPE_TEXT(value));
    const struct body *slope = BUILD_BODY(fill_slope(closure.body, listed, by));
    ivyc_tensor **results =
        slope ? jacobian_of(slope, closure_operands(&closure, inputs, 1), listed, by, 1) : NULL;
    if (!results) return false;
    outcome->lists[0].values = results;
    outcome->lists[1].values = results + 1;
    outcome->lists[2].values = results + 1 + by.count;
    return true;
}

ivyc_status ivyc_hessian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                         ivyc_tensor **value, ivyc_tensor **grads, ivyc_tensor **hessians) {
    struct outcome outcome = {.inputs = inputs,
                              .num_inputs = f.num_inputs,
                              .lists = {{value, 1, NULL},
                                        {grads, by.count, NULL},
                                        {hessians, count_blocks(by.count, by.count), NULL}}};
    return TRANSFORM_CALL(&outcome, hessian(f, inputs, by, &outcome));
}
