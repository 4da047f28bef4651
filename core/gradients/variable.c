#include "core/gradients/variable.h"

#include "core/functions/operands.h"
#include "core/functions/slices.h"
#include "core/functions/views.h"
#include "core/gradients/tape.h"
#include "core/graph/trace.h"

bool check_assignable(const ivyc_tensor *variable) {
    if (!(variable->flags & TENSOR_VARIABLE))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the tensor of shape %s is not a variable; make one with ivyc_variable",
                          SHAPE_TEXT(variable));
    const ivyc_tensor *value = present_value(variable);
    if (value && tapes_watch(value))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "a variable cannot change while its gradient is being taken");
    return value != NULL;
}

/* A handle to x's values in the form that a variable keeps: dense, and not a small part of a large
 * buffer, which it would hold on to. */
static ivyc_tensor *fit_for_variable(const ivyc_tensor *x) {
    ivyc_tensor *ready = tensor_like(x);
    if (!ready) return NULL;
    if (!x->view.dense || x->storage->capacity > 2 * bytes_of(x) + SMALLEST_BYTES)
        return copy_into_new(ready, x) == IVYC_OK ? ready : NULL;
    tensor_share(ready, x);
    return ready;
}

static void take_storage(ivyc_tensor *variable, ivyc_tensor *ready) {
    storage_release(variable->storage);
    tensor_share(variable, ready);
    tensor_free(ready);
}

bool variable_unshare(ivyc_tensor *variable) {
    if (!storage_is_shared(variable->storage)) return true;
    ivyc_tensor *copy = tensor_like(variable);
    adaptation_begin(SPAN_COPY);
    ivyc_status status = copy_into_new(copy, variable);
    adaptation_end();
    if (status == IVYC_OK) take_storage(variable, copy);
    return status == IVYC_OK;
}

ivyc_status assign_all(ivyc_tensor *const *variables, ivyc_tensor **values, int count) {
    for (int i = 0; i < count; i++) {
        if (!values[i] || !check_assignable(variables[i])) return failure();
        values[i] = this_thread.trace ? without_gradient(values[i]) : fit_for_variable(values[i]);
        if (!values[i]) return failure();
    }
    for (int i = 0; i < count; i++) {
        if (this_thread.trace) {
            if (!trace_assign(variables[i], values[i])) return failure();
        } else {
            take_storage(variables[i], values[i]);
            variable_changed(variables[i]);
        }
    }
    return IVYC_OK;
}

static ivyc_tensor *new_variable(const ivyc_tensor *x) {
    if (this_thread.trace)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "a compiled function cannot make a variable; make it before the call");
    x = as_tensor(x);
    return x ? fit_for_variable(x) : NULL;
}

ivyc_tensor *ivyc_variable(const ivyc_tensor *x) {
    ivyc_tensor *variable = ivyc_keep(TENSOR_CALL(new_variable(x), x));
    if (!variable) return NULL;
    variable->flags = TENSOR_VARIABLE;
    atomic_init(&variable->holders, 1);
    return variable;
}

static ivyc_status assign(ivyc_tensor *variable, const ivyc_tensor *value) {
    if (!check_assignable(variable)) return failure();
    bool adapts = is_scalar(value) &&
                  dtype_facts[dtype_of(value)].kind <= dtype_facts[dtype_of(variable)].kind;
    if (!adapts && dtype_of(value) != dtype_of(variable))
        return FAIL(IVYC_ERROR_DTYPE, "the variable is %s and the value is %s; cast the value",
                    DTYPE_TEXT(variable), DTYPE_TEXT(value));
    if (!is_scalar(value) && !same_ints(shape_of(value), shape_of(variable)))
        return FAIL(IVYC_ERROR_SHAPE, "the variable has shape %s and the value has shape %s",
                    SHAPE_TEXT(variable), SHAPE_TEXT(value));
    ivyc_tensor *fitted = (ivyc_tensor *)broadcast(conform(value, variable), shape_of(variable));
    return assign_all(&variable, &fitted, 1);
}

ivyc_status ivyc_assign(ivyc_tensor *variable, const ivyc_tensor *value) {
    return STATUS_CALL(assign(variable, value), variable, value);
}

IVYC_PRINTF(3, 0)
static ivyc_status assign_slice(ivyc_tensor *variable, const ivyc_tensor *value, const char *index,
                                va_list arguments) {
    struct selection part;
    if (!check_assignable(variable) || !select_by_text(variable, index, arguments, &part))
        return failure();
    /* The new handle shares any storage that the value overlaps, which forces a copy below. */
    value = without_gradient(fit_to_part(value, variable, as_ints(&part.shape)));
    if (!value) return failure();
    if (this_thread.trace) {
        ivyc_tensor *whole = set_view(variable, &part.map, value);
        return assign_all(&variable, &whole, 1);
    }
    if (!variable_unshare(variable)) return failure();
    variable_changed(variable);
    return write_through_map(variable, &part.map, value);
}

ivyc_status ivyc_assign_slice(ivyc_tensor *variable, const ivyc_tensor *value, const char *index,
                              ...) {
    va_list arguments;
    va_start(arguments, index);
    ivyc_status status =
        STATUS_CALL(assign_slice(variable, value, index, arguments), variable, value);
    va_end(arguments);
    return status;
}
