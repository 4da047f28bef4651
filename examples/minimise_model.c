#include "examples/minimise_model.h"

#include <math.h>

enum { STEPS = 100 };

static ivyc_tensor *degrees(const ivyc_tensor *x) {
    return ivyc_sub(ivyc_mul(ivyc_scalar(720), ivyc_sigmoid(x)), ivyc_scalar(360));
}

static ivyc_tensor *loss(const ivyc_tensor *x) {
    ivyc_tensor *cosine = ivyc_cos(ivyc_mul(degrees(x), ivyc_scalar(M_PI / 180)));
    return ivyc_mul(ivyc_scalar(1e10), ivyc_square(ivyc_sub(ivyc_scalar(0.7), cosine)));
}

static ivyc_tensor *total_loss(ivyc_tensor *const *xs, void *params) {
    ivyc_tensor *total = loss(xs[0]);
    for (int i = 1; i < ivyc_params_count(params); i++) total = ivyc_add(total, loss(xs[i]));
    return total;
}

static ivyc_status step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs, (void)outputs;
    struct search *search = user;
    return ivyc_minimise(search->adam, total_loss, search->params, NULL);
}

ivyc_status search_init(struct search *search, int problems, bool compiled) {
    *search = (struct search){.params = ivyc_params_new()};
    ivyc_tensor *zero = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT32);
    for (int i = 0; i < problems; i++) {
        char name[16];
        snprintf(name, sizeof name, "x%d", i);
        ivyc_params_add(search->params, name, zero);
    }
    ivyc_free(zero);
    search->adam = ivyc_adam(search->params, 0.05, NULL);
    search->step = ivyc_compile_fn(step, search, 0, 0);
    ivyc_compiled_set_eager(search->step, !compiled);
    return search->adam && search->step ? IVYC_OK : ivyc_last_status();
}

ivyc_status search_solve(struct search *search, double start, double *angles) {
    ivyc_tensor *const *xs = ivyc_params_list(search->params);
    int problems = ivyc_params_count(search->params);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = ivyc_optimiser_reset(search->adam);
    for (int i = 0; i < problems && status == IVYC_OK; i++)
        status = ivyc_assign(xs[i], ivyc_scalar(start));
    for (int i = 0; i < STEPS && status == IVYC_OK; i++)
        status = ivyc_call(search->step, NULL, NULL);
    for (int i = 0; i < problems && status == IVYC_OK; i++)
        status = ivyc_to_host(degrees(xs[i]), &angles[i], sizeof *angles, IVYC_FLOAT64);
    ivyc_scope_end(scope);
    return status;
}

void search_free(struct search *search) {
    ivyc_compiled_free(search->step);
    ivyc_optimiser_free(search->adam);
    ivyc_params_free(search->params);
}
