/* Finds the steady temperature u of a heated plate by conjugate gradients, and how it depends on
 * the heating and the cooling of each cell. The equation is A u = heating, where A u is
 * cooling * u minus the Laplacian of u, with u = 0 around the plate. A is never formed.
 *
 * The gradient comes from the equation, not from the solver's steps. It costs one more solve, and
 * keeps none of them. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 16, MOST_STEPS = 1000 };

/* The solver stops when the residual's norm is this fraction of the right side's. */
static const double TOLERANCE = 1e-10;

static ivyc_tensor *dot(const ivyc_tensor *a, const ivyc_tensor *b) {
    return ivyc_reduce_sum(ivyc_mul(a, b), IVYC_ALL_AXES, false);
}

/* A u. */
static ivyc_tensor *heat_lost(const ivyc_tensor *cooling, const ivyc_tensor *u) {
    ivyc_tensor *p = ivyc_zero_pad(u, IVYC_INTS(1, 1, 1, 1));
    ivyc_tensor *around = ivyc_add(ivyc_add(ivyc_slice(p, ":-2, 1:-1"), ivyc_slice(p, "2:, 1:-1")),
                                   ivyc_add(ivyc_slice(p, "1:-1, :-2"), ivyc_slice(p, "1:-1, 2:")));
    return ivyc_sub(ivyc_mul(ivyc_add(cooling, ivyc_scalar(4)), u), around);
}

/* What the solver carries from step to step. SQUARE is the residual's squared norm. */
enum { SOLUTION, RESIDUAL, DIRECTION, SQUARE, STEPS, CARRIED };

static ivyc_status is_unfinished(ivyc_tensor *const *now, ivyc_tensor **answer, void *enough) {
    answer[0] = ivyc_greater(now[SQUARE], enough);
    return IVYC_OK;
}

static ivyc_status step(ivyc_tensor *const *now, ivyc_tensor **next, void *cooling) {
    ivyc_tensor *lost = heat_lost(cooling, now[DIRECTION]);
    ivyc_tensor *alpha = ivyc_div(now[SQUARE], dot(now[DIRECTION], lost));
    next[SOLUTION] = ivyc_add(now[SOLUTION], ivyc_mul(alpha, now[DIRECTION]));
    next[RESIDUAL] = ivyc_sub(now[RESIDUAL], ivyc_mul(alpha, lost));
    next[SQUARE] = dot(next[RESIDUAL], next[RESIDUAL]);
    ivyc_tensor *beta = ivyc_div(next[SQUARE], now[SQUARE]);
    next[DIRECTION] = ivyc_add(next[RESIDUAL], ivyc_mul(beta, now[DIRECTION]));
    next[STEPS] = ivyc_add(now[STEPS], ivyc_scalar_int(1));
    return IVYC_OK;
}

/* Inputs: the cooling and the heating. Outputs: u, and the number of steps taken. */
static ivyc_status iterate(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_tensor *cooling = inputs[0], *b = inputs[1], *square = dot(b, b), *last[CARRIED];
    ivyc_tensor *enough = ivyc_mul(square, ivyc_scalar(TOLERANCE * TOLERANCE));
    ivyc_status status = ivyc_while_loop(
        IVYC_FUNCTION(is_unfinished, enough, CARRIED, 1),
        IVYC_FUNCTION(step, cooling, CARRIED, CARRIED),
        IVYC_LIST(ivyc_zeros_like(b), b, b, square, ivyc_scalar_int(0)), MOST_STEPS, last);
    if (status != IVYC_OK) return status;
    outputs[0] = last[SOLUTION];
    outputs[1] = last[STEPS];
    return IVYC_OK;
}

static ivyc_status solve(ivyc_tensor *const *inputs, ivyc_tensor **outputs);

/* Inputs: iterate's two inputs, its two outputs and their cotangents. A is symmetric, so the
 * gradient by the heating solves the same equation, with u's cotangent on the right. More cooling
 * acts as less heating, in proportion to u. */
static ivyc_status implicit_gradient(ivyc_tensor *const *inputs, ivyc_tensor **grads, void *user) {
    (void)user;
    ivyc_tensor *cooling = inputs[0], *u = inputs[2], *cotangent = inputs[4], *adjoint[2];
    ivyc_status status = solve(IVYC_LIST(cooling, cotangent), adjoint);
    if (status != IVYC_OK) return status;
    grads[0] = ivyc_neg(ivyc_mul(adjoint[0], u));
    grads[1] = adjoint[0];
    return IVYC_OK;
}

/* As iterate. Its gradient calls it in turn, so higher derivatives are implicit too. */
static ivyc_status solve(ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    return ivyc_custom_gradient(IVYC_FUNCTION(iterate, NULL, 2, 2),
                                IVYC_FUNCTION(implicit_gradient, NULL, 6, 2), inputs, outputs);
}

/* As solve, with the sum of u's squares in front. */
static ivyc_status measure(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_status status = solve(inputs, &outputs[1]);
    if (status == IVYC_OK) outputs[0] = dot(outputs[1], outputs[1]);
    return status;
}

enum { LOSS, TEMPERATURE, STEPS_TAKEN, BY_COOLING, BY_HEATING, RESULTS };

static ivyc_status analyse(ivyc_tensor *const *inputs, ivyc_tensor **results, void *user) {
    return ivyc_vjp(IVYC_FUNCTION(measure, user, 2, 3), inputs,
                    IVYC_LIST(ivyc_scalar(1), IVYC_NONE, IVYC_NONE), results, &results[BY_COOLING]);
}

/* The cooling grows from row to row, and the heating is around the cell (4, 10). */
static void make_plate(ivyc_tensor **plate) {
    ivyc_tensor *j = ivyc_arange(0, SIDE, 1, IVYC_FLOAT64), *i = ivyc_expand_dims(j, 1);
    ivyc_tensor *distance = ivyc_add(ivyc_square(ivyc_sub(i, ivyc_scalar(4))),
                                     ivyc_square(ivyc_sub(j, ivyc_scalar(10))));
    plate[0] = ivyc_tile(ivyc_mul(i, ivyc_scalar(0.02)), IVYC_INTS(1, SIDE));
    plate[1] = ivyc_exp(ivyc_div(distance, ivyc_scalar(-8)));
}

static ivyc_status show(ivyc_tensor *const *results) {
    ivyc_tensor *fields = ivyc_stack(
        IVYC_TENSORS(results[TEMPERATURE], results[BY_COOLING], results[BY_HEATING]), -1);
    double cells[SIDE][SIDE][3];
    ivyc_status status = ivyc_to_host(fields, cells, sizeof cells, IVYC_FLOAT64);
    if (status != IVYC_OK) return status;
    printf("%.0f steps: the sum of squares is %.8f\n", ivyc_item(results[STEPS_TAKEN]),
           ivyc_item(results[LOSS]));
    printf("row column  temperature     by cooling     by heating\n");
    for (int i = 1, j = SIDE - 3; i < SIDE; i += 4, j -= 3)
        printf("%3d %6d %12.8f %14.8f %14.8f\n", i, j, cells[i][j][0], cells[i][j][1],
               cells[i][j][2]);
    return IVYC_OK;
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *plate[2], *results[RESULTS];
    make_plate(plate);
    ivyc_compiled *compiled = ivyc_compile_fn(analyse, NULL, 2, RESULTS);
    ivyc_status status = ivyc_call(compiled, plate, results);
    if (status == IVYC_OK) status = show(results);
    if (status != IVYC_OK) fprintf(stderr, "conjugate_gradients: %s\n", ivyc_last_error());
    ivyc_compiled_free(compiled);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
