#include "core/compiler/costs.h"

#include "core/compiler/nests.h"

/* In instructions for each element, but for the nest's, which is for each run of it. */
enum {
    LOAD_COST = 1,
    STRIDED_COST = 3,
    DIVISION_COST = 4,
    MATH_COST = 20,
    STORING_COST = 3,
    NEST_COST = 60,
    HIGHEST_COST = 1000
};

/* More copies of a value's code than this are not worth compiling. */
enum { MOST_COPIES = 12 };

bool is_literal_number(const ivyc_tensor *x) {
    if (!x->storage || dtype_of(x) > IVYC_FLOAT64) return false;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (x->dims[axis] > 1 && x->view.strides[axis] != 0) return false;
    return true;
}

static bool is_elementwise(const struct node *node) {
    return node->op.primitive == SLOT_ELEMENTWISE || node->op.primitive == SLOT_ACTIVATION;
}

static bool node_calls_math(const struct build *build, const struct node *node) {
    return is_elementwise(node) &&
           calls_math(settings_of(&node->op)->op, dtype_of(tensor_of(build, node->first_output)));
}

static int own_cost(const struct build *build, const struct node *node) {
    if (!is_elementwise(node)) return 1;
    int op = settings_of(&node->op)->op;
    if (node_calls_math(build, node) || op == IVYC_OP_FLOOR_DIV || op == IVYC_OP_FLOORMOD ||
        op == IVYC_OP_POW)
        return MATH_COST;
    return op == IVYC_OP_DIV || op == IVYC_OP_SQRT ? DIVISION_COST : 1;
}

/* Whether a view's innermost axis skips through its source. */
static bool view_is_strided(const struct build *build, const struct node *node) {
    const struct index_map *map = node->op.parameters;
    const ivyc_tensor *view = tensor_of(build, node->first_output),
                      *source = tensor_of(build, node->inputs[0]);
    int axis = rank_of(view) - 1;
    while (axis >= 0 && view->dims[axis] == 1) axis--;
    if (axis < 0 || map->source[axis] < 0) return false;
    int64_t step = map->step[axis] * ints_product(ints_part(shape_of(source), map->source[axis] + 1,
                                                            rank_of(source)));
    return step < -1 || step > 1;
}

static int cost_of(const struct build *build, const struct node *node) {
    int first = node->num_inputs > 0 ? build->values[node->inputs[0]].cost : 0;
    const ivyc_tensor *output = tensor_of(build, node->first_output);
    switch (node->op.primitive) {
    case PRIMITIVE_VIEW:
        return first == LOAD_COST && view_is_strided(build, node) ? LOAD_COST + STRIDED_COST
                                                                  : first;
    case PRIMITIVE_RESHAPE:
    case PRIMITIVE_STOP_GRADIENT: return first;
    case SLOT_COPY:
        if (dtype_of(output) == dtype_of(tensor_of(build, node->inputs[0]))) return first;
        break;
    case SLOT_ELEMENTWISE:
    case SLOT_ACTIVATION:
    case PRIMITIVE_TRANSFER: break;
    default: return LOAD_COST;
    }
    int cost = own_cost(build, node);
    for (int i = 0; i < node->num_inputs; i++) {
        /* A smaller operand will be hoisted or stored, whatever it costs. */
        int operand = build->values[node->inputs[i]].cost;
        cost += tensor_of(build, node->inputs[i])->view.count < output->view.count && operand > 0
                    ? LOAD_COST
                    : operand;
    }
    return cost < HIGHEST_COST ? cost : HIGHEST_COST;
}

void estimate_costs(struct build *build) {
    const struct graph *graph = build->graph;
    for (int value = 0; value < graph->num_values; value++)
        build->values[value].cost = is_literal_number(graph->values[value]) ? 0 : LOAD_COST;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        if (is_in_prologue(build, node)) continue;
        build->values[node->first_output].cost = cost_of(build, node);
        for (int i = 0; i < node->num_outputs; i++)
            build->values[node->first_output + i].node = node;
    }
}

/* A term is computed outside the loops inside the innermost that it follows. */
static double evaluations(const struct term *term, int rank) {
    int innermost = -1;
    for (int axis = 0; axis < rank; axis++)
        if (term->map.loop[axis] > innermost) innermost = (int)term->map.loop[axis];
    return (double)ints_product(ints_part(as_ints(&term->nest->loops), 0, innermost + 1));
}

bool is_worth_storing(const struct build *build, int value) {
    const struct value *state = &build->values[value];
    const ivyc_tensor *x = tensor_of(build, value);
    bool is_view = state->node->op.primitive == PRIMITIVE_VIEW;
    double count = (double)x->view.count, repeats = -count;
    int copies = 0;
    for (const struct term *term = state->terms; term; term = term->next, copies++) {
        if (!is_view && term->nest->num_terms >= MOST_TERMS) return true;
        repeats += evaluations(term, rank_of(x));
    }
    /* A view is stored only to pack it. Whether to store what lies under it is decided there. */
    int saving = state->cost - (is_view ? build->values[state->node->inputs[0]].cost : LOAD_COST);
    /* Two copies of a math call might round differently, and a value must equal itself. */
    if (!is_view && (copies > MOST_COPIES || (copies > 1 && node_calls_math(build, state->node))))
        return true;
    /* Bytes among wider elements keep short loops from vectorising. */
    int storing = dtype_of(x) == IVYC_BOOL ? 4 * STORING_COST : STORING_COST;
    return repeats * saving > count * storing + NEST_COST;
}
