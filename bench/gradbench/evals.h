/* The functions of GradBench's evals. Each reads a request's input, runs its model with run_timed,
 * and returns the output, which the caller owns. On failure it returns NULL, and ivyc_last_error
 * has the cause. The caller's scope owns the tensors. */
#ifndef GRADBENCH_EVALS_H
#define GRADBENCH_EVALS_H

#include "bench/gradbench/request.h"

json_t *ba_objective(const struct request *request);
json_t *ba_jacobian(const struct request *request);
json_t *gmm_objective(const struct request *request);
json_t *gmm_jacobian(const struct request *request);
json_t *hello_square(const struct request *request);
json_t *hello_double(const struct request *request);
json_t *kmeans_cost(const struct request *request);
json_t *kmeans_dir(const struct request *request);
json_t *llsq_primal(const struct request *request);
json_t *llsq_gradient(const struct request *request);
json_t *lse_primal(const struct request *request);
json_t *lse_gradient(const struct request *request);
json_t *lstm_objective(const struct request *request);
json_t *lstm_jacobian(const struct request *request);
json_t *ode_primal(const struct request *request);
json_t *ode_gradient(const struct request *request);
json_t *particle_ff(const struct request *request);
json_t *particle_fr(const struct request *request);
json_t *particle_rf(const struct request *request);
json_t *particle_rr(const struct request *request);

#endif
