#include "bench/workloads/control.h"
#include "bench/workloads/shorthand.h"

#define TIME_STEP 0.4 /* for cells of side 1 */

struct medium {
    array courant_squared, source;
};

static array laplacian(array u) {
    array padded = ivyc_zero_pad(u, IVYC_INTS(1, 1, 1, 1));
    array down = add(ivyc_slice(padded, ":-2, 1:-1"), ivyc_slice(padded, "2:, 1:-1"));
    array across = add(ivyc_slice(padded, "1:-1, :-2"), ivyc_slice(padded, "1:-1, 2:"));
    return sub(add(down, across), times(4, u));
}

/* Carries the field and the one before it, and gives the energy at the receivers. */
static ivyc_status advance(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct medium *medium = user;
    array u = inputs[0], before = inputs[1], pulse = inputs[2];
    array push = add(mul(medium->courant_squared, laplacian(u)), mul(medium->source, pulse));
    array next = add(sub(times(2, u), before), push);
    array seen = ivyc_slice(next, "%d", WAVE_RECEIVER_ROW);
    outputs[0] = next;
    outputs[1] = u;
    outputs[2] = ivyc_reduce_sum(ivyc_square(seen), IVYC_ALL_AXES, false);
    return status_of(outputs, 3);
}

struct shot {
    array source, pulse;
};

static array received_energy(ivyc_tensor *const *c, void *user) {
    const struct shot *shot = user;
    struct medium medium = {ivyc_square(times(TIME_STEP, c[0])), shot->source};
    array rest = ivyc_zeros_like(c[0]), results[3];
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(advance, &medium, 3, 3),
                                   IVYC_LIST(rest, rest, shot->pulse), 2, results, NULL);
    return status == IVYC_OK ? ivyc_reduce_sum(results[2], IVYC_ALL_AXES, false) : NULL;
}

ivyc_status wave(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    struct shot shot = {inputs[1], inputs[2]};
    return ivyc_execute_with_gradients(received_energy, &shot, inputs, 1, NULL, outputs);
}
