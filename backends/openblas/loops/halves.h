/* The casts of backends/cpu/halves.h, as code. */
#ifndef BACKENDS_LOOPS_HALVES_H
#define BACKENDS_LOOPS_HALVES_H

#include "backends/cpu/halves.h"

#include <stdint.h>

typedef uint16_t u16;
typedef uint32_t u32;
typedef int32_t i32;
#define INLINE static inline __attribute__((always_inline))
#define CODE(...) __VA_ARGS__

INLINE float float_from(u32 bits) {
    union {
        u32 in;
        float out;
    } both = {bits};
    return both.out;
}

HALF_CASTS(CODE)
ODD_ROUNDING(CODE)

#endif
