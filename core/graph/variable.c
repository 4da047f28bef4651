#include "core/graph/variable.h"

#include "core/graph/layout.h"
#include "core/graph/nan_check.h"
#include "core/graph/tape.h"
#include "core/graph/trace.h"

bool check_assignable(const ivyc_tensor *variable) {
    if (!(variable->flags & TENSOR_VARIABLE))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the tensor of shape %s is not a variable; make one with ivyc_variable",
                          SHAPE_TEXT(variable));
    if (this_thread.no_assignments)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the variable of shape %s cannot be assigned to inside %s; give the "
                          "value as an output, and assign it afterwards",
                          SHAPE_TEXT(variable), this_thread.no_assignments);
    const ivyc_tensor *value = present_value(variable);
    if (value && tapes_watch(value))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "a variable cannot change while its gradient is being taken");
    return value != NULL;
}

ivyc_tensor *fit_for_variable(const ivyc_tensor *x) {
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
    if (storage_claim(variable->storage)) return true;
    ivyc_tensor *copy = tensor_like(variable);
    adaptation_begin(SPAN_COPY);
    ivyc_status status = copy_into_new(copy, variable);
    adaptation_end();
    if (status == IVYC_OK) take_storage(variable, copy);
    return status == IVYC_OK;
}

ivyc_status assign_all(ivyc_tensor *const *variables, ivyc_tensor **values, int count) {
    for (int i = 0; i < count; i++) {
        if (!values[i] || !check_assignable(variables[i]) || !check_no_new_nan(values[i]))
            return failure();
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
