/* The control and simulation workloads against plain C. Its derivatives are complex steps: the
 * imaginary part of f(x + i TINY) is TINY f'(x), with no cancellation. */
#include "bench/workloads/control.h"
#include "tests/support.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

typedef double complex number;
#define TINY 1e-30
#define TOLERANCE 1e-10
#define HOVER (0.5 * 9.81 / 4)

enum { NX = 13, NU = 4, MOST_ARRAYS = 4 };

/* ref runs them eagerly, and the other backends compiled. A second call would show an input that
 * the first had overwritten. Draws start from seed 5. */
static void run(ivyc_fn fn, ivyc_tensor *const *inputs, int num_inputs, ivyc_tensor **outputs,
                int num_outputs) {
    bool eager = strcmp(test_backend, "ref") == 0;
    ivyc_compiled *compiled = ivyc_compile_fn(fn, NULL, num_inputs, num_outputs);
    for (int call = 0; call < 2; call++) {
        ivyc_seed(5);
        ASSERT_OK(eager ? fn(inputs, outputs, NULL) : ivyc_call(compiled, inputs, outputs));
    }
    ivyc_compiled_free(compiled);
}

static ivyc_tensor *draw(double *values, ivyc_ints shape, double low, double high) {
    int64_t count = 1;
    for (int i = 0; i < shape.count; i++) count *= shape.values[i];
    for (int64_t i = 0; i < count; i++) values[i] = random_real(low, high);
    return tensor_of(IVYC_FLOAT64, shape, values, count);
}

#define ASSERT_MATCHES(x, want, ...)                                                               \
    do {                                                                                           \
        ASSERT_SHAPE(x, IVYC_INTS(__VA_ARGS__));                                                   \
        ASSERT_DTYPE(x, IVYC_FLOAT64);                                                             \
        ASSERT_ARRAY(x, TOLERANCE, (const double *)(want), ivyc_size(x));                          \
    } while (0)

/* Replaces the columns after the first n by the solution, for a positive definite matrix. */
static void eliminate(int n, int columns, double *m) {
    for (int pivot = 0; pivot < n; pivot++) {
        double *top = &m[(ptrdiff_t)pivot * columns];
        for (int j = columns - 1; j >= pivot; j--) top[j] /= top[pivot];
        for (int i = 0; i < n; i++)
            for (int j = columns - 1; j >= pivot && i != pivot; j--)
                m[i * columns + j] -= m[i * columns + pivot] * top[j];
    }
}

static void quadrotor_rate(const number *state, const number *u, number *rate) {
    const double jx = 0.0023, jy = 0.0023, jz = 0.004;
    number w = state[3], x = state[4], y = state[5], z = state[6];
    number p = state[10], q = state[11], r = state[12], a = (u[0] + u[1] + u[2] + u[3]) / 0.5;
    for (int i = 0; i < 3; i++) rate[i] = state[7 + i];
    rate[3] = -(x * p + y * q + z * r) / 2;
    rate[4] = (w * p + y * r - z * q) / 2;
    rate[5] = (w * q + z * p - x * r) / 2;
    rate[6] = (w * r + x * q - y * p) / 2;
    rate[7] = 2 * a * (x * z + w * y);
    rate[8] = 2 * a * (y * z - w * x);
    rate[9] = a * (1 - 2 * (x * x + y * y)) - 9.81;
    rate[10] = (0.175 * (u[1] - u[3]) - (jz - jy) * q * r) / jx;
    rate[11] = (0.175 * (u[2] - u[0]) - (jx - jz) * r * p) / jy;
    rate[12] = (0.0245 * (u[0] - u[1] + u[2] - u[3]) - (jy - jx) * p * q) / jz;
}

static void quadrotor_advance(number *x, const number *u) {
    static const double reach[] = {0, 0.5, 0.5, 1}, weight[] = {1, 2, 2, 1};
    number rate[NX] = {0}, probe[NX], total[NX] = {0};
    for (int stage = 0; stage < 4; stage++) {
        for (int i = 0; i < NX; i++) probe[i] = x[i] + 0.02 * reach[stage] * rate[i];
        quadrotor_rate(probe, u, rate);
        for (int i = 0; i < NX; i++) total[i] += weight[stage] * rate[i];
    }
    for (int i = 0; i < NX; i++) x[i] += 0.02 / 6 * total[i];
}

BACKEND_TEST(linearise_gives_the_jacobians_of_a_step) {
    enum { KNOTS = 3 };
    double x[KNOTS][NX], u[KNOTS][NU], a[KNOTS][NX][NX], b[KNOTS][NX][NU];
    ivyc_tensor *inputs[MOST_ARRAYS], *got[2];
    inputs[0] = draw((double *)x, IVYC_INTS(KNOTS, NX), -1, 1);
    inputs[1] = draw((double *)u, IVYC_INTS(KNOTS, NU), 1, 1.5);
    for (int n = 0; n < KNOTS; n++)
        for (int j = 0; j < NX + NU; j++) {
            number xu[NX + NU];
            for (int i = 0; i < NX + NU; i++) xu[i] = i < NX ? x[n][i] : u[n][i - NX];
            xu[j] += TINY * I;
            quadrotor_advance(xu, xu + NX);
            for (int i = 0; i < NX; i++)
                *(j < NX ? &a[n][i][j] : &b[n][i][j - NX]) = cimag(xu[i]) / TINY;
        }
    run(linearise, inputs, 2, got, 2);
    ASSERT_MATCHES(got[0], a, KNOTS, NX, NX);
    ASSERT_MATCHES(got[1], b, KNOTS, NX, NU);
}

/* The cost to go, as [V v]. */
typedef double cost_to_go[NX][NX + 1];

/* Forms the quadratic in (u, x, 1) and eliminates u, which leaves -[K k] in the first rows. */
static void riccati_step(cost_to_go cost, double a[NX][NX], double b[NX][NU], const double *lx,
                         const double *lu, double feedback[NU][NX], double *feedforward) {
    enum { N = NU + NX };
    double ba[NX][N], q[N][N + 1] = {{0}}, solved[NU][N + 1];
    for (int i = 0; i < NX; i++)
        for (int j = 0; j < N; j++) ba[i][j] = j < NU ? b[i][j] : a[i][j - NU];
    for (int i = 0; i < N; i++) {
        q[i][i] = i < NU ? 0.1 : 1;
        q[i][N] = i < NU ? lu[i] : lx[i - NU];
        for (int m = 0; m < NX; m++) {
            q[i][N] += ba[m][i] * cost[m][NX];
            for (int n = 0; n < NX; n++)
                for (int j = 0; j < N; j++) q[i][j] += ba[m][i] * cost[m][n] * ba[n][j];
        }
    }
    memcpy(solved, q, sizeof solved);
    eliminate(NU, N + 1, (double *)solved);
    for (int j = 0; j <= NX; j++) {
        for (int m = 0; m < NU; m++)
            *(j < NX ? &feedback[m][j] : &feedforward[m]) = -solved[m][NU + j];
        for (int i = 0; i < NX; i++) {
            cost[i][j] = q[NU + i][NU + j];
            for (int m = 0; m < NU; m++) cost[i][j] -= q[NU + i][m] * solved[m][NU + j];
        }
    }
}

BACKEND_TEST(riccati_gives_the_gains_of_every_knot) {
    enum { KNOTS = 5 };
    double a[KNOTS][NX][NX], b[KNOTS][NX][NU], lx[KNOTS + 1][NX], lu[KNOTS][NU];
    double feedback[KNOTS][NU][NX], feedforward[KNOTS][NU];
    ivyc_tensor *inputs[MOST_ARRAYS], *got[2];
    inputs[0] = draw((double *)a, IVYC_INTS(KNOTS, NX, NX), -0.5, 0.5);
    inputs[1] = draw((double *)b, IVYC_INTS(KNOTS, NX, NU), -0.5, 0.5);
    inputs[2] = draw((double *)lx, IVYC_INTS(KNOTS + 1, NX), -1, 1);
    inputs[3] = draw((double *)lu, IVYC_INTS(KNOTS, NU), -1, 1);
    cost_to_go cost = {{0}};
    for (int i = 0; i < NX; i++) cost[i][i] = 10, cost[i][NX] = lx[KNOTS][i];
    for (int t = KNOTS - 1; t >= 0; t--)
        riccati_step(cost, a[t], b[t], lx[t], lu[t], feedback[t], feedforward[t]);
    run(riccati, inputs, 4, got, 2);
    ASSERT_MATCHES(got[0], feedback, KNOTS, NU, NX);
    ASSERT_MATCHES(got[1], feedforward, KNOTS, NU);
}

enum { ROLLOUTS = 5, HORIZON = 6 };

static void check_mppi(const ivyc_tensor *got, const double *noise) {
    double mean[HORIZON * NU] = {0}, total = 0;
    for (int n = 0; n < ROLLOUTS; n++, noise += COUNT(mean)) {
        number x[NX] = {[3] = 1}, u[NU];
        double cost = 0;
        for (int t = 0; t < HORIZON; t++) {
            for (int i = 0; i < NU; i++) u[i] = HOVER + noise[t * NU + i];
            quadrotor_advance(x, u);
            for (int i = 0; i < NX; i++) cost += pow(creal(x[i]) - (i < 4), 2);
        }
        total += exp(-cost / 10);
        for (int i = 0; i < COUNT(mean); i++) mean[i] += exp(-cost / 10) * (HOVER + noise[i]);
    }
    for (int i = 0; i < COUNT(mean); i++) mean[i] /= total;
    ASSERT_MATCHES(got, mean, HORIZON, NU);
}

BACKEND_TEST(mppi_weights_the_thrusts_by_their_cost) {
    double noise[ROLLOUTS * HORIZON * NU];
    ivyc_tensor *input = draw(noise, IVYC_INTS(ROLLOUTS, HORIZON, NU), -0.2, 0.2), *got;
    run(mppi, &input, 1, &got, 1);
    check_mppi(got, noise);
}

BACKEND_TEST(mppi_drawn_uses_the_noise_that_it_draws) {
    ivyc_seed(5);
    ivyc_ints shape = IVYC_INTS(ROLLOUTS, HORIZON, NU);
    double *noise = values_of(ivyc_random_normal(0, 0.1, shape, IVYC_FLOAT64));
    ivyc_tensor *like = ivyc_zeros(shape, IVYC_FLOAT64), *got[2];
    run(mppi_drawn, &like, 1, got, 2);
    check_mppi(got[0], noise);
    ASSERT_MATCHES(got[1], noise, ROLLOUTS, HORIZON, NU);
    free(noise);
}

/* Turns a frame from its axis `from` towards its axis `to`. */
static void turn(number frame[12], int from, int to, number angle) {
    for (number *row = frame; row < frame + 12; row += 4) {
        number first = row[from], second = row[to];
        row[from] = first * ccos(angle) + second * csin(angle);
        row[to] = second * ccos(angle) - first * csin(angle);
    }
}

static void slide(number frame[12], int axis, double distance) {
    for (number *row = frame; row < frame + 12; row += 4) row[3] += distance * row[axis];
}

/* The pose, with a complex step in one joint. */
static void arm_pose(const double *angles, int stepped, number frame[12]) {
    static const double a[] = {0, 0, 0, 0.0825, -0.0825, 0, 0.088};
    static const double d[] = {0.333, 0, 0.316, 0, 0.384, 0, 0.107};
    static const double degrees[] = {0, -90, 90, 90, -90, 90, 90};
    for (int i = 0; i < 12; i++) frame[i] = i % 5 == 0;
    for (int joint = 0; joint < 7; joint++) {
        turn(frame, 1, 2, degrees[joint] * M_PI / 180);
        slide(frame, 0, a[joint]);
        turn(frame, 0, 1, angles[joint] + (joint == stepped ? TINY * I : 0));
        slide(frame, 2, d[joint]);
    }
}

static void arm_step(const double *angles, double jacobian[12][7], double *step) {
    number pose[12], target[12];
    arm_pose((const double[]){0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3}, 0, target);
    for (int j = 0; j < 7; j++) {
        arm_pose(angles, j, pose);
        for (int i = 0; i < 12; i++) jacobian[i][j] = cimag(pose[i]) / TINY;
    }
    double normal[7][8] = {{0}};
    for (int j = 0; j < 7; j++) {
        normal[j][j] = 0.001;
        for (int i = 0; i < 12; i++) {
            for (int k = 0; k < 7; k++) normal[j][k] += jacobian[i][j] * jacobian[i][k];
            normal[j][7] -= jacobian[i][j] * creal(pose[i] - target[i]);
        }
    }
    eliminate(7, 8, (double *)normal);
    for (int j = 0; j < 7; j++) step[j] = normal[j][7];
}

BACKEND_TEST(arm_gives_the_jacobian_and_the_step) {
    enum { POSES = 3 };
    double angles[POSES][7], jacobians[POSES][12][7], steps[POSES][7];
    ivyc_tensor *input = draw((double *)angles, IVYC_INTS(POSES, 7), -1, 1), *got[2];
    for (int n = 0; n < POSES; n++) arm_step(angles[n], jacobians[n], steps[n]);
    run(arm, &input, 1, got, 2);
    ASSERT_MATCHES(got[0], jacobians, POSES, 12, 7);
    ASSERT_MATCHES(got[1], steps, POSES, 7);
}

/* The steps are prime, so that no checkpoints can divide them evenly. */
enum { ROWS = 11, COLUMNS = 6, STEPS = 101 };

/* The derivative of the received energy by the speed in one cell. */
static double wave_derivative(const double *c, const double *source, const double *pulse, int by) {
    number fields[2][ROWS + 2][COLUMNS + 2] = {{{0}}}, energy = 0;
    for (int t = 0; t < STEPS; t++) {
        number(*u)[COLUMNS + 2] = fields[t % 2], (*other)[COLUMNS + 2] = fields[1 - t % 2];
        for (int cell = 0; cell < ROWS * COLUMNS; cell++) {
            int i = 1 + cell / COLUMNS, j = 1 + cell % COLUMNS;
            number courant = 0.4 * (c[cell] + (cell == by ? TINY * I : 0));
            number laplacian = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j];
            other[i][j] =
                2 * u[i][j] - other[i][j] + courant * courant * laplacian + source[cell] * pulse[t];
            if (cell / COLUMNS == 8) energy += other[i][j] * other[i][j];
        }
    }
    return cimag(energy) / TINY;
}

BACKEND_TEST(wave_gives_the_gradient_by_the_speed) {
    double c[ROWS * COLUMNS], source[ROWS * COLUMNS], pulse[STEPS], gradient[ROWS * COLUMNS];
    ivyc_tensor *inputs[MOST_ARRAYS], *got;
    inputs[0] = draw(c, IVYC_INTS(ROWS, COLUMNS), 1, 1.3);
    inputs[1] = draw(source, IVYC_INTS(ROWS, COLUMNS), 0, 1);
    inputs[2] = draw(pulse, IVYC_INTS(STEPS), -1, 1);
    for (int by = 0; by < ROWS * COLUMNS; by++)
        gradient[by] = wave_derivative(c, source, pulse, by);
    run(wave, inputs, 3, &got, 1);
    ASSERT_MATCHES(got, gradient, ROWS, COLUMNS);
}
