/* Runs a graph's nodes in order, as ordinary calls of libivyc. So it computes when it is called
 * eagerly, and joins the trace inside a compiled function or a transform. A node whose inputs are
 * all known is precomputed, and that is how shape arithmetic folds away. */
#include "onnx/operators/operators.h"

#include <inttypes.h>

enum { MOST_NODES_RUN = 1 << 20, LARGEST_FOLDED = 4096 };

static ivyc_tensor *apply_function(struct call *c) {
    const struct operator_record *record = c->node->record;
    if (record->function) return record->function(c);
    if (record->unary) return record->unary(IN(0));
    ivyc_tensor *result = IN(0);
    for (int i = 1; i < c->num_inputs; i++) result = record->binary(result, IN(i));
    return result;
}

static ivyc_tensor *to_channels_last(const struct held *held, int rank) {
    if (held->channels_last && RANK(held->tensor) == rank) return held->channels_last;
    struct list shape = {0};
    while (shape.count < rank - RANK(held->tensor)) list_add(&shape, 1);
    list_add_lengths(&shape, held->tensor, 0, rank);
    return move_axis(ivyc_reshape(held->tensor, as_ints(&shape)), 1, rank - 1);
}

static bool is_data(const struct call *c, int i) {
    return has_input(c, i) && !has_bit(c->node->record->settings, i);
}

/* Moves the operands' channels last if the operator needs that, or if some have them there already.
 */
static bool choose_layout(struct call *c) {
    unsigned flags = c->node->record->flags;
    if (flags & SPATIAL) {
        if ((c->moved_rank = RANK(IN(0))) < 2) return REJECT("its input has no axis of channels");
        return (c->in[0].tensor = to_channels_last(&c->in[0], c->moved_rank));
    }
    int rank = 0, moved = 0;
    for (int i = 0; i < c->num_inputs && flags & ANY_LAYOUT; i++) {
        if (!is_data(c, i)) continue;
        if (RANK(IN(i)) > rank) rank = RANK(IN(i));
        if (c->in[i].channels_last && RANK(IN(i)) > moved) moved = RANK(IN(i));
    }
    if (moved == 0 || moved < rank) return true;
    c->moved_rank = rank;
    for (int i = 0; i < c->num_inputs; i++) {
        if (!is_data(c, i) || (ivyc_size(IN(i)) == 1 && RANK(IN(i)) < rank)) continue;
        c->in[i] = (struct held){.tensor = to_channels_last(&c->in[i], rank)};
        if (!c->in[i].tensor) return false;
    }
    return true;
}

static bool widen_inputs(struct call *c) {
    const struct operator_record *record = c->node->record;
    bool keeps_halves = record->flags & NARROW || !record->function;
    for (int i = 1; i < c->num_inputs && record->binary; i++)
        if (DTYPE(IN(i)) != DTYPE(IN(0)))
            return fail_call(c, IVYC_ERROR_DTYPE, "its inputs are %s and %s",
                             ivyc_dtype_name(DTYPE(IN(0))), ivyc_dtype_name(DTYPE(IN(i))));
    for (int i = 0; i < c->num_inputs && record->flags & ARITHMETIC; i++) {
        ivyc_dtype dtype = is_data(c, i) ? DTYPE(IN(i)) : IVYC_BOOL;
        if (computes(dtype) || (is_half(dtype) && keeps_halves)) continue;
        c->in[i] =
            (struct held){.tensor = ivyc_cast(IN(i), is_half(dtype) ? IVYC_FLOAT32 : IVYC_INT64)};
        if (!c->in[i].tensor) return false;
    }
    return true;
}

/* For any operator that is not structural. */
static bool compute(struct call *c) {
    unsigned flags = c->node->record->flags;
    ivyc_dtype dtype = has_input(c, 0) ? DTYPE(IN(0)) : 0;
    ivyc_tensor *first = choose_layout(c) && widen_inputs(c) ? apply_function(c) : NULL;
    if (!first || c->status != IVYC_OK) return false;
    if (flags & ARITHMETIC && !(flags & OWN_TYPE) && DTYPE(first) != dtype)
        first = ivyc_cast(first, dtype);
    c->out[0].tensor = first;
    for (int o = 0; o < c->num_outputs; o++) {
        if (o > 0 && !wants_output(c, o)) continue;
        if (c->moved_rank > 0 && (o == 0 || !(flags & SPATIAL))) {
            c->out[o].channels_last = c->out[o].tensor;
            c->out[o].tensor = move_axis(c->out[o].tensor, c->moved_rank - 1, 1);
        }
        if (!c->out[o].tensor) return false;
    }
    return true;
}

static ivyc_status compute_constants(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    (void)inputs;
    struct call *c = user;
    if (!compute(c)) return c->status != IVYC_OK ? c->status : ivyc_last_status();
    for (int o = 0; o < c->num_outputs; o++) outputs[o] = c->out[wants_output(c, o) ? o : 0].tensor;
    return IVYC_OK;
}

static bool precompute(struct call *c) {
    ivyc_tensor **outputs = call_memory(c, c->num_outputs, sizeof(ivyc_tensor *));
    if (!outputs || ivyc_precompute(IVYC_FUNCTION(compute_constants, c, 0, c->num_outputs), NULL,
                                    outputs) != IVYC_OK)
        return false;
    for (int o = 0; o < c->num_outputs; o++)
        c->out[o] = (struct held){.tensor = outputs[o], .is_known = true};
    return true;
}

/* Large constants are left to the compiler, which need not store what is made from them. */
static bool can_precompute(const struct call *c) {
    bool is_setting = false;
    for (int o = 0; o < c->num_outputs; o++)
        is_setting |= wants_output(c, o) && c->node->outputs[o]->is_setting;
    for (int i = 0; i < c->num_inputs; i++)
        if (has_input(c, i) && !has_bit(c->node->record->only_sees, i) &&
            (!c->in[i].is_known || (!is_setting && ivyc_size(IN(i)) > LARGEST_FOLDED)))
            return false;
    return !(c->node->record->flags & RANDOM);
}

static bool run_call(struct call *c) {
    const struct node *node = c->node;
    if (--c->run->nodes_left < 0)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED, "the model would run more than %d nodes",
                         MOST_NODES_RUN);
    if (!(c->in = call_memory(c, c->num_inputs + c->num_outputs, sizeof *c->in))) return false;
    c->out = c->in + c->num_inputs;
    bool has_sequence = false;
    for (int i = 0; i < c->num_inputs; i++) {
        if (node->inputs[i]) c->in[i] = c->run->values[node->inputs[i]->number];
        has_sequence |= c->in[i].sequence != NULL;
    }
    if (has_sequence && is_operator(node, "Identity")) {
        c->out[0] = c->in[0];
        return true;
    }
    if (node->record->flags & STRUCTURAL) return node->record->function(c) && c->status == IVYC_OK;
    if (has_sequence)
        return fail_call(c, IVYC_ERROR_DTYPE, "it takes tensors, and was given a sequence");
    return can_precompute(c) ? precompute(c) : compute(c);
}

/* Gives each output handles of its own outside the node's scope, so that they can be freed after
 * their last use. A known value's handle may be shared, and is left to the scope. */
static bool keep_outputs(struct call *c) {
    for (int o = 0; o < c->num_outputs; o++) {
        if (!wants_output(c, o)) continue;
        struct held *held = &c->out[o];
        if (held->tensor && !held->is_known && !(held->tensor = alias_of(held->tensor)))
            return false;
        if (held->channels_last && !(held->channels_last = alias_of(held->channels_last)))
            return false;
        if (held->tensor) ivyc_escape(held->tensor);
        if (held->channels_last) ivyc_escape(held->channels_last);
        for (int i = 0; held->sequence && i < held->sequence->count; i++)
            ivyc_escape(held->sequence->tensors[i]);
        c->run->values[c->node->outputs[o]->number] = *held;
    }
    return true;
}

static void free_spent_inputs(const struct run *run, const struct node *node) {
    for (int i = 0; i < node->num_inputs; i++) {
        const struct value *value = node->inputs[i];
        struct held *held = value && value->maker && value->last_reader == node
                                ? &run->values[value->number]
                                : NULL;
        if (!held || held->is_known) continue;
        ivyc_free(held->tensor);
        ivyc_free(held->channels_last);
        *held = (struct held){0};
    }
}

static bool run_node(struct run *run, const struct node *node) {
    struct call c = {
        .run = run, .node = node, .num_inputs = node->num_inputs, .num_outputs = node->num_outputs};
    ivyc_scope scope = ivyc_scope_begin();
    bool done = run_call(&c) && keep_outputs(&c);
    ivyc_scope_end(scope);
    free_blocks(&c.memory);
    if (done) {
        free_spent_inputs(run, node);
        return true;
    }
    int named = 0;
    while (!node->outputs[named]) named++;
    return FAIL(c.status != IVYC_OK ? c.status : ivyc_last_status(), "%s, which gives '%s': %s",
                node->record->name, SHOWN(node->outputs[named]->name),
                c.status != IVYC_OK ? c.message : ivyc_last_error());
}

bool run_graph(struct run *run, const struct graph *graph) {
    for (int i = 0; i < graph->num_initialisers; i++) {
        const struct value *value = graph->initialisers[i];
        run->values[value->number] =
            (struct held){.tensor = value->tensor, .is_known = !value->parameter};
    }
    for (int n = 0; n < graph->num_nodes; n++)
        if (!run_node(run, graph->nodes[n])) return false;
    return true;
}

static bool check_input(const struct value *input, const ivyc_tensor *x) {
    const Onnx__TypeProto__Tensor *type = tensor_type(input->type);
    const Onnx__TensorShapeProto *declared = type ? type->shape : NULL;
    ivyc_ints shape = ivyc_shape(x);
    if (shape.count < 0) return false;
    bool fits = !declared || declared->n_dim == (size_t)shape.count;
    for (int axis = 0; declared && axis < shape.count && fits; axis++)
        fits = fixed_length(declared->dim[axis]) < 0 ||
               fixed_length(declared->dim[axis]) == shape.values[axis];
    if (fits && (!type || !type->elem_type || dtype_for(type->elem_type) == DTYPE(x))) return true;
    char lengths[MOST_AXES * sizeof "-9223372036854775808, "] = "";
    for (int axis = 0, at = 0; axis < shape.count; axis++)
        at += snprintf(lengths + at, sizeof lengths - (size_t)at, "%s%" PRId64, axis ? ", " : "",
                       shape.values[axis]);
    return FAIL(fits ? IVYC_ERROR_DTYPE : IVYC_ERROR_SHAPE,
                "input '%s' is %s [%s]; the model takes %s", SHOWN(input->name),
                ivyc_dtype_name(DTYPE(x)), lengths, show_type(input->type).text);
}

static ivyc_status pass_on(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = inputs[0];
    return IVYC_OK;
}

static bool take_input(struct run *run, const struct value *input, ivyc_tensor *x) {
    struct held *held = &run->values[input->number];
    const Onnx__TypeProto__Tensor *type = tensor_type(input->type);
    const char *backend = ivyc_get_backend(x);
    if (!backend) return false;
    if (!*backend)
        x = ivyc_cast(x, type && type->elem_type ? dtype_for(type->elem_type) : DTYPE(x));
    *held = (struct held){.tensor = x, .is_known = input->is_setting};
    if (!check_input(input, x)) return false;
    if (!input->is_setting ||
        ivyc_precompute(IVYC_FUNCTION(pass_on, NULL, 1, 1), &x, &held->tensor) == IVYC_OK)
        return true;
    return ivyc_last_status() == IVYC_ERROR_ARGUMENT &&
           FAIL(IVYC_ERROR_ARGUMENT,
                "shapes depend on the values of input '%s', so a compiled function or a transform "
                "must pass it "
                "an ivyc_constant",
                SHOWN(input->name));
}

static bool run_whole(struct run *run, ivyc_tensor *const *inputs, ivyc_tensor **results) {
    const struct graph *graph = run->model->graph;
    for (int i = 0; i < graph->num_inputs; i++)
        if (!take_input(run, graph->inputs[i], inputs[i])) return false;
    if (!run_graph(run, graph)) return false;
    for (int o = 0; o < graph->num_outputs; o++) {
        const struct held *held = &run->values[graph->outputs[o]->number];
        if (held->sequence)
            return FAIL(IVYC_ERROR_UNSUPPORTED, "output '%s' is a sequence",
                        SHOWN(graph->outputs[o]->name));
        if (!(results[o] = alias_of(held->tensor))) return false;
    }
    return true;
}

ivyc_status run_model(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *model) {
    struct run run = {.model = model, .nodes_left = MOST_NODES_RUN};
    int count = run.model->graph->num_outputs;
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor **results = NEW(&run.memory, ivyc_tensor *, count);
    run.values = NEW(&run.memory, struct held, run.model->num_values);
    bool done = results && run.values && run_whole(&run, inputs, results);
    for (int o = 0; o < count && done; o++) outputs[o] = ivyc_escape(results[o]);
    ivyc_scope_end(scope);
    free_blocks(&run.memory);
    return done ? IVYC_OK : ivyc_fail(ivyc_last_status(), "onnx: %s", ivyc_last_error());
}
