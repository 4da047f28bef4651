#include "bench/workloads/control.h"
#include "examples/quadrotor_model.h"

static ivyc_status at_knot(ivyc_tensor *const *xu, ivyc_tensor **ab, void *user) {
    return ivyc_jacobian(IVYC_FUNCTION(quadrotor_step, user, 2, 1), xu, IVYC_INTS(0, 1), NULL, ab);
}

ivyc_status linearise(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    return ivyc_vmap(IVYC_FUNCTION(at_knot, user, 2, 2), inputs, IVYC_INTS(0, 1), outputs);
}
