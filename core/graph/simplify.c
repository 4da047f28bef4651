#include "core/graph/simplify.h"

#include "core/graph/body.h"
#include "core/graph/execute.h"
#include "core/graph/transfer.h"

#include <stdlib.h>
#include <string.h>

/* A larger constant is cheaper to compute in a fused kernel than to keep and load. */
enum { LARGEST_FOLDED = 1024 };

struct simplifier {
    struct graph *graph;
    int *same;            /* for each value, the first that is known to equal it */
    int *nodes, *scalars; /* hash tables: 1 + the place of a node, or of a literal scalar */
    uint64_t *bits;       /* of each literal scalar in that table */
    size_t mask;
    bool may_not_run;
};

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001B3U;
    return hash ^ hash >> 32;
}

static bool alike(const ivyc_tensor *a, const ivyc_tensor *b) {
    return a->backend == b->backend && dtype_of(a) == dtype_of(b) &&
           same_ints(shape_of(a), shape_of(b));
}

static bool is_literal(const ivyc_tensor *x) { return x->storage && x->flags & TENSOR_LITERAL; }

static int first_equal_scalar(const struct simplifier *s, int value) {
    const ivyc_tensor *x = s->graph->values[value];
    uint64_t *bits = &s->bits[value];
    if (!is_literal(x) || rank_of(x) > 0 || !read_first_bits(x, bits)) return value;
    for (size_t at = mix(dtype_of(x), bits, sizeof *bits) & s->mask;; at = (at + 1) & s->mask) {
        if (!s->scalars[at]) s->scalars[at] = value + 1;
        const ivyc_tensor *other = s->graph->values[s->scalars[at] - 1];
        if (alike(x, other) && *bits == s->bits[s->scalars[at] - 1]) return s->scalars[at] - 1;
    }
}

static bool equal_nodes(const struct graph *graph, const struct node *a, const struct node *b) {
    return a->op.primitive == b->op.primitive && a->num_inputs == b->num_inputs &&
           a->op.size == b->op.size &&
           memcmp(a->inputs, b->inputs, (size_t)a->num_inputs * sizeof(int)) == 0 &&
           memcmp(a->op.parameters, b->op.parameters, a->op.size) == 0 &&
           alike(graph->values[a->first_output], graph->values[b->first_output]);
}

/* The earlier node that computes the same, or else the node at this place. */
static const struct node *first_equal_node(const struct simplifier *s, int place) {
    const struct node *node = &s->graph->nodes[place];
    const ivyc_tensor *output = s->graph->values[node->first_output];
    uint64_t hash = mix((uintptr_t)node->op.primitive + (uint64_t)output->view.count, node->inputs,
                        (size_t)node->num_inputs * sizeof(int));
    for (size_t at = mix(hash, node->op.parameters, node->op.size) & s->mask;;
         at = (at + 1) & s->mask) {
        if (!s->nodes[at]) s->nodes[at] = place + 1;
        if (equal_nodes(s->graph, node, &s->graph->nodes[s->nodes[at] - 1]))
            return &s->graph->nodes[s->nodes[at] - 1];
    }
}

static void mark_folded(const struct simplifier *s, const struct node *node) {
    for (int value = node->first_output; value < node->first_output + node->num_outputs; value++) {
        s->graph->values[value]->flags = TENSOR_CONSTANT | TENSOR_LITERAL;
        s->same[value] = first_equal_scalar(s, value);
    }
}

/* A result that is empty, or that an empty input makes a sum of no terms, is zeros. */
static bool fold_to_zeros(const struct simplifier *s, const struct node *node) {
    for (int i = 0; i < node->num_outputs; i++)
        if (!alias_zeros(s->graph->values[node->first_output + i])) return false;
    mark_folded(s, node);
    return true;
}

static bool can_fold(const struct simplifier *s, const struct node *node) {
    const struct graph *graph = s->graph;
    const struct primitive *primitive = node->op.primitive;
    if (primitive->control || (switches.check_nan && !primitive->execute) ||
        (s->may_not_run && primitive->effects & MAY_FAIL && primitive->fusion != FUSE_TRANSFER))
        return false;
    const ivyc_tensor *output = graph->values[node->first_output];
    /* These two take no memory of their own, however large. */
    bool shares = primitive->fusion == FUSE_VIEW || (primitive->fusion == FUSE_RESHAPE &&
                                                     alike(output, graph->values[node->inputs[0]]));
    if (primitive->compose || (!shares && output->view.count > LARGEST_FOLDED)) return false;
    for (int i = 0; i < node->num_inputs; i++)
        if (!is_literal(graph->values[node->inputs[i]])) return false;
    return true;
}

static bool fold(const struct simplifier *s, const struct node *node) {
    const ivyc_tensor **inputs = scratch_allocate((size_t)node->num_inputs * sizeof(ivyc_tensor *));
    if (!inputs) return false;
    for (int i = 0; i < node->num_inputs; i++) inputs[i] = s->graph->values[node->inputs[i]];
    ivyc_status status = execute(&node->op, inputs, node->num_inputs,
                                 &s->graph->values[node->first_output], node->num_outputs);
    scratch_release(inputs);
    if (status == IVYC_OK) mark_folded(s, node);
    return status == IVYC_OK;
}

/* Rewrites the node that has been moved to place *kept, and counts it if it is still needed. */
static bool simplify_node(const struct simplifier *s, int *kept) {
    struct graph *graph = s->graph;
    const struct node *node = &graph->nodes[*kept];
    const struct primitive *primitive = node->op.primitive;
    bool empty_input = false;
    for (int i = 0; i < node->num_inputs; i++) {
        node->inputs[i] = s->same[node->inputs[i]];
        empty_input |= graph->values[node->inputs[i]]->view.count == 0;
    }
    if (primitive->fusion == FUSE_IDENTITY || (primitive->effects & WRITES && empty_input)) {
        s->same[node->first_output] = node->inputs[0];
        return true;
    }
    if (!may_vary(node)) {
        if (!primitive->control &&
            (empty_input || graph->values[node->first_output]->view.count == 0))
            return fold_to_zeros(s, node);
        if (can_fold(s, node)) return fold(s, node);
        const struct node *first = first_equal_node(s, *kept);
        for (int i = 0; i < node->num_outputs; i++)
            s->same[node->first_output + i] = first->first_output + i;
        if (first != node) return true;
    }
    ++*kept;
    return true;
}

/* Draws and external calls stay. `needed` has room for a flag on each value. */
static void remove_dead_code(struct trace *trace, int *needed) {
    struct graph *graph = &trace->graph;
    memset(needed, 0, (size_t)graph->num_values * sizeof *needed);
    for (int i = 0; i < trace->num_outputs; i++) needed[trace->outputs[i]] = true;
    for (int i = 0; i < trace->num_variables; i++) needed[trace->variables[i].last] = true;
    int first_kept = graph->num_nodes;
    for (int n = graph->num_nodes - 1; n >= 0; n--) {
        const struct node *node = &graph->nodes[n];
        bool live = must_run(node);
        for (int i = 0; i < node->num_outputs; i++) live |= needed[node->first_output + i];
        for (int i = 0; i < node->num_inputs && live; i++) needed[node->inputs[i]] = true;
        if (live) graph->nodes[--first_kept] = *node;
    }
    graph->num_nodes -= first_kept;
    for (int n = 0; n < graph->num_nodes; n++) graph->nodes[n] = graph->nodes[first_kept + n];
    for (int value = 0; value < graph->num_values; value++) {
        ivyc_tensor *x = graph->values[value];
        if (needed[value] || !x->storage) continue;
        storage_release(x->storage);
        x->storage = NULL;
    }
}

bool simplify(struct trace *trace) {
    struct graph *graph = &trace->graph;
    size_t values = (size_t)graph->num_values, capacity = 16;
    while (capacity < 2 * values) capacity *= 2;
    uint64_t *bits =
        allocate_items(1, values * sizeof *bits + (values + 2 * capacity) * sizeof(int));
    if (!bits) return false;
    int *memory = (int *)(bits + values);
    remove_dead_code(trace, memory); /* first too, so that folding never fails on unused work */
    struct simplifier s = {graph, memory,       memory + values,   memory + values + capacity,
                           bits,  capacity - 1, trace->may_not_run};
    for (int value = 0; value < graph->num_values; value++)
        s.same[value] = first_equal_scalar(&s, value);

    bool going = true;
    int kept = 0;
    for (int n = 0; n < graph->num_nodes && going; n++) {
        graph->nodes[kept] = graph->nodes[n];
        going = simplify_node(&s, &kept);
    }
    graph->num_nodes = kept;
    for (int i = 0; i < trace->num_outputs; i++) trace->outputs[i] = s.same[trace->outputs[i]];
    for (int i = 0; i < trace->num_variables; i++)
        trace->variables[i].last = s.same[trace->variables[i].last];
    if (going) remove_dead_code(trace, memory);
    free(bits);
    return going;
}
