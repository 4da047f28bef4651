#include "core/compiler/layers.h"

#include "core/compiler/costs.h"

/* By value. */
struct readers {
    int count;
    const struct node *last; /* NULL if the value leaves the function */
    bool is_taken;           /* it is already part of a layer */
};

static struct readers *find_readers(struct build *build) {
    const struct graph *graph = build->graph;
    struct readers *readers = ARENA_NEW(&build->arena, struct readers, graph->num_values);
    if (!readers) return NULL;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->num_nodes; node++) {
        for (int i = 0; i < node->num_inputs; i++) {
            readers[node->inputs[i]].count++;
            readers[node->inputs[i]].last = node;
        }
    }
    for (int value = 0; value < graph->num_values; value++)
        if (build->values[value].is_result) readers[value].last = NULL;
    return readers;
}

static bool is_activation(ivyc_operation op) {
    return op == IVYC_OP_RELU || op == IVYC_OP_SIGMOID || op == IVYC_OP_TANH ||
           op == IVYC_OP_SOFTPLUS || op == IVYC_OP_GELU || op == IVYC_OP_SILU ||
           op == IVYC_OP_HARDSWISH || op == IVYC_OP_MISH;
}

/* An addend is a bias, or has all the result's elements and is in memory anyway. */
static bool add_addend(const struct build *build, const struct readers *readers,
                       struct layer *layer, int value, const ivyc_tensor *sum) {
    const ivyc_tensor *x = tensor_of(build, value),
                      *result = tensor_of(build, layer->product->first_output);
    int holder = build->values[value].holder;
    const struct node *maker = build->values[holder].node;
    int64_t columns = length_of(result, -1);
    bool is_bias = rank_of(x) > 0 && x->view.count == columns && length_of(x, -1) == columns &&
                   length_of(sum, -1) == columns;
    bool is_stored =
        !maker || (is_inlined(maker) ? readers[holder].count > 1 : fusion_of(maker) != FUSE_VIEW);
    if (layer->num_addends == MOST_ADDENDS || sum->view.count != result->view.count ||
        !tensor_of(build, holder)->view.dense ||
        !(is_bias || (x->view.count == result->view.count && is_stored)))
        return false;
    struct access *place = &layer->addends[layer->num_addends++];
    *place = dense_place(holder, shape_of(result));
    for (int axis = 0; axis < rank_of(result) - 1 && is_bias; axis++) place->strides[axis] = 0;
    return true;
}

/* Follows the product's value for as long as it has one reader that the slot can stand in for.
 * Gives the last value, and sets the activation. */
static int follow(const struct build *build, struct readers *readers, struct layer *layer,
                  ivyc_settings *settings) {
    int end = layer->product->first_output;
    for (int value = end; settings->op == IVYC_NO_ACTIVATION;) {
        const struct node *next = readers[value].count == 1 ? readers[value].last : NULL;
        if (!next || readers[next->first_output].is_taken) break;
        if (fusion_of(next) == FUSE_ELEMENTWISE) {
            ivyc_operation op = settings_of(&next->op)->op;
            if (is_activation(op))
                settings->op = (int)op;
            else if (op != IVYC_OP_ADD ||
                     !add_addend(build, readers, layer, next->inputs[next->inputs[0] == value],
                                 tensor_of(build, next->first_output)))
                break;
            readers[end = next->first_output].is_taken = true;
        } else if (fusion_of(next) != FUSE_RESHAPE) {
            break;
        }
        value = next->first_output;
    }
    return end;
}

/* Whether a value is a view of something that the function does not compute or assign. */
static bool is_lasting(const struct build *build, int value) {
    const struct node *node;
    while ((node = build->values[value].node) &&
           (fusion_of(node) == FUSE_VIEW || fusion_of(node) == FUSE_RESHAPE))
        value = node->inputs[0];
    const struct trace *trace = build->program->trace;
    for (int i = 0; i < trace->num_variables; i++)
        if (trace->variables[i].first == value) return trace->variables[i].last == value;
    return !node;
}

static bool can_start_layer(const struct build *build, const struct node *node) {
    const struct primitive *whole = node->op.primitive->whole_layer;
    const ivyc_tensor *result = tensor_of(build, node->first_output);
    if (!whole || !has_slot(build->program->backend, whole) || dtype_of(result) != IVYC_FLOAT32)
        return false;
    return fusion_of(node) != FUSE_PRODUCT ||
           (rank_of(result) == 2 && !prefers_tiles(build, node, true));
}

static bool add_layer(struct build *build, struct readers *readers, const struct node *node) {
    struct layer layer = {.product = node};
    ivyc_settings settings = *settings_of(&node->op);
    int end = follow(build, readers, &layer, &settings);
    /* Winograd's method pays only if its form of the filters is kept. */
    bool is_fast =
        build->is_fast && fusion_of(node) != FUSE_PRODUCT && is_lasting(build, node->inputs[1]);
    if (end == node->first_output && !is_fast) return true;
    settings.inputs = node->num_inputs + layer.num_addends;
    if (is_fast) settings.op |= IVYC_FAST_MATH;
    ivyc_settings *kept = ARENA_NEW(&build->program->arena, ivyc_settings, 1);
    struct layer *found = ARENA_NEW(&build->arena, struct layer, 1);
    if (!kept || !found) return false;
    *kept = settings;
    layer.op = *OP(node->op.primitive->whole_layer, kept);
    *found = layer;
    build->values[end].layer = found;
    return true;
}

bool find_layers(struct build *build) {
    if (build->program->portable) return true;
    struct readers *readers = NULL;
    for (int n = 0; n < build->graph->num_nodes; n++) {
        const struct node *node = &build->graph->nodes[n];
        if (!can_start_layer(build, node)) continue;
        if (!readers && !(readers = find_readers(build))) return false;
        if (!add_layer(build, readers, node)) return false;
    }
    return true;
}
