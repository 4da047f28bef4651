/* Small programs of transforms in float64, eager and compiled, against JAX's results. A row is a
 * program. generator/transforms.py has the same ones under the same names, and chooses their
 * inputs. After a change, run `make regenerate-oracle-transforms`. */
#include "examples/quadrotor_model.h"
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Starts an ivyc_fn. */
#define FUNCTION(name)                                                                             \
    static ivyc_status name(ivyc_tensor *const *in, ivyc_tensor **out,                             \
                            __attribute__((unused)) void *user)

static ivyc_tensor *sum(const ivyc_tensor *x) { return ivyc_reduce_sum(x, IVYC_ALL_AXES, false); }
static ivyc_tensor *dot(const ivyc_tensor *a, const ivyc_tensor *b) { return sum(ivyc_mul(a, b)); }
static ivyc_tensor *times(double a, const ivyc_tensor *x) { return ivyc_mul(ivyc_scalar(a), x); }
static ivyc_tensor *plus(double a, const ivyc_tensor *x) { return ivyc_add(ivyc_scalar(a), x); }

/* The ways to run a function, which is their `user`. */

static ivyc_ints every_input(const ivyc_function *f) {
    static const int64_t places[] = {0, 1, 2, 3};
    return (ivyc_ints){places, f->num_inputs};
}

FUNCTION(values) {
    const ivyc_function *f = user;
    return f->fn(in, out, f->user);
}

/* The cotangents follow the inputs. The float inputs' gradients follow the outputs. */
FUNCTION(vjp) {
    const ivyc_function *f = user;
    ivyc_tensor *grads[MOST_OPERANDS];
    ivyc_status status = ivyc_vjp(*f, in, in + f->num_inputs, out, grads);
    for (int i = 0, place = f->num_outputs; i < f->num_inputs && status == IVYC_OK; i++) {
        bool is_float = ivyc_get_dtype(in[i]) == IVYC_FLOAT64;
        ck_assert(is_float == (grads[i] != IVYC_NONE));
        if (is_float) out[place++] = grads[i];
    }
    return status;
}

FUNCTION(jvp) {
    const ivyc_function *f = user;
    return ivyc_jvp(*f, in, in + f->num_inputs, out, out + f->num_outputs);
}

FUNCTION(jacobian) {
    const ivyc_function *f = user;
    return ivyc_jacobian(*f, in, every_input(f), out, out + f->num_outputs);
}

FUNCTION(hessian) {
    const ivyc_function *f = user;
    return ivyc_hessian(*f, in, every_input(f), out, out + 1, out + 1 + f->num_inputs);
}

/* Functions with no loop or branch. */

FUNCTION(layer) {
    out[0] = ivyc_tanh(ivyc_matmul(in[0], in[1]));
    out[1] = dot(ivyc_sin(in[1]), in[1]);
    return IVYC_OK;
}

FUNCTION(energy) {
    ivyc_tensor *y[2];
    ivyc_status status = layer(in, y, NULL);
    out[0] = ivyc_mul(dot(y[0], y[0]), y[1]);
    return status;
}

FUNCTION(factorised) {
    ivyc_tensor *matrix = ivyc_add(ivyc_matmul(in[0], ivyc_swapaxes(in[0], 0, 1)),
                                   ivyc_identity(3, IVYC_RANK0, IVYC_FLOAT64));
    out[0] = ivyc_softmax(ivyc_solve(matrix, in[1]), 0);
    out[1] = ivyc_cholesky(matrix);
    return IVYC_OK;
}

FUNCTION(wide) {
    out[0] = ivyc_mul(ivyc_reduce_sum(ivyc_sin(ivyc_cumsum(in[0], 1)), IVYC_INTS(1), false),
                      ivyc_reduce_max(in[0], IVYC_ALL_AXES, false));
    return IVYC_OK;
}

FUNCTION(tall) {
    ivyc_tensor *grid = ivyc_reshape(ivyc_arange(0, 12, 1, IVYC_FLOAT64), IVYC_INTS(3, 4));
    out[0] = ivyc_mul(ivyc_sin(ivyc_mul(grid, ivyc_slice(in[0], "0"))),
                      ivyc_exp(ivyc_slice(in[0], "1")));
    return IVYC_OK;
}

FUNCTION(scaled_layer) { return layer(IVYC_LIST(in[0], ivyc_mul(in[1], in[2])), out, NULL); }

FUNCTION(some_blocks) {
    return ivyc_jacobian(IVYC_FUNCTION(scaled_layer, NULL, 3, 2), in, IVYC_INTS(2, 0), NULL, out);
}

FUNCTION(three_uses) {
    out[0] = ivyc_mul(ivyc_mul(ivyc_sin(in[0]), ivyc_square(in[1])), user);
    out[1] = ivyc_exp(in[0]);
    return IVYC_OK;
}

FUNCTION(passed_twice) {
    return ivyc_vjp(IVYC_FUNCTION(three_uses, in[0], 2, 2), IVYC_LIST(in[0], in[0]),
                    IVYC_LIST(ivyc_scalar(1), IVYC_NONE), NULL, out);
}

FUNCTION(shared_weights) {
    return ivyc_vmap(IVYC_FUNCTION(layer, NULL, 2, 2), in, IVYC_INTS(1), out);
}

FUNCTION(all_pairs) {
    return ivyc_vmap(IVYC_FUNCTION(shared_weights, NULL, 2, 2), in, IVYC_INTS(0), out);
}

static ivyc_tensor *energy_loss(ivyc_tensor *const *xs, void *user) {
    ivyc_tensor *loss;
    return energy(xs, &loss, user) == IVYC_OK ? loss : NULL;
}

FUNCTION(one_gradient) { return ivyc_execute_with_gradients(energy_loss, NULL, in, 2, NULL, out); }

FUNCTION(each_gradient) {
    return ivyc_vmap(IVYC_FUNCTION(one_gradient, NULL, 2, 2), in, IVYC_INTS(1), out);
}

FUNCTION(perspective) {
    out[0] = ivyc_div(ivyc_slice(in[0], ":2"), plus(2, ivyc_slice(in[0], "2")));
    return IVYC_OK;
}

FUNCTION(one_jacobian) {
    return ivyc_jacobian(IVYC_FUNCTION(perspective, NULL, 1, 1), in, IVYC_INTS(0), NULL, out);
}

/* The batch is as long as the output, so operands that are wrongly aligned still broadcast. */
FUNCTION(each_jacobian) {
    return ivyc_vmap(IVYC_FUNCTION(one_jacobian, NULL, 1, 1), in, IVYC_INTS(0), out);
}

/* Loops of a fixed length. */

FUNCTION(cell) {
    ivyc_tensor *w = user, *h = in[0], *total = in[1], *x = in[2], *gain = in[3];
    out[0] = ivyc_tanh(ivyc_add(ivyc_matmul(w, h), ivyc_mul(gain, x)));
    out[1] = ivyc_add(total, dot(out[0], h));
    out[2] = ivyc_mul(out[0], x);
    out[3] = total;
    return IVYC_OK;
}

/* `user` is the options, or NULL. */
FUNCTION(recurrent) {
    return ivyc_scan(IVYC_FUNCTION(cell, in[0], 4, 4),
                     IVYC_LIST(in[1], ivyc_scalar(0), in[2], in[3]), 2, out, user);
}

FUNCTION(recurrent_reversed) {
    ivyc_scan_options options = ivyc_scan_defaults();
    options.reverse = true;
    options.checkpoint_every = 4;
    return recurrent(in, out, &options);
}

FUNCTION(recurrent_batch) {
    return ivyc_vmap(IVYC_FUNCTION(recurrent, NULL, 4, 4), in, IVYC_INTS(2), out);
}

FUNCTION(swing) {
    ivyc_tensor *stiffness = user, *angle = in[0], *speed = in[1];
    out[1] = ivyc_sub(speed, ivyc_mul(times(0.1, stiffness), ivyc_sin(angle)));
    out[0] = ivyc_add(angle, times(0.1, out[1]));
    out[2] = angle;
    return IVYC_OK;
}

FUNCTION(pendulum) {
    return ivyc_scan(IVYC_FUNCTION(swing, in[2], 2, 3), in, 2, out, IVYC_SCAN(.length = 11));
}

FUNCTION(pendulum_loss) {
    ivyc_tensor *y[3];
    ivyc_status status = pendulum(in, y, NULL);
    if (status == IVYC_OK) out[0] = ivyc_add(dot(y[2], y[2]), sum(y[1]));
    return status;
}

FUNCTION(pendulum_stages) {
    return ivyc_scan(IVYC_FUNCTION(pendulum, NULL, 3, 3), in, 2, out, NULL);
}

/* Loops that stop by themselves, and branches. */

FUNCTION(is_small) {
    out[0] = ivyc_less(dot(in[0], in[0]), ivyc_scalar(9));
    return IVYC_OK;
}

FUNCTION(grow) {
    ivyc_tensor *rate = user, *x = in[0];
    out[0] = ivyc_add(ivyc_mul(x, plus(1, rate)), times(0.1, ivyc_sin(ivyc_slice(x, "::-1"))));
    out[1] = plus(1, in[1]);
    return IVYC_OK;
}

FUNCTION(growth) {
    return ivyc_while_loop(IVYC_FUNCTION(is_small, NULL, 2, 1), IVYC_FUNCTION(grow, in[1], 2, 2),
                           IVYC_LIST(in[0], ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64)), 12, out);
}

FUNCTION(growth_batch) {
    return ivyc_vmap(IVYC_FUNCTION(growth, NULL, 2, 2), in, IVYC_INTS(0), out);
}

FUNCTION(if_positive) {
    out[0] = ivyc_mul(ivyc_sqrt(ivyc_slice(in[0], "0")), in[1]);
    out[1] = sum(in[0]);
    return IVYC_OK;
}

FUNCTION(if_negative) {
    out[0] = ivyc_sin(ivyc_mul(in[0], in[1]));
    out[1] = ivyc_slice(in[1], "1");
    return IVYC_OK;
}

FUNCTION(branches) {
    return ivyc_cond(ivyc_greater(ivyc_slice(in[0], "0"), ivyc_scalar(0)),
                     IVYC_FUNCTION(if_positive, NULL, 2, 2), IVYC_FUNCTION(if_negative, NULL, 2, 2),
                     in, out);
}

FUNCTION(branches_batch) {
    return ivyc_vmap(IVYC_FUNCTION(branches, NULL, 2, 2), in, IVYC_INTS(0), out);
}

/* Gradients by other means. */

FUNCTION(mislabelled_forward) {
    out[0] = plus(1, ivyc_exp(ivyc_mul(in[0], in[1])));
    return IVYC_OK;
}

/* The rule of exp(a b), so differentiating the function itself gives other numbers. */
FUNCTION(mislabelled_backward) {
    ivyc_tensor *a = in[0], *b = in[1], *y = in[2], *cotangent = in[3];
    out[0] = ivyc_mul(ivyc_mul(cotangent, y), b);
    out[1] = ivyc_mul(ivyc_mul(cotangent, y), a);
    return IVYC_OK;
}

FUNCTION(custom) {
    ivyc_status status =
        ivyc_custom_gradient(IVYC_FUNCTION(mislabelled_forward, NULL, 2, 1),
                             IVYC_FUNCTION(mislabelled_backward, NULL, 4, 2), in, out);
    if (status == IVYC_OK) out[0] = sum(ivyc_sin(out[0]));
    return status;
}

FUNCTION(recomputed) {
    ivyc_status status = ivyc_recompute(IVYC_FUNCTION(energy, NULL, 2, 1), in, out);
    if (status == IVYC_OK) out[0] = ivyc_sin(out[0]);
    return status;
}

/* Slices at an offset that is a tensor. */

FUNCTION(windows) {
    out[1] = ivyc_dynamic_slice(in[0], in[1], 2, 1);
    out[0] =
        ivyc_set_dynamic_slice(in[0], ivyc_sin(out[1]), ivyc_add(in[1], ivyc_scalar_int(1)), 1);
    return IVYC_OK;
}

FUNCTION(windows_batch) {
    return ivyc_vmap(IVYC_FUNCTION(windows, NULL, 2, 2), in, IVYC_INTS(1), out);
}

FUNCTION(windows_in_turn) {
    return ivyc_scan(IVYC_FUNCTION(windows, NULL, 2, 2), in, 1, out, NULL);
}

static const struct program {
    const char *name;
    ivyc_fn run, fn;
    int num_inputs, num_outputs; /* fn's */
} programs[] = {
    {"vjp", vjp, layer, 2, 2},
    {"vjp_of_an_input_passed_twice", vjp, passed_twice, 1, 2},
    {"jvp", jvp, layer, 2, 2},
    {"jvp_of_factorisations", jvp, factorised, 2, 2},
    {"wide_jacobian", jacobian, wide, 1, 1},
    {"tall_jacobian", jacobian, tall, 1, 1},
    {"jacobian_by_some_inputs", values, some_blocks, 3, 4},
    {"hessian", hessian, energy, 2, 1},
    {"nested_vmap", vjp, all_pairs, 2, 2},
    {"vmap_of_gradient", values, each_gradient, 2, 2},
    {"vmap_of_jacobian", values, each_jacobian, 1, 1},
    {"scan", values, recurrent, 4, 4},
    {"scan_gradient", vjp, recurrent, 4, 4},
    {"reverse_scan_gradient", vjp, recurrent_reversed, 4, 4},
    {"scan_jvp", jvp, recurrent, 4, 4},
    {"vmap_of_scan", vjp, recurrent_batch, 4, 4},
    {"scan_by_length_jacobian", jacobian, pendulum, 3, 3},
    {"scan_hessian", hessian, pendulum_loss, 3, 1},
    {"nested_scan", vjp, pendulum_stages, 3, 3},
    {"while_loop_gradient", vjp, growth, 2, 2},
    {"while_loop_jvp", jvp, growth, 2, 2},
    {"vmap_of_while_loop", values, growth_batch, 2, 2},
    {"vmap_of_while_loop_gradient", vjp, growth_batch, 2, 2},
    {"cond_true", vjp, branches, 2, 2},
    {"cond_false", vjp, branches, 2, 2},
    {"vmap_of_cond", vjp, branches_batch, 2, 2},
    {"custom_gradient", vjp, custom, 2, 1},
    {"custom_gradient_hessian", hessian, custom, 2, 1},
    {"recompute", hessian, recomputed, 2, 1},
    {"dynamic_slices", vjp, windows, 2, 2},
    {"vmap_of_dynamic_slices", vjp, windows_batch, 2, 2},
    {"scan_of_dynamic_slices", vjp, windows_in_turn, 2, 2},
    {"quadrotor", jacobian, quadrotor_step, 2, 1},
};

struct tensors {
    ivyc_tensor *at[MOST_ENTRIES];
    int count;
};

static struct tensors read_record(const struct program *program, const char *part) {
    char key[128];
    struct record record;
    (void)snprintf(key, sizeof key, "%s %s", program->name, part);
    find_record("jax", key, &record);
    struct tensors found = {.count = record.count};
    for (int i = 0; i < record.count; i++) found.at[i] = entry_tensor(&record.entries[i]);
    return found;
}

static void compare(const struct program *program, const char *what, ivyc_status status,
                    const struct tensors *got, const struct tensors *wanted) {
    ck_assert_msg(status == IVYC_OK, "[%s] %s, %s: %s", test_backend, program->name, what,
                  ivyc_last_error());
    for (int i = 0; i < MOST_ENTRIES; i++) {
        if (!got->at[i] && i >= wanted->count) continue;
        const char *problem =
            got->at[i] && i < wanted->count
                ? difference(got->at[i], wanted->at[i], rounding_tolerance(IVYC_FLOAT64))
                : "only one side has it";
        ck_assert_msg(!problem, "[%s] %s, %s %d: %s", test_backend, program->name, what, i,
                      problem);
    }
}

/* PoCL takes over a second to build a program's kernels. So unless ALL_PROGRAMS is set, opencl
 * compiles only one program for each kind of loop or branch. */
static bool is_compiled_here(const struct program *program) {
    static const char *const sample[] = {"scan_of_dynamic_slices", "while_loop_gradient",
                                         "cond_false"};
    for (int i = 0; i < COUNT(sample); i++)
        if (strcmp(program->name, sample[i]) == 0) return true;
    return !is_on_gpu() || getenv("ALL_PROGRAMS");
}

BACKEND_LOOP_TEST(programs_match_jax, COUNT(programs)) {
    const struct program *program = &programs[row];
    ivyc_function f = {program->fn, NULL, program->num_inputs, program->num_outputs};
    struct tensors inputs = read_record(program, "inputs"), eager = {0}, compiled = {0};
    const struct tensors wanted = read_record(program, "results");
    compare(program, "eager result", program->run(inputs.at, eager.at, &f), &eager, &wanted);

    /* The second call would show anything that the first had left behind in the plan. */
    ivyc_compiled *fn = ivyc_compile_fn(program->run, &f, inputs.count, wanted.count);
    for (int call = 0; call < 2 && is_compiled_here(program); call++)
        compare(program, "compiled result", ivyc_call(fn, inputs.at, compiled.at), &compiled,
                &wanted);
    ivyc_compiled_free(fn);

    /* A loop that updates its carried values in place must leave the caller's alone. */
    const struct tensors fresh = read_record(program, "inputs");
    compare(program, "input", IVYC_OK, &inputs, &fresh);
}
