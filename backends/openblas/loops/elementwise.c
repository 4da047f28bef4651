/* A loop for each operation of operations.h and each type that it takes. */
#include "backends/cpu/common.h"
#include "backends/openblas/loops.h"
#include "backends/openblas/loops/vector_math.h"

#define STATEMENTS(...) __VA_ARGS__

/* A is the first operand's type, E that of the others, and R the result's. */
#define LOOP(name, operands, A, E, R, unsigned_type, finish, body)                                 \
    static inline E name##_one(UNUSED A a, UNUSED E b, UNUSED E c) {                               \
        typedef E T UNUSED;                                                                        \
        typedef unsigned_type U UNUSED;                                                            \
        STATEMENTS body                                                                            \
    }                                                                                              \
    static void name(int64_t n, void *out, const void *a, const void *b, const void *c) {          \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++)((R *)out)[i] =                         \
            (R)finish name##_one(((const A *)a)[i], (operands) > 1 ? ((const E *)b)[i] : 0,        \
                                 (operands) > 2 ? ((const E *)c)[i] : 0);                          \
    }

/* Each calls X(suffix, DTYPE, type, unsigned type, finish, body, ...) for the types of a typing. */
#define FLOATS(X, real, whole, ...)                                                                \
    X(f32, FLOAT32, float, unsigned, , real, __VA_ARGS__)                                          \
    X(f64, FLOAT64, double, unsigned, , real, __VA_ARGS__)
#define INTEGERS(X, real, whole, ...)                                                              \
    X(u8, UINT8, uint8_t, unsigned, , whole, __VA_ARGS__)                                          \
    X(i32, INT32, int32_t, uint32_t, , whole, __VA_ARGS__)                                         \
    X(i64, INT64, int64_t, uint64_t, , whole, __VA_ARGS__)
#define BOOLS(X, real, whole, ...) X(b8, BOOL, uint8_t, unsigned, !!, whole, __VA_ARGS__)
#define TYPES_REAL FLOATS
#define TYPES_ACTIVATION FLOATS
#define TYPES_NUMERIC(...) FLOATS(__VA_ARGS__) INTEGERS(__VA_ARGS__)
#define TYPES_LOGICAL(...) INTEGERS(__VA_ARGS__) BOOLS(__VA_ARGS__)
#define TYPES_ANY(...) TYPES_NUMERIC(__VA_ARGS__) BOOLS(__VA_ARGS__)
#define TYPES_TEST TYPES_ANY
#define TYPES_SELECT TYPES_ANY

/* Each gives A, E and R for an element type. */
#define SHAPE_TEST(type) type, type, uint8_t
#define SHAPE_SELECT(type) uint8_t, type, type
#define SHAPE_ANY(type) type, type, type
#define SHAPE_NUMERIC SHAPE_ANY
#define SHAPE_REAL SHAPE_ANY
#define SHAPE_ACTIVATION SHAPE_ANY
#define SHAPE_LOGICAL SHAPE_ANY

#define EXPANDED(macro, ...) macro(__VA_ARGS__)
#define DEFINE(suffix, DTYPE, type, unsigned_type, finish, body, NAME, operands, shape)            \
    EXPANDED(LOOP, NAME##suffix, operands, shape(type), unsigned_type, finish, body)
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    TYPES_##typing(DEFINE, real, whole, NAME##_, operands, SHAPE_##typing)
#include <ivyc/operations.h>

#define EACH_ARITHMETIC(X) X(ADD) X(SUB) X(MUL) X(DIV)
#define REPEATING(name, T)                                                                         \
    static void name##_of_first(int64_t n, void *out, const void *a, const void *b,                \
                                UNUSED const void *c) {                                            \
        T same = *(const T *)a;                                                                    \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++)((T *)out)[i] =                         \
            name##_one(same, ((const T *)b)[i], 0);                                                \
    }                                                                                              \
    static void name##_of_second(int64_t n, void *out, const void *a, const void *b,               \
                                 UNUSED const void *c) {                                           \
        T same = *(const T *)b;                                                                    \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++)((T *)out)[i] =                         \
            name##_one(((const T *)a)[i], same, 0);                                                \
    }
#define DEFINE_REPEATING(NAME) REPEATING(NAME##_f32, float) REPEATING(NAME##_f64, double)
EACH_ARITHMETIC(DEFINE_REPEATING)
#define REPEATING_ENTRY(NAME)                                                                      \
    [IVYC_OP_##NAME] = {[IVYC_FLOAT32] = {NAME##_f32_of_first, NAME##_f32_of_second},              \
                        [IVYC_FLOAT64] = {NAME##_f64_of_first, NAME##_f64_of_second}},

const struct elementwise_loops FOR_THIS_SET(elementwise) = {
    .operations =
        {
#define ENTRY(suffix, DTYPE, type, unsigned_type, finish, body, NAME) [IVYC_##DTYPE] = NAME##suffix,
#define IVYC_OPERATION(code, NAME, name, operands, typing, ...)                                    \
    [code] = {TYPES_##typing(ENTRY, , , NAME##_)},
#include <ivyc/operations.h>
        },
    .repeating = {EACH_ARITHMETIC(REPEATING_ENTRY)},
    .vector_bytes = VECTOR_BYTES,
};
