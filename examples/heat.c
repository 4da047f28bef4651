/* Solves the heat equation u_t = u_xx + u_yy on the unit square, with u = 0 on the edges, by a
 * compiled explicit step. Halving the cells' width should quarter the error. */
#include <ivyc/ivyc.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846, END_TIME = 0.01;

/* The time step over the square of a cell's width. Past 0.25 the scheme is unstable. */
static const double STEP_RATIO = 0.2;

/* sin(m pi x) sin(n pi y) keeps its shape, and decays at the rate (m^2 + n^2) pi^2. */
static ivyc_tensor *mode(int cells, int m, int n, double time) {
    ivyc_tensor *x = ivyc_linspace(ivyc_scalar(0), ivyc_scalar(PI), cells + 1, 0, IVYC_FLOAT64);
    ivyc_tensor *across = ivyc_sin(ivyc_mul(x, ivyc_scalar(m)));
    ivyc_tensor *down = ivyc_sin(ivyc_mul(x, ivyc_scalar(n)));
    return ivyc_mul(ivyc_einsum("i,j->ij", IVYC_TENSORS(down, across)),
                    ivyc_scalar(exp(-(m * m + n * n) * PI * PI * time)));
}

static ivyc_tensor *exact(int cells, double time) {
    return ivyc_add(mode(cells, 1, 1, time), mode(cells, 3, 2, time));
}

/* Input: u. Output: u one time step later. */
static ivyc_status advance(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_tensor *u = inputs[0], *centre = ivyc_slice(u, "1:-1, 1:-1");
    ivyc_tensor *around = ivyc_add(ivyc_add(ivyc_slice(u, ":-2, 1:-1"), ivyc_slice(u, "2:, 1:-1")),
                                   ivyc_add(ivyc_slice(u, "1:-1, :-2"), ivyc_slice(u, "1:-1, 2:")));
    ivyc_tensor *laplacian = ivyc_sub(around, ivyc_mul(centre, ivyc_scalar(4)));
    ivyc_tensor *next = ivyc_add(centre, ivyc_mul(laplacian, ivyc_scalar(STEP_RATIO)));
    outputs[0] = ivyc_set_slice(u, next, "1:-1, 1:-1");
    return IVYC_OK;
}

/* Gives the largest error at the end time. */
static ivyc_status solve(ivyc_compiled *step, int cells, double *error) {
    const long steps = lround(END_TIME * cells * cells / STEP_RATIO);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *u = exact(cells, 0);
    ivyc_status status = IVYC_OK;
    for (long i = 0; i < steps && status == IVYC_OK; i++) {
        status = ivyc_call(step, &u, &u);
        ivyc_scope_clear(scope, &u, 1);
    }
    if (status == IVYC_OK) {
        ivyc_tensor *difference = ivyc_sub(u, exact(cells, END_TIME));
        ivyc_tensor *largest = ivyc_norm(difference, INFINITY, IVYC_ALL_AXES, false);
        status = ivyc_to_host(largest, error, sizeof *error, IVYC_FLOAT64);
    }
    ivyc_scope_end(scope);
    return status;
}

int main(void) {
    ivyc_compiled *step = ivyc_compile_fn(advance, NULL, 1, 1); /* traced once for each grid */
    ivyc_status status = IVYC_OK;
    for (int cells = 20; cells <= 80 && status == IVYC_OK; cells *= 2) {
        double error;
        status = solve(step, cells, &error);
        if (status == IVYC_OK) printf("%d cells a side: largest error %.6e\n", cells, error);
    }
    if (status != IVYC_OK) fprintf(stderr, "heat: %s\n", ivyc_last_error());
    ivyc_compiled_free(step);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
