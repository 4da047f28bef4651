#include "bench/workloads/control.h"
#include "bench/workloads/shorthand.h"

#define TARGET_ANGLE 0.3
#define DAMPING 0.001

/* Modified Denavit-Hartenberg parameters. Each twist is 0 or a right angle. */
static const double LENGTHS[ARM_JOINTS] = {0, 0, 0, 0.0825, -0.0825, 0, 0.088};
static const double OFFSETS[ARM_JOINTS] = {0.333, 0, 0.316, 0, 0.384, 0, 0.107};
static const double TWIST_COSINES[ARM_JOINTS] = {1, 0, 0, 0, 0, 0, 0};
static const double TWIST_SINES[ARM_JOINTS] = {0, -1, 1, 1, -1, 1, 1};

static array per_joint(const double values[ARM_JOINTS]) {
    return ivyc_array(values, ARM_JOINTS * sizeof *values, IVYC_INTS(ARM_JOINTS), IVYC_FLOAT64);
}

static array row(array a, array b, array c, array d) {
    return ivyc_stack(IVYC_TENSORS(a, b, c, d), 1);
}

/* Each joint's frame in that of the joint before, as [7, 4, 4]. */
static array links_at(array angles) {
    array a = per_joint(LENGTHS), d = per_joint(OFFSETS);
    array ca = per_joint(TWIST_COSINES), sa = per_joint(TWIST_SINES);
    array c = ivyc_cos(angles), s = ivyc_sin(angles);
    array zero = ivyc_zeros_like(a), one = ivyc_ones_like(a);
    array rows[] = {
        row(c, ivyc_neg(s), zero, a),
        row(mul(s, ca), mul(c, ca), ivyc_neg(sa), ivyc_neg(mul(d, sa))),
        row(mul(s, sa), mul(c, sa), ca, mul(d, ca)),
        row(zero, zero, zero, one),
    };
    return ivyc_stack(rows, 4, 1);
}

/* The top three rows of the hand's frame, as [12]. */
static array pose_at(array angles) {
    array links = links_at(angles), frame = ivyc_slice(links, "0");
    for (int i = 1; i < ARM_JOINTS; i++) frame = ivyc_matmul(frame, ivyc_slice(links, "%d", i));
    return ivyc_reshape(ivyc_slice(frame, ":3"), IVYC_INTS(-1));
}

static ivyc_status residual(ivyc_tensor *const *angles, ivyc_tensor **r, void *target) {
    r[0] = sub(pose_at(angles[0]), target);
    return status_of(r, 1);
}

static ivyc_status gauss_newton(ivyc_tensor *const *angles, ivyc_tensor **outputs, void *target) {
    array r, J;
    ivyc_status status =
        ivyc_jacobian(IVYC_FUNCTION(residual, target, 1, 1), angles, IVYC_INTS(0), &r, &J);
    if (status != IVYC_OK) return status;
    array Jt = ivyc_transpose(J, IVYC_ALL_AXES);
    array damping = times(DAMPING, ivyc_identity(ARM_JOINTS, IVYC_RANK0, IVYC_FLOAT64));
    outputs[0] = J;
    outputs[1] = ivyc_neg(ivyc_solve(add(ivyc_matmul(Jt, J), damping), ivyc_matmul(Jt, r)));
    return status_of(outputs, 2);
}

ivyc_status arm(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    array angles = ivyc_full(IVYC_INTS(ARM_JOINTS), ivyc_scalar(TARGET_ANGLE), IVYC_FLOAT64);
    return ivyc_vmap(IVYC_FUNCTION(gauss_newton, pose_at(angles), 1, 2), inputs, IVYC_INTS(0),
                     outputs);
}
