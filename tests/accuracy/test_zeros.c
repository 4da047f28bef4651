/* The sign of a zero, which an optimising compiler can lose when it merges two operations. Short
 * kernels are scalar code and long ones vector code, so each test runs at several lengths. */
#include "tests/support.h"

static const int64_t lengths[] = {1, 3, 37};

static ivyc_tensor *through(const ivyc_tensor *x, ivyc_dtype dtype) {
    return ivyc_cast(ivyc_cast(x, dtype), ivyc_get_dtype(x));
}

enum { MAKERS = 8, USES = 7, RESULTS = MAKERS * USES };

/* From -0.5, each of the first six makes +0, and each of the last two -0. */
static ivyc_status use_zeros(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    ivyc_tensor *x = in[0], *zero = ivyc_scalar(0);
    ivyc_tensor *zeros[MAKERS] = {
        through(x, IVYC_INT32), through(x, IVYC_INT64),
        through(x, IVYC_UINT8), ivyc_cast(ivyc_greater(x, zero), ivyc_get_dtype(x)),
        ivyc_abs(ivyc_ceil(x)), ivyc_square(ivyc_round(x)),
        ivyc_ceil(x),           ivyc_round(x)};
    for (int i = 0; i < MAKERS; i++) {
        ivyc_tensor *z = zeros[i];
        ivyc_tensor *uses[USES] = {z,
                                   ivyc_neg(z),
                                   ivyc_sub(zero, z),
                                   ivyc_sub(z, zero),
                                   ivyc_add(z, zero),
                                   ivyc_add(ivyc_neg(z), zero),
                                   ivyc_mul(z, ivyc_scalar(-2))};
        for (int k = 0; k < USES; k++) out[i * USES + k] = uses[k];
    }
    return IVYC_OK;
}

/* IEEE 754's sign bit for each use, of +0 and of -0. */
static const bool is_negative[2][USES] = {{0, 1, 0, 0, 0, 0, 1}, {1, 0, 0, 1, 0, 0, 0}};

BACKEND_LOOP_TEST(zeros_keep_their_signs, 2) {
    ivyc_compiled *fn = ivyc_compile_fn(use_zeros, NULL, 1, RESULTS);
    ivyc_compiled_set_eager(fn, row == 0);
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++)
        for (int n = 0; n < COUNT(lengths); n++) {
            ivyc_tensor *x = ivyc_tile(VECTOR_OF(dtype, -0.5), IVYC_INTS(lengths[n])),
                        *out[RESULTS];
            ASSERT_OK(ivyc_call(fn, &x, out));
            for (int i = 0; i < RESULTS; i++) {
                double found = ivyc_item(ivyc_slice(out[i], "-1"));
                ck_assert_msg(found == 0 &&
                                  !!signbit(found) == is_negative[i / USES >= 6][i % USES],
                              "[%s] use %d of zero %d gives %g at length %d", test_backend,
                              i % USES, i / USES, found, (int)lengths[n]);
            }
        }
    ivyc_compiled_free(fn);
}

static ivyc_status angle_of_whole_part(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = through(in[0], IVYC_INT32);
    out[1] = ivyc_atan2(out[0], ivyc_scalar(-1));
    return IVYC_OK;
}

static ivyc_status whole_part(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = through(in[0], *(const ivyc_dtype *)user);
    return IVYC_OK;
}

/* Alone in its kernel, where the integer has no other use to keep the two casts apart. */
BACKEND_LOOP_TEST(a_cast_to_an_integer_and_back_gives_plus_zero, COUNT(lengths)) {
    for (ivyc_dtype real = IVYC_FLOAT32; real <= IVYC_FLOAT64; real++) {
        ivyc_tensor *x = ivyc_tile(VECTOR_OF(real, -0.5), IVYC_INTS(lengths[row])), *out[2];
        for (ivyc_dtype whole = IVYC_INT32; whole <= IVYC_INT64; whole++) {
            ivyc_compiled *fn = ivyc_compile_fn(whole_part, &whole, 1, 1);
            ASSERT_OK(ivyc_call(fn, &x, out));
            ASSERT_SAME_BITS(out[0], ivyc_zeros_like(x));
            ivyc_compiled_free(fn);
        }
        ivyc_compiled *fn = ivyc_compile_fn(angle_of_whole_part, NULL, 1, 2);
        ASSERT_OK(ivyc_call(fn, &x, out));
        ASSERT_CLOSE(ivyc_slice(out[1], "0"), 1e-6, M_PI);
        ivyc_compiled_free(fn);
    }
}
