/* floor_div and floormod of floats. The C library's fmod has no vector form, so where it can, each
 * takes its remainder from one fused multiply-add instead. */
#include "backends/openblas/loops.h"

#include <tgmath.h>

#ifdef __FMA__
enum { BLOCK = 512 };

/* Exact if the quotient is small: that is then at most one too large, and what is left fits T. */
#define REMAINDER(T, suffix, largest_quotient)                                                     \
    static inline T remainder_##suffix(T a, T b) {                                                 \
        T rest = fma(-trunc(a / b), b, a);                                                         \
        return ((rest != 0) & ((rest < 0) != (a < 0))) ? rest + copysign(b, a) : rest;             \
    }                                                                                              \
    static bool are_ordinary_##suffix(int64_t n, const T *a, const T *b) {                         \
        int odd = 0;                                                                               \
        _Pragma("omp simd reduction(| : odd)") for (int64_t i = 0; i < n; i++) odd |=              \
            (int)!(fabs(a[i]) < (largest_quotient)*fabs(b[i])) | !(fabs(b[i]) < INFINITY);         \
        return !odd;                                                                               \
    }
REMAINDER(float, f32, 0x1p22F)
REMAINDER(double, f64, 0x1p51)

#undef fmod
#define fmod(a, b) _Generic(a, float : remainder_f32, default : remainder_f64)(a, b)

/* Every operation's float form, of which only two are used. */
#define STATEMENTS(...) __VA_ARGS__
#define ON_TYPE(name, type, body)                                                                  \
    __attribute__((unused)) static inline type name(type a, __attribute__((unused)) type b) {      \
        typedef type T __attribute__((unused));                                                    \
        __attribute__((unused)) T c = 0;                                                           \
        STATEMENTS body return a;                                                                  \
    }
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    ON_TYPE(NAME##_f32, float, real) ON_TYPE(NAME##_f64, double, real)
#include <ivyc/operations.h>

#define LOOP(NAME, T, DTYPE, suffix)                                                               \
    static void NAME##_loop_##suffix(int64_t n, void *out, const void *first, const void *second,  \
                                     const void *unused) {                                         \
        for (int64_t done = 0; done < n; done += BLOCK) {                                          \
            int64_t count = n - done < BLOCK ? n - done : BLOCK;                                   \
            const T *a = (const T *)first + done, *b = (const T *)second + done;                   \
            T *y = (T *)out + done;                                                                \
            if (!are_ordinary_##suffix(count, a, b)) {                                             \
                FOR_THIS_SET(elementwise)                                                          \
                    .operations[IVYC_OP_##NAME][DTYPE](count, y, a, b, unused);                    \
                continue;                                                                          \
            }                                                                                      \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) y[i] =                         \
                NAME##_##suffix(a[i], b[i]);                                                       \
        }                                                                                          \
    }
LOOP(FLOOR_DIV, float, IVYC_FLOAT32, f32)
LOOP(FLOOR_DIV, double, IVYC_FLOAT64, f64)
LOOP(FLOORMOD, float, IVYC_FLOAT32, f32)
LOOP(FLOORMOD, double, IVYC_FLOAT64, f64)

#define QUICK(NAME)                                                                                \
    { [IVYC_FLOAT32] = NAME##_loop_f32, [IVYC_FLOAT64] = NAME##_loop_f64 }
#else
#define QUICK(NAME)                                                                                \
    { NULL }
#endif

elementwise_loop *const FOR_THIS_SET(remainders)[2][DTYPE_LIMIT] = {QUICK(FLOOR_DIV),
                                                                    QUICK(FLOORMOD)};
