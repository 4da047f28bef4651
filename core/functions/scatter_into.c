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

/* Adding in place keeps a loop that reads a few entries at each step from making a gradient of the
 * whole each time. Many float32 terms are left to a scatter, which sums them more widely. */
bool give_gathered(const struct backward_step *step, const ivyc_tensor *cotangents,
                   const ivyc_tensor *indices) {
    enum { MOST_NARROW_TERMS = 1024 };
    if (!cotangents || !indices) return false;
    const ivyc_tensor *x = input_of(step, 0);
    ivyc_tensor *sum = sum_so_far(step, 0);
    int axis = step_settings(step)->axis;
    if (!sum || !is_small_part(cotangents, x) ||
        (dtype_of(x) == IVYC_FLOAT32 && indices->dims[0] > MOST_NARROW_TERMS))
        return GIVE(step, 0, scatter_at(cotangents, indices, axis, shape_of(x), IVYC_SUM));
    sum->flags |= TENSOR_EXPENDABLE;
    return replace_sum(step, 0, scatter_into(sum, cotangents, indices, axis, IVYC_SUM));
}
