/* At each instruction set, the loops for short rows, narrow columns and small matrices give what
 * ref does, on shapes that are drawn from a seed. */
#include "tests/support.h"

#include <stdlib.h>

enum { TRIALS = SANITIZED ? 12 : 40 };

#define EACH_LEVEL(name) LONG_TEST(name, num_cpu_levels(), is_emulated(cpu_levels[row]))
#define AXIS(axis) IVYC_INTS(axis)

static void start(int level) {
    use_cpu_level(cpu_levels[level]);
    ASSERT_OK(ivyc_set_backend("openblas"));
}

static ivyc_tensor *on_ref(const ivyc_tensor *x) {
    ivyc_tensor *copy = ivyc_to_backend(x, "ref");
    return ivyc_get_dtype(x) == IVYC_FLOAT32 ? ivyc_cast(copy, IVYC_FLOAT64) : copy;
}

static void assert_like(const ivyc_tensor *found, const ivyc_tensor *expected, double tolerance) {
    ASSERT_FINE(found && expected ? NULL : ivyc_last_error());
    double *values = values_of(expected);
    ASSERT_ARRAY(found, tolerance, values, ivyc_size(expected));
    free(values);
}

/* `expression` is in x and y. */
#define ASSERT_AS_REF(expression, tolerance)                                                       \
    do {                                                                                           \
        ivyc_tensor *ours = expression, *ours_x = x, *ours_y = y;                                  \
        x = on_ref(ours_x), y = on_ref(ours_y);                                                    \
        assert_like(ours, expression, tolerance);                                                  \
        x = ours_x, y = ours_y;                                                                    \
    } while (0)

static ivyc_dtype float_for(int trial) { return trial % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32; }
static double epsilon_for(int trial) { return trial % 2 ? 0x1p-52 : 0x1p-23; }

static int64_t some_length(int most) { return (int64_t)exp(random_real(0, log(most + 1.0))); }

/* Small whole numbers, so that sums are exact and extremes are tied, with a few NaNs at times. */
static ivyc_tensor *tied(ivyc_ints shape, ivyc_dtype dtype, bool has_nans) {
    ivyc_tensor *x = ivyc_round(random_tensor(shape, -40, random_between(-1, 40), IVYC_FLOAT64));
    ivyc_tensor *is_rare = ivyc_less(random_tensor(shape, 0, 1, IVYC_FLOAT64), ivyc_scalar(0.004));
    return ivyc_cast(has_nans ? ivyc_where(is_rare, ivyc_scalar(NAN), x) : x, dtype);
}

EACH_LEVEL(reductions_and_scans_along_either_axis) {
    start(row);
    for (int trial = 0; trial < TRIALS; trial++) {
        ivyc_scope scope = ivyc_scope_begin();
        int64_t columns = some_length(1200), rows = random_between(4100, 6000) / columns + 1;
        ivyc_dtype dtype = trial % 5 == 4 ? IVYC_INT32 : float_for(trial);
        ivyc_tensor *x = tied(IVYC_INTS(rows, columns), dtype, trial % 3 == 0), *y = x;
        for (int axis = 0; axis < 2; axis++) {
            ASSERT_AS_REF(ivyc_reduce_sum(x, AXIS(axis), false), 0);
            ASSERT_AS_REF(ivyc_reduce_mean(x, AXIS(axis), false), 0x1p-22);
            ASSERT_AS_REF(ivyc_reduce_max(x, AXIS(axis), false), 0);
            ASSERT_AS_REF(ivyc_reduce_min(x, AXIS(axis), false), 0);
            ASSERT_AS_REF(ivyc_argmax(x, axis), 0);
            ASSERT_AS_REF(ivyc_argmin(x, axis), 0);
            ASSERT_AS_REF(ivyc_cumsum(x, axis), 0);
        }
        ASSERT_AS_REF(ivyc_concatenate(IVYC_TENSORS(x, ivyc_neg(y)), 1), 0);
        ASSERT_AS_REF(ivyc_reshape(ivyc_swapaxes(x, 0, 1), AXIS(-1)), 0);
        ivyc_scope_end(scope);
    }
}

EACH_LEVEL(small_products_in_any_layout) {
    start(row);
    for (int trial = 0; trial < TRIALS; trial++) {
        ivyc_scope scope = ivyc_scope_begin();
        int64_t batch = some_length(5), m = some_length(20), k = some_length(30),
                n = random_between(3, 50);
        ivyc_tensor *x = tied(IVYC_INTS(batch, m, k), float_for(trial), false),
                    *y = tied(IVYC_INTS(batch, k, n + 1), float_for(trial), trial % 4 < 2);
        ASSERT_AS_REF(ivyc_matmul(x, y), 0);
        ASSERT_AS_REF(ivyc_matmul(x, ivyc_slice(y, "0, :, :-1")), 0);
        ASSERT_AS_REF(ivyc_matmul(x, ivyc_slice(y, "::-1, ::-1, 1:")), 0);
        ASSERT_AS_REF(ivyc_matmul(ivyc_swapaxes(y, 1, 2), ivyc_swapaxes(x, 1, 2)), 0);
        ivyc_scope_end(scope);
    }
}

EACH_LEVEL(small_factorisations_and_group_norms) {
    start(row);
    for (int trial = 0; trial < TRIALS; trial++) {
        ivyc_scope scope = ivyc_scope_begin();
        int64_t n = 1 + trial % 13;
        ivyc_dtype dtype = float_for(trial);
        ivyc_tensor *x = random_tensor(IVYC_INTS(3, n, n), -1, 1, dtype),
                    *y = random_tensor(IVYC_INTS(3, n, some_length(11)), -1, 1, dtype);
        x = ivyc_add(ivyc_matmul(x, ivyc_swapaxes(x, 1, 2)), ivyc_identity(n, IVYC_RANK0, dtype));
        ASSERT_AS_REF(ivyc_solve(ivyc_flip(x, AXIS(1)), y), 64 * epsilon_for(trial));
        ASSERT_AS_REF(ivyc_det(ivyc_flip(x, AXIS(1))), 64 * epsilon_for(trial));
        ASSERT_AS_REF(ivyc_cholesky(x), 64 * epsilon_for(trial));
        x = random_tensor(IVYC_INTS(2, some_length(300), 2 * n), 0, 1, IVYC_FLOAT32);
        x = ivyc_add(x, ivyc_scalar(trial % 3 ? 0 : 1000));
        y = random_tensor(IVYC_INTS(2 * n), -1, 1, IVYC_FLOAT32);
        ASSERT_AS_REF(ivyc_group_norm(x, 2, y, y, 1e-3), 2e-6);
        ivyc_scope_end(scope);
    }
}

/* The C library gives the expected values. The special operands lie among ordinary ones. */
EACH_LEVEL(pow_and_gelu_are_accurate_over_their_ranges) {
    static const float special[] = {0,  -0.0F, 1,   -1,     2,         -2,       3,   -3,    0.5F,
                                    -7, 1e30F, -12, 1e-45F, -INFINITY, INFINITY, NAN, -1e30F};
    enum { RANDOM = 20000, N = RANDOM + COUNT(special) * COUNT(special) };
    static float a[N], b[N];
    start(row);
    for (int i = 0; i < N; i++) {
        double size = i % 2 ? exp(random_real(-100, 88)) : random_real(0, 15);
        double power = random_real(-110, 95) / log(size);
        int pair = i - RANDOM;
        a[i] = pair >= 0 ? special[pair / COUNT(special)] : (float)(i % 4 < 2 ? size : -size);
        b[i] = pair >= 0 ? special[pair % COUNT(special)] : (float)(i % 3 ? round(power) : power);
    }
    ivyc_tensor *x = ivyc_array(a, sizeof a, IVYC_INTS(N), IVYC_FLOAT32);
    double *powers = values_of(ivyc_pow(x, ivyc_array(b, sizeof b, IVYC_INTS(N), IVYC_FLOAT32))),
           *gelus = values_of(ivyc_gelu(x));
    for (int i = 0; i < N; i++) {
        double power = (float)pow((double)a[i], (double)b[i]),
               gelu = 0.5 * a[i] * erfc(-a[i] * M_SQRT1_2);
        bool is_near = fabs(powers[i] - power) <= 0x1p-21 * fabs(power) + 0x1p-148;
        ck_assert_msg(isnan(power) ? isnan(powers[i])
                                   : (powers[i] == power || (is_near && isfinite(power))) &&
                                         !signbit(powers[i]) == !signbit(power),
                      "pow(%a, %a) is %a, not %a", a[i], b[i], powers[i], power);
        ck_assert_msg(isnan(gelu)
                          ? isnan(gelus[i])
                          : gelus[i] == gelu || fabs(gelus[i] - gelu) <= 3e-5 * fabs(gelu) + 1e-37,
                      "gelu(%a) is %a, not %a", a[i], gelus[i], gelu);
    }
    free(powers);
    free(gelus);
}
