/* Chooses between each fused primitive's slot and its composed form. The callback's trace is
 * replayed into a second trace, in which `apply` asks about each fused primitive, also about those
 * inside another's composed form. It also inlines the calls that need not stay apart. */
#include "core/compiler/costs.h"
#include "core/graph/execute.h"
#include "core/graph/simplify.h"

/* With more, the plan would be far past its other limits. */
enum { MOST_FUSED_NODES = 20000 };

/* The node that makes a value, or NULL. Nodes are in the order of their outputs. */
static const struct node *maker_of(const struct graph *graph, int value) {
    int low = 0, high = graph->num_nodes;
    while (low < high) {
        int middle = (low + high) / 2;
        if (graph->nodes[middle].first_output <= value)
            low = middle + 1;
        else
            high = middle;
    }
    const struct node *node = low > 0 ? &graph->nodes[low - 1] : NULL;
    return node && value < node->first_output + node->num_outputs ? node : NULL;
}

/* Whether a kernel could compute x in passing, where a slot needs it in memory. */
static bool is_computed_in_passing(const ivyc_tensor *x) {
    const struct graph *graph = &this_thread.trace->graph;
    const struct node *node = maker_of(graph, graph_find(graph, x->id));
    while (node && (fusion_of(node) == FUSE_IDENTITY || fusion_of(node) == FUSE_RESHAPE))
        node = maker_of(graph, node->inputs[0]);
    return is_inlined(node);
}

static bool slot_costs_less(const struct primitive *primitive, const ivyc_tensor *const *inputs,
                            int num_inputs, const ivyc_tensor *output) {
    int64_t elements = output->view.count, stored = 0;
    for (int i = 0; i < num_inputs; i++) {
        if (inputs[i]->view.count > elements) elements = inputs[i]->view.count;
        if (is_computed_in_passing(inputs[i])) stored += inputs[i]->view.count;
    }
    return is_call_cheaper(primitive, elements, stored);
}

/* A plan has no way back from a slot that declines, so each is tried once here. */
static bool choose(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                   ivyc_tensor *const *outputs, int num_outputs, bool *whole) {
    *whole = has_slot(outputs[0]->backend, op->primitive) &&
             slot_costs_less(op->primitive, inputs, num_inputs, outputs[0]);
    if (!*whole || op->primitive->refuses_zeros) return true;
    ivyc_status status = execute_on_zeros(op, inputs, num_inputs, outputs, num_outputs);
    *whole = status == IVYC_OK;
    return *whole || status == IVYC_ERROR_UNSUPPORTED;
}

/* This is the work of ivyc_call itself, and not of a user's callback, for errors and for timing. */
static ivyc_status replay_as_callback(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                      void *trace) {
    this_thread.call_depth++;
    ivyc_status status = replay(trace, inputs, outputs);
    this_thread.call_depth--;
    return status;
}

bool expand(struct build *build, ivyc_tensor *const *inputs) {
    struct program *program = build->program;
    const struct trace *trace = program->trace;
    int fused = 0;
    bool has_control = false;
    for (int n = 0; n < trace->graph.num_nodes; n++) {
        fused += trace->graph.nodes[n].op.primitive->compose != NULL;
        has_control |= trace->graph.nodes[n].op.primitive->control != NULL;
    }
    /* The passes that make a head or formulas change the trace, so they need a copy of it too. */
    if (fused == 0 && !has_control && !may_have_formulas(build)) return true;
    if (fused > MOST_FUSED_NODES)
        return give_up(build, "it has more than %d fused functions", MOST_FUSED_NODES);

    struct input_list list = {.list = inputs};
    program->expanded.choose = choose;
    program->expanded.may_not_run = trace->may_not_run;
    bool done = id_index_cover(&list.index, inputs, trace->num_inputs) &&
                trace_function(&program->expanded, replay_as_callback, (void *)trace, &list,
                               trace->num_outputs) == IVYC_OK &&
                simplify(&program->expanded);
    id_index_free(&list.index);
    program->trace = &program->expanded;
    build->graph = &program->expanded.graph;
    return done;
}
