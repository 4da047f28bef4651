/* A loop for the cast between each two types. */
#include "backends/cpu/common.h"
#include "backends/openblas/loops.h"
#include "backends/openblas/loops/halves.h"

/* `read` turns an element into the value `a`, of the type Value. */
#define CAST(name, From, Value, read, To, expression)                                              \
    static void name(int64_t n, void *out, const void *from, UNUSED const void *b,                 \
                     UNUSED const void *c) {                                                       \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++) {                                      \
            Value a = read(((const From *)from)[i]);                                               \
            ((To *)out)[i] = expression;                                                           \
        }                                                                                          \
    }

/* `narrow` gives a float32 that rounds to 16 bits as the value does. */
#define TO_BOOL_AND_FLOATS(name, narrow, ...)                                                      \
    CAST(name##_to_b8, __VA_ARGS__, uint8_t, a != 0)                                               \
    CAST(name##_to_f16, __VA_ARGS__, u16, to_float16(narrow(a)))                                   \
    CAST(name##_to_bf16, __VA_ARGS__, u16, to_bfloat16(narrow(a)))                                 \
    CAST(name##_to_f32, __VA_ARGS__, float, (float)a)                                              \
    CAST(name##_to_f64, __VA_ARGS__, double, (double)a)
#define EXACTLY(a) (float)(a)
#define THROUGH_DOUBLE(a) rounded_to_odd((double)(a))

/* An integer wraps, so only the size of an integer result matters. */
#define FROM_INTEGER(name, From, narrow)                                                           \
    TO_BOOL_AND_FLOATS(name, narrow, From, From, )                                                 \
    CAST(name##_to_8, From, From, , uint8_t, (uint8_t)a)                                           \
    CAST(name##_to_16, From, From, , uint16_t, (uint16_t)a)                                        \
    CAST(name##_to_32, From, From, , uint32_t, (uint32_t)a)                                        \
    CAST(name##_to_64, From, From, , uint64_t, (uint64_t)a)

/* A float32 holds the ends of these types, so the value is clamped in its own type. */
#define CLAMPED(To, least, most)                                                                   \
    (To)(i32)(a >= (most) ? (most) : a > (least) ? a : a == a ? (least) : 0)
#define FROM_FLOAT(name, narrow, ...)                                                              \
    TO_BOOL_AND_FLOATS(name, narrow, __VA_ARGS__)                                                  \
    CAST(name##_to_u8, __VA_ARGS__, uint8_t, CLAMPED(uint8_t, 0, UINT8_MAX))                       \
    CAST(name##_to_i8, __VA_ARGS__, int8_t, CLAMPED(int8_t, INT8_MIN, INT8_MAX))                   \
    CAST(name##_to_u16, __VA_ARGS__, uint16_t, CLAMPED(uint16_t, 0, UINT16_MAX))                   \
    CAST(name##_to_i16, __VA_ARGS__, int16_t, CLAMPED(int16_t, INT16_MIN, INT16_MAX))              \
    CAST(name##_to_u32, __VA_ARGS__, uint32_t, SATURATED(uint32_t, a, 0, UINT32_MAX))              \
    CAST(name##_to_i32, __VA_ARGS__, int32_t, SATURATED(int32_t, a, INT32_MIN, INT32_MAX))         \
    CAST(name##_to_u64, __VA_ARGS__, uint64_t, SATURATED(uint64_t, a, 0, UINT64_MAX))              \
    CAST(name##_to_i64, __VA_ARGS__, int64_t, SATURATED(int64_t, a, INT64_MIN, INT64_MAX))

FROM_INTEGER(u8, uint8_t, EXACTLY)
FROM_INTEGER(i8, int8_t, EXACTLY) /* NOLINT(bugprone-signed-char-misuse): it is a number */
FROM_INTEGER(u16, uint16_t, EXACTLY)
FROM_INTEGER(i16, int16_t, EXACTLY)
FROM_INTEGER(u32, uint32_t, THROUGH_DOUBLE)
FROM_INTEGER(i32, int32_t, THROUGH_DOUBLE)
FROM_INTEGER(u64, uint64_t, THROUGH_DOUBLE)
FROM_INTEGER(i64, int64_t, THROUGH_DOUBLE)
FROM_FLOAT(f16, EXACTLY, u16, float, from_float16)
FROM_FLOAT(bf16, EXACTLY, u16, float, from_bfloat16)
FROM_FLOAT(f32, EXACTLY, float, float, )
FROM_FLOAT(f64, THROUGH_DOUBLE, double, double, )

#define ROW(name, u8, i8, u16, i16, u32, i32, u64, i64)                                            \
    {                                                                                              \
        [IVYC_BOOL] = name##_to_b8, [IVYC_FLOAT16] = name##_to_f16,                                \
        [IVYC_BFLOAT16] = name##_to_bf16, [IVYC_FLOAT32] = name##_to_f32,                          \
        [IVYC_FLOAT64] = name##_to_f64, [IVYC_UINT8] = name##_to_##u8,                             \
        [IVYC_INT8] = name##_to_##i8, [IVYC_UINT16] = name##_to_##u16,                             \
        [IVYC_INT16] = name##_to_##i16, [IVYC_UINT32] = name##_to_##u32,                           \
        [IVYC_INT32] = name##_to_##i32, [IVYC_UINT64] = name##_to_##u64,                           \
        [IVYC_INT64] = name##_to_##i64                                                             \
    }
#define INTEGER_ROW(name) ROW(name, 8, 8, 16, 16, 32, 32, 64, 64)
#define FLOAT_ROW(name) ROW(name, u8, i8, u16, i16, u32, i32, u64, i64)

elementwise_loop *const FOR_THIS_SET(casts)[DTYPE_LIMIT][DTYPE_LIMIT] = {
    [IVYC_BOOL] = INTEGER_ROW(u8),     [IVYC_UINT8] = INTEGER_ROW(u8),
    [IVYC_INT8] = INTEGER_ROW(i8),     [IVYC_UINT16] = INTEGER_ROW(u16),
    [IVYC_INT16] = INTEGER_ROW(i16),   [IVYC_UINT32] = INTEGER_ROW(u32),
    [IVYC_INT32] = INTEGER_ROW(i32),   [IVYC_UINT64] = INTEGER_ROW(u64),
    [IVYC_INT64] = INTEGER_ROW(i64),   [IVYC_FLOAT16] = FLOAT_ROW(f16),
    [IVYC_BFLOAT16] = FLOAT_ROW(bf16), [IVYC_FLOAT32] = FLOAT_ROW(f32),
    [IVYC_FLOAT64] = FLOAT_ROW(f64),
};
