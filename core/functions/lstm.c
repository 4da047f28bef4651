#include "core/functions/operands.h"
#include "core/functions/views.h"

struct lstm {
    const ivyc_tensor *x, *h, *c, *kernel, *recurrent_kernel, *bias;
};

static bool is_pytorch_weight(const ivyc_tensor *recurrent) {
    return rank_of(recurrent) == 2 && recurrent->dims[0] == 4 * recurrent->dims[1];
}

static bool check_lstm(const struct lstm *lstm) {
    const ivyc_tensor *x = lstm->x, *kernel = lstm->kernel, *recurrent = lstm->recurrent_kernel;
    if (!check_operands(TENSORS(x, kernel, recurrent), 3) || !check_optional(lstm->h) ||
        !check_optional(lstm->c) || !check_optional(lstm->bias))
        return false;
    if (rank_of(x) < 2 || rank_of(recurrent) != 2 || recurrent->dims[1] != 4 * recurrent->dims[0] ||
        !same_ints(shape_of(kernel), IVYC_INTS(length_of(x, -1), recurrent->dims[1])))
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "x %s, kernel %s and recurrent kernel %s are not [..., T, in], [in, 4 * "
            "out] and [out, 4 * out]%s",
            SHAPE_TEXT(x), SHAPE_TEXT(kernel), SHAPE_TEXT(recurrent),
            is_pytorch_weight(recurrent) ? "; transpose PyTorch's weight_ih and weight_hh" : "");
    return is_none(lstm->bias) || same_ints(shape_of(lstm->bias), IVYC_INTS(recurrent->dims[1])) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "the bias has shape %s, which is not the last axis of kernel %s",
                      SHAPE_TEXT(lstm->bias), SHAPE_TEXT(kernel));
}

/* Replaces state, which is h and c, with that after one more step. Only the new state outlives it.
 */
static bool step(const struct lstm *lstm, const ivyc_tensor *from_inputs, int64_t time,
                 ivyc_tensor *state[2]) {
    call_begin(__func__);
    ivyc_tensor *gates[4], *sums = ivyc_add(entry_along(from_inputs, -2, time),
                                            ivyc_matmul(state[0], lstm->recurrent_kernel));
    ivyc_status status = ivyc_split(sums, IVYC_RANK0, -1, gates, 4);
    state[1] = ivyc_add(ivyc_mul(ivyc_sigmoid(gates[1]), state[1]),
                        ivyc_mul(ivyc_sigmoid(gates[0]), ivyc_tanh(gates[2])));
    state[0] = ivyc_mul(ivyc_sigmoid(gates[3]), ivyc_tanh(state[1]));
    return call_end_with_all(status, state, 2) == IVYC_OK;
}

/* The first h or c. It takes the type of `model` if it is a scalar, or absent. */
static ivyc_tensor *first_state(const ivyc_tensor *given, const char *name, const struct lstm *lstm,
                                const ivyc_tensor *model) {
    const ivyc_tensor *start = is_none(given) ? ivyc_scalar(0) : given;
    if (start && is_scalar(start)) start = conform(start, model);
    if (!start) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(lstm->x), 0, rank_of(lstm->x) - 2));
    dims_add(&shape, lstm->recurrent_kernel->dims[0]);
    const ivyc_tensor *state = broadcast(start, as_ints(&shape));
    if (!state && this_thread.status == IVYC_ERROR_SHAPE)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "%s has shape %s; for x %s and recurrent kernel %s it must broadcast to "
                         "[..., out], which is %s",
                         name, SHAPE_TEXT(start), SHAPE_TEXT(lstm->x),
                         SHAPE_TEXT(lstm->recurrent_kernel), TEXT(as_ints(&shape)));
    return (ivyc_tensor *)state;
}

static ivyc_status lstm_update(struct lstm *lstm, ivyc_tensor *results[2]) {
    const ivyc_tensor *xs[] = {lstm->x, lstm->kernel, lstm->recurrent_kernel};
    if (!check_lstm(lstm) || !promote(xs, 3, NEEDS_REAL)) return failure();
    lstm->recurrent_kernel = xs[2];
    const ivyc_tensor *from_inputs = ivyc_matmul(xs[0], xs[1]);
    if (!is_none(lstm->bias)) from_inputs = ivyc_add(from_inputs, lstm->bias);
    if (!from_inputs) return failure();
    int64_t steps = length_of(lstm->x, -2), width = lstm->recurrent_kernel->dims[0];
    if (steps > INT32_MAX)
        return FAIL(IVYC_ERROR_SHAPE, "x %s has more than 2^31 steps", SHAPE_TEXT(lstm->x));
    if (!(results[0] = first_state(lstm->h, "h", lstm, from_inputs)) ||
        !(results[1] = first_state(lstm->c, "c", lstm, from_inputs)))
        return failure();

    ivyc_tensor **every_h = scratch_allocate((size_t)steps * sizeof(ivyc_tensor *));
    bool going = every_h != NULL;
    for (int64_t time = 0; time < steps && going; time++) {
        going = step(lstm, from_inputs, time, results);
        every_h[time] = results[0];
    }
    if (going)
        results[0] = steps > 0 ? ivyc_stack(every_h, (int)steps, -2)
                               : part_along(from_inputs, rank_of(from_inputs) - 1, 0, width);
    scratch_release(every_h);
    return status_of(going);
}

ivyc_status ivyc_lstm_update(const ivyc_tensor *x, const ivyc_tensor *h, const ivyc_tensor *c,
                             const ivyc_tensor *kernel, const ivyc_tensor *recurrent_kernel,
                             const ivyc_tensor *bias, ivyc_tensor **every_h, ivyc_tensor **last_c) {
    call_begin(__func__);
    ivyc_tensor *results[2] = {NULL};
    return call_end_with_pair(
        lstm_update(&(struct lstm){x, h, c, kernel, recurrent_kernel, bias}, results), results,
        every_h, last_c);
}
