#include "core/transforms/arguments.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/nan_check.h"
#include "core/graph/variable.h"

#include <inttypes.h>

/* Each body has a table with an entry for every pair of an input and an output. */
enum { MOST_TENSORS = 4096 };

bool check_function(ivyc_function f, const char *name) {
    if (!f.fn) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the callback of %s is NULL", name);
    if (f.num_inputs < 0 || f.num_outputs < 0 || f.num_inputs > MOST_TENSORS ||
        f.num_outputs > MOST_TENSORS)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "%s cannot have %d inputs and %d outputs; each must be from 0 to %d",
                          name, f.num_inputs, f.num_outputs, MOST_TENSORS);
    return true;
}

bool check_tensors(ivyc_tensor *const *list, int count, const char *name, bool takes_none) {
    if (count > 0 && !list) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the list `%s` is NULL", name);
    for (int i = 0; i < count; i++) {
        if (!list[i] && this_thread.status == IVYC_OK)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s[%d] is NULL", name, i);
        if (is_none(list[i]) && !takes_none)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s[%d] is IVYC_NONE, but is not optional", name,
                              i);
        if (!check_optional(list[i])) return false;
    }
    return true;
}

bool *listed_inputs(ivyc_ints list, int num_inputs, const char *name) {
    if (list.count < 0 || (list.count > 0 && !list.values))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "`%s` has no values; list the inputs, as in IVYC_INTS(0, 1)", name);
    bool *listed = SCOPE_NEW(bool, num_inputs);
    for (int i = 0; listed && i < list.count; i++) {
        int64_t input = list.values[i];
        if (input < 0 || input >= num_inputs)
            return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                             "%s[%d] is %" PRId64
                             ", which is out of range for a function of %d inputs",
                             name, i, input, num_inputs);
        if (listed[input])
            return FAIL_NULL(IVYC_ERROR_ARGUMENT, "`%s` lists input %" PRId64 " twice", name,
                             input);
        listed[input] = true;
    }
    return listed;
}

ivyc_tensor *as_condition(const ivyc_tensor *x, const char *name) {
    if (x->view.count != 1)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "%s has shape %s; it must have one element, as ivyc_reduce_any gives",
                         name, SHAPE_TEXT(x));
    if (!check_arithmetic(dtype_of(x))) return NULL;
    return (ivyc_tensor *)cast_to(is_scalar(x) ? x : reshaped(x, IVYC_RANK0), IVYC_BOOL);
}

static const char *place_text(const ivyc_tensor *x) {
    return x->backend ? x->backend->plugin.name : "no backend";
}

bool refuse_difference(const char *subject, int index, const ivyc_tensor *x, const char *here,
                       const ivyc_tensor *other, const char *there) {
    if (!same_ints(shape_of(x), shape_of(other)))
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "%s %d has shape %s %s, but shape %s %s", subject,
                          index, SHAPE_TEXT(x), here, SHAPE_TEXT(other), there);
    if (dtype_of(x) != dtype_of(other))
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "%s %d is %s %s, but %s %s; cast one of them", subject,
                          index, DTYPE_TEXT(x), here, DTYPE_TEXT(other), there);
    return FAIL_FALSE(IVYC_ERROR_BACKEND,
                      "%s %d is on '%s' %s, but on '%s' %s; move one with ivyc_to_backend", subject,
                      index, place_text(x), here, place_text(other), there);
}

bool give_empty_stacks(const struct body *body, int first, int end, ivyc_tensor **outputs) {
    for (int o = first; o < end; o++) {
        const ivyc_tensor *model = output_model(body, o);
        struct dims room;
        outputs[o] = tensor_new(model->backend, dtype_of(model), led_by(&room, 0, shape_of(model)));
        if (!outputs[o] || !tensor_allocate(outputs[o])) return false;
    }
    return true;
}

/* Each result gets a handle of its own, so that nothing can fail once a variable has changed. */
static bool prepare(struct result_list *list) {
    if (!list->places) return true;
    ivyc_tensor **own = SCOPE_NEW(ivyc_tensor *, list->count);
    for (int i = 0; own && i < list->count; i++) {
        own[i] = is_none(list->values[i]) ? IVYC_NONE : identity_of(list->values[i]);
        if (!own[i] || !check_no_new_nan(own[i])) return false;
    }
    return (list->values = own);
}

ivyc_status end_transform(struct outcome *outcome, bool succeeded) {
    struct result_list *lists = outcome->lists;
    for (int k = 0; k < MOST_RESULT_LISTS && succeeded; k++) succeeded = prepare(&lists[k]);
    ivyc_status status =
        succeeded ? assign_all(outcome->variables, outcome->new_values, outcome->num_assigned)
                  : failure();
    this_thread.nans.origin.function = NULL;
    for (struct result_list *list = lists; list < lists + MOST_RESULT_LISTS; list++) {
        if (status != IVYC_OK)
            clear_results(list->places, list->count, outcome->inputs, outcome->num_inputs);
        for (int i = 0; status == IVYC_OK && list->places && i < list->count; i++)
            list->places[i] = is_none(list->values[i]) ? IVYC_NONE : hand_over(list->values[i]);
    }
    return call_end(status);
}
