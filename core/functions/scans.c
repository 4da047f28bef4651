#include "core/functions/scans.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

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

const ivyc_tensor *products_of_the_others(const ivyc_tensor *x, int axis) {
    const ivyc_tensor *before = delayed(ivyc_cumprod(x, axis), axis, 1);
    return ivyc_mul(before,
                    reversed(delayed(ivyc_cumprod(reversed(x, axis), axis), axis, 1), axis));
}

static gradient_rule recurrence_gradient;

static const struct primitive recurrence_primitive = {.name = "recurrence",
                                                      .slot = SLOT_RECURRENCE,
                                                      .gradient = recurrence_gradient,
                                                      .reads = READS_BOTH,
                                                      .batch = batch_along_axis};

/* r, where r[i] = g[i] + a[i + 1] * r[i + 1]. */
static const ivyc_tensor *carried_back(const ivyc_tensor *a, const ivyc_tensor *g, int axis) {
    const ivyc_tensor *factors = delayed(reversed(a, axis), axis, 0), *terms = reversed(g, axis);
    return reversed(APPLY(tensor_like(g), OP(&recurrence_primitive, &(ivyc_settings){.axis = axis}),
                          factors, terms),
                    axis);
}

static bool recurrence_gradient(const struct backward_step *step) {
    int axis = step_settings(step)->axis;
    const ivyc_tensor *by_term = carried_back(input_of(step, 0), step->cotangents[0], axis);
    return GIVE(step, 0, ivyc_mul(by_term, delayed(output_of(step, 0), axis, 0))) &&
           GIVE(step, 1, by_term);
}

static bool cumsum_gradient(const struct backward_step *step) {
    int axis = step_settings(step)->axis;
    return GIVE(step, 0, reversed(ivyc_cumsum(reversed(step->cotangents[0], axis), axis), axis));
}

/* It never divides, so it holds at zeros, to any order. */
static bool cumprod_gradient(const struct backward_step *step) {
    int axis = step_settings(step)->axis;
    return GIVE(step, 0,
                ivyc_mul(delayed(output_of(step, 0), axis, 1),
                         carried_back(input_of(step, 0), step->cotangents[0], axis)));
}

static const struct primitive cumsum_primitive = {.name = "scan",
                                                  .slot = SLOT_SCAN,
                                                  .gradient = cumsum_gradient,
                                                  .is_linear = true,
                                                  .batch = batch_along_axis};

static const struct primitive cumprod_primitive = {.name = "scan",
                                                   .slot = SLOT_SCAN,
                                                   .gradient = cumprod_gradient,
                                                   .reads = READS_BOTH,
                                                   .batch = batch_along_axis};

static const ivyc_tensor *scan(ivyc_operation op, const ivyc_tensor *x, int axis) {
    if (!(x = promoted(x, NEEDS_COMPUTING))) return NULL;
    if (!is_float(dtype_of(x))) x = cast_to(x, dtype_facts[dtype_of(x)].accumulator);
    if (!x || !check_axis(&axis, rank_of(x) ? rank_of(x) : 1)) return NULL;
    if (rank_of(x) == 0) return x;
    ivyc_settings settings = {.op = op, .axis = axis};
    return APPLY(tensor_like(x),
                 OP(op == IVYC_OP_ADD ? &cumsum_primitive : &cumprod_primitive, &settings), x);
}

ivyc_tensor *ivyc_cumsum(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(scan(IVYC_OP_ADD, x, axis), x);
}

ivyc_tensor *ivyc_cumprod(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(scan(IVYC_OP_MUL, x, axis), x);
}
