/* The matrix exponential, by scaling and squaring. Each matrix is halved until a Taylor series is
 * exact for it, and the sum is then squared as often. */
#include "core/functions/ranges.h"
#include "core/linalg/matrices.h"

#include <math.h>

enum { POWERS = 4 };

/* log2 of the largest sum of magnitudes in a row, as [..., 1, 1]. The sum cannot overflow. */
static const ivyc_tensor *log_norm(const ivyc_tensor *x) {
    const ivyc_tensor *sums =
        ivyc_reduce_sum(scaled(ivyc_abs(without_gradient(x)), 0x1p-20), IVYC_INTS(-1), true);
    return ivyc_add(ivyc_log2(ivyc_reduce_max(sums, IVYC_INTS(-2), true)), ivyc_scalar(20));
}

static const ivyc_tensor *times_power_of_2(const ivyc_tensor *x, const ivyc_tensor *exponent) {
    return ivyc_mul(x, ivyc_pow(ivyc_scalar(2), exponent));
}

/* Sets the first powers of x / 2^s, and gives s. The powers of a matrix that is far from normal are
 * much smaller than its norm suggests, and each needless squaring doubles the error. So s comes
 * from the norms of the powers, as Al-Mohy and Higham (2009) propose. */
static const ivyc_tensor *find_powers(const ivyc_tensor *x, const ivyc_tensor *powers[POWERS + 1]) {
    double most_spared = dtype_of(x) == IVYC_FLOAT32 ? 20 : 200;
    const ivyc_tensor *halvings = ivyc_maximum(ivyc_ceil(log_norm(x)), ivyc_scalar(0)),
                      *is_finite = ivyc_isfinite(halvings);
    halvings = only_where(is_finite, halvings);
    powers[0] = identity_for(x);
    powers[1] = times_power_of_2(x, ivyc_where(is_finite, ivyc_neg(halvings), ivyc_scalar(NAN)));
    for (int k = 2; k <= POWERS; k++) powers[k] = ivyc_matmul(powers[k / 2], powers[k - k / 2]);
    const ivyc_tensor *size =
        ivyc_maximum(scaled(log_norm(powers[3]), 1.0 / 3), scaled(log_norm(powers[4]), 0.25));
    const ivyc_tensor *spared =
        only_where(is_finite, ivyc_clip(ivyc_floor(ivyc_neg(size)), ivyc_scalar(0),
                                        ivyc_minimum(halvings, ivyc_scalar(most_spared))));
    for (int k = 1; k <= POWERS; k++) powers[k] = times_power_of_2(powers[k], scaled(spared, k));
    return ivyc_sub(halvings, spared);
}

/* The series less its first term, by Horner's rule in the highest power. That takes one product for
 * every POWERS terms. */
static const ivyc_tensor *taylor_sum(const ivyc_tensor *const powers[POWERS + 1], int terms) {
    const ivyc_tensor *sum = NULL;
    for (int n = terms - 1; n > 0; n--) {
        const ivyc_tensor *term = scaled(powers[n % POWERS], 1 / tgamma(n + 1));
        if (n % POWERS == POWERS - 1 && n < terms - 1) sum = ivyc_matmul(sum, powers[POWERS]);
        sum = n < terms - 1 ? ivyc_add(sum, term) : term;
    }
    return sum;
}

/* The loop carries each matrix as a rest and a diagonal of ones, and how often it is still to be
 * squared. Beside a fast mode, a slow one starts as 1 plus very little, which the sum would lose. A
 * one moves into the rest once its entry has decayed, since that entry would then be lost instead.
 */
enum { REST, SQUARINGS, ONES, CARRIED };

static ivyc_status any_is_left(ivyc_tensor *const *carried, ivyc_tensor **answer, void *user) {
    (void)user;
    *answer =
        ivyc_reduce_any(ivyc_greater(carried[SQUARINGS], ivyc_scalar(0)), IVYC_ALL_AXES, false);
    return status_of(*answer != NULL);
}

static ivyc_status square_once(ivyc_tensor *const *carried, ivyc_tensor **next, void *user) {
    (void)user;
    const ivyc_tensor *rest = carried[REST], *ones = carried[ONES];
    const ivyc_tensor *weights = ivyc_add(ivyc_reduce_max(ones, IVYC_INTS(-1), true),
                                          ivyc_reduce_max(ones, IVYC_INTS(-2), true));
    rest = ivyc_where(ivyc_greater(carried[SQUARINGS], ivyc_scalar(0)),
                      ivyc_add(ivyc_matmul(rest, rest), ivyc_mul(without_gradient(weights), rest)),
                      rest);
    const ivyc_tensor *moved = only_where(ivyc_less(rest, ivyc_scalar(-0.5)), ones);
    next[REST] = ivyc_add(rest, moved);
    next[SQUARINGS] = ivyc_sub(carried[SQUARINGS], ivyc_scalar(1));
    next[ONES] = ivyc_sub(ones, moved);
    return status_of(next[REST] && next[SQUARINGS] && next[ONES]);
}

static const ivyc_tensor *matrix_exp(const ivyc_tensor *x) {
    if (!(x = real_square_matrices(x)) || x->view.count == 0) return x;
    const ivyc_tensor *powers[POWERS + 1], *squarings = find_powers(x, powers);
    ivyc_tensor *carried[] = {
        [REST] = (ivyc_tensor *)taylor_sum(powers, dtype_of(x) == IVYC_FLOAT32 ? 12 : 20),
        [SQUARINGS] = (ivyc_tensor *)squarings,
        [ONES] = ivyc_broadcast_to(powers[0], shape_of(x))};
    ivyc_status status = status_of(carried[REST] && carried[SQUARINGS] && carried[ONES]);
    if (status == IVYC_OK && !can_inspect(x)) {
        status = ivyc_while_loop(IVYC_FUNCTION(any_is_left, NULL, CARRIED, 1),
                                 IVYC_FUNCTION(square_once, NULL, CARRIED, CARRIED), carried,
                                 (int64_t)log2(largest_float(dtype_of(x))) + 32, carried);
    } else if (status == IVYC_OK) {
        double most = ivyc_item(ivyc_reduce_max(squarings, IVYC_ALL_AXES, false));
        if (isnan(most)) return NULL;
        for (int step = 0; step < most && status == IVYC_OK; step++)
            status = square_once(carried, carried, NULL);
    }
    return status == IVYC_OK ? ivyc_add(carried[REST], carried[ONES]) : NULL;
}

ivyc_tensor *ivyc_matrix_exp(const ivyc_tensor *x) { return TENSOR_CALL(matrix_exp(x), x); }
