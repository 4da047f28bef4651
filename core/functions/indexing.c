#include "core/functions/indexing.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/scatter_into.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"
#include "core/graph/trace.h"

#include <inttypes.h>

static const struct primitive iota_primitive = {
    .name = "iota", .slot = SLOT_IOTA, .fusion = FUSE_IOTA};

const ivyc_tensor *iota(struct backend *backend, int64_t length) {
    if (!backend) return NULL;
    return apply_for(tensor_new(backend, IVYC_INT64, IVYC_INTS(length)), PLAIN_OP(&iota_primitive),
                     NULL, 0);
}

const ivyc_tensor *positions_along(const ivyc_tensor *x, int axis) {
    if (!x || !check_axis(&axis, rank_of(x))) return NULL;
    struct dims shape = {.count = rank_of(x) - axis};
    for (int i = 0; i < shape.count; i++) shape.values[i] = i == 0 ? x->dims[axis] : 1;
    return reshaped(iota(x->backend, x->dims[axis]), as_ints(&shape));
}

const ivyc_tensor *as_indices(const ivyc_tensor *indices, struct backend *backend) {
    if (!indices || !backend) return NULL;
    if (dtype_facts[dtype_of(indices)].kind != KIND_INTEGER || dtype_of(indices) == IVYC_UINT64)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the indices are %s; cast them to int64",
                         DTYPE_TEXT(indices));
    return convert(indices, backend, IVYC_INT64);
}

/* Slots never see an empty view, so indices into an empty tensor are checked here. */
static bool check_not_into_nothing(ivyc_ints shape, int axis, const ivyc_tensor *indices) {
    for (int i = axis; i < axis + indices->dims[1] && indices->dims[0] > 0; i++) {
        if (shape.values[i] == 0)
            return FAIL_FALSE(IVYC_ERROR_INDEX,
                              "every index is out of range for axis %d of shape %s", i,
                              TEXT(shape));
        if (ints_product(shape) == 0 &&
            !checked_indices(entry_along(indices, 1, i - axis), shape.values[i]))
            return false;
    }
    return true;
}

/* `shape` with `count` axes from `axis` replaced by the middle. */
static ivyc_ints spliced(struct dims *room, ivyc_ints shape, int axis, int count,
                         ivyc_ints middle) {
    dims_set(room, ints_part(shape, 0, axis));
    dims_extend(room, middle);
    dims_extend(room, ints_part(shape, axis + count, shape.count));
    return as_ints(room);
}

static bool gather_gradient(const struct backward_step *step) {
    return give_gathered(step, step->cotangents[0], input_of(step, 1));
}

const ivyc_tensor *with_example_numbers(const ivyc_tensor *indices) {
    const ivyc_tensor *columns[] = {
        broadcast(positions_along(indices, 0), IVYC_INTS(indices->dims[0], indices->dims[1], 1)),
        indices};
    return merged_into(ivyc_concatenate((ivyc_tensor *const *)columns, 2, 2), 0);
}

static bool batch_gather(const struct batching_step *step) {
    const ivyc_tensor *x = step->inputs[0], *indices = step->inputs[1];
    int axis = settings_of(step->op)->axis;
    if (!step->batched[1]) return (step->outputs[0] = gather_at(x, indices, axis + 1));
    x = step->batched[0] ? gather_at(moved_axis(x, 0, axis), with_example_numbers(indices), axis)
                         : gather_at(x, merged_into(indices, 0), axis);
    return (step->outputs[0] = split_from(x, axis, step->batch->size));
}

const struct primitive gather_primitive = {.name = "gather",
                                           .effects = MAY_FAIL,
                                           .slot = SLOT_GATHER,
                                           .gradient = gather_gradient,
                                           .reads = READS_INDICES,
                                           .is_linear = true,
                                           .batch = batch_gather};

const ivyc_tensor *gather_at(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    if (!x || !indices || !check_not_into_nothing(shape_of(x), axis, indices)) return NULL;
    struct dims room;
    ivyc_ints shape =
        spliced(&room, shape_of(x), axis, (int)indices->dims[1], IVYC_INTS(indices->dims[0]));
    return APPLY(tensor_new(x->backend, dtype_of(x), shape),
                 OP(&gather_primitive, &(ivyc_settings){.axis = axis}), x, indices);
}

static const ivyc_tensor *by_updates(const struct backward_step *step) {
    const ivyc_settings *settings = step_settings(step);
    const ivyc_tensor *updates = input_of(step, 0), *indices = input_of(step, 1),
                      *y = output_of(step, 0);
    int axis = settings->axis;
    const ivyc_tensor *g = gather_at(step->cotangents[0], indices, axis);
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

static bool scatter_gradient(const struct backward_step *step) {
    return GIVE(step, 0, by_updates(step));
}

static bool batch_scatter(const struct batching_step *step) {
    const ivyc_tensor *updates = batched_input(step, 0), *indices = step->inputs[1];
    int axis = settings_of(step->op)->axis;
    ivyc_combine combine = (ivyc_combine)settings_of(step->op)->op;
    struct dims room;
    if (!step->batched[1])
        return (step->outputs[0] =
                    scatter_at(updates, indices, axis + 1, batched_shape(&room, step, 0), combine));
    ivyc_ints shape =
        spliced(&room, shape_of(example_output(step, 0)), axis, 0, IVYC_INTS(step->batch->size));
    const ivyc_tensor *cells =
        scatter_at(merged_into(updates, axis), with_example_numbers(indices), axis, shape, combine);
    return (step->outputs[0] = moved_axis(cells, axis, 0));
}

static const struct primitive scatter_primitive = {.name = "scatter",
                                                   .effects = MAY_FAIL,
                                                   .slot = SLOT_SCATTER,
                                                   .gradient = scatter_gradient,
                                                   .reads = READS_BOTH,
                                                   .batch = batch_scatter};

const ivyc_tensor *scatter_at(const ivyc_tensor *updates, const ivyc_tensor *indices, int axis,
                              ivyc_ints shape, ivyc_combine combine) {
    if (!updates || !indices || !check_not_into_nothing(shape, axis, indices)) return NULL;
    if (is_half(dtype_of(updates)))
        return conform(scatter_at(widened(updates), indices, axis, shape, combine), updates);
    return APPLY(tensor_new(updates->backend, dtype_of(updates), shape),
                 OP(&scatter_primitive, (&(ivyc_settings){.op = combine, .axis = axis})), updates,
                 indices);
}

const ivyc_tensor *take(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    if (!x || !indices) return NULL;
    struct dims room;
    const ivyc_tensor *taken =
        gather_at(x, reshaped(indices, IVYC_INTS(indices->view.count, 1)), axis);
    return reshaped(taken, spliced(&room, shape_of(x), axis, 1, shape_of(indices)));
}

const ivyc_tensor *checked_indices(const ivyc_tensor *indices, int64_t length) {
    return indices ? take(iota(indices->backend, length), indices, 0) : NULL;
}

const ivyc_tensor *sent_back(const ivyc_tensor *g, const ivyc_tensor *places, const ivyc_tensor *x,
                             ivyc_combine combine) {
    return reshaped(ivyc_scatter_flat(places, g, x->view.count, combine), shape_of(x));
}

static COMPOSITION(compose_one_hot) {
    int64_t depth = length_of(out[0], -1);
    const ivyc_tensor *hot = ivyc_expand_dims(checked_indices(in[0], depth), -1);
    out[0] = copy_as(ivyc_equal(hot, iota(in[0]->backend, depth)), IVYC_FLOAT32);
}

static const struct primitive one_hot_primitive = {.name = "one_hot",
                                                   .effects = MAY_FAIL,
                                                   .slot = SLOT_ONE_HOT,
                                                   .compose = compose_one_hot,
                                                   .slot_cost = 1,
                                                   .kernel_cost = 3,
                                                   .batch = batch_leading};

static const ivyc_tensor *one_hot(const ivyc_tensor *indices, int64_t depth) {
    if (!(indices = as_tensor(indices)) || !(indices = as_indices(indices, indices->backend)))
        return NULL;
    struct dims room;
    ivyc_ints shape = spliced(&room, shape_of(indices), rank_of(indices), 0, IVYC_INTS(depth));
    return cast_to(APPLY(tensor_new(indices->backend, IVYC_FLOAT32, shape),
                         PLAIN_OP(&one_hot_primitive), indices),
                   default_float());
}

ivyc_tensor *ivyc_one_hot(const ivyc_tensor *indices, int64_t depth) {
    return TENSOR_CALL(one_hot(indices, depth), indices);
}

/* Checks indices [..., K] into a shape. Gives them as [M, K], and the shape that they select. */
static const ivyc_tensor *index_rows(const ivyc_tensor *indices, ivyc_ints shape,
                                     struct dims *selected) {
    if (!indices) return NULL;
    if (rank_of(indices) == 0 || length_of(indices, -1) < 1 || length_of(indices, -1) > shape.count)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "indices of shape %s cannot select from shape %s; their last axis needs a "
                         "length from 1 to %d",
                         SHAPE_TEXT(indices), TEXT(shape), shape.count);
    int depth = (int)length_of(indices, -1);
    spliced(selected, shape, 0, depth, ints_part(shape_of(indices), 0, rank_of(indices) - 1));
    return reshaped(indices, IVYC_INTS(indices->view.count / depth, depth));
}

static const ivyc_tensor *gather_nd(const ivyc_tensor *x, const ivyc_tensor *indices) {
    struct dims selected;
    const ivyc_tensor *rows =
        x ? index_rows(as_indices(indices, x->backend), shape_of(x), &selected) : NULL;
    return rows ? reshaped(gather_at(x, rows, 0), as_ints(&selected)) : NULL;
}

ivyc_tensor *ivyc_gather_nd(const ivyc_tensor *x, const ivyc_tensor *indices) {
    return TENSOR_CALL(gather_nd(as_tensor(x), indices), x, indices);
}

bool read_scatter(struct scatter *scatter, const ivyc_tensor *indices, const ivyc_tensor *updates,
                  ivyc_ints shape, ivyc_combine combine) {
    if (!indices || !updates || !check_shape(shape)) return false;
    if ((unsigned)combine > IVYC_REPLACE)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%d is not a way to combine updates", (int)combine);
    struct dims selected, room;
    const ivyc_tensor *rows = index_rows(as_indices(indices, indices->backend), shape, &selected);
    if (!rows || !check_arithmetic(dtype_of(updates)) ||
        !promote_on(rows->backend, &updates, 1, NEEDS_STORAGE))
        return false;
    const ivyc_tensor *each = broadcast(updates, as_ints(&selected));
    if (!each && this_thread.status == IVYC_ERROR_SHAPE)
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "shape %s does not broadcast to %s, which indices %s select from shape %s",
            SHAPE_TEXT(updates), TEXT(as_ints(&selected)), SHAPE_TEXT(indices), TEXT(shape));
    scatter->indices = rows;
    return (scatter->updates = reshaped(
                each, spliced(&room, shape, 0, (int)rows->dims[1], IVYC_INTS(rows->dims[0]))));
}

static const ivyc_tensor *scatter_nd(const ivyc_tensor *indices, const ivyc_tensor *updates,
                                     ivyc_ints shape, ivyc_combine combine) {
    struct scatter scatter;
    return read_scatter(&scatter, indices, updates, shape, combine)
               ? scatter_at(scatter.updates, scatter.indices, 0, shape, combine)
               : NULL;
}

ivyc_tensor *ivyc_scatter_nd(const ivyc_tensor *indices, const ivyc_tensor *updates,
                             ivyc_ints shape, ivyc_combine combine) {
    return TENSOR_CALL(scatter_nd(as_tensor(indices), updates, shape, combine), indices, updates);
}

static const ivyc_tensor *scatter_flat(const ivyc_tensor *indices, const ivyc_tensor *updates,
                                       int64_t size, ivyc_combine combine) {
    if (!indices) return NULL;
    if (!is_scalar(updates)) updates = flattened(broadcast(updates, shape_of(indices)));
    return updates ? scatter_nd(reshaped(indices, IVYC_INTS(indices->view.count, 1)), updates,
                                IVYC_INTS(size), combine)
                   : NULL;
}

ivyc_tensor *ivyc_scatter_flat(const ivyc_tensor *indices, const ivyc_tensor *updates, int64_t size,
                               ivyc_combine combine) {
    return TENSOR_CALL(scatter_flat(as_tensor(indices), updates, size, combine), indices, updates);
}

static const ivyc_tensor *gather(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    return x && check_axis(&axis, rank_of(x)) ? take(x, as_indices(indices, x->backend), axis)
                                              : NULL;
}

ivyc_tensor *ivyc_gather(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    return TENSOR_CALL(gather(x, indices, axis), x, indices);
}

ivyc_tensor *ivyc_gather_flat(const ivyc_tensor *x, const ivyc_tensor *indices) {
    return TENSOR_CALL(gather(flattened(x), indices, 0), x, indices);
}

static COMPOSITION(compose_indices_where) {
    const ivyc_tensor *x = in[0], *chosen = flattened(x);
    int64_t count = out[0]->dims[0];
    /* Each chosen place goes to the cell of its turn, from 1, and the others all go to cell 0. */
    const ivyc_tensor *turns = only_where(chosen, ivyc_cumsum(chosen, 0));
    const ivyc_tensor *places = part_along(
        ivyc_scatter_flat(turns, positions_along(chosen, 0), count + 1, IVYC_REPLACE), 0, 1, count);
    ivyc_tensor *columns[MAX_RANK] = {NULL};
    for (int axis = rank_of(x) - 1; axis > 0; axis--) {
        columns[axis] = ivyc_floormod(places, ivyc_scalar_int(x->dims[axis]));
        places = ivyc_floor_div(places, ivyc_scalar_int(x->dims[axis]));
    }
    columns[0] = (ivyc_tensor *)places;
    out[0] = ivyc_stack(columns, rank_of(x), 1);
}

static const struct primitive indices_where_primitive = {
    .name = "indices_where", .slot = SLOT_INDICES_WHERE, .compose = compose_indices_where};

static const ivyc_tensor *indices_where(const ivyc_tensor *x) {
    if (this_thread.trace) {
        note_read(FAIL(IVYC_ERROR_ARGUMENT, "the result's shape depends on the data, so it "
                                            "cannot be compiled; mask with ivyc_where instead"));
        return NULL;
    }
    const ivyc_tensor *chosen = cast_to(promoted(x, NEEDS_COMPUTING), IVYC_BOOL);
    int64_t count;
    if (ivyc_to_host(ivyc_reduce_sum(chosen, IVYC_ALL_AXES, false), &count, sizeof count,
                     IVYC_INT64) != IVYC_OK)
        return NULL;
    if (rank_of(x) == 0)
        return ivyc_zeros_like(broadcast(cast_to(chosen, IVYC_INT64), IVYC_INTS(count, 0)));
    return APPLY(tensor_new(chosen->backend, IVYC_INT64, IVYC_INTS(count, rank_of(x))),
                 PLAIN_OP(&indices_where_primitive), chosen);
}

ivyc_tensor *ivyc_indices_where(const ivyc_tensor *x) { return TENSOR_CALL(indices_where(x), x); }

static const ivyc_tensor *triangle(const ivyc_tensor *x, int64_t k, bool lower) {
    if (rank_of(x) < 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s is not that of a matrix", SHAPE_TEXT(x));
    if (!check_arithmetic(dtype_of(x))) return NULL;
    int64_t height = length_of(x, -2), width = length_of(x, -1);
    k = k < -height ? -height : k > width ? width : k;
    /* Narrow integers compare twice as many at a time. */
    ivyc_dtype narrowest =
        height < INT32_MAX / 2 && width < INT32_MAX / 2 ? IVYC_INT32 : IVYC_INT64;
    const ivyc_tensor *columns = cast_to(positions_along(x, -1), narrowest),
                      *edges =
                          cast_to(ivyc_add(positions_along(x, -2), ivyc_scalar_int(k)), narrowest);
    return ivyc_where((lower ? ivyc_less_equal : ivyc_greater_equal)(columns, edges), x,
                      filled(x, IVYC_RANK0, 0));
}

ivyc_tensor *ivyc_tril(const ivyc_tensor *x, int64_t k) {
    return TENSOR_CALL(triangle(x, k, true), x);
}

ivyc_tensor *ivyc_triu(const ivyc_tensor *x, int64_t k) {
    return TENSOR_CALL(triangle(x, k, false), x);
}
