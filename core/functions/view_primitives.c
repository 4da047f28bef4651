/* The three primitives that rearrange elements, and their gradients. */
#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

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

/* x's gradient so far, which may be NULL and is given up, plus that of a view of x. Adding in place
 * keeps n slices of one tensor from costing n copies of it. */
static const ivyc_tensor *with_view_gradient(const struct backward_step *step, ivyc_tensor *sum) {
    const struct index_map *map = step->node->op.parameters;
    const ivyc_tensor *x = input_of(step, 0), *g = step->cotangents[0];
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

static bool view_gradient(const struct backward_step *step) {
    return replace_sum(step, 0, with_view_gradient(step, sum_so_far(step, 0)));
}

/* A map's last axes go unused, unless the rank is too high for a batch, which is refused anyway. */
static struct index_map batched_map(const struct batching_step *step, int rank) {
    const struct index_map *map = step->op->parameters;
    struct index_map batched;
    map_identity(&batched, 1);
    for (int axis = 1; axis < MAX_RANK; axis++) batched.start[axis] = map->start[axis - 1];
    for (int axis = 1; axis < MAX_RANK && axis <= rank; axis++) {
        batched.step[axis] = map->step[axis - 1];
        batched.source[axis] = (int8_t)(map->source[axis - 1] < 0 ? -1 : map->source[axis - 1] + 1);
    }
    return batched;
}

static bool batch_view(const struct batching_step *step) {
    struct index_map map = batched_map(step, rank_of(example_output(step, 0)));
    struct dims room;
    return (step->outputs[0] = view_of(step->inputs[0], &map, batched_shape(&room, step, 0)));
}

static const struct primitive view_primitive = {.name = "view",
                                                .execute = execute_view,
                                                .fusion = FUSE_VIEW,
                                                .gradient = view_gradient,
                                                .is_linear = true,
                                                .batch = batch_view};

ivyc_tensor *view_of(const ivyc_tensor *x, const struct index_map *map, ivyc_ints shape) {
    if (!(x = as_tensor(x))) return NULL;
    return APPLY(tensor_new(x->backend, dtype_of(x), shape), OP(&view_primitive, map), x);
}

/* A small part is copied out of g first, so that g can then be cleared there in place. A chain of n
 * updates thus costs one gradient of the whole, not n. */
static bool set_view_gradient(const struct backward_step *step) {
    const struct index_map *map = step->node->op.parameters;
    const ivyc_tensor *x = input_of(step, 0), *value = input_of(step, 1);
    ivyc_tensor *g = step->cotangents[0];
    if (wants_gradient(step, 1)) {
        ivyc_tensor *part = view_of(g, map, shape_of(value));
        bool copies = wants_gradient(step, 0) && is_small_part(value, x);
        if (!GIVE(step, 1, copies ? copy_as(part, dtype_of(g)) : part)) return false;
        if (copies) ivyc_free(part);
    }
    g->flags |= TENSOR_EXPENDABLE;
    return GIVE(step, 0, set_view(g, map, filled_like(value, 0)));
}

static bool batch_set_view(const struct batching_step *step) {
    struct index_map map = batched_map(step, rank_of(example_input(step, 1)));
    return (step->outputs[0] = set_view(batched_input(step, 0), &map, batched_input(step, 1)));
}

static const struct primitive set_view_primitive = {.name = "set_view",
                                                    .effects = WRITES,
                                                    .execute = execute_set_view,
                                                    .fusion = FUSE_SET_VIEW,
                                                    .gradient = set_view_gradient,
                                                    .is_linear = true,
                                                    .batch = batch_set_view};

ivyc_tensor *set_view(const ivyc_tensor *x, const struct index_map *map, const ivyc_tensor *value) {
    return APPLY(tensor_like(x), OP(&set_view_primitive, map), x, value);
}

static bool reshape_gradient(const struct backward_step *step) {
    return GIVE(step, 0, reshaped(step->cotangents[0], shape_of(input_of(step, 0))));
}

static const struct primitive reshape_primitive = {.name = "reshape",
                                                   .execute = execute_reshape,
                                                   .fusion = FUSE_RESHAPE,
                                                   .gradient = reshape_gradient,
                                                   .is_linear = true,
                                                   .batch = batch_leading};

const ivyc_tensor *reshaped(const ivyc_tensor *x, ivyc_ints shape) {
    if (!(x = as_tensor(x)) || same_ints(shape_of(x), shape)) return x;
    return APPLY(tensor_new(x->backend, dtype_of(x), shape), BARE_OP(&reshape_primitive), x);
}
