/* Plans the flight of examples/ilqr.c with its exported iteration, on a board. It
 * prints the thrusts as that program does. ITERATIONS is how many to run. */
#include <stdio.h>

#include "ilqr_step.h"

enum { KNOTS = 100, STATES = 13, THRUSTS = 4 };

static struct plan {
    double last[STATES], states[KNOTS][STATES], thrusts[KNOTS][THRUSTS], cost;
} plan, better;

static _Alignas(64) char workspace[ILQR_STEP_WORKSPACE_BYTES];

int main(void) {
    plan.last[3] = 1;
    for (int t = 0; t < KNOTS; t++) {
        plan.states[t][3] = 1;
        for (int i = 0; i < THRUSTS; i++) plan.thrusts[t][i] = 0.5 * 9.81 / THRUSTS;
    }
    for (int i = 1; i <= ITERATIONS; i++) {
        int status = ilqr_step(plan.last, *plan.states, *plan.thrusts, &plan.cost, better.last,
                               *better.states, *better.thrusts, &better.cost, workspace);
        if (status != 0) return status;
        plan = better;
        printf("iteration %2d: cost %.6f\n", i, plan.cost);
    }
    for (int t = 0; t < KNOTS; t++) {
        const double *u = plan.thrusts[t];
        printf("thrusts %.12f %.12f %.12f %.12f\n", u[0], u[1], u[2], u[3]);
    }
    return 0;
}
