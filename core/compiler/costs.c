#include "core/compiler/costs.h"

#include "core/compiler/nests.h"

#include <math.h>

/* In instructions for each element. */
enum { LOAD_COST = 1, STRIDED_COST = 3, STORING_COST = 3, HIGHEST_COST = 1000 };

/* More copies of a value's code than this are not worth compiling. */
enum { MOST_COPIES = 12 };

bool is_literal_number(const ivyc_tensor *x) {
    if (!x->storage || !computes(dtype_of(x))) return false;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (x->dims[axis] > 1 && x->view.strides[axis] != 0) return false;
    return true;
}

static bool node_calls_math(const struct build *build, const struct node *node) {
    return fusion_of(node) == FUSE_ELEMENTWISE &&
           calls_math(settings_of(&node->op)->op, dtype_of(tensor_of(build, node->first_output)));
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
    switch (fusion_of(node)) {
    case FUSE_VIEW:
        return first == LOAD_COST && view_is_strided(build, node) ? LOAD_COST + STRIDED_COST
                                                                  : first;
    case FUSE_RESHAPE: return first;
    case FUSE_CAST:
        if (dtype_of(output) == dtype_of(tensor_of(build, node->inputs[0]))) return first;
        break;
    case FUSE_ELEMENTWISE:
    case FUSE_TRANSFER: break;
    default: return LOAD_COST;
    }
    int cost = node->op.primitive->kernel_cost;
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
    bool is_view = fusion_of(state->node) == FUSE_VIEW;
    double count = (double)x->view.count, repeats = -count;
    int copies = 0, on_edges = 0;
    for (const struct term *term = state->terms; term; term = term->next) {
        ++*(term->nest->is_edge ? &on_edges : &copies);
        if (!is_view && term->nest->num_terms >= MOST_TERMS) return true;
        repeats += evaluations(term, rank_of(x));
    }
    /* A view is stored only to pack it. Whether to store what lies under it is decided there. */
    int saving = state->cost - (is_view ? build->values[state->node->inputs[0]].cost : LOAD_COST);
    /* Two copies of a math call might round differently, and a value must equal itself. */
    bool may_repeat = copies > 1 || (on_edges > 0 && repeats > 0);
    if (!is_view && (copies > MOST_COPIES || (may_repeat && node_calls_math(build, state->node))))
        return true;
    /* Bytes among wider elements keep short loops from vectorising. */
    int storing = dtype_of(x) == IVYC_BOOL ? 4 * STORING_COST : STORING_COST;
    return repeats * saving > count * storing + NEST_COST;
}

double product_cost(int64_t rows, int64_t depth, int64_t columns, ivyc_dtype dtype) {
    int lanes = lanes_of(dtype);
    while (lanes > columns) lanes /= 2;
    return NEST_COST / 2.0 + (double)rows * (double)(depth + 1) * ceil((double)columns / lanes);
}

/* A tile reads rows of the second factor again and again, so they must stay in the first cache. If
 * they are not adjacent it packs them, which takes a few rows to pay for. */
bool prefers_tiles(const struct build *build, const struct node *node, bool has_adjacent_rows) {
    enum { MOST_FACTOR_BYTES = 16 << 10, FEWEST_PACKED_ROWS = 4, MOST_PRODUCTS = 1 << 18 };
    const ivyc_tensor *b = tensor_of(build, node->inputs[1]),
                      *y = tensor_of(build, node->first_output);
    int64_t rows = length_of(y, -2), factor = length_of(b, -2) * length_of(b, -1);
    return !build->program->device && !build->program->portable && is_float(dtype_of(y)) &&
           length_of(y, -1) > 1 && rank_of(y) < KERNEL_RANK - 1 &&
           factor * b->view.item_size <= MOST_FACTOR_BYTES && rows <= MOST_PRODUCTS / factor &&
           (has_adjacent_rows || rows >= FEWEST_PACKED_ROWS);
}

bool is_call_cheaper(const struct primitive *primitive, int64_t elements, int64_t stored) {
    double saving = (double)(primitive->kernel_cost - primitive->slot_cost) * (double)elements;
    return primitive->slot_cost > 0 && saving > CALL_COST + STORING_COST * (double)stored;
}

bool prefers_slot(const struct build *build, const struct node *node) {
    /* A device's slots for these are generated kernels too. */
    if (build->program->device || build->program->portable || node->op.primitive->slot_cost == 0)
        return false;
    const ivyc_tensor *output = tensor_of(build, node->first_output);
    if (fusion_of(node) == FUSE_ELEMENTWISE)
        return is_float(dtype_of(output)) && !is_scalar(output) &&
               is_call_cheaper(node->op.primitive, output->view.count,
                               node->num_inputs * output->view.count);
    /* A reduction's kernel can share its pass over memory with the input's maker or other readers.
     */
    const struct value *input = &build->values[node->inputs[0]];
    return !input->node && !input->terms && !input->pieces &&
           is_call_cheaper(node->op.primitive, tensor_of(build, node->inputs[0])->view.count, 0);
}
