/* Making variables, and assigning to them. */
#include "core/functions/operands.h"
#include "core/functions/slices.h"
#include "core/functions/views.h"
#include "core/graph/variable.h"

static ivyc_tensor *new_variable(const ivyc_tensor *x) {
    if (this_thread.trace)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "a compiled function cannot make a variable, nor can a transform's "
                         "callback; make it before the call");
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
