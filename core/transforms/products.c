/* ivyc_vjp and ivyc_jvp: the products of a Jacobian with vectors. */
#include "core/functions/operands.h"
#include "core/transforms/closure.h"
#include "core/transforms/forward.h"

#include <string.h>

/* A caller's tangent or cotangent for a value. It becomes NULL if it is IVYC_NONE. */
static bool read_derivative(ivyc_tensor **x, const char *name, int index, const ivyc_tensor *value,
                            const char *kind, struct backend *home) {
    if (!*x || is_none(*x)) {
        *x = NULL;
        return true;
    }
    if (!is_float(dtype_of(value)))
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "%s %d is %s, so its %s must be IVYC_NONE", kind, index,
                          DTYPE_TEXT(value), name);
    bool fits = is_scalar(*x) || (is_scalar(value) ? rank_of(*x) == 0 && is_float(dtype_of(*x))
                                                   : are_alike(*x, value));
    if (fits) return (*x = as_derivative(*x, value, home));
    return refuse_difference(name, index, *x, "as given", value,
                             strcmp(kind, "input") == 0 ? "in its input" : "in its output");
}

/* Makes each derivative one to hand over: zeros if it is NULL, or IVYC_NONE if the value has none.
 */
static bool complete(ivyc_tensor **derivatives, ivyc_tensor *const *values, int count,
                     struct backend *home) {
    for (int i = 0; i < count; i++) {
        derivatives[i] = is_float(dtype_of(values[i]))
                             ? as_derivative(derivatives[i], values[i], home)
                             : IVYC_NONE;
        if (!derivatives[i]) return false;
    }
    return true;
}

static bool vjp(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *cotangents,
                struct outcome *outcome) {
    struct closure closure;
    struct tracing tracing = tracing_of(&f, "the function of ivyc_vjp");
    tracing.may_assign = true;
    if (!check_function(f, "f") || !check_tensors(inputs, f.num_inputs, "inputs", false) ||
        !check_tensors(cotangents, f.num_outputs, "cotangents", true) ||
        !trace_closure(&closure, &tracing, inputs))
        return false;
    const struct body *body = closure.body;
    struct backend *home = home_of(body);
    bool *wanted = SCOPE_NEW(bool, body->trace.num_inputs);
    struct pull pull;
    bool going = home && pull_begin(&pull, closure_operands(&closure, inputs, 1), wanted,
                                    body->trace.num_inputs, body->trace.num_outputs);
    for (int i = 0; i < f.num_inputs && going; i++)
        wanted[i] = outcome->lists[1].places && is_float(dtype_of(inputs[i]));
    for (int o = 0; o < f.num_outputs && going; o++) {
        pull.cotangents[o] = cotangents[o];
        going = read_derivative(&pull.cotangents[o], "cotangent", o, output_model(body, o),
                                "output", home);
    }
    if (!going) return false;
    outcome->lists[0].values = pull.outputs;
    outcome->lists[1].values = pull.sums;
    return pull_through_body(&pull, body) && complete(pull.sums, inputs, f.num_inputs, home) &&
           assign_afterwards(outcome, &closure, pull.outputs);
}

ivyc_status ivyc_vjp(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *cotangents,
                     ivyc_tensor **outputs, ivyc_tensor **grads) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    outcome.lists[1] = (struct result_list){grads, f.num_inputs, NULL};
    return TRANSFORM_CALL(&outcome, vjp(f, inputs, cotangents, &outcome));
}

static bool jvp(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *tangents,
                struct outcome *outcome) {
    struct closure closure;
    struct tracing tracing = tracing_of(&f, "the function of ivyc_jvp");
    if (!check_function(f, "f") || !check_tensors(inputs, f.num_inputs, "inputs", false) ||
        !check_tensors(tangents, f.num_inputs, "tangents", true) ||
        !trace_closure(&closure, &tracing, inputs))
        return false;
    int n = closure.body->trace.num_inputs, m = f.num_outputs, count = n;
    struct backend *home = home_of(closure.body);
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, 2 * n),
                **results = SCOPE_NEW(ivyc_tensor *, 2 * m);
    bool *moves = SCOPE_NEW(bool, n), going = home && operands && results && moves;
    for (int i = 0; i < f.num_inputs && going; i++) {
        operands[count] = tangents[i];
        going = read_derivative(&operands[count], "tangent", i, inputs[i], "input", home);
        moves[i] = operands[count] != NULL;
        count += moves[i];
    }
    ivyc_tensor **given = going ? closure_operands(&closure, inputs, 1) : NULL;
    if (!given) return false;
    memcpy(operands, given, (size_t)n * sizeof(ivyc_tensor *));
    outcome->lists[0].values = results;
    outcome->lists[1].values = results + m;
    return apply_body(pruned(tangent_body(closure.body, moves)), operands, results) &&
           complete(results + m, results, m, home);
}

ivyc_status ivyc_jvp(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *tangents,
                     ivyc_tensor **outputs, ivyc_tensor **output_tangents) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    outcome.lists[1] = (struct result_list){output_tangents, f.num_outputs, NULL};
    return TRANSFORM_CALL(&outcome, jvp(f, inputs, tangents, &outcome));
}
