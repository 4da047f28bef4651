#include "core/functions/batching.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/body.h"
#include "core/graph/execute.h"

const ivyc_tensor *over_batch(const struct batch *batch, const ivyc_tensor *x, bool batched) {
    if (!x || batched) return x;
    struct dims room;
    return broadcast(is_scalar(x) ? convert(x, batch->backend, dtype_of(x)) : x,
                     led_by(&room, batch->size, shape_of(x)));
}

static bool apply_for_shapes(const struct batching_step *step, const struct op *op,
                             const ivyc_tensor *const *inputs, bool merges) {
    ivyc_tensor *outputs[MOST_OUTPUTS];
    for (int o = 0; o < step->node->num_outputs; o++) {
        const ivyc_tensor *example = example_output(step, o);
        struct dims shape = {1, {step->batch->size}};
        if (merges) shape.values[0] *= example->dims[0];
        dims_extend(&shape, ints_part(shape_of(example), merges, rank_of(example)));
        outputs[o] = tensor_new(is_scalar(example) ? step->batch->backend : example->backend,
                                dtype_of(example), as_ints(&shape));
    }
    if (!apply(op, inputs, step->node->num_inputs, outputs, step->node->num_outputs)) return false;
    for (int o = 0; o < step->node->num_outputs; o++)
        if (!(step->outputs[o] =
                  merges ? split_from(outputs[o], 0, step->batch->size) : outputs[o]))
            return false;
    return true;
}

bool apply_to_batch(const struct batching_step *step, const struct op *op,
                    const ivyc_tensor *const *inputs) {
    return apply_for_shapes(step, op, inputs, false);
}

static bool apply_on_all(const struct batching_step *step, const struct op *op, bool merges) {
    const ivyc_tensor **inputs = SCOPE_NEW(const ivyc_tensor *, step->node->num_inputs);
    for (int i = 0; inputs && i < step->node->num_inputs; i++)
        inputs[i] = merges ? merged_into(batched_input(step, i), 0) : batched_input(step, i);
    return inputs && apply_for_shapes(step, op, inputs, merges);
}

bool apply_over_batch(const struct batching_step *step, const struct op *op) {
    return apply_on_all(step, op, false);
}

bool batch_leading(const struct batching_step *step) { return apply_over_batch(step, step->op); }

bool batch_by_merging(const struct batching_step *step) {
    return apply_on_all(step, step->op, true);
}

bool batch_along_axis(const struct batching_step *step) {
    ivyc_settings settings = *settings_of(step->op);
    settings.axis++;
    return apply_over_batch(step, OP(step->op->primitive, &settings));
}

bool batch_first_input(const struct batching_step *step) {
    for (int i = 1; i < step->node->num_inputs; i++)
        if (step->batched[i]) return true;
    return apply_to_batch(step, step->op, as_operands(step->inputs));
}

bool batch_elementwise(const struct batching_step *step) {
    const ivyc_tensor *operands[3] = {NULL};
    for (int i = 0; i < step->node->num_inputs; i++) {
        const ivyc_tensor *x = step->inputs[i];
        struct dims shape = {1, {step->batch->size}};
        if (step->batched[i]) {
            for (int rank = rank_of(x); rank <= rank_of(example_output(step, 0)); rank++)
                dims_add(&shape, 1);
            dims_extend(&shape, shape_of(example_input(step, i)));
        }
        operands[i] = step->batched[i] ? reshaped(x, as_ints(&shape))
                      : is_scalar(x)   ? convert(x, step->batch->backend, dtype_of(x))
                                       : x;
    }
    return apply_to_batch(step, step->op, operands);
}

const ivyc_tensor *merged_into(const ivyc_tensor *x, int axis) {
    if (!x) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 1, rank_of(x)));
    shape.values[axis] *= x->dims[0];
    return reshaped(moved_axis(x, 0, axis), as_ints(&shape));
}

const ivyc_tensor *split_from(const ivyc_tensor *x, int axis, int64_t size) {
    if (!x) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, axis));
    dims_extend(&shape, IVYC_INTS(size, x->dims[axis] / size));
    dims_extend(&shape, ints_part(shape_of(x), axis + 1, rank_of(x)));
    return moved_axis(reshaped(x, as_ints(&shape)), axis, 0);
}
