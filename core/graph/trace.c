#include "core/graph/trace.h"

#include "core/graph/tape.h"

#include <stdlib.h>
#include <string.h>

/* Adds a value that no node makes, with x's shape, type and backend. */
static int add_source(struct trace *trace, const ivyc_tensor *x) {
    ivyc_tensor *source = handle_new(x->backend, dtype_of(x), shape_of(x));
    if (!source) return -1;
    source->flags = TENSOR_TRACED;
    int value = graph_add_value(&trace->graph, source, false);
    tensor_free(source);
    return value;
}

bool list_as_input(struct trace *trace, int value, enum role role) {
    if (value < 0 || !GROW(trace->inputs, trace->num_inputs, trace->input_capacity)) return false;
    trace->inputs[trace->num_inputs] =
        (struct traced_input){.value = value, .same_as = trace->num_inputs, .role = role};
    trace->num_inputs++;
    return true;
}

bool list_as_output(struct trace *trace, int value) {
    if (value < 0 || !GROW(trace->outputs, trace->num_outputs, trace->output_capacity))
        return false;
    trace->outputs[trace->num_outputs++] = value;
    return true;
}

ivyc_tensor *trace_input(const ivyc_tensor *model, enum role role) {
    struct trace *trace = this_thread.trace;
    int value = model ? add_source(trace, model) : -1;
    return list_as_input(trace, value, role)
               ? scope_adopt(tensor_snapshot(trace->graph.values[value], false))
               : NULL;
}

static struct traced_variable *add_variable(struct trace *trace, ivyc_tensor *variable, int input) {
    int value = add_source(trace, variable);
    if (value < 0 || !GROW(trace->variables, trace->num_variables, trace->variable_capacity) ||
        !grow_items(&trace->met, trace->num_variables, &trace->met_capacity, sizeof(ivyc_tensor *)))
        return NULL;
    trace->met[trace->num_variables] = variable;
    if (!id_index_cover(&trace->met_index, trace->met, trace->num_variables + 1)) return NULL;
    struct traced_variable *entry = &trace->variables[trace->num_variables++];
    *entry = (struct traced_variable){
        .variable = variable, .input = input, .first = value, .last = value};
    return entry;
}

static void *refuse_foreign_value(void) {
    return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                     "a tensor from another trace cannot be used here; pass it as an input");
}

static struct traced_variable *entry_for(const ivyc_tensor *handle) {
    struct trace *trace = this_thread.trace;
    int place = id_index_find(&trace->met_index, trace->met, handle->id);
    struct traced_variable *entry = place < 0 ? NULL : &trace->variables[place];
    if (entry && entry->stand_in == handle) return entry;
    if (handle->flags & TENSOR_TRACED && !trace->captures) return refuse_foreign_value();
    if (!entry) entry = add_variable(trace, (ivyc_tensor *)handle, -1);
    if (entry && !entry->outside) {
        entry->outside = true;
        entry->variable = (ivyc_tensor *)handle; /* the input may have been an outer stand-in */
        variable_hold(entry->variable);
    }
    return entry;
}

const ivyc_tensor *traced_value_of(const ivyc_tensor *variable) {
    const struct traced_variable *entry = entry_for(variable);
    return entry ? this_thread.trace->graph.values[entry->last] : NULL;
}

bool is_tracked_outside(const ivyc_tensor *x) {
    for (const struct trace *trace = this_thread.trace; trace; trace = trace->outer)
        if (tapes_from_track(trace->outer_tape, &x, 1)) return true;
    return false;
}

/* The new input has x's id, so that later uses find it. */
static int capture(struct trace *trace, const ivyc_tensor *x) {
    if (!grow_items(&trace->captured, trace->num_captured, &trace->captured_capacity,
                    sizeof(ivyc_tensor *)) ||
        !(trace->captured[trace->num_captured] = tensor_snapshot(x, true)))
        return -1;
    trace->num_captured++;
    int value = graph_add_value(&trace->graph, x, false);
    if (!list_as_input(trace, value, SHARED)) return -1;
    trace->graph.values[value]->flags = TENSOR_TRACED;
    return value;
}

/* The place of x's value in the running trace, or -1 on failure. */
static int place_of(const ivyc_tensor *x) {
    struct graph *graph = &this_thread.trace->graph;
    if (!(x = present_value(x))) return -1;
    int value = graph_find(graph, x->id);
    if (value >= 0) return value;
    if (this_thread.trace->captures && (!(x->flags & TENSOR_LITERAL) || is_tracked_outside(x)))
        return capture(this_thread.trace, x);
    if (x->flags & TENSOR_CONSTANT) return graph_add_value(graph, x, true);
    if (x->flags & TENSOR_TRACED)
        refuse_foreign_value();
    else
        record_error(
            IVYC_ERROR_ARGUMENT,
            "a compiled function uses an outside tensor of shape %s, whose values would be fixed "
            "for ever; pass it as an input, make it a variable, or mark it with ivyc_constant",
            SHAPE_TEXT(x));
    return -1;
}

bool trace_output(const ivyc_tensor *x) { return list_as_output(this_thread.trace, place_of(x)); }

bool trace_record(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                  ivyc_tensor *const *outputs, int num_outputs) {
    struct graph *graph = &this_thread.trace->graph;
    int *places = ARENA_NEW(&graph->arena, int, num_inputs);
    if (!places) return false;
    for (int i = 0; i < num_inputs; i++)
        if ((places[i] = place_of(inputs[i])) < 0) return false;
    for (int i = 0; i < num_outputs; i++) outputs[i]->flags = TENSOR_TRACED;
    return graph_add_node(graph, op, places, num_inputs, outputs, num_outputs, false);
}

bool trace_assign(ivyc_tensor *variable, const ivyc_tensor *value) {
    int place = place_of(value);
    struct traced_variable *entry = place >= 0 ? entry_for(variable) : NULL;
    if (entry) entry->last = place;
    return entry != NULL;
}

/* Inputs that are one tensor must stay one in the trace, or a gradient would miss a path. */
static int first_same_input(const struct input_list *inputs, const ivyc_tensor *x) {
    return id_index_find(&inputs->index, inputs->list, x->id);
}

static ivyc_tensor *make_stand_in(struct trace *trace, ivyc_tensor *const *inputs, int i) {
    struct traced_input *input = &trace->inputs[i];
    if (!input->is_variable) {
        input->value = add_source(trace, inputs[i]);
        return input->value < 0
                   ? NULL
                   : scope_adopt(tensor_snapshot(trace->graph.values[input->value], false));
    }
    /* It carries the variable's id, by which an inner compiled function knows the two for one. */
    struct traced_variable *entry = add_variable(trace, inputs[i], i);
    if (!entry || !(entry->stand_in = tensor_snapshot(inputs[i], false))) return NULL;
    entry->stand_in->flags = TENSOR_TRACED | TENSOR_VARIABLE;
    atomic_init(&entry->stand_in->holders, 1);
    input->value = entry->first;
    return entry->stand_in;
}

static ivyc_status run_and_check(ivyc_function f, const char *name, ivyc_tensor *const *inputs,
                                 ivyc_tensor **outputs) {
    for (int i = 0; i < f.num_outputs; i++) outputs[i] = NULL;
    unsigned failures = this_thread.failures;
    struct callback callback = callback_begin();
    ivyc_status status = callback_end(&callback, f.fn(inputs, outputs, f.user));
    for (int i = 0; i < f.num_outputs && status == IVYC_OK; i++) {
        if (!outputs[i] && this_thread.failures == failures)
            return FAIL(IVYC_ERROR_ARGUMENT, "%s left output %d NULL%s%s", name, i,
                        *ivyc_last_error() ? "; the error before that was " : "",
                        ivyc_last_error());
        if (is_none(outputs[i]))
            return FAIL(IVYC_ERROR_ARGUMENT,
                        "%s gave IVYC_NONE for output %d, which is not optional", name, i);
        status = status_of(check_operand_list(&outputs[i], 1, 1));
    }
    return status;
}

void spoil_trace(ivyc_status status, const char *attempt) {
    struct trace *trace = this_thread.trace;
    if (!trace || trace->spoiled.status != IVYC_OK) return;
    trace->spoiled.status = status;
    trace->spoiled.attempt = attempt;
    trace->spoiled.message = strdup(ivyc_last_error());
}

ivyc_status note_read(ivyc_status status) {
    if (status != IVYC_OK) spoil_trace(status, "read a value");
    return status;
}

/* A callback that went on to fail for another cause keeps that message too. */
static ivyc_status report_spoiled(const struct trace *trace, ivyc_status callback_status) {
    const char *attempt = trace->spoiled.attempt, *cause = trace->spoiled.message
                                                               ? trace->spoiled.message
                                                               : "out of memory for the cause";
    if (callback_status == IVYC_OK || strcmp(cause, ivyc_last_error()) == 0)
        return FAIL(trace->spoiled.status, "the callback failed to %s: %s", attempt, cause);
    return ivyc_fail(callback_status, "%s (before that, the callback failed to %s: %s)",
                     ivyc_last_error(), attempt, cause);
}

ivyc_status run_function(ivyc_function f, const char *name, ivyc_tensor *const *inputs,
                         ivyc_tensor **outputs) {
    ivyc_status status = run_and_check(f, name, inputs, outputs);
    const struct trace *trace = this_thread.trace;
    return trace && trace->spoiled.status != IVYC_OK ? report_spoiled(trace, status) : status;
}

static ivyc_status run_callback(struct trace *trace, ivyc_fn fn, void *user,
                                const struct input_list *given, ivyc_tensor **handles,
                                int num_outputs) {
    ivyc_tensor *const *inputs = given->list;
    for (int i = 0; i < given->index.count; i++) {
        int first = first_same_input(given, inputs[i]);
        if (!list_as_input(trace, first < i ? trace->inputs[first].value : 0, SHARED))
            return failure();
        trace->inputs[i].same_as = first;
        trace->inputs[i].is_variable = inputs[i]->flags & TENSOR_VARIABLE;
        handles[i] = first < i ? handles[first] : make_stand_in(trace, inputs, i);
        if (!handles[i]) return failure();
    }
    ivyc_tensor **outputs = handles + trace->num_inputs;
    ivyc_status status = run_function(IVYC_FUNCTION(fn, user, trace->num_inputs, num_outputs),
                                      "the callback", handles, outputs);
    for (int i = 0; i < num_outputs && status == IVYC_OK; i++)
        status = status_of(trace_output(outputs[i]));
    return status;
}

void trace_begin(struct trace *trace) {
    trace->chosen_backend = this_thread.backend;
    trace->default_float = default_float();
    trace->outer = this_thread.trace;
    trace->outer_tape = this_thread.tape;
    this_thread.tape = NULL;
    this_thread.trace = trace;
}

void trace_end(struct trace *trace) {
    this_thread.tape = trace->outer_tape;
    this_thread.trace = trace->outer;
    for (int i = 0; i < trace->num_variables; i++) {
        ivyc_free(trace->variables[i].stand_in);
        trace->variables[i].stand_in = NULL;
    }
    for (int i = 0; i < trace->num_captured; i++) tensor_free(trace->captured[i]);
    id_index_free(&trace->met_index);
    free(trace->captured);
    free(trace->met);
    free(trace->spoiled.message);
}

ivyc_status trace_function(struct trace *trace, ivyc_fn fn, void *user,
                           const struct input_list *inputs, int num_outputs) {
    if (!graph_open()) return failure();
    ivyc_tensor **handles =
        allocate_items((size_t)inputs->index.count + (size_t)num_outputs, sizeof(ivyc_tensor *));
    trace->is_kept = true;
    trace_begin(trace);
    ivyc_status status =
        handles ? run_callback(trace, fn, user, inputs, handles, num_outputs) : failure();
    trace_end(trace);
    graph_close();
    free(handles);
    return status;
}

bool trace_matches(const struct trace *trace, const struct input_list *inputs) {
    if (trace->chosen_backend != this_thread.backend || trace->default_float != default_float() ||
        trace->is_fast != inputs->is_fast)
        return false;
    for (int i = 0; i < trace->num_inputs; i++) {
        const struct traced_input *input = &trace->inputs[i];
        const ivyc_tensor *x = inputs->list[i], *traced = trace->graph.values[input->value];
        if (x->backend != traced->backend || dtype_of(x) != dtype_of(traced) ||
            !same_ints(shape_of(x), shape_of(traced)) ||
            input->is_variable != !!(x->flags & TENSOR_VARIABLE) ||
            input->same_as != first_same_input(inputs, x))
            return false;
    }
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        if (!entry->outside) continue;
        if (entry->variable->flags & TENSOR_FREED ||
            first_same_input(inputs, entry->variable) != entry->input)
            return false;
    }
    return true;
}

void trace_free(struct trace *trace) {
    for (int i = 0; i < trace->num_variables; i++)
        if (trace->variables[i].outside) variable_release(trace->variables[i].variable);
    graph_free(&trace->graph);
    free(trace->inputs);
    free(trace->outputs);
    free(trace->variables);
}
