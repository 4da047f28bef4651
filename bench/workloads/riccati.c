#include "bench/workloads/control.h"
#include "bench/workloads/shorthand.h"
#include "examples/quadrotor_model.h"

static array identity(int64_t n) { return ivyc_identity(n, IVYC_RANK0, IVYC_FLOAT64); }
static array transposed(array x) { return ivyc_transpose(x, IVYC_ALL_AXES); }

/* Carries the gradient v and the Hessian V of the cost to go one knot back, and gives K and k. */
static ivyc_status step_back(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    array v = inputs[0], V = inputs[1], A = inputs[2], B = inputs[3];
    array lx = inputs[4], lu = inputs[5];

    array BtV = ivyc_matmul(transposed(B), V);
    array Quu = add(times(0.1, identity(QUADROTOR_INPUTS)), ivyc_matmul(BtV, B));
    array Qux = ivyc_matmul(BtV, A), Qu = add(lu, ivyc_matmul(v, B));
    array sides = ivyc_concatenate(IVYC_TENSORS(Qux, ivyc_expand_dims(Qu, 1)), 1);
    array gains = ivyc_neg(ivyc_solve(Quu, sides));
    array K = ivyc_slice(gains, ":, :-1"), k = ivyc_slice(gains, ":, -1");

    array Qxx = add(identity(QUADROTOR_STATES), ivyc_matmul(ivyc_matmul(transposed(A), V), A));
    array hessian = add(Qxx, ivyc_matmul(transposed(Qux), K));
    outputs[0] = add(add(lx, ivyc_matmul(v, A)), ivyc_matmul(k, Qux));
    outputs[1] = times(0.5, add(hessian, transposed(hessian)));
    outputs[2] = K;
    outputs[3] = k;
    return status_of(outputs, 4);
}

ivyc_status riccati(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    array A = inputs[0], B = inputs[1], lx = inputs[2], lu = inputs[3];
    array v = ivyc_slice(lx, "-1"), V = times(10, identity(QUADROTOR_STATES)), results[4];
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(step_back, user, 6, 4),
                                   IVYC_LIST(v, V, A, B, ivyc_slice(lx, ":-1"), lu), 2, results,
                                   IVYC_SCAN(.reverse = true));
    if (status != IVYC_OK) return status;
    outputs[0] = results[2];
    outputs[1] = results[3];
    return IVYC_OK;
}
