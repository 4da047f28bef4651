/* Which initialisers are variables, to be trained. */
#include "onnx/model.h"

#include <fnmatch.h>

/* PyTorch's newer exporter makes initialisers of the numbers that are written in a model's code. */
static bool is_literal(const struct ivyc_onnx *model, const struct value *value) {
    return is_from_pytorch(model) && ivyc_get_num_dims(value->tensor) == 0 &&
           (fnmatch("val_[0-9]*", value->name, 0) == 0 ||
            fnmatch("scalar_tensor*", value->name, 0) == 0);
}

/* Weight decay would turn a mask's infinities into NaN. */
static bool find_mask(struct value *value) {
    if (ivyc_size(value->tensor) == 0) return true;
    ivyc_scope scope = ivyc_scope_begin();
    double least = 0;
    ivyc_status status = ivyc_to_host(ivyc_reduce_min(value->tensor, IVYC_ALL_AXES, false), &least,
                                      sizeof least, IVYC_FLOAT64);
    ivyc_scope_end(scope);
    value->is_constant = least < -1e30;
    return status == IVYC_OK;
}

/* Two bodies may each have an initialiser of one name, so theirs get a number too. */
static bool make_parameter(struct ivyc_onnx *model, struct value *value) {
    size_t size = strlen(value->name) + sizeof "#2147483647";
    char *name = NEW(&model->memory, char, size);
    if (!name) return false;
    int length = snprintf(name, size, "%s", value->name);
    if (value->graph->owner)
        (void)snprintf(name + length, size - (size_t)length, "#%d", value->number);
    ivyc_tensor *variable = ivyc_params_add(model->params, name, value->tensor);
    if (!variable) return false;
    ivyc_free(value->tensor);
    value->tensor = variable;
    value->parameter = name;
    return true;
}

#define FOR_EACH_INITIALISER(each, model)                                                          \
    for (const struct graph *graph = (model)->graph; graph; graph = graph->next)                   \
        for (struct value **each = graph->initialisers;                                            \
             each < graph->initialisers + graph->num_initialisers;                                 \
             each++) /* NOLINT(bugprone-macro-parentheses) */

bool make_parameters(struct ivyc_onnx *model) {
    if (!(model->params = ivyc_params_new())) return false;
    FOR_EACH_INITIALISER(each, model) {
        struct value *value = *each;
        if (!is_float(ivyc_get_dtype(value->tensor)) || value->is_constant ||
            is_literal(model, value))
            continue;
        if (!find_mask(value) || (!value->is_constant && !make_parameter(model, value)))
            return false;
    }
    return true;
}

/* Sets `tensors`, by number, to each parameter's constant or its variable in `rest`. */
static bool divide(const struct ivyc_onnx *model, const char *pattern, ivyc_params *rest,
                   ivyc_tensor **tensors) {
    FOR_EACH_INITIALISER(each, model) {
        const struct value *value = *each;
        if (value->parameter && !(tensors[value->number] =
                                      fnmatch(pattern, value->parameter, 0) == 0
                                          ? ivyc_constant(value->tensor)
                                          : ivyc_params_add(rest, value->parameter, value->tensor)))
            return false;
    }
    return ivyc_params_count(rest) < ivyc_params_count(model->params) ||
           FAIL(IVYC_ERROR_ARGUMENT, "no parameter's name matches '%s'", SHOWN(pattern));
}

bool freeze_parameters(struct ivyc_onnx *model, const char *pattern) {
    struct blocks memory = {0};
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor **tensors = NEW(&memory, ivyc_tensor *, model->num_values);
    ivyc_params *rest = ivyc_params_new();
    bool done = tensors && rest && divide(model, pattern, rest, tensors);
    FOR_EACH_INITIALISER(each, model) {
        struct value *value = *each;
        if (!done || !value->parameter) continue;
        value->tensor = tensors[value->number];
        if (fnmatch(pattern, value->parameter, 0) != 0) continue;
        ivyc_keep(value->tensor);
        value->parameter = NULL;
    }
    ivyc_params_free(done ? model->params : rest);
    if (done) model->params = rest;
    ivyc_scope_end(scope);
    free_blocks(&memory);
    return done;
}
