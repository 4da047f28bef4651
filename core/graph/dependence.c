#include "core/graph/dependence.h"

#include <string.h>

enum { MARK_BITS = 64 };

unsigned node_dependence(const struct graph *graph, const struct node *node, int output,
                         int input) {
    const struct primitive *primitive = node->op.primitive;
    if (primitive->control && !primitive->control->is_opaque) {
        const struct body *other = body_of(&node->op, 1);
        return *dependence_in(body_of(&node->op, 0), output, input) |
               (other ? *dependence_in(other, output, input) : 0);
    }
    if (output == node->num_outputs) return effects_of(&node->op) & CALLS_OUT ? BY_VALUE : 0;
    if (input == node->num_inputs) return may_vary(node) ? BY_VALUE : 0;
    bool flows = primitive->gradient != zero_gradient &&
                 is_float(dtype_of(graph->values[node->inputs[input]])) &&
                 is_float(dtype_of(graph->values[node->first_output + output]));
    return flows ? BY_VALUE | BY_GRADIENT : BY_VALUE;
}

uint64_t marks_reaching(const struct graph *graph, const struct node *node, int output,
                        enum dependence how, uint64_t called_out, const uint64_t *marks) {
    uint64_t all = 0;
    for (int i = 0; i <= node->num_inputs; i++) {
        uint64_t more = i < node->num_inputs ? marks[node->inputs[i]] : called_out;
        if (more & ~all && node_dependence(graph, node, output, i) & how) all |= more;
    }
    return all;
}

void spread_marks(const struct graph *graph, enum dependence how, uint64_t called_out,
                  uint64_t *marks) {
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        for (int o = 0; o < node->num_outputs; o++)
            marks[node->first_output + o] = marks_reaching(graph, node, o, how, called_out, marks);
    }
}

void mark_inputs(const struct graph *graph, const struct node *node, enum dependence how,
                 const bool *wanted, bool *needed) {
    for (int o = 0; o <= node->num_outputs; o++)
        for (int i = 0; i < node->num_inputs && (o == node->num_outputs || wanted[o]); i++)
            if (node_dependence(graph, node, o, i) & how) needed[node->inputs[i]] = true;
}

/* Fills the columns from `first`, as many as a mark has bits. */
static void fill_columns(const struct body *body, enum dependence how, int first, uint64_t *marks) {
    const struct trace *trace = &body->trace;
    const struct graph *graph = &trace->graph;
    int end = trace->num_inputs < first + MARK_BITS ? trace->num_inputs + 1 : first + MARK_BITS;
    uint64_t called_out = 0, for_calls = 0;
    memset(marks, 0, (size_t)graph->num_values * sizeof *marks);
    for (int i = first; i < end; i++) {
        uint64_t bit = UINT64_C(1) << (i - first);
        if (i == trace->num_inputs)
            called_out = bit;
        else if (how == BY_VALUE || is_float(dtype_of(input_model(body, i))))
            marks[trace->inputs[i].value] |= bit;
    }
    spread_marks(graph, how, called_out, marks);
    for (int n = 0; n < graph->num_nodes && body->effects & CALLS_OUT; n++)
        for_calls |= marks_reaching(graph, &graph->nodes[n], graph->nodes[n].num_outputs, how,
                                    called_out, marks);
    for (int o = 0; o <= trace->num_outputs; o++) {
        uint64_t reached = o < trace->num_outputs ? marks[trace->outputs[o]] : for_calls;
        for (int i = first; i < end; i++)
            if (reached >> (i - first) & 1) *dependence_in(body, o, i) |= how;
    }
}

/* What depends on a carried value depends on all that its earlier steps did. */
static void follow_steps(const struct body *body) {
    const struct trace *trace = &body->trace;
    for (int o = 0; o <= trace->num_outputs && body->conditional; o++)
        if (o < trace->num_outputs || body->effects & CALLS_OUT)
            *dependence_in(body, o, 0) |= BY_VALUE;
    for (int c = 0; c < body->num_carried; c++) {
        *dependence_in(body, c, c) |=
            is_float(dtype_of(input_model(body, c))) ? BY_VALUE | BY_GRADIENT : BY_VALUE;
        for (int o = 0; o <= trace->num_outputs; o++) {
            uint8_t through = *dependence_in(body, o, c);
            for (int i = 0; i <= trace->num_inputs && through; i++)
                *dependence_in(body, o, i) |= through & *dependence_in(body, c, i);
        }
    }
}

bool find_dependence(struct body *body) {
    struct trace *trace = &body->trace;
    uint64_t *marks = SCOPE_NEW(uint64_t, trace->graph.num_values);
    body->dependence = arena_allocate(&trace->graph.arena, ((size_t)trace->num_outputs + 1) *
                                                               ((size_t)trace->num_inputs + 1));
    if (!marks || !body->dependence) return false;
    for (int first = 0; first <= trace->num_inputs; first += MARK_BITS) {
        fill_columns(body, BY_VALUE, first, marks);
        fill_columns(body, BY_GRADIENT, first, marks);
    }
    follow_steps(body);
    return true;
}
