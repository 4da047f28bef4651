/* The forward body gives the function's outputs, and then the costly values that its gradient
 * reads. The backward body takes those as inputs, and computes the cheap ones again. It is applied
 * as a node of the same kind, so an outer gradient runs fused too. */
#include "core/compiler/differentiated.h"

#include "core/graph/tape.h"
#include "core/graph/variable.h"
#include "core/transforms/control.h"
#include "core/transforms/reverse.h"

#include <stdlib.h>
#include <string.h>

/* A body that was derived from another for one choice of inputs and outputs. */
struct variant {
    struct variant *next;
    const struct body *body;
    bool key[];
};

/* What is attached to each of these bodies. Threads may race to add the same thing, which is safe.
 */
struct compiled_body {
    struct program program; /* not built for the function's own body, which only has variants */
    struct variant *_Atomic variants;
    bool is_fast;
};

static void compiled_body_free(void *data) {
    struct compiled_body *compiled = data;
    for (struct variant *variant = compiled->variants, *next; variant; variant = next) {
        next = variant->next;
        body_release(variant->body);
        free(variant);
    }
    program_free(&compiled->program);
    free(compiled);
}

static struct compiled_body *compiled_of(const struct body *body, bool runs, bool is_fast) {
    struct compiled_body *compiled = attachment_of(body);
    if (compiled || !(compiled = allocate_items(1, sizeof *compiled))) return compiled;
    part_begin(PART_PLAIN, "compile");
    bool built = !runs || program_build_for_body(&compiled->program, body, is_fast);
    compiled->is_fast = is_fast;
    part_end();
    if (built) return attach(body, compiled, compiled_body_free);
    compiled_body_free(compiled);
    return NULL;
}

typedef const struct body *derivation(const struct body *body, const bool *key);

static const struct body *variant_of(const struct body *body, const bool *key, int length,
                                     derivation *derive) {
    struct compiled_body *compiled = attachment_of(body);
    struct variant *variant = compiled->variants;
    while (variant && memcmp(variant->key, key, (size_t)length) != 0) variant = variant->next;
    if (variant) return variant->body;
    const struct body *derived = derive(body, key);
    if (!derived || !compiled_of(derived, true, compiled->is_fast) ||
        !(variant = allocate_items(1, sizeof *variant + (size_t)length)))
        return NULL;
    variant->body = body_hold(derived);
    memcpy(variant->key, key, (size_t)length);
    variant->next = compiled->variants;
    while (!atomic_compare_exchange_weak(&compiled->variants, &variant->next, variant)) continue;
    return derived;
}

/* Marks the values that the gradient rules read, given the inputs that want a gradient. */
static bool mark_read_values(const struct trace *trace, const bool *wanted, bool *is_read) {
    const struct graph *graph = &trace->graph;
    uint64_t *tracked = SCOPE_NEW(uint64_t, graph->num_values);
    if (!tracked) return false;
    for (int i = 0; i < trace->num_inputs; i++) tracked[trace->inputs[i].value] = wanted[i];
    spread_marks(graph, BY_GRADIENT, 0, tracked);
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        enum reads reads = node->op.primitive->gradient ? node->op.primitive->reads : READS_INPUTS;
        bool is_tracked = false;
        for (int o = 0; o < node->num_outputs; o++) is_tracked |= tracked[node->first_output + o];
        for (int o = 0; o < node->num_outputs && is_tracked; o++)
            is_read[node->first_output + o] |= !!(reads & READS_OUTPUTS);
        for (int i = 0; i < node->num_inputs && is_tracked; i++)
            is_read[node->inputs[i]] |=
                reads & READS_INPUTS ||
                (reads & READS_INDICES && !is_float(dtype_of(graph->values[node->inputs[i]])));
    }
    return true;
}

/* The key says which inputs want a gradient. */
static const struct body *derive_forward(const struct body *body, const bool *wanted) {
    const struct trace *trace = &body->trace;
    const struct graph *graph = &trace->graph;
    bool *is_kept = SCOPE_NEW(bool, graph->num_values);
    struct part backward;
    struct excerpt forward;
    if (!is_kept || !part_begin_of(&backward, trace) || !excerpt_begin(&forward, trace) ||
        !mark_read_values(trace, wanted, backward.needed))
        return NULL;
    for (int n = 0; n < graph->num_nodes; n++)
        for (int o = 0; o < graph->nodes[n].num_outputs; o++)
            is_kept[graph->nodes[n].first_output + o] = is_worth_keeping(&graph->nodes[n]);
    for (int o = 0; o < trace->num_outputs; o++) is_kept[trace->outputs[o]] = true;
    backward.drops_calls = true;
    part_mark(&backward, is_kept);

    for (int i = 0; i < trace->num_inputs; i++)
        excerpt_input(&forward, trace->inputs[i].value, SHARED);
    for (int o = 0; o < trace->num_outputs; o++) {
        excerpt_output(&forward, trace->outputs[o]);
        is_kept[trace->outputs[o]] = false;
    }
    for (int value = 0; value < graph->num_values; value++)
        if (is_kept[value] && backward.needed[value]) excerpt_output(&forward, value);
    return excerpt_body(&forward);
}

/* Takes the body's inputs, the cotangents that there are, and the body's outputs. */
static bool fill_backward(const struct body *body, const bool *key) {
    int m = body->trace.num_outputs;
    this_thread.trace->is_kept = true;
    const struct body *whole =
        gradient_body(for_recomputing(body), key, key + body->trace.num_inputs);
    struct part part;
    if (!whole || !part_begin_of(&part, &whole->trace)) return false;
    const struct trace *trace = &whole->trace;
    note_gradient();
    for (int i = 0; i < trace->num_inputs + m; i++) {
        int value =
            i < trace->num_inputs ? trace->inputs[i].value : trace->outputs[i - trace->num_inputs];
        if (!(part.values[value] = trace_input(trace->graph.values[value], SHARED))) return false;
    }
    for (int o = m; o < trace->num_outputs; o++) part.needed[trace->outputs[o]] = true;
    bool going = part_apply(&part);
    for (int o = m; o < trace->num_outputs && going; o++)
        going = trace_output(part_value(&part, trace->outputs[o]));
    return going;
}

/* The key says which inputs want a gradient, and then which outputs have a cotangent. */
static const struct body *derive_backward(const struct body *body, const bool *key) {
    return BUILD_BODY(fill_backward(body, key));
}

static bool run_compiled(const struct control_call *call, ivyc_tensor **results) {
    const struct body *body = body_of(call->op, 0);
    const struct compiled_body *compiled = attachment_of(body);
    return program_replays(&compiled->program)
               ? apply_body(body, call->inputs, results)
               : program_run(&compiled->program, call->inputs, results) == IVYC_OK;
}

static gradient_rule compiled_gradient;

/* It is applied only outside traces, so it needs no other rule. */
static const struct primitive compiled_primitive = {
    .name = "call",
    .control = &(const struct control){.run = run_compiled},
    .gradient = compiled_gradient,
    .reads = READS_BOTH};

static ivyc_tensor **apply_compiled(const struct body *body, ivyc_tensor *const *inputs) {
    return apply_as_node(OP(&compiled_primitive, &(struct nested){{body}}), inputs);
}

static bool compiled_gradient(const struct backward_step *step) {
    const struct body *body = body_of(&step->node->op, 0);
    int n = step->node->num_inputs, m = step->node->num_outputs, count = 0;
    bool *key = SCOPE_NEW(bool, n + m);
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, n + 2 * m);
    if (!key || !operands) return false;
    for (int i = 0; i < n; i++) {
        key[i] = wants_gradient(step, i);
        operands[count++] = (ivyc_tensor *)input_of(step, i);
    }
    for (int o = 0; o < m; o++)
        if ((key[n + o] = step->cotangents[o] != NULL))
            operands[count++] =
                as_derivative(step->cotangents[o], output_of(step, o), home_of(body));
    for (int o = 0; o < m; o++) operands[count++] = (ivyc_tensor *)output_of(step, o);
    ivyc_tensor **grads = apply_compiled(variant_of(body, key, n + m, derive_backward), operands);
    for (int i = 0; grads && i < n; i++)
        if (key[i] && !step->add(step, i, *grads++)) return false;
    return grads != NULL;
}

/* A gradient may be by a constant that the trace has fixed. Only a replay shows the tapes that. */
static bool tracks_constant(const struct graph *graph) {
    for (int value = 0; value < graph->num_values; value++)
        if (graph->values[value]->storage && tapes_track(as_operands(&graph->values[value]), 1))
            return true;
    return false;
}

bool is_differentiated(const struct trace *trace, ivyc_tensor *const *inputs) {
    for (int i = 0; i < trace->num_variables; i++)
        if (tapes_track(TENSORS(variable_in_call(&trace->variables[i], inputs)), 1)) return true;
    return tapes_track(as_operands(inputs), trace->num_inputs) || tracks_constant(&trace->graph);
}

bool can_fuse_gradient(const struct trace *trace) {
    return has_kernels(trace) && !sets_random_state(trace) && !tracks_constant(&trace->graph);
}

ivyc_status call_differentiated(struct closure closure, const struct trace *trace,
                                ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                const struct program **forward) {
    int count = closure.body->trace.num_inputs;
    bool *wanted = SCOPE_NEW(bool, count);
    ivyc_tensor **operands = wanted && capture_variables(&closure, trace, inputs)
                                 ? closure_operands(&closure, inputs, 1)
                                 : NULL;
    if (!operands || !compiled_of(closure.body, false, trace->is_fast)) return failure();
    for (int i = 0; i < count; i++) wanted[i] = tapes_track(as_operands(&operands[i]), 1);
    const struct body *body = variant_of(closure.body, wanted, count, derive_forward);
    ivyc_tensor **results = apply_compiled(body, operands);
    struct outcome outcome;
    if (!results || !assign_afterwards(&outcome, &closure, results)) return failure();
    *forward = &((const struct compiled_body *)attachment_of(body))->program;
    for (int o = 0; o < trace->num_outputs; o++) outputs[o] = results[o];
    return assign_all(outcome.variables, outcome.new_values, outcome.num_assigned);
}
