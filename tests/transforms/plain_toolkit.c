#include "tests/transforms/toolkit.h"

#include <string.h>

enum { MOST = 4 };

#define TRY(call)                                                                                  \
    do {                                                                                           \
        ivyc_status tried = (call);                                                                \
        if (tried != IVYC_OK) return tried;                                                        \
    } while (0)

static ivyc_status run(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    ivyc_tensor *results[MOST];
    TRY(f.fn(inputs, results, f.user));
    for (int i = 0; i < f.num_outputs; i++)
        if (!(outputs[i] = results[i])) return ivyc_last_status();
    return IVYC_OK;
}

/* A value of its own, through which gradients pass. */
static ivyc_tensor *copy_of(const ivyc_tensor *x) { return ivyc_mul(x, ivyc_scalar(1)); }

struct pull_back {
    ivyc_function f;
    ivyc_tensor *const *cotangents;
    ivyc_tensor *kept[MOST];
};

static ivyc_tensor *weighted_outputs(ivyc_tensor *const *xs, void *user) {
    struct pull_back *p = user;
    ivyc_tensor *outputs[MOST], *total = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64);
    if (run(p->f, xs, outputs) != IVYC_OK) return NULL;
    for (int i = 0; i < p->f.num_outputs; i++) {
        p->kept[i] = ivyc_keep(copy_of(outputs[i]));
        if (p->cotangents[i] == IVYC_NONE) continue;
        total = ivyc_add(
            total, ivyc_reduce_sum(ivyc_mul(outputs[i], p->cotangents[i]), IVYC_ALL_AXES, false));
    }
    return total;
}

ivyc_status vjp_by_tape(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *cotangents,
                        ivyc_tensor **outputs, ivyc_tensor **grads) {
    struct pull_back p = {f, cotangents, {NULL}};
    ivyc_tensor *xs[MOST];
    for (int i = 0; i < f.num_inputs; i++) xs[i] = copy_of(inputs[i]);
    ivyc_status status =
        ivyc_execute_with_gradients(weighted_outputs, &p, xs, f.num_inputs, NULL, grads);
    for (int i = 0; i < f.num_outputs; i++) {
        outputs[i] = copy_of(p.kept[i]);
        ivyc_free(p.kept[i]);
    }
    return status;
}

/* One gradient for each element of each output, all with the same random numbers. */
static ivyc_status jacobian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                            ivyc_tensor **outputs, ivyc_tensor **jacobians) {
    int64_t length = ivyc_size(inputs[0]);
    ivyc_tensor *basis = ivyc_identity(length, IVYC_RANK0, IVYC_FLOAT64);
    ivyc_random_state stream;
    TRY(ivyc_get_random_state(&stream));
    for (int output = 0; output < f.num_outputs; output++) {
        ivyc_tensor *rows[MOST][MOST], *cotangents[MOST], *grads[MOST];
        for (int row = 0; row < length; row++) {
            for (int i = 0; i < f.num_outputs; i++)
                cotangents[i] = i == output ? ivyc_slice(basis, "%d", row) : IVYC_NONE;
            ivyc_set_random_state(stream);
            TRY(vjp_by_tape(f, inputs, cotangents, outputs, grads));
            for (int i = 0; i < by.count; i++) rows[i][row] = grads[by.values[i]];
        }
        for (int i = 0; i < by.count; i++)
            jacobians[output * by.count + i] = ivyc_stack(rows[i], (int)length, 0);
    }
    return IVYC_OK;
}

static ivyc_status jvp(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *tangents,
                       ivyc_tensor **outputs, ivyc_tensor **output_tangents) {
    static const int64_t all[MOST] = {0, 1, 2, 3};
    ivyc_tensor *blocks[MOST * MOST] = {NULL};
    TRY(jacobian(f, inputs, (ivyc_ints){all, f.num_inputs}, outputs, blocks));
    for (int output = 0; output < f.num_outputs; output++) {
        ivyc_tensor *sum = ivyc_zeros_like(outputs[output]);
        for (int i = 0; i < f.num_inputs; i++)
            if (tangents[i] != IVYC_NONE)
                sum = ivyc_add(sum, ivyc_matmul(blocks[output * f.num_inputs + i], tangents[i]));
        output_tangents[output] = sum;
    }
    return IVYC_OK;
}

struct slopes {
    ivyc_function f;
    ivyc_ints by;
};

static ivyc_status slopes_of(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct slopes *s = user;
    ivyc_tensor *value, *grads[MOST];
    TRY(vjp_by_tape(s->f, in, IVYC_LIST(ivyc_scalar(1)), &value, grads));
    for (int i = 0; i < s->by.count; i++) out[i] = grads[s->by.values[i]];
    return IVYC_OK;
}

static ivyc_status hessian(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints by,
                           ivyc_tensor **value, ivyc_tensor **grads, ivyc_tensor **hessians) {
    struct slopes slopes = {f, by};
    ivyc_random_state stream;
    TRY(ivyc_get_random_state(&stream));
    TRY(run(f, inputs, value));
    ivyc_set_random_state(stream);
    return jacobian(IVYC_FUNCTION(slopes_of, &slopes, f.num_inputs, by.count), inputs, by, grads,
                    hessians);
}

static void stack_column(ivyc_tensor *rows[][MOST], int count, int place, ivyc_tensor **stack) {
    ivyc_tensor *column[MOST];
    for (int row = 0; row < count; row++) column[row] = rows[row][place];
    *stack = ivyc_stack(column, count, 0);
}

static ivyc_status vmap(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints mapped,
                        ivyc_tensor **outputs) {
    int examples = (int)ivyc_dim(inputs[mapped.values[0]], 0);
    ivyc_tensor *operands[MOST], *rows[MOST][MOST] = {{NULL}};
    memcpy(operands, inputs, (size_t)f.num_inputs * sizeof *operands);
    for (int example = 0; example < examples; example++) {
        for (int i = 0; i < mapped.count; i++)
            operands[mapped.values[i]] = ivyc_slice(inputs[mapped.values[i]], "%d", example);
        TRY(run(f, operands, rows[example]));
    }
    for (int i = 0; i < f.num_outputs; i++) stack_column(rows, examples, i, &outputs[i]);
    return IVYC_OK;
}

static ivyc_status scan(ivyc_function body, ivyc_tensor *const *inputs, int num_carried,
                        ivyc_tensor **outputs, const ivyc_scan_options *options) {
    int steps = (int)(options->length < 0 ? ivyc_dim(inputs[num_carried], 0) : options->length);
    ivyc_tensor *operands[MOST], *rows[MOST][MOST] = {{NULL}};
    memcpy(operands, inputs, (size_t)num_carried * sizeof *operands);
    for (int step = 0; step < steps; step++) {
        int row = options->reverse ? steps - 1 - step : step;
        for (int i = num_carried; i < body.num_inputs; i++)
            operands[i] = ivyc_slice(inputs[i], "%d", row);
        TRY(run(body, operands, rows[row]));
        memcpy(operands, rows[row], (size_t)num_carried * sizeof *operands);
    }
    memcpy(outputs, operands, (size_t)num_carried * sizeof *operands);
    for (int i = num_carried; i < body.num_outputs; i++) stack_column(rows, steps, i, &outputs[i]);
    return IVYC_OK;
}

static ivyc_status while_loop(ivyc_function test, ivyc_function body, ivyc_tensor *const *inputs,
                              int64_t most_steps, ivyc_tensor **outputs) {
    memmove(outputs, inputs, (size_t)body.num_inputs * sizeof *outputs);
    for (int64_t step = 0; step < most_steps; step++) {
        ivyc_tensor *goes_on = NULL;
        TRY(run(test, outputs, &goes_on));
        if (ivyc_item(goes_on) == 0) break;
        TRY(run(body, outputs, outputs));
    }
    return IVYC_OK;
}

static ivyc_status cond(const ivyc_tensor *condition, ivyc_function if_true, ivyc_function if_false,
                        ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    return run(ivyc_item(condition) != 0 ? if_true : if_false, inputs, outputs);
}

static ivyc_status halve_gradient(ivyc_function *f, ivyc_tensor *const *inputs,
                                  ivyc_tensor **outputs) {
    TRY(run(*f, inputs, outputs));
    for (int i = 0; i < f->num_outputs; i++) {
        ivyc_tensor *half = ivyc_mul(outputs[i], ivyc_scalar(0.5));
        outputs[i] = ivyc_add(half, ivyc_stop_gradient(half));
    }
    return IVYC_OK;
}

static ivyc_tensor *sine(ivyc_tensor *x) { return ivyc_sin(x); }

const struct toolkit plain_toolkit = {
    vjp_by_tape, jvp,  jacobian, hessian,        vmap, scan,
    while_loop,  cond, run,      halve_gradient, sine, .compiles = false};
