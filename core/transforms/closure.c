#include "core/transforms/closure.h"

#include "core/functions/host.h"
#include "core/functions/operands.h"
#include "core/graph/parts.h"
#include "core/graph/stream.h"

#include <stdlib.h>
#include <string.h>

bool call_callback(ivyc_function f, const char *no_assignments, ivyc_tensor *const *inputs,
                   ivyc_tensor **outputs) {
    ivyc_tensor **own = SCOPE_NEW(ivyc_tensor *, f.num_inputs);
    for (int i = 0; own && i < f.num_inputs; i++)
        if (!(own[i] = is_none(inputs[i]) ? IVYC_NONE : identity_of(inputs[i]))) return false;
    if (!own || !nesting_enter()) return false;
    const char *outer = this_thread.no_assignments;
    if (no_assignments) this_thread.no_assignments = no_assignments;
    bool going =
        run_function(f, no_assignments ? no_assignments : "the callback", own, outputs) == IVYC_OK;
    this_thread.no_assignments = outer;
    nesting_leave();
    for (int o = 0; o < f.num_outputs && going; o++) going = (outputs[o] = identity_of(outputs[o]));
    return going;
}

static bool call_as_it_is(const void *f, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    return call_callback(*(const ivyc_function *)f, NULL, inputs, outputs);
}

struct tracing tracing_of(const ivyc_function *f, const char *name) {
    return (struct tracing){call_as_it_is, f, f->num_inputs, f->num_outputs, name, false, true};
}

ivyc_tensor *moved_on(const ivyc_tensor *state, uint64_t blocks, const ivyc_tensor *runs) {
    if (!state) return NULL;
    const ivyc_random_state step = {.position = blocks};
    return ivyc_add(state,
                    ivyc_mul(from_host(state->backend, IVYC_INT64, IVYC_INTS(3), &step), runs));
}

static const struct draw *draw_of(const struct node *node) {
    return node->op.primitive == &draw_primitive ? node->op.parameters : NULL;
}

bool sets_random_state(const struct trace *trace) {
    for (int n = 0; n < trace->graph.num_nodes; n++)
        if (draw_of(&trace->graph.nodes[n]) && draw_of(&trace->graph.nodes[n])->restarts)
            return true;
    return false;
}

/* Each draw becomes a fixed distance from one more input, the place where the first begins. */
static bool apply_without_draws(struct closure *closure, const struct part *part) {
    const struct graph *graph = &part->trace->graph;
    const ivyc_tensor *start = NULL;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        if (!draw_of(node)) {
            if (!part_apply_node(part, node, NULL)) return false;
            continue;
        }
        const ivyc_tensor *model = graph->values[node->first_output];
        if (!start) start = trace_input(model, SHARED);
        part->values[node->first_output] =
            moved_on(transfer_to(start, model->backend), closure->blocks, ivyc_scalar_int(1));
        if (!part->values[node->first_output]) return false;
        closure->blocks += draw_of(node)->blocks;
        closure->draws = true;
    }
    return true;
}

static bool fill_closed(struct closure *closure, const struct trace *trace) {
    struct part part;
    ivyc_tensor *const *values = trace->graph.values;
    bool going = part_begin_of(&part, trace);
    open_body()->trace.holds_gradient = trace->holds_gradient;
    for (int i = 0; i < trace->num_inputs + trace->num_variables && going; i++) {
        int value = i < trace->num_inputs ? trace->inputs[i].value
                                          : trace->variables[i - trace->num_inputs].first;
        going = (part.values[value] = trace_input(values[value], SHARED));
    }
    going = going && apply_without_draws(closure, &part);
    for (int o = 0; o < trace->num_outputs && going; o++)
        going = trace_output(part_value(&part, trace->outputs[o]));
    for (int i = 0; i < trace->num_variables && going; i++)
        if (trace->variables[i].last != trace->variables[i].first)
            going = trace_output(part_value(&part, trace->variables[i].last));
    return going;
}

/* Adds the trace's variables to the captures, which have room for them. */
static bool list_variables(struct closure *closure, const struct trace *trace,
                           ivyc_tensor *const *inputs) {
    if (!(closure->assigned = SCOPE_NEW(int, trace->num_variables))) return false;
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        if (entry->last != entry->first)
            closure->assigned[closure->num_assigned++] = closure->num_captures;
        closure->captures[closure->num_captures++] =
            inputs ? variable_in_call(entry, inputs) : entry->variable;
    }
    return true;
}

bool close_trace(struct closure *closure, const struct trace *trace) {
    *closure = (struct closure){.num_inputs = trace->num_inputs, .num_outputs = trace->num_outputs};
    return (closure->body = BUILD_BODY(fill_closed(closure, trace)));
}

bool capture_variables(struct closure *closure, const struct trace *trace,
                       ivyc_tensor *const *inputs) {
    return (closure->captures = SCOPE_NEW(ivyc_tensor *, trace->num_variables)) &&
           list_variables(closure, trace, inputs);
}

static bool run_work(const struct tracing *tracing, ivyc_tensor *const *models) {
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, tracing->num_inputs),
                **outputs = SCOPE_NEW(ivyc_tensor *, tracing->num_outputs);
    bool going = inputs && outputs;
    for (int i = 0; i < tracing->num_inputs && going; i++)
        going = (inputs[i] = trace_input(models[i], SHARED));
    const char *outer = this_thread.no_assignments;
    if (!tracing->may_assign) this_thread.no_assignments = tracing->name;
    going = going && tracing->work(tracing->user, inputs, outputs);
    this_thread.no_assignments = outer;
    for (int o = 0; o < tracing->num_outputs && going; o++) going = trace_output(outputs[o]);
    return going;
}

/* Leaves a body that may still have variables and draws, and lists the tensors that it captured. */
static bool trace_with_captures(struct closure *closure, const struct tracing *tracing,
                                ivyc_tensor *const *models) {
    if (!body_begin()) return false;
    struct trace *trace = this_thread.trace;
    trace->captures = true;
    bool succeeded = run_work(tracing, models);
    ivyc_tensor **captured = trace->captured;
    int count = trace->num_captured;
    trace->captured = NULL;
    trace->num_captured = 0;
    closure->body = body_end(succeeded);

    closure->captures =
        closure->body ? SCOPE_NEW(ivyc_tensor *, count + trace->num_variables) : NULL;
    for (int i = 0; i < count; i++) {
        scope_adopt(captured[i]);
        if (closure->captures) closure->captures[closure->num_captures++] = captured[i];
    }
    free(captured);
    return closure->captures != NULL;
}

static bool refuse_draw(const char *name) {
    return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                      "random numbers cannot be drawn inside %s; draw them before it", name);
}

bool check_no_draw(uint64_t position, const char *name) {
    return this_thread.stream.position == position || refuse_draw(name);
}

bool trace_closure(struct closure *closure, const struct tracing *tracing,
                   ivyc_tensor *const *models) {
    *closure =
        (struct closure){.num_inputs = tracing->num_inputs, .num_outputs = tracing->num_outputs};
    if (!graph_open()) return false;
    bool traced = trace_with_captures(closure, tracing, models);
    graph_close();
    if (!traced) return false;

    const struct trace *trace = &closure->body->trace;
    bool draws = closure->body->effects & DRAWS;
    if (sets_random_state(trace))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the random state cannot be set inside %s; set it before", tracing->name);
    if (draws && !tracing->may_draw) return refuse_draw(tracing->name);
    if (!list_variables(closure, trace, NULL) ||
        !check_operands(as_operands(closure->captures), closure->num_captures))
        return false;
    return (!draws && trace->num_variables == 0) ||
           (closure->body = BUILD_BODY(fill_closed(closure, trace)));
}

ivyc_tensor **closure_operands(const struct closure *closure, ivyc_tensor *const *inputs,
                               int64_t runs) {
    int count = closure->body->trace.num_inputs, own = closure->num_inputs;
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, count);
    for (int i = 0; operands && i < own + closure->num_captures; i++) {
        const ivyc_tensor *x = i < own ? inputs[i] : closure->captures[i - own];
        if (!(operands[i] = (ivyc_tensor *)present_value(x))) return NULL;
    }
    if (!operands || !closure->draws) return operands;
    struct draw draw = {.blocks = closure->blocks * (uint64_t)runs};
    operands[count - 1] = apply_for(tensor_like(input_model(closure->body, count - 1)),
                                    OP(&draw_primitive, &draw), NULL, 0);
    return operands[count - 1] ? operands : NULL;
}

bool assign_afterwards(struct outcome *outcome, const struct closure *closure,
                       ivyc_tensor **outputs) {
    if (!(outcome->variables = SCOPE_NEW(ivyc_tensor *, closure->num_assigned))) return false;
    for (int i = 0; i < closure->num_assigned; i++)
        outcome->variables[i] = closure->captures[closure->assigned[i]];
    outcome->new_values = outputs + closure->num_outputs;
    outcome->num_assigned = closure->num_assigned;
    return true;
}
