/* The fusion pass. It visits the nodes from last to first, so that on reaching a value it knows
 * every way in which the value is wanted: as terms of nests, and as pieces of other buffers. It
 * then either hands those on to the node's inputs, or stores the value and turns them into loads.
 */
#include "core/compiler/assemblies.h"
#include "core/compiler/constants.h"
#include "core/compiler/costs.h"
#include "core/compiler/draws.h"
#include "core/compiler/layers.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/transfer.h"

enum { MOST_PIECES = 64, LONGEST_VIEW_CHAIN = 64, FEW_WANTS = 64 };

static struct term *take_terms(struct build *build, int value) {
    struct term *terms = build->values[value].terms;
    build->values[value].terms = NULL;
    return terms;
}

static struct piece *take_pieces(struct build *build, int value) {
    struct piece *pieces = build->values[value].pieces;
    build->values[value].pieces = NULL;
    return pieces;
}

/* Loops over a list whose entries the body links into other lists. */
#define FOR_EACH(type, entry, list)                                                                \
    for (type *entry = (list), *following; entry && (following = entry->next, true);               \
         entry = following)

static void link_piece(struct build *build, struct piece *piece, int value) {
    piece->next = build->values[value].pieces;
    build->values[value].pieces = piece;
}

static bool add_piece(struct build *build, const struct piece *piece, int value) {
    struct piece *copy = ARENA_NEW(&build->arena, struct piece, 1);
    if (!copy) return false;
    *copy = *piece;
    link_piece(build, copy, value);
    return true;
}

/* The piece that fills a value's own buffer. */
static struct piece whole_piece(const struct build *build, int value) {
    ivyc_ints shape = shape_of(tensor_of(build, value));
    struct piece piece = {
        .access = dense_place(value, shape), .map = map_over(shape), .fold = NO_FOLD};
    dims_set(&piece.loops, shape);
    return piece;
}

static bool place_pieces(struct build *build, int value) {
    FOR_EACH(struct piece, piece, take_pieces(build, value))
        if (!place_piece(build, *piece, value)) return false;
    return true;
}

static bool load_all(struct build *build, int value, const struct access *place) {
    if (!place_pieces(build, value)) return false;
    FOR_EACH(struct term, term, take_terms(build, value))
        if (!define_load(build, term, value, place)) return false;
    return true;
}

/* Where a value lies in its own buffer. */
static struct access own_place(const struct build *build, int value) {
    const ivyc_tensor *x = tensor_of(build, value);
    struct access place = dense_place(value, shape_of(x));
    for (int axis = 0; axis < rank_of(x) && build->values[value].keeps_strides; axis++)
        if (x->dims[axis] > 1) place.strides[axis] = x->view.strides[axis];
    return place;
}

static bool load_from_own_buffer(struct build *build, int value) {
    struct access place = own_place(build, value);
    return load_all(build, value, &place);
}

/* Where a value can be found in memory without copying a view. Using the place is what makes its
 * buffer stored, so this is only for a value that the pass has not left behind. */
static struct access locate(const struct build *build, int value, int depth) {
    const struct node *node = build->values[value].node;
    const ivyc_tensor *x = tensor_of(build, value);
    if (!node || depth >= LONGEST_VIEW_CHAIN || build->values[value].stored ||
        (fusion_of(node) != FUSE_VIEW && fusion_of(node) != FUSE_RESHAPE))
        return own_place(build, value);

    const ivyc_tensor *source = tensor_of(build, node->inputs[0]);
    struct access under = locate(build, node->inputs[0], depth + 1);
    if (fusion_of(node) == FUSE_VIEW) {
        struct loop_map whole = map_over(shape_of(x)),
                        map = map_through_view(&whole, node->op.parameters, rank_of(x),
                                               rank_of(source));
        return access_through(&map, rank_of(source), &under);
    }
    struct access place = {.buffer = under.buffer, .offset = under.offset};
    ivyc_view view = source->view;
    view.strides = under.strides;
    return strides_for_reshape(&view, shape_of(x), place.strides)
               ? place
               : dense_place(node->inputs[0], shape_of(x));
}

static bool add_operand(struct build *build, struct draft *call, const struct access *place,
                        int value, bool stores) {
    struct use *use = call ? add_use(build, call, place, stores) : NULL;
    if (use) use->operand = tensor_of(build, value);
    return use != NULL;
}

static bool fuse_call(struct build *build, const struct node *node, enum task_kind kind) {
    int level = 0, end = node->first_output + node->num_outputs;
    for (int value = node->first_output; value < end; value++) {
        if (!load_from_own_buffer(build, value)) return false;
        if (build->values[value].level > level) level = build->values[value].level;
    }
    struct draft *call = add_draft(build, kind, node->first_output, level);
    if (!call) return false;
    call->op = node->op;
    dims_set(&call->loops, shape_of(tensor_of(build, node->first_output)));
    /* Draws run before all else, which keeps them in their order. */
    if (kind == TASK_DRAW) call->position -= 2 * build->graph->num_values;
    for (int i = 0; i < node->num_inputs + node->num_outputs; i++) {
        bool stores = i >= node->num_inputs;
        int value = stores ? node->first_output + i - node->num_inputs : node->inputs[i];
        bool is_dense = stores || fusion_of(node) == FUSE_FORMULA;
        struct access place = is_dense ? dense_place(value, shape_of(tensor_of(build, value)))
                                       : locate(build, value, 0);
        if (!stores && fusion_of(node) == FUSE_ELEMENTWISE) {
            /* The slot takes operands of the result's shape. These are of its type too. */
            ivyc_ints loops = as_ints(&call->loops), shape = shape_of(tensor_of(build, value));
            struct loop_map whole = map_over(loops),
                            map = map_through_broadcast(&whole, loops.count, shape);
            place = access_through(&map, shape.count, &place);
            value = node->first_output;
        }
        if (!add_operand(build, call, &place, value, stores)) return false;
    }
    return true;
}

/* The call's output and addends have the product's shape, whatever reshapes came after it. */
static bool fuse_layer(struct build *build, int value) {
    const struct layer *layer = build->values[value].layer;
    const struct node *product = layer->product;
    if (!load_from_own_buffer(build, value)) return false;
    struct draft *call = add_draft(build, TASK_SLOT, value, build->values[value].level);
    if (!call) return false;
    call->op = layer->op;
    dims_set(&call->loops, shape_of(tensor_of(build, product->first_output)));
    for (int i = 0; i < product->num_inputs; i++) {
        struct access place = locate(build, product->inputs[i], 0);
        if (!add_operand(build, call, &place, product->inputs[i], false)) return false;
    }
    for (int i = 0; i < layer->num_addends; i++)
        if (!add_operand(build, call, &layer->addends[i], product->first_output, false))
            return false;
    struct access whole = dense_place(value, as_ints(&call->loops));
    return add_operand(build, call, &whole, product->first_output, true);
}

/* Turns a map of the node's result into one of its input. False for a reshape that regroups. */
static bool map_to_input(const struct build *build, const struct node *node, struct loop_map *map) {
    const ivyc_tensor *x = tensor_of(build, node->first_output),
                      *source = tensor_of(build, node->inputs[0]);
    if (fusion_of(node) != FUSE_VIEW)
        return map_through_reshape(map, shape_of(x), shape_of(source));
    *map = map_through_view(map, node->op.parameters, rank_of(x), rank_of(source));
    return true;
}

/* Handing many terms and pieces down a long chain of views or assemblies would cost the product of
 * the two, so such a chain is cut by storing one of its values. */
static bool ends_view_chain(struct build *build, const struct node *node) {
    const struct value *state = &build->values[node->first_output];
    int wants = 0;
    for (const struct term *term = state->terms; term; term = term->next) wants++;
    for (const struct piece *piece = state->pieces; piece; piece = piece->next) wants++;
    if (wants <= FEW_WANTS) return false;
    if (state->views_above == LONGEST_VIEW_CHAIN) return true;
    for (int i = 0; i < node->num_inputs; i++) {
        struct value *input = &build->values[node->inputs[i]];
        if (input->views_above <= state->views_above) input->views_above = state->views_above + 1;
    }
    return false;
}

/* For a node that only rearranges its one input. */
static bool fuse_view(struct build *build, const struct node *node) {
    int value = node->first_output, source = node->inputs[0];
    struct value *state = &build->values[value];
    struct piece whole = whole_piece(build, value);
    if (!map_to_input(build, node, &whole.map)) {
        /* The value's own buffer, if it needs one, is a flat copy of the input's. */
        bool stored = state->stored;
        state->stored = false;
        struct access place = locate(build, value, 0);
        if (!load_all(build, value, &place)) return false;
        whole = whole_piece(build, source);
        whole.access.buffer = value;
        return !(state->stored = stored) || add_piece(build, &whole, source);
    }
    if (state->stored || ends_view_chain(build, node) ||
        (fusion_of(node) == FUSE_VIEW && is_worth_storing(build, value)))
        return load_from_own_buffer(build, value) && add_piece(build, &whole, source);

    FOR_EACH(struct term, term, take_terms(build, value)) {
        map_to_input(build, node, &term->map);
        redirect(build, term, source);
    }
    FOR_EACH(struct piece, piece, take_pieces(build, value)) {
        map_to_input(build, node, &piece->map);
        link_piece(build, piece, source);
    }
    return true;
}

static bool define_computed(struct build *build, const struct node *node, struct term *term) {
    const ivyc_tensor *x = tensor_of(build, node->first_output);
    if (fusion_of(node) == FUSE_IOTA) {
        struct access place = dense_place(0, shape_of(x));
        define(term, TERM_INDEX, IVYC_INT64)->access = access_through(&term->map, 1, &place);
        return true;
    }
    bool casts = fusion_of(node) == FUSE_CAST || fusion_of(node) == FUSE_TRANSFER;
    struct kernel_term *definition = define(term, casts ? TERM_CAST : TERM_OPERATION, dtype_of(x));
    definition->op = casts ? 0 : settings_of(&node->op)->op;
    definition->num_operands = node->num_inputs;
    for (int i = 0; i < node->num_inputs; i++) {
        struct loop_map map = map_through_broadcast(&term->map, rank_of(x),
                                                    shape_of(tensor_of(build, node->inputs[i])));
        if (!(term->operands[i] = request(build, node->inputs[i], term->nest, &map))) return false;
    }
    return true;
}

/* The term from which the value can be stored in passing: one that reaches every element, in a
 * nest that runs before all the other readers. It is taken off the list. */
static struct term *take_covering_term(struct build *build, int value) {
    struct value *state = &build->values[value];
    struct term **first = &state->terms;
    for (struct term **link = &state->terms; *link; link = &(*link)->next)
        if ((*link)->nest->level > (*first)->nest->level) first = link;
    struct term *term = *first;
    if (!term) return NULL;
    const struct draft *nest = term->nest;
    for (const struct term *other = state->terms; other; other = other->next)
        if (other != term && other->nest->level == nest->level) return NULL;
    if (nest->level < state->level || nest->num_terms >= MOST_TERMS ||
        nest->num_stores >= MOST_STORES ||
        !map_covers(&term->map, shape_of(tensor_of(build, value)), as_ints(&nest->loops)))
        return NULL;
    *first = term->next;
    return term;
}

static bool fuse_elementwise(struct build *build, const struct node *node) {
    int value = node->first_output;
    if (!place_pieces(build, value)) return false;
    if (build->values[value].stored || is_worth_storing(build, value)) {
        struct piece whole = whole_piece(build, value);
        struct term *covering = take_covering_term(build, value);
        if (!load_from_own_buffer(build, value)) return false;
        if (covering) {
            struct access access = access_through(&covering->map, whole.loops.count, &whole.access);
            return add_store(build, covering, &access, NO_FOLD) &&
                   define_computed(build, node, covering);
        }
        if (!place_piece(build, whole, value)) return false;
    }
    FOR_EACH(struct term, term, take_terms(build, value))
        if (!define_computed(build, node, term)) return false;
    return true;
}

static bool fuse_reduction(struct build *build, const struct node *node) {
    int value = node->first_output;
    const ivyc_tensor *result = tensor_of(build, value);
    struct piece piece = whole_piece(build, node->inputs[0]);
    piece.access = dense_place(value, shape_of(result));
    piece.fold = settings_of(&node->op)->op;
    piece.rough = fusion_of(node) == FUSE_ROUGH_SUM;
    for (int axis = 0; axis < rank_of(result); axis++) {
        if (result->dims[axis] == piece.loops.values[axis]) continue;
        piece.reduced |= 1U << axis;
        piece.access.strides[axis] = 0;
    }
    return load_from_own_buffer(build, value) && place_piece(build, piece, node->inputs[0]);
}

/* Cuts a piece into boxes that each come from one input, so that no kernel needs a condition and
 * no element is written twice. */
static bool distribute(struct build *build, const struct assembly *assembly,
                       const struct piece *piece) {
    int64_t first[MAX_RANK], end[MAX_RANK];
    for (int i = 0; i < assembly->num_boxes; i++) {
        struct piece inside = *piece;
        if (!map_meets_box(&piece->map, assembly->rank, as_ints(&piece->loops), &assembly->boxes[i],
                           first, end)) {
            if (assembly->base >= 0 && !add_piece(build, piece, assembly->base)) return false;
            continue;
        }
        for (int loop = 0; loop < piece->loops.count; loop++) {
            int64_t around[2][2] = {{0, first[loop]}, {end[loop], piece->loops.values[loop]}};
            for (int side = 0; side < 2 && assembly->base >= 0; side++) {
                if (around[side][0] == around[side][1]) continue;
                struct piece outside = inside;
                piece_narrow(&outside, assembly->rank, loop, around[side][0], around[side][1]);
                if (!add_piece(build, &outside, assembly->base)) return false;
            }
            piece_narrow(&inside, assembly->rank, loop, first[loop], end[loop]);
        }
        inside.map = map_into_box(&inside.map, &assembly->boxes[i]);
        if (!add_piece(build, &inside, assembly->fillers[i])) return false;
    }
    return true;
}

static bool fuse_assembly(struct build *build, const struct node *node) {
    int value = node->first_output;
    struct assembly assembly;
    read_assembly(build, node, &assembly);
    /* Many scattered updates would cut what lies between them ever finer, so they start afresh. */
    int pieces = 0;
    for (const struct piece *piece = build->values[value].pieces; piece; piece = piece->next)
        pieces++;
    bool stored =
        build->values[value].stored || pieces > MOST_PIECES || ends_view_chain(build, node);
    if (!stored && !cut_off_edges(build, &assembly, value)) return false;
    for (const struct term *term = build->values[value].terms; term && !stored; term = term->next) {
        struct loop_map map = term->map;
        stored = sole_source(&assembly, as_ints(&term->nest->loops), &map) < 0;
    }
    if (stored) {
        struct piece whole = whole_piece(build, value);
        return load_from_own_buffer(build, value) && distribute(build, &assembly, &whole);
    }
    FOR_EACH(struct term, term, take_terms(build, value))
        redirect(build, term, sole_source(&assembly, as_ints(&term->nest->loops), &term->map));
    FOR_EACH(struct piece, piece, take_pieces(build, value)) {
        int source = sole_source(&assembly, as_ints(&piece->loops), &piece->map);
        if (source >= 0)
            link_piece(build, piece, source);
        else if (!distribute(build, &assembly, piece))
            return false;
    }
    return true;
}

/* Adds a call that copies one value into a place of another's buffer. */
static struct draft *add_copy(struct build *build, int source, const struct access *target) {
    struct access place = locate(build, source, 0);
    struct draft *copy =
        add_draft(build, TASK_SLOT, target->buffer, build->values[target->buffer].level);
    if (!add_operand(build, copy, &place, source, false) ||
        !add_operand(build, copy, target, source, true))
        return NULL;
    copy->op = *PLAIN_OP(&copy_primitive);
    return copy;
}

/* The base is copied, and the slot then updates that. The copy is dropped if it can be in place. */
static bool fuse_scatter_into(struct build *build, const struct node *node) {
    int value = node->first_output;
    struct access whole = dense_place(value, shape_of(tensor_of(build, value)));
    if (!load_from_own_buffer(build, value) || !add_copy(build, node->inputs[0], &whole))
        return false;
    struct draft *call = add_draft(build, TASK_SLOT, value, build->values[value].level);
    for (int i = 1; i < node->num_inputs; i++) {
        struct access place = locate(build, node->inputs[i], 0);
        if (!add_operand(build, call, &place, node->inputs[i], false)) return false;
    }
    call->op = node->op;
    call->position++;
    return add_operand(build, call, &whole, value, true);
}

/* What lies around a slice with gaps is no set of boxes, so the base is copied and then written
 * over. */
static bool fuse_set_view(struct build *build, const struct node *node) {
    const struct index_map *view = node->op.parameters;
    const ivyc_tensor *filler = tensor_of(build, node->inputs[1]);
    bool has_gaps = false;
    for (int axis = 0; axis < rank_of(filler); axis++)
        has_gaps |= filler->dims[axis] > 1 && view->step[axis] != 1 && view->step[axis] != -1;
    if (!has_gaps) return fuse_assembly(build, node);

    int value = node->first_output;
    struct piece whole = whole_piece(build, value);
    struct loop_map over = map_over(shape_of(filler)),
                    map = map_through_view(&over, view, rank_of(filler), whole.loops.count);
    struct access part = access_through(&map, whole.loops.count, &whole.access);
    if (!load_from_own_buffer(build, value) || !add_copy(build, node->inputs[0], &whole.access))
        return false;
    struct draft *update = add_copy(build, node->inputs[1], &part);
    if (update) update->position++;
    return update != NULL;
}

static bool fuse_conversion(struct build *build, const struct node *node) {
    ivyc_dtype from = dtype_of(tensor_of(build, node->inputs[0])),
               to = dtype_of(tensor_of(build, node->first_output));
    if (from == to) return fuse_view(build, node);
    if (fusion_of(node) == FUSE_TRANSFER && !is_float(to))
        return fuse_call(build, node, TASK_FIT_SCALAR);
    bool is_term = build->program->portable ? computes(from) && computes(to)
                                            : !build->program->device || device_casts(from, to);
    return is_term ? fuse_elementwise(build, node) : fuse_call(build, node, TASK_SLOT);
}

static bool is_wanted(const struct build *build, const struct node *node) {
    if (is_in_prologue(build, node)) return false;
    for (const struct value *value = &build->values[node->first_output];
         value < &build->values[node->first_output + node->num_outputs]; value++)
        if (value->stored || value->terms || value->pieces) return true;
    return node->op.primitive->effects & DRAWS;
}

static bool fuse_node(struct build *build, const struct node *node) {
    if (build->values[node->first_output].layer) return fuse_layer(build, node->first_output);
    if (prefers_slot(build, node)) return fuse_call(build, node, TASK_SLOT);
    if (can_fuse_draw(build, node)) return fuse_draw(build, node);
    switch (fusion_of(node)) {
    case FUSE_VIEW:
    case FUSE_RESHAPE: return fuse_view(build, node);
    case FUSE_TRANSFER:
    case FUSE_CAST: return fuse_conversion(build, node);
    case FUSE_IOTA:
    case FUSE_ELEMENTWISE: return fuse_elementwise(build, node);
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return fuse_reduction(build, node);
    case FUSE_SET_VIEW: return fuse_set_view(build, node);
    case FUSE_FORMULA: return fuse_call(build, node, TASK_GENERATED);
    case FUSE_PRODUCT: {
        int64_t stride = locate(build, node->inputs[1], 0)
                             .strides[rank_of(tensor_of(build, node->inputs[1])) - 1];
        return fuse_call(build, node,
                         prefers_tiles(build, node, stride == 1) ? TASK_GENERATED : TASK_SLOT);
    }
    case FUSE_SCATTER_INTO: return fuse_scatter_into(build, node);
    case FUSE_CONCATENATE:
        return node->num_inputs <= MOST_FUSED_BOXES ? fuse_assembly(build, node)
                                                    : fuse_call(build, node, TASK_SLOT);
    default:
        return fuse_call(build, node, node->op.primitive->effects & DRAWS ? TASK_DRAW : TASK_SLOT);
    }
}

/* For an input, a variable or a constant. */
static bool fuse_source(struct build *build, int value) {
    const ivyc_tensor *x = tensor_of(build, value);
    if (!is_literal_number(x)) return load_from_own_buffer(build, value);
    if (!place_pieces(build, value)) return false;
    uint64_t bits = 0;
    if (build->values[value].terms && !read_first_bits(x, &bits)) return false;
    FOR_EACH(struct term, term, take_terms(build, value))
        define(term, TERM_LITERAL, dtype_of(x))->bits = bits;
    return true;
}

static void find_holders(struct build *build) {
    for (int value = 0; value < build->graph->num_values; value++) {
        const struct node *node = build->values[value].node;
        bool renames = node && fusion_of(node) == FUSE_RESHAPE;
        build->values[value].holder = renames ? build->values[node->inputs[0]].holder : value;
    }
}

/* The value whose buffer serves for a result. */
static int keep_result(struct build *build, int result) {
    int value = build->values[result].holder;
    build->values[value].stored = build->values[value].is_result = true;
    return value;
}

bool fuse(struct build *build) {
    const struct trace *trace = build->program->trace;
    estimate_costs(build);
    find_holders(build);
    for (int i = 0; i < trace->num_outputs; i++)
        build->outputs[i] = keep_result(build, trace->outputs[i]);
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        build->lasts[i] = entry->last == entry->first ? -1 : keep_result(build, entry->last);
    }
    choose_constant_layouts(build);
    if (!find_layers(build)) return false;
    for (int n = build->graph->num_nodes - 1; n >= 0; n--)
        if (is_wanted(build, &build->graph->nodes[n]) && !fuse_node(build, &build->graph->nodes[n]))
            return false;
    for (int value = 0; value < build->graph->num_values; value++)
        if (!build->values[value].node && !fuse_source(build, value)) return false;
    return true;
}
