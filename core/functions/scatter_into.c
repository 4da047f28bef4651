#include "core/functions/scatter_into.h"

#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

enum { BASE, UPDATES, INDICES };

ivyc_status write_at_indices(const ivyc_tensor *x, const ivyc_tensor *updates,
                             const ivyc_tensor *indices, const ivyc_settings *settings) {
    if (updates->view.count == 0) return IVYC_OK;
    const ivyc_view *in[] = {&updates->view, &indices->view}, *out = &x->view;
    return run_slot(x->backend, &(struct slot_call){SLOT_SCATTER_INTO, in, &out, 2, 1, settings});
}

static ivyc_status execute_scatter_into(const struct op *op, const ivyc_tensor *const *inputs,
                                        ivyc_tensor *out) {
    ivyc_status status = take_or_copy(out, inputs[BASE], inputs[UPDATES]);
    return status == IVYC_OK
               ? write_at_indices(out, inputs[UPDATES], inputs[INDICES], settings_of(op))
               : status;
}

static bool scatter_into_gradient(const struct backward_step *step) {
    const ivyc_settings *settings = step_settings(step);
    const ivyc_tensor *indices = input_of(step, INDICES);
    ivyc_tensor *g = step->cotangents[0];
    if (!GIVE(step, UPDATES, gather_at(g, indices, settings->axis))) return false;
    if (settings->op == IVYC_SUM) return GIVE(step, BASE, g);
    g->flags |= TENSOR_EXPENDABLE;
    return GIVE(step, BASE,
                scatter_into(g, filled_like(input_of(step, UPDATES), 0), indices, settings->axis,
                             IVYC_REPLACE));
}

static bool batch_scatter_into(const struct batching_step *step) {
    int axis = settings_of(step->op)->axis;
    ivyc_combine combine = (ivyc_combine)settings_of(step->op)->op;
    const ivyc_tensor *x = batched_input(step, BASE), *updates = batched_input(step, UPDATES),
                      *indices = step->inputs[INDICES];
    if (!step->batched[INDICES])
        return (step->outputs[0] = scatter_into(x, updates, indices, axis + 1, combine));
    x = scatter_into(moved_axis(x, 0, axis), merged_into(updates, axis),
                     with_example_numbers(indices), axis, combine);
    return (step->outputs[0] = moved_axis(x, axis, 0));
}

static const struct primitive scatter_into_primitive = {.name = "scatter_into",
                                                        .effects = MAY_FAIL | WRITES,
                                                        .slot = SLOT_SCATTER_INTO,
                                                        .execute = execute_scatter_into,
                                                        .fusion = FUSE_SCATTER_INTO,
                                                        .gradient = scatter_into_gradient,
                                                        .reads = READS_INDICES,
                                                        .is_linear = true,
                                                        .batch = batch_scatter_into};

const ivyc_tensor *scatter_into(const ivyc_tensor *x, const ivyc_tensor *updates,
                                const ivyc_tensor *indices, int axis, ivyc_combine combine) {
    return APPLY(tensor_like(x),
                 OP(&scatter_into_primitive, (&(ivyc_settings){.op = combine, .axis = axis})), x,
                 updates, indices);
}

/* Many float32 terms are left to a scatter, which sums them more widely. */
static bool can_add_in_place(const ivyc_tensor *x, const ivyc_tensor *indices) {
    enum { MOST_NARROW_TERMS = 1024 };
    return dtype_of(x) == IVYC_FLOAT64 ||
           (dtype_of(x) == IVYC_FLOAT32 && indices->dims[0] <= MOST_NARROW_TERMS);
}

/* Adding in place keeps a loop that reads a few entries at each step from making a gradient of the
 * whole each time. */
bool give_gathered(const struct backward_step *step, const ivyc_tensor *cotangents,
                   const ivyc_tensor *indices) {
    if (!cotangents || !indices) return false;
    const ivyc_tensor *x = input_of(step, 0);
    ivyc_tensor *sum = sum_so_far(step, 0);
    int axis = step_settings(step)->axis;
    if (!sum || !is_small_part(cotangents, x) || !can_add_in_place(x, indices))
        return GIVE(step, 0, scatter_at(cotangents, indices, axis, shape_of(x), IVYC_SUM));
    sum->flags |= TENSOR_EXPENDABLE;
    return replace_sum(step, 0, scatter_into(sum, cotangents, indices, axis, IVYC_SUM));
}

/* Of several updates to one cell, a slot on the host keeps the last. A device may keep any, and the
 * gradient would reach them all. */
static COMPOSITION(compose_update) {
    ivyc_combine combine = (ivyc_combine)settings_of(op)->op;
    const ivyc_tensor *x = in[BASE], *indices = in[INDICES];
    bool is_ordered = indices->dims[0] == 1 || (!device_of(x->backend) && !may_be_differentiated());
    if (combine == IVYC_REPLACE && is_ordered && x->view.count > 0) {
        out[0] = scatter_into(x, in[UPDATES], indices, 0, combine);
        return;
    }
    const ivyc_tensor *cells = scatter_at(in[UPDATES], indices, 0, shape_of(x), combine);
    if (combine == IVYC_SUM) {
        out[0] = ivyc_add(x, cells);
        return;
    }
    struct dims shape = {0}, each;
    dims_set(&shape, shape_of(x));
    for (int64_t axis = indices->dims[1]; axis < shape.count; axis++) shape.values[axis] = 1;
    led_by(&each, indices->dims[0], ints_part(as_ints(&shape), (int)indices->dims[1], shape.count));
    const ivyc_tensor *marks =
        broadcast(convert(ivyc_scalar_int(1), x->backend, IVYC_BOOL), as_ints(&each));
    if (combine != IVYC_REPLACE)
        cells = (combine == IVYC_MIN ? ivyc_minimum : ivyc_maximum)(x, cells);
    out[0] = ivyc_where(scatter_at(marks, indices, 0, as_ints(&shape), IVYC_REPLACE), cells, x);
}

static const struct primitive update_primitive = {
    .name = "scatter_into", .effects = MAY_FAIL, .compose = compose_update};

static const ivyc_tensor *update_copy(const ivyc_tensor *x, const ivyc_tensor *indices,
                                      const ivyc_tensor *updates, ivyc_combine combine) {
    struct scatter scatter;
    if (!x || !read_scatter(&scatter, as_indices(indices, x->backend), conform(updates, x),
                            shape_of(x), combine))
        return NULL;
    bool adds_in_place =
        combine == IVYC_SUM && x->view.count > 0 && can_add_in_place(x, scatter.indices);
    return adds_in_place
               ? scatter_into(x, scatter.updates, scatter.indices, 0, combine)
               : APPLY(tensor_like(x), OP(&update_primitive, &(ivyc_settings){.op = combine}), x,
                       scatter.updates, scatter.indices);
}

ivyc_tensor *ivyc_scatter_into(const ivyc_tensor *x, const ivyc_tensor *indices,
                               const ivyc_tensor *updates, ivyc_combine combine) {
    return TENSOR_CALL(update_copy(as_tensor(x), indices, updates, combine), x, indices, updates);
}
