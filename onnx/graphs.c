/* Connects each name to its value, in a graph and in the bodies of its nodes, and orders the nodes.
 */
#include "onnx/model.h"

#include <search.h>
#include <string.h>

enum { DEEPEST_BODY = 16 };

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct value *)a)->name, ((const struct value *)b)->name);
}

static struct value *find_in(const struct graph *graph, const char *name) {
    struct value *const *found = tfind(&(struct value){.name = name}, &graph->names, by_name);
    return found ? *found : NULL;
}

static struct value *declare(struct ivyc_onnx *model, struct graph *graph, const char *name) {
    struct value *value = NULL;
    if (!name || !*name) {
        ivyc_fail(IVYC_ERROR_IO, "an input or an initialiser has no name");
    } else if (find_in(graph, name)) {
        ivyc_fail(IVYC_ERROR_IO, "two values are named '%s'", SHOWN(name));
    } else if ((value = NEW(&model->memory, struct value, 1))) {
        *value = (struct value){.name = name, .number = model->num_values++, .graph = graph};
        if (tsearch(value, &graph->names, by_name)) return value;
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the names");
    }
    return NULL;
}

/* A value of an outer graph is noted as a capture of the node there that leads here. */
static struct value *resolve(struct ivyc_onnx *model, const struct graph *graph, const char *name) {
    for (struct node *through = NULL; graph && name;
         through = graph->owner, graph = through ? through->graph : NULL) {
        struct value *value = find_in(graph, name);
        if (!value) continue;
        if (!through) return value;
        struct capture *capture = NEW(&model->memory, struct capture, 1);
        if (!capture) return NULL;
        *capture = (struct capture){value, through->captures};
        through->captures = capture;
        return value;
    }
    ivyc_fail(IVYC_ERROR_IO, "'%s' is used, but nothing gives it", SHOWN(name));
    return NULL;
}

/* Older files list initialisers among the inputs too. */
static bool declare_sources(struct ivyc_onnx *model, struct graph *graph) {
    const Onnx__GraphProto *proto = graph->proto;
    for (size_t i = 0; i < proto->n_initializer; i++) {
        struct value *value = declare(model, graph, proto->initializer[i]->name);
        if (!value) return false;
        value->initialiser = proto->initializer[i];
        graph->initialisers[graph->num_initialisers++] = value;
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++)
        if (!refuse(model, "sparse initialisers") ||
            !declare(model, graph,
                     proto->sparse_initializer[i]->values
                         ? proto->sparse_initializer[i]->values->name
                         : NULL))
            return false;
    for (size_t i = 0; i < proto->n_input; i++) {
        const char *name = proto->input[i]->name;
        struct value *value = name ? find_in(graph, name) : NULL;
        if (value && value->initialiser) continue;
        if (!(value = declare(model, graph, name))) return false;
        value->type = proto->input[i]->type;
        graph->inputs[graph->num_inputs++] = value;
    }
    return true;
}

/* An empty name leaves an operand out. Those at the end are not counted. */
static int count_given(char *const *names, size_t count) {
    while (count > 0 && !*names[count - 1]) count--;
    return (int)count;
}

static bool declare_node(struct ivyc_onnx *model, struct graph *graph, struct node *node) {
    const Onnx__NodeProto *proto = node->proto;
    if (!proto->op_type) return MALFORMED("a node has no operator");
    if (proto->n_input > MOST_OPERANDS || proto->n_output > MOST_OPERANDS ||
        proto->n_attribute > MOST_OPERANDS)
        return MALFORMED("a %s has more than %d inputs, outputs or attributes",
                         SHOWN(proto->op_type), MOST_OPERANDS);
    node->num_inputs = count_given(proto->input, proto->n_input);
    node->num_outputs = (int)proto->n_output;
    node->inputs = NEW(&model->memory, struct value *, node->num_inputs + node->num_outputs);
    if (!node->inputs) return false;
    node->outputs = node->inputs + node->num_inputs;
    for (int o = 0; o < node->num_outputs; o++) {
        if (!*proto->output[o]) continue;
        if (!(node->outputs[o] = declare(model, graph, proto->output[o]))) return false;
        node->outputs[o]->maker = node;
    }
    return true;
}

static struct graph *build_graph(struct ivyc_onnx *model, const Onnx__GraphProto *proto,
                                 struct node *owner, int depth);

static bool connect_node(struct ivyc_onnx *model, struct node *node, int depth) {
    static const char *const bodies[][2] = {{"body", "then_branch"},
                                            {"else_branch", "else_branch"}};
    for (int i = 0; i < node->num_inputs; i++)
        if (*node->proto->input[i] &&
            !(node->inputs[i] = resolve(model, node->graph, node->proto->input[i])))
            return false;
    for (int i = 0; i < 2; i++) {
        const Onnx__AttributeProto *body = find_attribute(node->proto, bodies[i][0]);
        if (!body) body = find_attribute(node->proto, bodies[i][1]);
        if (body && body->g && !(node->bodies[i] = build_graph(model, body->g, node, depth + 1)))
            return false;
    }
    return true;
}

/* A node whose makers are being ordered. */
struct visit {
    struct node *node;
    int next_input;
    const struct capture *next_capture;
};

/* The next value that the node reads, which may be NULL. False when there is no other. */
static bool next_read(struct visit *visit, const struct value **value) {
    if (visit->next_input < visit->node->num_inputs) {
        *value = visit->node->inputs[visit->next_input++];
    } else if (visit->next_capture) {
        *value = visit->next_capture->value;
        visit->next_capture = visit->next_capture->next;
    } else {
        return false;
    }
    return true;
}

/* ONNX asks for the nodes in order, but tools that edit graphs do not all keep to that. */
static bool order_nodes(struct graph *graph, struct node *nodes, int count, struct blocks *memory) {
    enum state { WAITING, OPEN, DONE } *states = NEW(memory, enum state, count);
    struct visit *stack = NEW(memory, struct visit, count);
    if (!states || !stack) return false;
    for (int first = 0, depth = 0; first < count; first++) {
        if (states[first] == DONE) continue;
        states[first] = OPEN;
        stack[depth++] = (struct visit){&nodes[first], 0, nodes[first].captures};
        while (depth > 0) {
            const struct value *value;
            if (!next_read(&stack[depth - 1], &value)) {
                struct node *node = graph->nodes[graph->num_nodes++] = stack[--depth].node;
                states[node - nodes] = DONE;
            } else if (value && value->graph == graph && value->maker &&
                       states[value->maker - nodes] != DONE) {
                if (states[value->maker - nodes] == OPEN)
                    return MALFORMED("its graph has a cycle: '%s' depends on itself",
                                     SHOWN(value->name));
                states[value->maker - nodes] = OPEN;
                stack[depth++] = (struct visit){value->maker, 0, value->maker->captures};
            }
        }
    }
    return true;
}

static bool fill_graph(struct ivyc_onnx *model, struct graph *graph, int depth) {
    const Onnx__GraphProto *proto = graph->proto;
    if (depth > DEEPEST_BODY)
        return MALFORMED("its loops and branches are nested over %d deep", DEEPEST_BODY);
    if (proto->n_node > (size_t)(MOST_NODES - model->num_nodes) ||
        proto->n_initializer > MOST_NODES)
        return MALFORMED("it has more than %d nodes or initialisers", MOST_NODES);
    int count = (int)proto->n_node;
    model->num_nodes += count;
    struct node *nodes = NEW(&model->memory, struct node, count);
    if (!nodes || !(graph->nodes = NEW(&model->memory, struct node *, count)) ||
        !(graph->inputs = NEW(&model->memory, struct value *, proto->n_input)) ||
        !(graph->outputs = NEW(&model->memory, struct value *, proto->n_output)) ||
        !(graph->initialisers = NEW(&model->memory, struct value *, proto->n_initializer)) ||
        !declare_sources(model, graph))
        return false;
    if (graph->num_inputs > MOST_OPERANDS || proto->n_output > MOST_OPERANDS)
        return MALFORMED("a graph has more than %d inputs or outputs", MOST_OPERANDS);
    for (int n = 0; n < count; n++) {
        nodes[n] = (struct node){.proto = proto->node[n], .graph = graph};
        if (!declare_node(model, graph, &nodes[n])) return false;
    }
    for (int n = 0; n < count; n++)
        if (!connect_node(model, &nodes[n], depth)) return false;
    for (size_t o = 0; o < proto->n_output; o++)
        if (!(graph->outputs[graph->num_outputs++] = resolve(model, graph, proto->output[o]->name)))
            return false;
    struct blocks memory = {0};
    bool is_ordered = order_nodes(graph, nodes, count, &memory);
    free_blocks(&memory);
    return is_ordered;
}

static struct graph *build_graph(struct ivyc_onnx *model, const Onnx__GraphProto *proto,
                                 struct node *owner, int depth) {
    struct graph *graph = NEW(&model->memory, struct graph, 1);
    if (!graph) return NULL;
    struct graph **link = owner ? &owner->graph->next : &model->graph;
    *graph = (struct graph){.proto = proto, .owner = owner, .next = *link};
    *link = graph;
    return fill_graph(model, graph, depth) ? graph : NULL;
}

bool build_graphs(struct ivyc_onnx *model) {
    return build_graph(model, model->proto->graph, NULL, 0) != NULL;
}

static void leave(void *value) { (void)value; }

void free_graphs(struct ivyc_onnx *model) {
    tdestroy(model->refusal_texts, leave);
    for (struct graph *graph = model->graph; graph; graph = graph->next) {
        tdestroy(graph->names, leave);
        for (int i = 0; i < graph->num_initialisers; i++)
            if (!graph->initialisers[i]->parameter) ivyc_free(graph->initialisers[i]->tensor);
        for (int n = 0; n < graph->num_nodes; n++) ivyc_free(graph->nodes[n]->tensor);
    }
}

static void note_reader(struct value *value, const struct node *reader) {
    if (value && value->graph == reader->graph && !value->is_needed) {
        value->is_needed = true;
        value->last_reader = reader;
    }
}

void drop_unused_nodes(struct ivyc_onnx *model) {
    for (struct graph *graph = model->graph; graph; graph = graph->next) {
        for (int o = 0; o < graph->num_outputs; o++)
            if (graph->outputs[o]->graph == graph) graph->outputs[o]->is_needed = true;
        int first_kept = graph->num_nodes;
        for (int n = graph->num_nodes - 1; n >= 0; n--) {
            struct node *node = graph->nodes[n];
            bool is_needed = false;
            for (int o = 0; o < node->num_outputs; o++)
                is_needed |= node->outputs[o] && node->outputs[o]->is_needed;
            if (!is_needed) {
                ivyc_free(node->tensor);
                node->tensor = NULL;
                continue;
            }
            for (int i = 0; i < node->num_inputs; i++) note_reader(node->inputs[i], node);
            for (const struct capture *capture = node->captures; capture; capture = capture->next)
                note_reader(capture->value, node);
            graph->nodes[--first_kept] = node;
        }
        graph->nodes += first_kept;
        graph->num_nodes -= first_kept;
    }
}
