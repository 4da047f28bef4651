#include "core/transforms/batches.h"

#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

ivyc_tensor *chosen_by_example(const ivyc_tensor *conditions, const ivyc_tensor *a,
                               const ivyc_tensor *b) {
    if (!a) return NULL;
    conditions = transfer_to(conditions, a->backend);
    struct dims shape = {1, {a->dims[0]}};
    while (shape.count < rank_of(a)) dims_add(&shape, 1);
    if (has_arithmetic(dtype_of(a))) return ivyc_where(reshaped(conditions, as_ints(&shape)), a, b);

    /* Elements of a type that is only for storage can still be moved. */
    const ivyc_tensor *rows = iota(a->backend, a->dims[0]),
                      *both[] = {a, broadcast(b, shape_of(a))};
    rows = ivyc_where(conditions, rows, ivyc_add(rows, ivyc_scalar_int(a->dims[0])));
    return (ivyc_tensor *)take(ivyc_concatenate((ivyc_tensor *const *)both, 2, 0), rows, 0);
}

ivyc_tensor *with_copies(const ivyc_tensor *active, const ivyc_tensor *x) {
    if (!x || x->view.count == 0) return (ivyc_tensor *)x;
    const ivyc_tensor *first = ivyc_argmax(cast_to(transfer_to(active, x->backend), IVYC_UINT8), 0);
    return chosen_by_example(active, x,
                             gather_at(without_gradient(x), reshaped(first, IVYC_INTS(1, 1)), 0));
}

static bool apply_rule(const struct batching_step *step) {
    const struct primitive *primitive = step->op->primitive;
    for (int o = 0; o < step->node->num_outputs; o++) step->outputs_batched[o] = true;
    if (primitive->batch && !primitive->batch(step)) return false;
    if (!primitive->compose)
        return primitive->batch ||
               FAIL_FALSE(IVYC_ERROR_UNSUPPORTED, "%s has no batching rule", primitive->name);
    return step->outputs[0] || apply_batched(body_of_node(step->graph, step->node, true),
                                             step->batch, step->inputs, step->batched,
                                             &(struct batched_list){(ivyc_tensor **)step->outputs,
                                                                    step->outputs_batched});
}

/* `batched` is by value of the part's graph. */
static bool visit(const struct part *part, bool *batched, const struct batch *batch,
                  const struct node *node) {
    bool differs = batch->each_calls_out && may_vary(node);
    for (int i = 0; i < node->num_inputs; i++) differs |= batched[node->inputs[i]];
    if (!differs) return part_apply_node(part, node, NULL);

    struct batched_list inputs;
    if (!new_batched_list(&inputs, node->num_inputs)) return false;
    for (int i = 0; i < node->num_inputs; i++) {
        inputs.values[i] = part_value(part, node->inputs[i]);
        inputs.batched[i] = batched[node->inputs[i]];
    }
    struct batching_step step = {&node->op,
                                 batch,
                                 &part->trace->graph,
                                 node,
                                 inputs.values,
                                 inputs.batched,
                                 (const ivyc_tensor **)&part->values[node->first_output],
                                 &batched[node->first_output]};
    struct blame outer = blame_node(node);
    bool done = apply_rule(&step);
    this_thread.blame = outer;
    return done;
}

bool apply_batched(const struct body *body, const struct batch *batch, ivyc_tensor *const *inputs,
                   const bool *batched, const struct batched_list *outputs) {
    if (!body) return false;
    const struct trace *trace = &body->trace;
    struct part part;
    bool *by_value = SCOPE_NEW(bool, trace->graph.num_values);
    if (!by_value || !part_begin_of(&part, trace)) return false;
    part_give_inputs(&part, inputs);
    for (int i = 0; i < trace->num_inputs; i++) by_value[trace->inputs[i].value] = batched[i];
    for (int n = 0; n < trace->graph.num_nodes; n++)
        if (!visit(&part, by_value, batch, &trace->graph.nodes[n])) return false;
    for (int o = 0; o < trace->num_outputs; o++) {
        outputs->values[o] = part_value(&part, trace->outputs[o]);
        outputs->batched[o] = by_value[trace->outputs[o]];
    }
    return true;
}

static bool fill_batched(const struct body *body, struct batch batch, const bool *batched) {
    int count = body->trace.num_inputs;
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, count);
    struct batched_list outputs;
    bool going = inputs && new_batched_list(&outputs, body->trace.num_outputs);
    for (int i = 0; i < count && going; i++) {
        const ivyc_tensor *model = input_model(body, i);
        struct dims room;
        if (batched[i])
            model = tensor_new(is_scalar(model) ? batch.backend : model->backend, dtype_of(model),
                               led_by(&room, batch.size, shape_of(model)));
        going = (inputs[i] = trace_input(model, SHARED));
    }
    going = going && (!batch.active || (batch.active = trace_input(batch.active, SHARED)));
    for (int i = 0; i < count && going && batch.active; i++)
        going = !batched[i] || (inputs[i] = with_copies(batch.active, inputs[i]));
    going = going && apply_batched(body, &batch, inputs, batched, &outputs);
    for (int o = 0; o < body->trace.num_outputs && going; o++)
        going = trace_output(over_batch(&batch, outputs.values[o], outputs.batched[o]));
    return going;
}

const struct body *batched_body(const struct body *body, const struct batch *batch,
                                const bool *batched) {
    return body ? BUILD_BODY(fill_batched(body, *batch, batched)) : NULL;
}
