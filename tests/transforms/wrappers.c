#include "tests/transforms/wrappers.h"

static bool is_batched(const struct wrapper *w, int input) { return w->batched >> input & 1; }

static ivyc_function wrapping(struct wrapper *w, ivyc_fn callback, int num_outputs) {
    return IVYC_FUNCTION(callback, w, w->inner.num_inputs, num_outputs);
}

static ivyc_tensor *zero(void) { return ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64); }

/* The sine makes the cotangents depend on the outputs, even for a linear function. */
static ivyc_tensor *loss_of(ivyc_tensor *const *outputs, int count) {
    ivyc_tensor *total = zero();
    for (int i = 0; i < count; i++)
        if (is_float_tensor(outputs[i]))
            total = ivyc_add(total, weighted_sum(ivyc_sin(ivyc_asinh(outputs[i])), i));
    return total;
}

static ivyc_status run_vmap(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    int64_t mapped[MOST_OPERANDS];
    int count = 0;
    for (int i = 0; i < w->inner.num_inputs; i++)
        if (is_batched(w, i)) mapped[count++] = i;
    return ivyc_vmap(w->inner, in, (ivyc_ints){mapped, count}, out);
}

static void take_example(const struct wrapper *w, ivyc_tensor *const *in, int example,
                         ivyc_tensor **operands) {
    for (int i = 0; i < w->inner.num_inputs; i++)
        operands[i] = is_batched(w, i) ? ivyc_slice(in[i], "%d", example) : in[i];
}

static void stack_rows(const struct wrapper *w, ivyc_tensor *rows[][MOST_VALUES],
                       ivyc_tensor **out) {
    for (int i = 0; i < w->inner.num_outputs; i++) {
        ivyc_tensor *column[MOST_EXAMPLES];
        for (int row = 0; row < w->subject->num_examples; row++) column[row] = rows[row][i];
        out[i] = ivyc_stack(column, w->subject->num_examples, 0);
    }
}

static ivyc_status run_loop(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    ivyc_tensor *operands[MOST_OPERANDS], *rows[MOST_EXAMPLES][MOST_VALUES];
    for (int example = 0; example < w->subject->num_examples; example++) {
        take_example(w, in, example, operands);
        ivyc_status status = call_directly(w->inner, operands, rows[example]);
        if (status != IVYC_OK) return status;
    }
    stack_rows(w, rows, out);
    return IVYC_OK;
}

ivyc_function vmapped(struct wrapper *w) { return wrapping(w, run_vmap, w->inner.num_outputs); }
ivyc_function looped(struct wrapper *w) { return wrapping(w, run_loop, w->inner.num_outputs); }

/* Scaling an operand by at most 1% keeps it within its function's domain. The last operand is the
 * example's number. */
static ivyc_status take_step(const struct wrapper *w, ivyc_tensor **carried, ivyc_tensor **operands,
                             ivyc_tensor **out) {
    bool feeds_back = w->subject->is_differentiable;
    ivyc_tensor *factor = ivyc_add(ivyc_mul(ivyc_sin(*carried), ivyc_scalar(0.01)), ivyc_scalar(1));
    for (int i = 0; feeds_back && i < w->inner.num_inputs; i++)
        if (is_float_tensor(operands[i]) && ivyc_get_dtype(operands[i]) == IVYC_FLOAT64)
            operands[i] = ivyc_mul(operands[i], factor);
    ivyc_status status = call_directly(w->inner, operands, out);
    if (status == IVYC_OK)
        *carried = ivyc_add(*carried, feeds_back ? loss_of(out, w->inner.num_outputs) : factor);
    return status;
}

struct captures {
    const struct wrapper *wrapper;
    ivyc_tensor *const *inputs;
};

static ivyc_status scan_body(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct captures *captures = user;
    const struct wrapper *w = captures->wrapper;
    ivyc_tensor *operands[MOST_OPERANDS];
    out[0] = *in++;
    for (int i = 0; i < w->inner.num_inputs; i++)
        operands[i] = is_batched(w, i) ? *in++ : captures->inputs[i];
    return take_step(w, &out[0], operands, &out[1]);
}

static ivyc_status run_scan(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    ivyc_tensor *inputs[1 + MOST_OPERANDS] = {zero()};
    int count = 1;
    for (int i = 0; i < w->inner.num_inputs; i++)
        if (is_batched(w, i)) inputs[count++] = in[i];
    struct captures captures = {w, in};
    return ivyc_scan(IVYC_FUNCTION(scan_body, &captures, count, 1 + w->inner.num_outputs), inputs,
                     1, out,
                     IVYC_SCAN(.reverse = w->reverse, .checkpoint_every = w->checkpoint_every));
}

static ivyc_status run_unrolled(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    ivyc_tensor *operands[MOST_OPERANDS], *rows[MOST_EXAMPLES][MOST_VALUES];
    int steps = w->subject->num_examples;
    out[0] = zero();
    for (int step = 0; step < steps; step++) {
        int row = w->reverse ? steps - 1 - step : step;
        take_example(w, in, row, operands);
        ivyc_status status = take_step(w, &out[0], operands, rows[row]);
        if (status != IVYC_OK) return status;
    }
    stack_rows(w, rows, &out[1]);
    return IVYC_OK;
}

ivyc_function scanned(struct wrapper *w) { return wrapping(w, run_scan, 1 + w->inner.num_outputs); }

ivyc_function unrolled(struct wrapper *w) {
    return wrapping(w, run_unrolled, 1 + w->inner.num_outputs);
}

static ivyc_status give_zeros(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)in;
    const struct subject *s = ((const struct wrapper *)user)->subject;
    for (int i = 0; i < s->f.num_outputs; i++) {
        const ivyc_tensor *like = s->results[i];
        out[i] = ivyc_to_backend(ivyc_zeros(ivyc_shape(like), ivyc_get_dtype(like)),
                                 ivyc_get_backend(like));
    }
    return IVYC_OK;
}

static ivyc_status run_cond(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct wrapper *w = user;
    return ivyc_cond(ivyc_equal(in[w->inner.num_inputs - 1], ivyc_scalar_int(SKIPPED_EXAMPLE)),
                     wrapping(w, give_zeros, w->inner.num_outputs), w->inner, in, out);
}

static ivyc_status run_if(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    return ivyc_item(in[w->inner.num_inputs - 1]) == SKIPPED_EXAMPLE
               ? give_zeros(in, out, user)
               : call_directly(w->inner, in, out);
}

ivyc_function skipping_by_cond(struct wrapper *w) {
    return wrapping(w, run_cond, w->inner.num_outputs);
}

ivyc_function skipping_in_c(struct wrapper *w) { return wrapping(w, run_if, w->inner.num_outputs); }

static ivyc_tensor *inner_loss(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    const struct captures *captures = user;
    ivyc_function f = captures->wrapper->inner;
    ivyc_tensor *outputs[MOST_VALUES];
    return call_directly(f, captures->inputs, outputs) == IVYC_OK ? loss_of(outputs, f.num_outputs)
                                                                  : NULL;
}

static ivyc_status run_gradients(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    ivyc_tensor *xs[MOST_OPERANDS], *grads[MOST_OPERANDS];
    int count = 0;
    for (int i = 0; i < w->inner.num_inputs; i++)
        if (is_float_tensor(in[i])) xs[count++] = in[i];
    ivyc_status status =
        ivyc_execute_with_gradients(inner_loss, &(struct captures){w, in}, xs, count, out, grads);
    for (int i = 0, next = 0; status == IVYC_OK && i < w->inner.num_inputs; i++)
        out[1 + i] = is_float_tensor(in[i]) ? grads[next++] : zero();
    return status;
}

ivyc_function with_gradients(struct wrapper *w) {
    return wrapping(w, run_gradients, 1 + w->inner.num_inputs);
}

static ivyc_status run_jvp(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct wrapper *w = user;
    ivyc_tensor *tangents[MOST_OPERANDS], *rates[MOST_VALUES];
    for (int i = 0; i < w->inner.num_inputs; i++)
        tangents[i] = is_float_tensor(in[i]) ? ivyc_cos(in[i]) : IVYC_NONE;
    ivyc_status status = ivyc_jvp(w->inner, in, tangents, out, rates);
    for (int i = 0; status == IVYC_OK && i < w->inner.num_outputs; i++)
        if (rates[i] != IVYC_NONE) out[i] = rates[i];
    return status;
}

ivyc_function with_tangents(struct wrapper *w) {
    return wrapping(w, run_jvp, w->inner.num_outputs);
}
