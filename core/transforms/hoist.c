/* Taking out of a loop's body the work that is the same at every step. */
#include "core/transforms/control.h"

/* By value: whether a node makes it at some cost, and from shared inputs and constants alone. */
static bool *find_invariants(const struct body *body) {
    const struct trace *trace = &body->trace;
    const struct graph *graph = &trace->graph;
    uint64_t *varies = SCOPE_NEW(uint64_t, graph->num_values);
    bool *is_free = find_free_values(trace), *invariant = SCOPE_NEW(bool, graph->num_values);
    if (!varies || !is_free || !invariant) return NULL;
    for (int i = 0; i < trace->num_inputs; i++)
        varies[trace->inputs[i].value] = role_of(body, i) != SHARED;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        for (int o = 0, value = node->first_output; o < node->num_outputs; o++, value++) {
            varies[value] = may_vary(node) || marks_reaching(graph, node, o, BY_VALUE, 1, varies);
            invariant[value] = !varies[value] && !is_free[value];
        }
    }
    return invariant;
}

bool hoist(const struct body *body, struct hoisted *hoisted) {
    const struct trace *trace = &body->trace;
    const bool *invariant = find_invariants(body);
    struct part part;
    struct excerpt prelude, rest;
    if (!invariant || !part_begin_of(&part, trace) || !excerpt_begin(&prelude, trace) ||
        !excerpt_begin(&rest, trace))
        return false;
    part_need_outputs(&part);
    part_mark(&part, invariant);

    prelude.drops_calls = true;
    rest.conditional = body->conditional;
    for (int i = 0; i < trace->num_inputs; i++) {
        excerpt_input(&rest, trace->inputs[i].value, role_of(body, i));
        if (role_of(body, i) == SHARED) excerpt_input(&prelude, trace->inputs[i].value, SHARED);
    }
    for (int o = 0; o < trace->num_outputs; o++) excerpt_output(&rest, trace->outputs[o]);
    for (int value = 0; value < trace->graph.num_values; value++) {
        if (!invariant[value] || !part.needed[value]) continue;
        excerpt_output(&prelude, value);
        excerpt_input(&rest, value, SHARED);
    }
    *hoisted = (struct hoisted){NULL, body};
    return prelude.num_outputs == 0 ||
           ((hoisted->prelude = excerpt_body(&prelude)) && (hoisted->rest = excerpt_body(&rest)));
}

ivyc_tensor **with_hoisted(const struct hoisted *hoisted, ivyc_tensor *const *inputs,
                           bool (*run)(const struct body *body, ivyc_tensor *const *inputs,
                                       ivyc_tensor **outputs)) {
    if (!hoisted->prelude) return (ivyc_tensor **)inputs;
    int all = hoisted->rest->trace.num_inputs, own = all - hoisted->prelude->trace.num_outputs;
    ivyc_tensor **extended = SCOPE_NEW(ivyc_tensor *, all),
                **shared = SCOPE_NEW(ivyc_tensor *, own);
    if (!extended || !shared) return NULL;
    for (int i = 0, count = 0; i < own; i++) {
        extended[i] = inputs[i];
        if (role_of(hoisted->rest, i) == SHARED) shared[count++] = inputs[i];
    }
    return run(hoisted->prelude, shared, extended + own) ? extended : NULL;
}
