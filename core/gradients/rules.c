/* The gradients of the primitives that move, fold and multiply elements. */
#include "core/gradients/rules.h"

#include "core/functions/convolution.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"

static const ivyc_tensor *identity_gradient(const struct step *step, int input) {
    (void)input;
    return step->grads[0];
}

static const ivyc_tensor *conversion_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input), *g = step->grads[0];
    return cast_to(is_scalar(x) ? g : transfer_to(g, x->backend), dtype_of(x));
}

static const ivyc_tensor *reshape_gradient(const struct step *step, int input) {
    return reshaped(step->grads[0], shape_of(input_of(step, input)));
}

/* Undoes a map that reaches every element of its source once. */
static const ivyc_tensor *inverse_view(const ivyc_tensor *g, const struct index_map *map,
                                       ivyc_ints source_shape) {
    struct index_map inverse = {0};
    for (int axis = 0; axis < source_shape.count; axis++) inverse.source[axis] = -1;
    for (int axis = 0; axis < rank_of(g); axis++) {
        if (length_of(g, axis) == 1) continue;
        inverse.source[map->source[axis]] = (int8_t)axis;
        inverse.step[map->source[axis]] = map->step[axis];
        if (map->step[axis] < 0) inverse.start[axis] = length_of(g, axis) - 1;
    }
    return view_of(g, &inverse, source_shape);
}

const ivyc_tensor *add_view_gradient(const struct step *step, ivyc_tensor *sum) {
    const struct index_map *map = step->node->op.parameters;
    const ivyc_tensor *x = input_of(step, 0), *g = step->grads[0];
    if (g->view.count == 0) return sum ? sum : ivyc_zeros_like(x);
    struct dims once;
    dims_set(&once, shape_of(g));
    for (int axis = 0; axis < once.count; axis++)
        if (map->source[axis] < 0) once.values[axis] = 1;
    if (!(g = sum_to_shape(g, as_ints(&once)))) return NULL;

    if (g->view.count == x->view.count) {
        g = inverse_view(g, map, shape_of(x));
        return sum ? ivyc_add(sum, g) : g;
    }
    if (!sum) return set_view(filled_like(x, 0), map, g);
    ivyc_tensor *part = view_of(sum, map, shape_of(g));
    g = ivyc_add(part, g);
    ivyc_free(part);
    sum->flags |= TENSOR_EXPENDABLE;
    return set_view(sum, map, g);
}

/* The part is copied out of g first, so that g can then be cleared there in place. A chain of n
 * updates thus costs one gradient of the whole, not n. */
static const ivyc_tensor *set_view_gradient(const struct step *step, int input) {
    const struct index_map *map = step->node->op.parameters;
    const ivyc_tensor *x = input_of(step, 0), *value = input_of(step, 1);
    ivyc_tensor *g = step->grads[0];
    if (input == 0) {
        g->flags |= TENSOR_EXPENDABLE;
        return set_view(g, map, filled_like(value, 0));
    }
    const ivyc_tensor *part = view_of(g, map, shape_of(value));
    return x->flags & TENSOR_TRACKED && is_small_part(value, x) ? copy_as(part, dtype_of(g)) : part;
}

static const ivyc_tensor *concatenate_gradient(const struct step *step, int input) {
    int axis = settings_of(&step->node->op)->axis;
    return part_along(step->grads[0], axis, step->joined, length_of(input_of(step, input), axis));
}

/* x moved one place on along an axis, with `first` in the gap. */
static const ivyc_tensor *delayed(const ivyc_tensor *x, int axis, double first) {
    if (!x || length_of(x, axis) == 0) return x;
    const ivyc_tensor *pieces[] = {filled_like(part_along(x, axis, 0, 1), first),
                                   part_along(x, axis, 0, length_of(x, axis) - 1)};
    return ivyc_concatenate((ivyc_tensor *const *)pieces, 2, axis);
}

static const ivyc_tensor *reversed(const ivyc_tensor *x, int axis) {
    return ivyc_flip(x, IVYC_INTS(axis));
}

/* r, where r[i] = g[i] + a[i + 1] * r[i + 1]. */
static const ivyc_tensor *carried_back(const ivyc_tensor *a, const ivyc_tensor *g, int axis) {
    const ivyc_tensor *factors = delayed(reversed(a, axis), axis, 0), *terms = reversed(g, axis);
    return reversed(APPLY(tensor_like(g), SLOT_OP(SLOT_RECURRENCE, &(ivyc_settings){.axis = axis}),
                          factors, terms),
                    axis);
}

static const ivyc_tensor *recurrence_gradient(const struct step *step, int input) {
    int axis = settings_of(&step->node->op)->axis;
    const ivyc_tensor *by_term = carried_back(input_of(step, 0), step->grads[0], axis);
    return input == 1 ? by_term : ivyc_mul(by_term, delayed(output_of(step, 0), axis, 0));
}

static const ivyc_tensor *cumsum_gradient(const struct step *step, int input) {
    (void)input;
    int axis = settings_of(&step->node->op)->axis;
    return reversed(ivyc_cumsum(reversed(step->grads[0], axis), axis), axis);
}

/* The product rules never divide, so they hold at zeros, to any order. */
static const ivyc_tensor *cumprod_gradient(const struct step *step, int input) {
    int axis = settings_of(&step->node->op)->axis;
    return ivyc_mul(delayed(output_of(step, 0), axis, 1),
                    carried_back(input_of(step, input), step->grads[0], axis));
}

/* The folded axes become one, since a product along just one of them might overflow. */
static const ivyc_tensor *prod_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input), *y = output_of(step, 0);
    if (x->view.count == 0) return filled_like(x, 0);
    struct dims order = {.count = 0}, back = {.count = rank_of(x)};
    for (int folded = 0; folded < 2; folded++)
        for (int axis = 0; axis < rank_of(x); axis++)
            if ((x->dims[axis] != y->dims[axis]) == folded) dims_add(&order, axis);
    for (int i = 0; i < order.count; i++) back.values[order.values[i]] = i;
    const ivyc_tensor *ordered = ivyc_transpose(x, as_ints(&order));
    const ivyc_tensor *rows =
        reshaped(ordered, IVYC_INTS(y->view.count, x->view.count / y->view.count));
    const ivyc_tensor *before = delayed(ivyc_cumprod(rows, 1), 1, 1);
    const ivyc_tensor *after = reversed(delayed(ivyc_cumprod(reversed(rows, 1), 1), 1, 1), 1);
    const ivyc_tensor *others =
        ordered ? reshaped(ivyc_mul(before, after), shape_of(ordered)) : NULL;
    return ivyc_mul(step->grads[0], ivyc_transpose(others, as_ints(&back)));
}

static const ivyc_tensor *sum_gradient(const struct step *step, int input) {
    return broadcast(step->grads[0], shape_of(input_of(step, input)));
}

static const ivyc_tensor *extremum_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input), *y = output_of(step, 0);
    const ivyc_tensor *wins = cast_to(ivyc_equal(x, y), dtype_of(x));
    return ivyc_mul(ivyc_div(step->grads[0], sum_to_shape(wins, shape_of(y))), wins);
}

static const ivyc_tensor *matmul_gradient(const struct step *step, int input) {
    const ivyc_tensor *other = ivyc_swapaxes(input_of(step, 1 - input), -1, -2);
    return input == 0 ? ivyc_matmul(step->grads[0], other) : ivyc_matmul(other, step->grads[0]);
}

static const ivyc_tensor *gather_gradient(const struct step *step, int input) {
    int axis = settings_of(&step->node->op)->axis;
    return scatter_at(step->grads[0], input_of(step, 1), axis, shape_of(input_of(step, input)),
                      IVYC_SUM);
}

static const ivyc_tensor *scatter_gradient(const struct step *step, int input) {
    const ivyc_settings *settings = settings_of(&step->node->op);
    const ivyc_tensor *updates = input_of(step, input), *indices = input_of(step, 1),
                      *y = output_of(step, 0);
    int axis = settings->axis;
    const ivyc_tensor *g = gather_at(step->grads[0], indices, axis);
    if (settings->op == IVYC_SUM) return g;
    if (settings->op == IVYC_REPLACE) {
        const ivyc_tensor *turn = positions_along(updates, axis);
        const ivyc_tensor *last = scatter_at(broadcast(turn, shape_of(updates)), indices, axis,
                                             shape_of(y), IVYC_REPLACE);
        return only_where(ivyc_equal(turn, gather_at(last, indices, axis)), g);
    }
    const ivyc_tensor *wins =
        cast_to(ivyc_equal(updates, gather_at(y, indices, axis)), dtype_of(y));
    const ivyc_tensor *winners =
        gather_at(scatter_at(wins, indices, axis, shape_of(y), IVYC_SUM), indices, axis);
    return ivyc_div(ivyc_mul(g, wins), winners);
}

/* Sends each element of g back to the row-major place in x that it was taken from. */
static const ivyc_tensor *sent_back(const ivyc_tensor *g, const ivyc_tensor *places,
                                    const ivyc_tensor *x) {
    return reshaped(ivyc_scatter_flat(places, g, x->view.count, IVYC_SUM), shape_of(x));
}

static const ivyc_tensor *sort_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input);
    int axis = settings_of(&step->node->op)->axis;
    int64_t stride = ints_product(ints_part(shape_of(x), axis + 1, rank_of(x)));
    const ivyc_tensor *moved =
        ivyc_mul(ivyc_sub(output_of(step, 1), positions_along(x, axis)), ivyc_scalar_int(stride));
    return sent_back(step->grads[0],
                     ivyc_add(reshaped(iota(x->backend, x->view.count), shape_of(x)), moved), x);
}

static bool windows_may_overlap(const ivyc_settings *window) {
    for (int axis = 0; axis < 3; axis++)
        if ((window->kernel[axis] - 1) * window->dilations[axis] >= window->strides[axis])
            return true;
    return false;
}

/* Where no cell can win twice there is nothing to sum, and a sum needs a wide copy of x. */
static const ivyc_tensor *max_pool_gradient(const struct step *step, int input) {
    const ivyc_tensor *g = step->grads[0], *places = output_of(step, 1), *x = input_of(step, input);
    if (windows_may_overlap(settings_of(&step->node->op))) return sent_back(g, places, x);
    return reshaped(ivyc_scatter_flat(places, g, x->view.count, IVYC_REPLACE), shape_of(x));
}

/* Each convolution is linear in each operand, and its gradients are the other two. */
static const ivyc_tensor *conv_gradient(const struct step *step, int input) {
    const ivyc_settings *window = settings_of(&step->node->op);
    const ivyc_tensor *other = input_of(step, 1 - input), *g = step->grads[0];
    ivyc_ints shape = shape_of(input_of(step, input));
    switch (step->node->op.primitive) {
    case SLOT_CONV:
        return input == 0 ? convolve(SLOT_CONV_INPUT, g, other, shape, window)
                          : convolve(SLOT_CONV_FILTERS, other, g, shape, window);
    case SLOT_CONV_INPUT:
        return convolve(input == 0 ? SLOT_CONV : SLOT_CONV_FILTERS, g, other, shape, window);
    default: return convolve(input == 0 ? SLOT_CONV_INPUT : SLOT_CONV, other, g, shape, window);
    }
}

static const struct rule rules[PRIMITIVE_COUNT] = {
    [SLOT_COPY] = {conversion_gradient, READS_SHAPES},
    [SLOT_MATMUL] = {matmul_gradient, READS_INPUTS},
    [SLOT_CONCATENATE] = {concatenate_gradient, READS_SHAPES},
    [SLOT_GATHER] = {gather_gradient, READS_INDICES},
    [SLOT_SCATTER] = {scatter_gradient, READS_BOTH},
    [SLOT_RECURRENCE] = {recurrence_gradient, READS_BOTH},
    [SLOT_SORT] = {sort_gradient, READS_OUTPUTS},
    [SLOT_MAX_POOL] = {max_pool_gradient, READS_OUTPUTS},
    [SLOT_CONV] = {conv_gradient, READS_INPUTS},
    [SLOT_CONV_INPUT] = {conv_gradient, READS_INPUTS},
    [SLOT_CONV_FILTERS] = {conv_gradient, READS_INPUTS},
    [PRIMITIVE_IDENTITY] = {identity_gradient, READS_SHAPES},
    [PRIMITIVE_SET_VIEW] = {set_view_gradient, READS_SHAPES},
    [PRIMITIVE_RESHAPE] = {reshape_gradient, READS_SHAPES},
    [PRIMITIVE_TRANSFER] = {conversion_gradient, READS_SHAPES},
};

static const struct rule reduce_rules[IVYC_OP_COUNT] = {
    [IVYC_OP_ADD] = {sum_gradient, READS_SHAPES},
    [IVYC_OP_MUL] = {prod_gradient, READS_INPUTS},
    [IVYC_OP_MINIMUM] = {extremum_gradient, READS_BOTH},
    [IVYC_OP_MAXIMUM] = {extremum_gradient, READS_BOTH},
};

const struct rule *rule_for(const struct op *op) {
    static const struct rule cumsum = {cumsum_gradient, READS_SHAPES},
                             cumprod = {cumprod_gradient, READS_BOTH};
    static const struct rule view = {NULL, READS_SHAPES}; /* add_view_gradient stands in */
    const struct rule *rule = &rules[op->primitive];
    switch (op->primitive) {
    case PRIMITIVE_VIEW: return &view;
    case SLOT_SCAN: return settings_of(op)->op == IVYC_OP_ADD ? &cumsum : &cumprod;
    case SLOT_REDUCE: return &reduce_rules[settings_of(op)->op];
    case SLOT_ELEMENTWISE:
    case SLOT_ACTIVATION: rule = &elementwise_rules[settings_of(op)->op]; break;
    default:
        if (!rule->gradient) rule = &linalg_rules[op->primitive];
    }
    return rule->gradient ? rule : NULL;
}
