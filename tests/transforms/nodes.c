/* What each node of a random program computes. Every choice comes from the node's seed, so that it
 * is the same function however often it is called. */
#include "tests/transforms/program.h"

#include <string.h>

enum { OPERATIONS = 2, MOST_VALUES = MOST_CAPTURES + 8 + 4 * OPERATIONS };

/* One call of a node. */
struct visit {
    const struct frame *frame;
    const struct toolkit *tools;
    uint64_t state;
    ivyc_tensor *values[MOST_VALUES];
    int num_values;
    struct frame inner[2];
};

static ivyc_tensor *number(double value) { return ivyc_scalar(value); }

static ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

static ivyc_tensor *ramp(int length, double first, double step) {
    return ivyc_arange(first, first + (length - 0.5) * step, step, IVYC_FLOAT64);
}

/* Elements that are equal in theory may round differently, so comparisons are set off by a little.
 */
static ivyc_tensor *untied(const ivyc_tensor *x) { return ivyc_add(x, ramp(LENGTH, 0.011, 0.017)); }

static ivyc_tensor *outer(const ivyc_tensor *a, const ivyc_tensor *b) {
    return ivyc_mul(ivyc_expand_dims(a, 1), b);
}

static ivyc_tensor *with_effect(struct visit *v, ivyc_tensor *a, ivyc_tensor *b) {
    unsigned permissions = v->frame->node->permissions;
    ivyc_tensor *variable = v->frame->program->variable;
    int choice = choose(&v->state, 5);
    if (choice == 0 && permissions & MAY_DRAW)
        return ivyc_mul(a, ivyc_random_uniform(0.5, 1.5, IVYC_INTS(LENGTH), IVYC_FLOAT64));
    if (choice == 1 && permissions & MAY_DRAW)
        return ivyc_add(a, ivyc_random_normal(0, 0.3, IVYC_RANK0, IVYC_FLOAT64));
    if (choice == 2 && permissions & MAY_ASSIGN &&
        ivyc_assign(variable, ivyc_add(ivyc_sin(variable), b)) != IVYC_OK)
        return NULL;
    if (choice == 3 && permissions & MAY_ASSIGN &&
        ivyc_assign_dynamic_slice(variable, sum_of(b), ivyc_argmax(untied(a), 0), 0) != IVYC_OK)
        return NULL;
    return ivyc_mul(a, ivyc_cos(permissions & MAY_READ ? variable : b));
}

static ivyc_tensor *operate(struct visit *v, ivyc_tensor *a) {
    ivyc_tensor *b = v->values[choose(&v->state, v->num_values)];
    switch (choose(&v->state, 16)) {
    case 0: return ivyc_mul(a, b);
    case 1: return ivyc_add(a, ivyc_cos(b));
    case 2: return ivyc_tanh(ivyc_sub(a, ivyc_flip(b, IVYC_INTS(0))));
    case 3: return ivyc_add(ivyc_roll(a, IVYC_INTS(1), IVYC_INTS(0)), b);
    case 4: return ivyc_mul(ivyc_softmax(a, 0), sum_of(b));
    case 5: return ivyc_matmul(ivyc_sin(outer(a, b)), a);
    case 6: return ivyc_where(ivyc_greater(untied(a), b), a, ivyc_sin(b));
    case 7: return ivyc_add(a, ivyc_dynamic_slice(b, ivyc_argmax(untied(a), 0), 1, 0));
    case 8: return ivyc_set_dynamic_slice(a, sum_of(b), ivyc_argmin(untied(b), 0), 0);
    case 9:
        return ivyc_solve(
            ivyc_add(ivyc_mul(ivyc_identity(LENGTH, IVYC_RANK0, IVYC_FLOAT64), number(LENGTH + 1)),
                     ivyc_sin(outer(a, b))),
            a);
    case 10: return ivyc_cumsum(ivyc_mul(a, ivyc_sin(b)), 0);
    case 11: return ivyc_add(v->tools->sine(a), b);
    default: return with_effect(v, a, b);
    }
}

/* Sometimes a tensor passes through untouched, or gives way to another, so that inputs go unused
 * and outputs are inputs or captures. */
static void mix(struct visit *v, ivyc_tensor *const *from, ivyc_tensor **to) {
    for (int i = 0; i < 2; i++) v->values[v->num_values++] = from[i];
    for (int i = 0; i < 2; i++) {
        int way = choose(&v->state, 12);
        to[i] = way == 0 ? v->values[choose(&v->state, v->num_values)] : from[i];
        if (way < 3) continue;
        for (int step = 1 + choose(&v->state, OPERATIONS); step > 0; step--)
            v->values[v->num_values++] = to[i] = operate(v, to[i]);
        to[i] = ivyc_asinh(to[i]);
    }
}

static ivyc_function child(struct visit *v, int which) {
    return IVYC_FUNCTION(run_node, &v->inner[which], 2, 2);
}

static ivyc_ints choose_inputs(struct visit *v) {
    static const int64_t lists[] = {0, 1, 0};
    int first = choose(&v->state, 2);
    return (ivyc_ints){&lists[first], 1 + choose(&v->state, 2)};
}

static ivyc_tensor *rows_from(const ivyc_tensor *x, int count) {
    return ivyc_sin(outer(ramp(count, 1, 0.7), x));
}

static ivyc_tensor *blend_of(const ivyc_tensor *rows, int count) {
    return ivyc_matmul(ramp(count, 0.2, 0.15), rows);
}

static ivyc_status apply_vmap(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    ivyc_ints mapped = choose_inputs(v);
    int examples = 2 + choose(&v->state, 2);
    for (int i = 0; i < mapped.count; i++)
        x[mapped.values[i]] = rows_from(x[mapped.values[i]], examples);
    ivyc_status status = v->tools->vmap(child(v, 0), x, mapped, y);
    for (int i = 0; i < 2 && status == IVYC_OK; i++) y[i] = blend_of(y[i], examples);
    return status;
}

static ivyc_status apply_scan(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    int carried = choose(&v->state, 3), steps = (carried < 2) + choose(&v->state, 4);
    ivyc_scan_options options = ivyc_scan_defaults();
    options.reverse = choose(&v->state, 2);
    options.checkpoint_every = choose(&v->state, 4);
    if (carried == 2) options.length = steps;
    for (int i = carried; i < 2; i++) x[i] = rows_from(x[i], steps);
    ivyc_status status = v->tools->scan(child(v, 0), x, carried, y, &options);
    for (int i = carried; i < 2 && status == IVYC_OK; i++) y[i] = blend_of(y[i], steps);
    return status;
}

/* The third carried value is a clock, whose ticks depend on the others. */
static ivyc_status is_early(ivyc_tensor *const *in, ivyc_tensor **out, void *deadline) {
    out[0] = ivyc_less(in[2], deadline);
    return IVYC_OK;
}

static ivyc_status run_and_tick(ivyc_tensor *const *in, ivyc_tensor **out, void *frame) {
    out[2] = ivyc_add(in[2], ivyc_add(ivyc_square(ivyc_sin(sum_of(in[0]))), number(0.31)));
    return run_node(in, out, frame);
}

static ivyc_status apply_while_loop(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    ivyc_tensor *deadline = ivyc_add(ivyc_sin(ivyc_mul(sum_of(x[1]), number(5))), number(0.83));
    ivyc_tensor *carried[] = {x[0], x[1], ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64)};
    ivyc_status status = v->tools->while_loop(IVYC_FUNCTION(is_early, deadline, 3, 1),
                                              IVYC_FUNCTION(run_and_tick, &v->inner[0], 3, 3),
                                              carried, 2 + choose(&v->state, 2), carried);
    y[0] = carried[0];
    y[1] = ivyc_add(carried[1], carried[2]);
    return status;
}

static ivyc_status apply_cond(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    ivyc_tensor *phase = ivyc_mul(sum_of(untied(x[choose(&v->state, 2)])), number(5));
    return v->tools->cond(ivyc_greater(ivyc_sin(phase), number(0)), child(v, 0), child(v, 1), x, y);
}

/* For the transforms that take a direction for each input or output, and give one back. */
static ivyc_status apply_along(struct visit *v, __typeof__(ivyc_vjp) *transform, ivyc_tensor **x,
                               ivyc_tensor **y) {
    ivyc_tensor *directions[] = {ivyc_cos(x[1]), x[0]}, *derivatives[2];
    int absent = choose(&v->state, 6);
    if (absent < 2) directions[absent] = IVYC_NONE;
    ivyc_status status = transform(child(v, 0), x, directions, y, derivatives);
    for (int i = 0; i < 2 && status == IVYC_OK; i++) y[i] = ivyc_add(y[i], derivatives[i]);
    return status;
}

static ivyc_status run_and_multiply(ivyc_tensor *const *in, ivyc_tensor **out, void *frame) {
    ivyc_tensor *both[2] = {NULL};
    ivyc_status status = run_node(in, both, frame);
    if (status == IVYC_OK) out[0] = ivyc_mul(both[0], ivyc_cos(both[1]));
    return status;
}

static ivyc_status run_and_sum(ivyc_tensor *const *in, ivyc_tensor **out, void *frame) {
    ivyc_status status = run_and_multiply(in, out, frame);
    if (status == IVYC_OK) out[0] = sum_of(out[0]);
    return status;
}

static void add_blocks(ivyc_tensor *const *blocks, int count, ivyc_tensor *const *x,
                       ivyc_tensor **y) {
    for (int i = 0; i < count; i++)
        y[i % 2] = ivyc_add(y[i % 2], ivyc_matmul(blocks[i], ivyc_cos(x[i / 2])));
}

/* With one output and two inputs, it takes reverse mode. */
static ivyc_status apply_jacobian(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    ivyc_ints by = choose_inputs(v);
    ivyc_function f =
        choose(&v->state, 2) ? child(v, 0) : IVYC_FUNCTION(run_and_multiply, &v->inner[0], 2, 1);
    ivyc_tensor *blocks[4];
    y[1] = x[1];
    ivyc_status status = v->tools->jacobian(f, x, by, y, blocks);
    if (status == IVYC_OK) add_blocks(blocks, f.num_outputs * by.count, x, y);
    return status;
}

static ivyc_status apply_hessian(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    ivyc_ints by = choose_inputs(v);
    ivyc_tensor *value, *blocks[4];
    y[1] = x[1];
    ivyc_status status =
        v->tools->hessian(IVYC_FUNCTION(run_and_sum, &v->inner[0], 2, 1), x, by, &value, y, blocks);
    if (status != IVYC_OK) return status;
    y[1] = ivyc_add(y[1], value);
    add_blocks(blocks, by.count * by.count, x, y);
    return IVYC_OK;
}

static ivyc_status apply_transform(struct visit *v, ivyc_tensor **x, ivyc_tensor **y) {
    struct node *first = v->frame->node->children[0];
    if (!first) {
        memcpy(y, x, 2 * sizeof *x);
        return IVYC_OK;
    }
    switch (v->frame->node->kind) {
    case VMAP: return apply_vmap(v, x, y);
    case SCAN: return apply_scan(v, x, y);
    case WHILE_LOOP: return apply_while_loop(v, x, y);
    case COND: return apply_cond(v, x, y);
    case RECOMPUTE: return v->tools->recompute(child(v, 0), x, y);
    case CUSTOM_GRADIENT: return v->tools->halve_gradient(&first->closed, x, y);
    case CALL:
        return v->tools->compiles ? ivyc_call(first->compiled, x, y)
                                  : run_node(x, y, &first->closed_frame);
    case TAPE: return apply_along(v, vjp_by_tape, x, y);
    case VJP: return apply_along(v, v->tools->vjp, x, y);
    case JVP: return apply_along(v, v->tools->jvp, x, y);
    case JACOBIAN: return apply_jacobian(v, x, y);
    default: return apply_hessian(v, x, y);
    }
}

ivyc_status run_node(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct frame *frame = user;
    struct visit v = {frame, frame->program->toolkit, frame->node->seed,
                      .num_values = frame->num_captures};
    memcpy(v.values, frame->captures, sizeof frame->captures);

    ivyc_tensor *x[2], *y[2] = {NULL};
    mix(&v, in, x);
    if (!x[0] || !x[1]) return ivyc_last_status();
    /* One capture is also an input of the transform. */
    for (int i = 0; i < 2 && v.frame->node->children[i]; i++) {
        struct frame *inner = &v.inner[i];
        *inner = *v.frame;
        inner->node = v.frame->node->children[i];
        inner->captures[inner->num_captures++] = x[0];
        inner->captures[inner->num_captures++] = in[1];
    }
    ivyc_status status = apply_transform(&v, x, y);
    if (status != IVYC_OK) return status;
    mix(&v, y, out);
    return out[0] && out[1] ? IVYC_OK : ivyc_last_status();
}
