/* The public functions, and the order of the passes. */
#include "onnx/model.h"

#include <stdlib.h>
#include <string.h>

static ivyc_status name_failure(const char *function, const char *path) {
    return ivyc_fail(ivyc_last_status(), "%s: %s: %s", function, path, ivyc_last_error());
}

static bool load_tensors(struct ivyc_onnx *model, const char *path) {
    for (const struct graph *graph = model->graph; graph; graph = graph->next) {
        for (int i = 0; i < graph->num_initialisers; i++)
            if (!(graph->initialisers[i]->tensor =
                      load_tensor(graph->initialisers[i]->initialiser, path)))
                return false;
        for (int n = 0; n < graph->num_nodes; n++) {
            const Onnx__AttributeProto *value = find_attribute(graph->nodes[n]->proto, "value");
            if (value && value->t && !(graph->nodes[n]->tensor = load_tensor(value->t, path)))
                return false;
        }
    }
    return true;
}

/* The model may still have refusals. It must be freed even after a failure. */
static bool read_model(struct ivyc_onnx *model, const char *path) {
    model->last_refusal = &model->refusals;
    if (!(model->proto = read_model_file(path)) || !build_graphs(model) || !find_support(model))
        return false;
    if (model->refusals) return true;
    if (!load_tensors(model, path) || !recognise_patterns(model)) return false;
    drop_unused_nodes(model);
    return find_settings(model);
}

static struct ivyc_onnx *open_model(const char *function, const char *path) {
    struct ivyc_onnx *model = path ? calloc(1, sizeof *model) : NULL;
    if (model && read_model(model, path)) return model;
    if (model)
        name_failure(function, path);
    else
        ivyc_fail(path ? IVYC_ERROR_MEMORY : IVYC_ERROR_ARGUMENT, "%s: %s", function,
                  path ? "out of memory" : "the path is NULL");
    ivyc_onnx_free(model);
    return NULL;
}

static bool check_supported(const struct ivyc_onnx *model) {
    if (!model->refusals) return true;
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (const struct refusal *refusal = model->refusals; stream && refusal;
         refusal = refusal->next)
        fprintf(stream, "%s%s", refusal->text, refusal->next ? "; " : "");
    if (stream) fclose(stream);
    ivyc_fail(IVYC_ERROR_UNSUPPORTED, "not supported: %s", text ? text : model->refusals->text);
    free(text);
    return false;
}

ivyc_onnx *ivyc_onnx_load(const char *path) {
    struct ivyc_onnx *model = open_model("onnx_load", path);
    if (!model || (check_supported(model) && make_parameters(model))) return model;
    name_failure("onnx_load", path);
    ivyc_onnx_free(model);
    return NULL;
}

void ivyc_onnx_free(ivyc_onnx *model) {
    if (!model) return;
    free_graphs(model);
    ivyc_params_free(model->params);
    free_blocks(&model->memory);
    free_model_file(model->proto);
    free(model);
}

static bool check_model(const char *function, const ivyc_onnx *model) {
    if (!model && ivyc_last_status() == IVYC_OK)
        ivyc_fail(IVYC_ERROR_ARGUMENT, "%s: the model is NULL", function);
    return model != NULL;
}

static ivyc_status run_nothing(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs, (void)outputs;
    check_model("onnx_function", user);
    return ivyc_last_status();
}

ivyc_function ivyc_onnx_function(ivyc_onnx *model) {
    return check_model("onnx_function", model)
               ? IVYC_FUNCTION(run_model, model, model->graph->num_inputs,
                               model->graph->num_outputs)
               : IVYC_FUNCTION(run_nothing, NULL, 0, 0);
}

ivyc_params *ivyc_onnx_params(const ivyc_onnx *model) {
    return check_model("onnx_params", model) ? model->params : NULL;
}

ivyc_status ivyc_onnx_freeze(ivyc_onnx *model, const char *pattern) {
    if (!check_model("onnx_freeze", model)) return ivyc_last_status();
    if (!pattern) return ivyc_fail(IVYC_ERROR_ARGUMENT, "onnx_freeze: the pattern is NULL");
    if (freeze_parameters(model, pattern)) return IVYC_OK;
    return ivyc_fail(ivyc_last_status(), "onnx_freeze: %s", ivyc_last_error());
}

static const struct value *end_at(const char *function, const ivyc_onnx *model, bool is_output,
                                  int index) {
    if (!check_model(function, model)) return NULL;
    int count = is_output ? model->graph->num_outputs : model->graph->num_inputs;
    if (index >= 0 && index < count)
        return (is_output ? model->graph->outputs : model->graph->inputs)[index];
    ivyc_fail(IVYC_ERROR_INDEX, "%s: index %d is out of range for %d %s", function, index, count,
              is_output ? "outputs" : "inputs");
    return NULL;
}

const char *ivyc_onnx_input_name(const ivyc_onnx *model, int index) {
    const struct value *input = end_at("onnx_input_name", model, false, index);
    return input ? input->name : NULL;
}

const char *ivyc_onnx_output_name(const ivyc_onnx *model, int index) {
    const struct value *output = end_at("onnx_output_name", model, true, index);
    return output ? output->name : NULL;
}

bool ivyc_onnx_input_sets_shapes(const ivyc_onnx *model, int index) {
    const struct value *input = end_at("onnx_input_sets_shapes", model, false, index);
    return input && input->is_setting;
}

static void describe_parameters(const struct ivyc_onnx *model, FILE *stream) {
    const ivyc_params *params = model->params;
    long long elements = 0;
    for (int i = 0; i < ivyc_params_count(params); i++)
        elements += ivyc_size(ivyc_params_list(params)[i]);
    fprintf(stream, "parameters: %d, with %lld elements\n", ivyc_params_count(params), elements);
}

ivyc_status ivyc_onnx_describe(const char *path, FILE *stream) {
    if (!stream) return ivyc_fail(IVYC_ERROR_ARGUMENT, "onnx_describe: the stream is NULL");
    struct ivyc_onnx *model = open_model("onnx_describe", path);
    if (!model) return ivyc_last_status();
    if (!model->refusals && !make_parameters(model)) {
        ivyc_onnx_free(model);
        return name_failure("onnx_describe", path);
    }
    const struct graph *graph = model->graph;
    fprintf(stream, "opset %d, %d nodes\n", model->opset, model->num_nodes);
    for (int i = 0; i < graph->num_inputs; i++)
        fprintf(stream, "input %s: %s%s\n", SHOWN(graph->inputs[i]->name),
                show_type(graph->inputs[i]->type).text,
                graph->inputs[i]->is_setting ? " (sets shapes)" : "");
    for (int o = 0; o < graph->num_outputs; o++)
        fprintf(stream, "output %s: %s\n", SHOWN(graph->outputs[o]->name),
                show_type(graph->proto->output[o]->type).text);
    if (!model->refusals) describe_parameters(model, stream);
    for (const struct refusal *refusal = model->refusals; refusal; refusal = refusal->next)
        fprintf(stream, "not supported: %s\n", refusal->text);
    ivyc_onnx_free(model);
    return IVYC_OK;
}
