/* Finds the settings: the values that shapes depend on. A trace must know them, so they are worked
 * out while it runs, from constants and from the shapes of other values. */
#include "onnx/operators/operators.h"

enum { LARGEST_SETTING_INPUT = 2 * MOST_AXES };

struct marker {
    struct value **waiting; /* marked, but not yet followed to what they depend on */
    int count;
};

static void mark(struct marker *marker, struct value *value) {
    if (!value || value->is_setting) return;
    value->is_setting = value->is_constant = true;
    marker->waiting[marker->count++] = value;
}

static void mark_input(struct marker *marker, const struct node *node, int i) {
    if (i < node->num_inputs) mark(marker, node->inputs[i]);
}

static bool is_constant_truth(const struct value *value, bool truth) {
    const ivyc_tensor *stored = stored_tensor(value);
    return stored && ivyc_size(stored) == 1 && ivyc_item(stored) == truth;
}

bool keeps_condition(const struct node *loop) {
    const struct graph *body = loop->bodies[0];
    if (loop->num_inputs <= LOOP_CONDITION || !loop->inputs[LOOP_CONDITION]) return true;
    const struct value *value = body->outputs[0];
    while (is_operator(value->maker, "Identity")) value = value->maker->inputs[0];
    return value == body->inputs[LOOP_CONDITION] || is_constant_truth(value, true);
}

/* The number of a loop's steps is then a setting, and so is the condition after each. */
static void mark_steps(struct marker *marker, struct node *loop, bool unrolls) {
    mark_input(marker, loop, LOOP_COUNT);
    mark_input(marker, loop, LOOP_CONDITION);
    loop->unrolls |= unrolls || !keeps_condition(loop);
    if (!keeps_condition(loop)) mark(marker, loop->bodies[0]->outputs[0]);
}

static int place_among(struct value *const *values, const struct value *value) {
    int place = 0;
    while (values[place] != value) place++;
    return place;
}

/* Output o of a Loop comes from output o + 1 of its body. */
static void follow(struct marker *marker, const struct value *value) {
    struct node *maker = value->maker, *owner = value->graph->owner;
    if (is_operator(maker, "Loop")) {
        int place = place_among(maker->outputs, value);
        mark_steps(marker, maker, true);
        mark_input(marker, maker, LOOP_CARRIED + place);
        mark(marker, maker->bodies[0]->outputs[place + 1]);
    } else if (is_operator(maker, "If")) {
        mark_input(marker, maker, 0);
        for (int i = 0; i < 2; i++)
            mark(marker, maker->bodies[i]->outputs[place_among(maker->outputs, value)]);
    } else if (maker) {
        for (int i = 0; i < maker->num_inputs; i++)
            if (!has_bit(maker->record->only_sees, i)) mark_input(marker, maker, i);
    } else if (!value->initialiser && is_operator(owner, "Loop")) {
        int place = place_among(value->graph->inputs, value);
        mark_steps(marker, owner, true);
        mark_input(marker, owner, place);
        if (place >= LOOP_CARRIED) mark(marker, value->graph->outputs[place - 1]);
    }
}

/* The passes and the operators count on a body to fit its node. */
static bool check_bodies(const struct node *node) {
    const struct graph *body = node->bodies[0], *other = node->bodies[1];
    bool fits = true;
    if (is_operator(node, "If")) {
        fits = body->num_inputs == 0 && other->num_inputs == 0 &&
               body->num_outputs == node->num_outputs && other->num_outputs == node->num_outputs;
    } else if (is_operator(node, "Loop")) {
        int carried = node->num_inputs > LOOP_CARRIED ? node->num_inputs - LOOP_CARRIED : 0;
        fits = body->num_inputs == carried + LOOP_CARRIED &&
               body->num_outputs == node->num_outputs + 1 && node->num_outputs >= carried;
    } else if (is_operator(node, "Scan")) {
        int64_t sliced = find_attribute(node->proto, "num_scan_inputs")->i;
        fits = body->num_inputs == node->num_inputs && body->num_outputs == node->num_outputs &&
               sliced >= 1 && sliced <= node->num_inputs &&
               node->num_outputs >= node->num_inputs - sliced;
    }
    for (int i = is_operator(node, "Loop") ? LOOP_CARRIED : 0; body && i < node->num_inputs; i++)
        fits &= node->inputs[i] != NULL;
    return fits || MALFORMED("the inputs and outputs of a %s do not match those of its body",
                             node->record->name);
}

static bool mark_node(struct ivyc_onnx *model, struct marker *marker, struct node *node) {
    enum { TRAINING_MODE = 2 };
    if (!check_bodies(node)) return false;
    for (int i = 0; i < node->num_inputs; i++) {
        if (has_bit(node->record->settings, i)) mark_input(marker, node, i);
        if (has_bit(node->record->constants, i) && node->inputs[i])
            node->inputs[i]->is_constant = true;
    }
    if (is_operator(node, "Loop") && node->num_outputs + LOOP_CARRIED > node->bodies[0]->num_inputs)
        mark_steps(marker, node, false);
    return !is_operator(node, "Dropout") || node->num_inputs <= TRAINING_MODE ||
           is_constant_truth(node->inputs[TRAINING_MODE], false) ||
           refuse(model, "Dropout with training_mode");
}

/* Whether an input of the model can be meant as a shape, and is not its data. */
static bool is_short_list(const struct value *input) {
    const Onnx__TypeProto__Tensor *type = tensor_type(input->type);
    const Onnx__TensorShapeProto *shape = type ? type->shape : NULL;
    return !shape || shape->n_dim == 0 ||
           (shape->n_dim == 1 && fixed_length(shape->dim[0]) <= LARGEST_SETTING_INPUT);
}

static bool check_sources(struct ivyc_onnx *model, const struct graph *graph) {
    for (int i = 0; i < graph->num_inputs; i++) {
        const struct value *input = graph->inputs[i];
        if (!input->is_setting ||
            (graph->owner ? is_operator(graph->owner, "Loop") : is_short_list(input)))
            continue;
        if (!refuse(model, "a shape, or a Loop's length, that depends on the data in '%s'",
                    SHOWN(input->name)))
            return false;
    }
    return true;
}

bool find_settings(struct ivyc_onnx *model) {
    struct blocks memory = {0};
    struct marker marker = {NEW(&memory, struct value *, model->num_values), 0};
    bool going = marker.waiting != NULL;
    for (const struct graph *graph = model->graph; graph && going; graph = graph->next)
        for (int n = 0; n < graph->num_nodes && going; n++)
            going = mark_node(model, &marker, graph->nodes[n]);
    while (going && marker.count > 0) follow(&marker, marker.waiting[--marker.count]);
    for (const struct graph *graph = model->graph; graph && going; graph = graph->next)
        going = check_sources(model, graph);
    free_blocks(&memory);
    return going;
}
