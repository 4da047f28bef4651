/* A pass of a loop as one formula, which runs many steps with the carried values in registers. */
#include "core/compiler/costs.h"
#include "core/compiler/formulas/formula.h"

/* Roughly, in instructions: running a program once, and each of its operands. */
enum { STEP_COST = 150, OPERAND_COST = 80 };

static int count_carried(const struct body *body) {
    int count = 0;
    while (count < body->trace.num_inputs && body->trace.inputs[count].is_given_up) count++;
    return count;
}

/* By value. Gives whether every node, carried input and output has one. */
static bool find_tables(struct tabulator *tabulator, const struct trace *trace,
                        struct table *tables) {
    const struct graph *graph = &trace->graph;
    for (int value = 0; value < graph->num_values; value++)
        if (graph->values[value]->storage) tables[value] = table_in_memory(tabulator, value, NULL);
    for (int i = 0; i < trace->num_inputs; i++)
        tables[trace->inputs[i].value] = table_in_memory(tabulator, trace->inputs[i].value, NULL);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->num_nodes; node++) {
        struct table *inputs = ARENA_NEW(&tabulator->arena, struct table, node->num_inputs);
        if ((tabulator->algebra.out_of_memory |= !inputs)) return false;
        for (int i = 0; i < node->num_inputs; i++) inputs[i] = tables[node->inputs[i]];
        if (!(tables[node->first_output] = table_of_node(tabulator, node, inputs)).scalars)
            return false;
    }
    for (int o = 0; o < trace->num_outputs; o++)
        if (!tables[trace->outputs[o]].scalars) return false;
    return !tabulator->algebra.out_of_memory && !tabulator->algebra.is_full;
}

/* Sets *formula if the body can be one with this batch. False when memory is out. */
static bool try_batch(struct build *build, struct tabulator *tabulator, struct formula **formula) {
    const struct trace *trace = build->program->trace;
    struct table *tables = ARENA_NEW(&tabulator->arena, struct table, trace->graph.num_values),
                 *outputs = ARENA_NEW(&tabulator->arena, struct table, trace->num_outputs);
    bool *all = ARENA_NEW(&tabulator->arena, bool, trace->graph.num_nodes);
    if (!tables || !outputs || !all) return false;
    if (!find_tables(tabulator, trace, tables)) return !tabulator->algebra.out_of_memory;
    int carried = count_carried(build->body);
    for (int o = 0; o < trace->num_outputs; o++) outputs[o] = tables[trace->outputs[o]];
    for (int c = 0; c < carried; c++) {
        const struct table *input = &tables[trace->inputs[c].value];
        if (!input->scalars || input->inner != outputs[c].inner) return true;
    }
    for (int n = 0; n < trace->graph.num_nodes; n++) all[n] = true;
    struct order order = {
        trace->outputs, outputs,           trace->num_outputs, all,
        trace->inputs,  trace->num_inputs, .is_loop = true,    .num_carried = carried};
    return (*formula = write_formula(build, tabulator, &order));
}

/* A scalar lies on the host, where a device's kernel cannot write. */
static bool has_scalar_output(const struct build *build) {
    const struct trace *trace = build->program->trace;
    for (int o = 0; o < trace->num_outputs; o++)
        if (is_scalar(tensor_of(build, trace->outputs[o]))) return true;
    return false;
}

bool form_repeated_formula(struct build *build) {
    const struct trace *trace = build->program->trace;
    if (!build->body || !build->body->is_step || build->program->head || build->program->portable ||
        !may_have_formulas(build) || (build->program->device && has_scalar_output(build)))
        return true;
    double least = cost_of_start(build->program) + STEP_COST +
                   OPERAND_COST * (double)(trace->num_inputs + trace->num_outputs);
    for (int n = 0; n < trace->graph.num_nodes; n++)
        least += cost_as_tensors(build->program, &trace->graph.nodes[n]);
    for (int i = 0; i < trace->num_inputs; i++)
        least += cost_in_memory(build->program, tensor_of(build, trace->inputs[i].value));
    for (int o = 0; o < trace->num_outputs; o++)
        least += cost_in_memory(build->program, tensor_of(build, trace->outputs[o]));

    const int64_t batches[] = {1, likely_batch(&trace->graph)};
    bool going = true;
    for (int i = 0; i <= (batches[1] > 1) && going; i++) {
        struct tabulator tabulator = {
            .algebra = {.is_fast = build->is_fast}, .graph = &trace->graph, .points = batches[i]};
        struct formula *formula = NULL;
        going = try_batch(build, &tabulator, &formula);
        tabulator_free(&tabulator);
        if (!formula || formula->cost >= least) continue;
        least = formula->cost;
        build->program->repeated = formula;
    }
    if (going && build->program->repeated) {
        const struct kernel *kernel = &build->program->repeated->kernel;
        int64_t *strides = build->program->point_strides =
            ARENA_NEW(&build->program->arena, int64_t, kernel->num_buffers);
        if (!strides) return false;
        for (const struct kernel_term *term = kernel->terms;
             term < kernel->terms + kernel->num_terms; term++)
            if (term->kind == TERM_LOAD) strides[term->access.buffer] = term->access.strides[0];
    }
    return going;
}
