/* Every cast on openblas, eager and inside a kernel, gives ref's value. ref works each one out with
 * ldexp and rint, and shares no code with the loops. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>

enum { TYPES = 13, PATTERNS = 1 << 16, RANDOM = 4096 };

static const ivyc_dtype types[TYPES] = {
    IVYC_BOOL,   IVYC_UINT8, IVYC_INT8,    IVYC_UINT16,   IVYC_INT16,   IVYC_UINT32, IVYC_INT32,
    IVYC_UINT64, IVYC_INT64, IVYC_FLOAT16, IVYC_BFLOAT16, IVYC_FLOAT32, IVYC_FLOAT64};

static ivyc_tensor *every_pattern(ivyc_dtype dtype) {
    static uint16_t bits[PATTERNS];
    for (int i = 0; i < PATTERNS; i++) bits[i] = (uint16_t)i;
    return ivyc_array(bits, sizeof bits, IVYC_INTS(PATTERNS), dtype);
}

/* Each 16-bit float, the ties between neighbours, and numbers just beside those ties. */
static ivyc_tensor *hard_numbers(ivyc_dtype half) {
    ivyc_tensor *all = ivyc_cast(every_pattern(half), IVYC_FLOAT64);
    ivyc_tensor *ties =
        ivyc_mul(ivyc_add(all, ivyc_roll(all, IVYC_INTS(1), IVYC_INTS(0))), ivyc_scalar(0.5));
    return ivyc_concatenate(
        IVYC_TENSORS(all, ties, ivyc_mul(ties, ivyc_scalar(1 + 0x1p-40)),
                     ivyc_mul(ties, ivyc_scalar(1 - 0x1p-40)),
                     VECTOR(65519.999, 65520, 0x1.ffp127, 1e300, -1e300, 1e-300)),
        0);
}

static ivyc_tensor *samples_of(ivyc_dtype dtype) {
    if (ivyc_dtype_size(dtype) == 2) return every_pattern(dtype);
    if (dtype == IVYC_FLOAT32 || dtype == IVYC_FLOAT64)
        return ivyc_cast(
            ivyc_concatenate(IVYC_TENSORS(hard_numbers(IVYC_FLOAT16), hard_numbers(IVYC_BFLOAT16)),
                             0),
            dtype);
    static uint64_t bits[RANDOM] = {0, UINT64_MAX, 1ULL << 63, (1ULL << 63) + (1ULL << 39) + 1};
    for (int i = 4; i < RANDOM; i++) bits[i] = (random_bits() >> i % 64) * (i % 3 ? 1 : UINT64_MAX);
    return ivyc_cast(ivyc_array(bits, sizeof bits, IVYC_INTS(RANDOM), IVYC_INT64), dtype);
}

CALLBACK(cast_to_each) {
    for (int i = 0; i < TYPES; i++) out[i] = ivyc_cast(in[0], types[i]);
}

/* A NaN's own bits are left open, so floats are compared as float64 with one kind of NaN. */
static ivyc_tensor *comparable(ivyc_tensor *x, int type) {
    x = ivyc_to_backend(x, "ref");
    if (types[type] != IVYC_FLOAT32 && types[type] != IVYC_FLOAT64 && types[type] != IVYC_FLOAT16 &&
        types[type] != IVYC_BFLOAT16)
        return x;
    x = ivyc_cast(x, IVYC_FLOAT64);
    return ivyc_where(ivyc_isnan(x), ivyc_scalar(NAN), x);
}

LOOP_TEST(casts_are_those_of_ref, TYPES) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *x = samples_of(types[row]), *moved = ivyc_to_backend(x, "openblas"),
                *compiled[TYPES];
    ivyc_compiled *fn = ivyc_compile_fn(cast_to_each, NULL, 1, TYPES);
    ASSERT_RUNS(fn, &moved, compiled);
    ck_assert_int_eq(ivyc_compiled_kernels(fn), 1);
    for (int i = 0; i < TYPES; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *expected = comparable(ivyc_cast(x, types[i]), i);
        ASSERT_SAME_BITS(comparable(ivyc_cast(moved, types[i]), i), expected);
        ASSERT_SAME_BITS(comparable(compiled[i], i), expected);
        ivyc_scope_end(scope);
    }
    ivyc_compiled_free(fn);
}

BACKEND_TEST(a_large_unsigned_integer_is_rounded_once) {
    uint64_t above_a_tie = (1ULL << 63) + (1ULL << 39) + 1;
    ivyc_tensor *x = ivyc_array(&above_a_tie, sizeof above_a_tie, IVYC_INTS(1), IVYC_UINT64);
    ASSERT_VALUES(ivyc_cast(x, IVYC_FLOAT32), 0x1p63 + 0x1p40);
}
