#include "core/graph/nan_check.h"
#include "core/graph/tape.h"
#include "core/graph/trace.h"
#include "core/graph/variable.h"

#include <string.h>

/* In place of a count of uses. */
enum { STAYS = -1, UNCLAIMED_OUTPUT = -2 };

struct replayer {
    const struct trace *trace;
    ivyc_tensor **values;
    int *uses_left;         /* of each value that a node made, or that was given up */
    ivyc_tensor **operands; /* room for any node's inputs, or for the variables and new values */
};

static bool is_given_up(const ivyc_tensor *input) {
    return input->flags & TENSOR_EXPENDABLE && !is_recording();
}

static bool bind_sources(const struct replayer *run, ivyc_tensor *const *inputs) {
    const struct trace *trace = run->trace;
    /* The graph's own constants stay in place; every other entry is replaced before its use. */
    memcpy(run->values, trace->graph.values,
           (size_t)trace->graph.num_values * sizeof(ivyc_tensor *));
    for (int i = 0; i < trace->num_inputs; i++) {
        ivyc_tensor **value = &run->values[trace->inputs[i].value];
        if (!(*value = is_given_up(inputs[i]) ? taken(inputs[i]) : inputs[i])) return false;
    }
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        /* An outer trace must learn that the variable is reached from outside, input or not. */
        const ivyc_tensor *value =
            present_value(entry->outside ? entry->variable : inputs[entry->input]);
        if (!value || !(run->values[entry->first] = scope_adopt(tensor_snapshot(value, true))))
            return false;
    }
    return true;
}

static void count_uses(const struct replayer *run, ivyc_tensor *const *inputs) {
    const struct trace *trace = run->trace;
    memset(run->uses_left, STAYS, (size_t)trace->graph.num_values * sizeof(int));
    for (int i = 0; i < trace->num_inputs; i++)
        if (is_given_up(inputs[i])) run->uses_left[trace->inputs[i].value] = 0;
    for (int n = 0; n < trace->graph.num_nodes; n++) {
        const struct node *node = &trace->graph.nodes[n];
        for (int i = 0; i < node->num_inputs; i++)
            if (run->uses_left[node->inputs[i]] >= 0) run->uses_left[node->inputs[i]]++;
        for (int i = 0; i < node->num_outputs; i++) run->uses_left[node->first_output + i] = 0;
    }
    for (int i = 0; i < trace->num_outputs; i++)
        if (run->uses_left[trace->outputs[i]] >= 0)
            run->uses_left[trace->outputs[i]] = UNCLAIMED_OUTPUT;
    for (int i = 0; i < trace->num_variables; i++) run->uses_left[trace->variables[i].last] = STAYS;
}

static bool run_node(const struct replayer *run, const struct node *node) {
    for (int i = 0; i < node->num_inputs; i++) run->operands[i] = run->values[node->inputs[i]];
    int expendable =
        node->op.primitive->control ? node->num_inputs : !!(node->op.primitive->effects & WRITES);
    for (int i = 0; i < expendable; i++)
        if (run->uses_left[node->inputs[i]] == 1) run->operands[i]->flags |= TENSOR_EXPENDABLE;
    ivyc_tensor **outputs = &run->values[node->first_output];
    for (int i = 0; i < node->num_outputs; i++) outputs[i] = tensor_like(outputs[i]);
    struct blame outer = blame_node(node);
    bool done =
        apply(&node->op, as_operands(run->operands), node->num_inputs, outputs, node->num_outputs);
    this_thread.blame = outer;
    if (!done) return false;

    for (int i = 0; i < node->num_outputs; i++)
        if (run->uses_left[node->first_output + i] == 0) tensor_free(outputs[i]);
    for (int i = 0; i < node->num_inputs; i++) {
        int *uses = &run->uses_left[node->inputs[i]];
        if (*uses > 0 && --*uses == 0) tensor_free(run->values[node->inputs[i]]);
    }
    return true;
}

static ivyc_status finish(const struct replayer *run, ivyc_tensor *const *inputs,
                          ivyc_tensor **outputs) {
    const struct trace *trace = run->trace;
    /* Every output gets its own handle now, so that nothing can fail once a variable has changed. A
     * handle that a node made serves for the first output that wants it. */
    for (int i = 0; i < trace->num_outputs; i++) {
        int value = trace->outputs[i];
        outputs[i] = run->uses_left[value] == UNCLAIMED_OUTPUT ? run->values[value]
                                                               : identity_of(run->values[value]);
        run->uses_left[value] = STAYS;
        if (!outputs[i]) return failure();
    }
    if (trace->num_variables == 0) return IVYC_OK;
    for (int i = 0; i < trace->num_outputs; i++)
        if (!check_no_new_nan(outputs[i])) return failure();
    ivyc_tensor **variables = run->operands, **values = run->operands + trace->num_variables;
    int count = 0;
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        if (entry->last == entry->first) continue;
        variables[count] = variable_in_call(entry, inputs);
        values[count++] = run->values[entry->last];
    }
    return assign_all(variables, values, count);
}

ivyc_status replay(const struct trace *trace, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    const struct graph *graph = &trace->graph;
    size_t values = (size_t)graph->num_values, operands = 2 * (size_t)trace->num_variables;
    for (int n = 0; n < graph->num_nodes; n++)
        if ((size_t)graph->nodes[n].num_inputs > operands)
            operands = (size_t)graph->nodes[n].num_inputs;
    size_t bytes = (values + operands) * sizeof(ivyc_tensor *) + values * sizeof(int);
    ivyc_tensor **memory = scratch_allocate(bytes);
    if (!memory) return failure();
    struct replayer run = {trace, memory, (int *)(memory + values + operands), memory + values};

    if (trace->holds_gradient) note_gradient();
    count_uses(&run, inputs);
    bool going = values == 0 || bind_sources(&run, inputs);
    for (int n = 0; n < graph->num_nodes && going; n++) going = run_node(&run, &graph->nodes[n]);
    ivyc_status status = going ? finish(&run, inputs, outputs) : failure();
    scratch_release(memory);
    return status;
}
