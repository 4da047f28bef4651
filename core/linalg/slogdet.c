/* The determinant as a sign and a logarithm. */
#include "core/functions/batching.h"
#include "core/linalg/matrices.h"

#include <math.h>

enum { SIGN, LOGARITHM };

/* A determinant's slot overflows only if its result does. So the columns are divided by powers of 2
 * that bring it near 1, which rounds nothing and changes no pivot. R's diagonal says which powers,
 * and rounding their running sum keeps the product within a factor of 2. */
static COMPOSITION(compose_slogdet) {
    const ivyc_tensor *x = in[0];
    ivyc_tensor *r = NULL;
    (void)!ivyc_qr(x, NULL, &r);
    const ivyc_tensor *sizes = ivyc_log2(main_diagonal(r));
    double most = dtype_of(x) == IVYC_FLOAT32 ? FLT_MAX_EXP - 4 : DBL_MAX_EXP - 4;
    sizes =
        ivyc_clip(only_where(ivyc_isfinite(sizes), sizes), ivyc_scalar(-most), ivyc_scalar(most));
    const ivyc_tensor *totals = ivyc_round(ivyc_cumsum(sizes, -1));
    const ivyc_tensor *exponents = ivyc_sub(shifted_right(totals, 0), totals);
    const ivyc_tensor *det = ivyc_det(ivyc_mul(x, as_row(ivyc_pow(ivyc_scalar(2), exponents))));
    out[SIGN] = ivyc_sign(det);
    out[LOGARITHM] = ivyc_sub(ivyc_log(ivyc_abs(det)),
                              scaled(ivyc_reduce_sum(exponents, IVYC_INTS(-1), false), M_LN2));
}

/* One singular matrix should spoil its own gradient, and not fail the whole batch. */
static bool slogdet_gradient(const struct backward_step *step) {
    if (!step->cotangents[LOGARITHM]) return true;
    const ivyc_tensor *is_singular =
        as_column(as_column(ivyc_equal(output_of(step, SIGN), ivyc_scalar(0))));
    const ivyc_tensor *inverse =
        ivyc_inv(ivyc_where(is_singular, ivyc_scalar(NAN), input_of(step, 0)));
    return GIVE(step, 0,
                ivyc_mul(as_column(as_column(step->cotangents[LOGARITHM])), transposed(inverse)));
}

static const struct primitive slogdet_primitive = {.name = "slogdet",
                                                   .slot = SLOT_SLOGDET,
                                                   .compose = compose_slogdet,
                                                   .slot_cost = 10,
                                                   .kernel_cost = 1000,
                                                   .gradient = slogdet_gradient,
                                                   .reads = READS_BOTH,
                                                   .batch = batch_leading};

static bool slogdet(const ivyc_tensor *x, ivyc_tensor *results[2]) {
    if (!check_operands(&x, 1) || !(x = real_square_matrices(x))) return false;
    for (int i = 0; i < 2; i++)
        results[i] = x->view.count ? new_in_batch_of(x, IVYC_RANK0)
                                   : (ivyc_tensor *)filled(x, batch_of(x), i == SIGN);
    return x->view.count == 0 || apply(PLAIN_OP(&slogdet_primitive), &x, 1, results, 2);
}

ivyc_status ivyc_slogdet(const ivyc_tensor *x, ivyc_tensor **sign, ivyc_tensor **log_magnitude) {
    call_begin(__func__);
    ivyc_tensor *results[2] = {NULL};
    return call_end_with_pair(status_of(slogdet(x, results)), results, sign, log_magnitude);
}
