/* Plans a quadrotor's flight to a goal by iLQR. Each iteration linearises the model along the
 * present plan, solves that linear problem backwards in time, and flies the corrections forwards.
 * The states are x and the thrusts u, and the other letters are the textbook's. */
#include "examples/quadrotor_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KNOTS = 100, STEP_SIZES = 6, MOST_ITERATIONS = 50 };

static const double GOAL[] = {2, -1, 1};

/* The weights in the cost: of the distance from the goal on the way and at the end, and of the
 * thrusts' distance from hovering. */
static const double ON_THE_WAY = 0.1, AT_THE_END = 10000, EFFORT = 1;

/* The plan is finished when an iteration lowers the cost by less than this fraction. */
static const double TOLERANCE = 1e-9;

static ivyc_tensor *transposed(const ivyc_tensor *x) { return ivyc_swapaxes(x, 0, 1); }

static ivyc_tensor *penalty(double weight, const ivyc_tensor *x, const ivyc_tensor *wanted) {
    ivyc_tensor *sum = ivyc_reduce_sum(ivyc_square(ivyc_sub(x, wanted)), IVYC_ALL_AXES, false);
    return ivyc_mul(ivyc_scalar(weight), sum);
}

static ivyc_tensor *goal(void) { return quadrotor_at_rest(GOAL[0], GOAL[1], GOAL[2]); }

/* Given the x and u of many knots, it adds up their costs. */
static ivyc_status running_cost(ivyc_tensor *const *xu, ivyc_tensor **cost, void *user) {
    (void)user;
    cost[0] = ivyc_add(penalty(ON_THE_WAY, xu[0], goal()),
                       penalty(EFFORT, xu[1], ivyc_scalar(QUADROTOR_HOVER)));
    return IVYC_OK;
}

static ivyc_status final_cost(ivyc_tensor *const *x, ivyc_tensor **cost, void *user) {
    (void)user;
    cost[0] = penalty(AT_THE_END, x[0], goal());
    return IVYC_OK;
}

/* What is known about one knot: the model's Jacobians, and the cost's gradients and Hessians. */
enum { A, B, LX, LU, LXX, LXU, LUX, LUU, TERMS };

static ivyc_status expand(ivyc_tensor *const *xu, ivyc_tensor **terms, void *user) {
    ivyc_status status = ivyc_jacobian(IVYC_FUNCTION(quadrotor_step, user, 2, 1), xu,
                                       IVYC_INTS(0, 1), NULL, &terms[A]);
    if (status != IVYC_OK) return status;
    return ivyc_hessian(IVYC_FUNCTION(running_cost, user, 2, 1), xu, IVYC_INTS(0, 1), NULL,
                        &terms[LX], &terms[LXX]);
}

/* Inputs: the gradient v and the Hessian V of the cost to go, and a knot's terms. Outputs: v and V
 * one knot earlier, the correction k to its thrusts, and its feedback gain K. */
static ivyc_status step_back(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_tensor *v = inputs[0], *V = inputs[1], *const *t = &inputs[2];
    ivyc_tensor *AtV = ivyc_matmul(transposed(t[A]), V), *BtV = ivyc_matmul(transposed(t[B]), V);
    ivyc_tensor *Qx = ivyc_add(t[LX], ivyc_matmul(v, t[A]));
    ivyc_tensor *Qu = ivyc_add(t[LU], ivyc_matmul(v, t[B]));
    ivyc_tensor *Qxx = ivyc_add(t[LXX], ivyc_matmul(AtV, t[A]));
    ivyc_tensor *Qux = ivyc_add(t[LUX], ivyc_matmul(BtV, t[A]));
    ivyc_tensor *Quu = ivyc_add(t[LUU], ivyc_matmul(BtV, t[B]));

    ivyc_tensor *k = ivyc_neg(ivyc_solve(Quu, Qu)), *K = ivyc_neg(ivyc_solve(Quu, Qux));
    ivyc_tensor *hessian = ivyc_add(Qxx, ivyc_matmul(transposed(Qux), K));
    outputs[0] = ivyc_add(Qx, ivyc_matmul(k, Qux));
    /* Rounding would otherwise make V less symmetric at every knot. */
    outputs[1] = ivyc_mul(ivyc_scalar(0.5), ivyc_add(hessian, transposed(hessian)));
    outputs[2] = k;
    outputs[3] = K;
    return IVYC_OK;
}

/* Inputs: the state, and a knot's planned state, thrusts and gain. Outputs: the next state, and
 * the state and thrusts that the knot really had. */
static ivyc_status step_forward(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    ivyc_tensor *x = inputs[0], *planned = inputs[1], *K = inputs[3];
    outputs[1] = x;
    outputs[2] = ivyc_add(inputs[2], ivyc_matmul(K, ivyc_sub(x, planned)));
    return quadrotor_step(&outputs[1], &outputs[0], user);
}

/* A plan is the last state, the states and thrusts of all the knots, and what it costs. */
enum { LAST, STATES, THRUSTS, COST, PLAN_PARTS };

static ivyc_status add_cost(ivyc_tensor **plan) {
    ivyc_tensor *running, *final;
    ivyc_status status = running_cost(&plan[STATES], &running, NULL);
    if (status == IVYC_OK) status = final_cost(&plan[LAST], &final, NULL);
    if (status == IVYC_OK) plan[COST] = ivyc_add(running, final);
    return status;
}

/* Inputs: the states, thrusts and gains to follow. Outputs: the plan that comes of it. */
static ivyc_status fly(ivyc_tensor *const *inputs, ivyc_tensor **plan, void *user) {
    ivyc_tensor *start = ivyc_slice(inputs[0], "0");
    ivyc_status status =
        ivyc_scan(IVYC_FUNCTION(step_forward, user, 4, 3),
                  IVYC_LIST(start, inputs[0], inputs[1], inputs[2]), 1, plan, NULL);
    return status == IVYC_OK ? add_cost(plan) : status;
}

/* Gives the corrections and the gains of all the knots. */
static ivyc_status sweep_back(ivyc_tensor *const *plan, ivyc_tensor **k, ivyc_tensor **K) {
    ivyc_tensor *inputs[2 + TERMS], *outputs[4];
    ivyc_status status = ivyc_hessian(IVYC_FUNCTION(final_cost, NULL, 1, 1), &plan[LAST],
                                      IVYC_INTS(0), NULL, &inputs[0], &inputs[1]);
    if (status == IVYC_OK)
        status = ivyc_vmap(IVYC_FUNCTION(expand, NULL, 2, TERMS), &plan[STATES], IVYC_INTS(0, 1),
                           &inputs[2]);
    if (status == IVYC_OK)
        status = ivyc_scan(IVYC_FUNCTION(step_back, NULL, 2 + TERMS, 4), inputs, 2, outputs,
                           IVYC_SCAN(.reverse = true));
    if (status != IVYC_OK) return status;
    *k = outputs[2];
    *K = outputs[3];
    return IVYC_OK;
}

/* One iteration. It flies the whole correction, half of it, a quarter and so on, all at once, and
 * keeps the cheapest flight. */
static ivyc_status improve(ivyc_tensor *const *plan, ivyc_tensor **better, void *user) {
    ivyc_tensor *k, *K, *flights[PLAN_PARTS];
    ivyc_status status = sweep_back(plan, &k, &K);
    if (status != IVYC_OK) return status;

    ivyc_tensor *sizes = ivyc_pow(ivyc_scalar(0.5), ivyc_arange(0, STEP_SIZES, 1, IVYC_FLOAT64));
    ivyc_tensor *thrusts = ivyc_add(plan[THRUSTS], ivyc_mul(ivyc_slice(sizes, ":, None, None"), k));
    status = ivyc_vmap(IVYC_FUNCTION(fly, user, 3, PLAN_PARTS), IVYC_LIST(plan[STATES], thrusts, K),
                       IVYC_INTS(1), flights);
    if (status != IVYC_OK) return status;

    /* A step that is far too long can end in NaN, which ivyc_argmin would choose. */
    ivyc_tensor *costs =
        ivyc_where(ivyc_isnan(flights[COST]), ivyc_scalar(INFINITY), flights[COST]);
    ivyc_tensor *best = ivyc_argmin(costs, 0);
    for (int i = 0; i < PLAN_PARTS; i++) better[i] = ivyc_gather(flights[i], best, 0);
    return IVYC_OK;
}

/* The first plan is to stay at the origin. */
static ivyc_status hover(ivyc_tensor **plan) {
    plan[LAST] = quadrotor_at_rest(0, 0, 0);
    plan[STATES] = ivyc_tile(plan[LAST], IVYC_INTS(KNOTS, 1));
    plan[THRUSTS] =
        ivyc_full(IVYC_INTS(KNOTS, QUADROTOR_INPUTS), ivyc_scalar(QUADROTOR_HOVER), IVYC_FLOAT64);
    return add_cost(plan);
}

static ivyc_status optimise(ivyc_tensor **plan) {
    ivyc_compiled *iteration = ivyc_compile_fn(improve, NULL, PLAN_PARTS, PLAN_PARTS);
    ivyc_status status = IVYC_OK;
    double before = INFINITY;
    for (int i = 0; status == IVYC_OK; i++) {
        double cost;
        status = ivyc_to_host(plan[COST], &cost, sizeof cost, IVYC_FLOAT64);
        if (status != IVYC_OK) break;
        printf("iteration %2d: cost %.6f\n", i, cost);
        if (i == MOST_ITERATIONS || before - cost < TOLERANCE * cost) break;
        before = cost;
        status = ivyc_call(iteration, plan, plan);
    }
    ivyc_compiled_free(iteration);
    return status;
}

static ivyc_status show(ivyc_tensor *const *plan, bool with_thrusts) {
    double x[QUADROTOR_STATES], u[KNOTS][QUADROTOR_INPUTS];
    ivyc_status status = ivyc_to_host(plan[LAST], x, sizeof x, IVYC_FLOAT64);
    if (status == IVYC_OK) status = ivyc_to_host(plan[THRUSTS], u, sizeof u, IVYC_FLOAT64);
    if (status != IVYC_OK) return status;
    printf("ends at %.3f %.3f %.3f with velocity %.3f %.3f %.3f\n", x[0], x[1], x[2], x[7], x[8],
           x[9]);
    for (int t = 0; with_thrusts && t < KNOTS; t++)
        printf("thrusts %.12f %.12f %.12f %.12f\n", u[t][0], u[t][1], u[t][2], u[t][3]);
    return IVYC_OK;
}

/* Writes one iteration as ilqr_step.c and ilqr_step.h, for a flight controller. */
static ivyc_status export_iteration(ivyc_tensor *const *plan, const char *folder) {
    ivyc_compiled *iteration = ivyc_compile_fn(improve, NULL, PLAN_PARTS, PLAN_PARTS);
    ivyc_status status = ivyc_export(iteration, plan, folder, "ilqr_step", NULL);
    ivyc_compiled_free(iteration);
    return status;
}

int main(int argc, char **argv) {
    bool with_thrusts = argc == 2 && strcmp(argv[1], "--thrusts") == 0;
    bool exports = argc == 3 && strcmp(argv[1], "--export") == 0;
    if (argc > 1 && !with_thrusts && !exports) {
        fprintf(stderr, "Usage: ilqr [--thrusts | --export FOLDER]\n");
        return 2;
    }
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *plan[PLAN_PARTS];
    ivyc_status status = hover(plan);
    if (status == IVYC_OK) status = exports ? export_iteration(plan, argv[2]) : optimise(plan);
    if (status == IVYC_OK && !exports) status = show(plan, with_thrusts);
    if (status != IVYC_OK) fprintf(stderr, "ilqr: %s\n", ivyc_last_error());
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
