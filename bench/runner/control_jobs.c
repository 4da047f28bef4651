/* Runs the control and simulation workloads as jobs, on their usual inputs or those of a file. */
#include "bench/runner/function_job.h"
#include "bench/workloads/control.h"
#include "bench/workloads/shorthand.h"
#include "examples/quadrotor_model.h"

#include <math.h>

enum { MPPI_STEPS = 50, WAVE_SIDE = 128 };

static array normal(double mean, double deviation, ivyc_ints shape) {
    return ivyc_random_normal(mean, deviation, shape, IVYC_FLOAT64);
}

static void draw_knots(array *inputs, int64_t knots) {
    array x = add(normal(0, 0.3, IVYC_INTS(knots, QUADROTOR_STATES)), quadrotor_at_rest(0, 0, 0));
    array quaternion = ivyc_slice(x, ":, 3:7");
    array unit = divide(quaternion, ivyc_norm(quaternion, 2, IVYC_INTS(1), true));
    inputs[0] = ivyc_set_slice(x, unit, ":, 3:7");
    inputs[1] = normal(QUADROTOR_HOVER, 0.1, IVYC_INTS(knots, QUADROTOR_INPUTS));
}

static void draw_linear_model(array *inputs, int64_t knots) {
    array xu[2];
    draw_knots(xu, knots);
    if (linearise(xu, inputs, NULL) != IVYC_OK) return;
    for (int i = 0; i < 2; i++) inputs[i] = ivyc_contiguous(inputs[i]);
    inputs[2] = normal(0, 1, IVYC_INTS(knots + 1, QUADROTOR_STATES));
    inputs[3] = normal(0, 1, IVYC_INTS(knots, QUADROTOR_INPUTS));
}

static void draw_noise(array *inputs, int64_t rollouts) {
    inputs[0] = normal(0, MPPI_DEVIATION, IVYC_INTS(rollouts, MPPI_STEPS, QUADROTOR_INPUTS));
}

static void draw_angles(array *inputs, int64_t poses) {
    inputs[0] = ivyc_random_uniform(-1, 1, IVYC_INTS(poses, ARM_JOINTS), IVYC_FLOAT64);
}

static array bump(double row, double column, double spread) {
    array cells = ivyc_arange(0, WAVE_SIDE, 1, IVYC_FLOAT64);
    array down = ivyc_expand_dims(ivyc_square(minus(row, cells)), 1);
    return ivyc_exp(times(-1 / spread, add(down, ivyc_square(minus(column, cells)))));
}

/* A lens, a small source, and Ricker's wavelet. */
static void make_shot(array *inputs, int64_t steps) {
    array t = ivyc_arange(0, (double)steps, 1, IVYC_FLOAT64);
    array s = ivyc_square(times(0.02 * M_PI, plus(-60, t)));
    inputs[0] = plus(1, times(0.3, bump(80, 50, 400)));
    inputs[1] = bump(20, 64, 4);
    inputs[2] = mul(minus(1, times(2, s)), ivyc_exp(ivyc_neg(s)));
}

const struct function_workload linearise_workload = {
    {linearise, NAMES("A", "B"), 2, 2}, NAMES("x", "u"), draw_knots};

const struct function_workload riccati_workload = {
    {riccati, NAMES("feedback", "feedforward"), 4, 2},
    NAMES("A", "B", "lx", "lu"),
    draw_linear_model};

const struct function_workload mppi_workload = {
    {mppi, NAMES("thrusts"), 1, 1}, NAMES("noise"), draw_noise};

const struct function_workload mppi_drawn_workload = {
    {mppi_drawn, NAMES("thrusts", "noise"), 1, 2}, NAMES("like"), draw_noise};

const struct function_workload arm_workload = {
    {arm, NAMES("J", "step"), 1, 2}, NAMES("angles"), draw_angles};

const struct function_workload wave_workload = {
    {wave, NAMES("gradient"), 3, 1}, NAMES("c", "source", "pulse"), make_shot};
