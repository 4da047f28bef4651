/* The extreme of n floats, or NaN if any is. It is found by integer comparisons, which vectorise
 * with no leave to ignore NaN. */
#ifndef BACKENDS_EXTREMES_H
#define BACKENDS_EXTREMES_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_IN_CHUNK _Pragma("GCC unroll 2") for (int i = 0; i < n; i++)

/* As signed bits, the most is the highest positive float, and the least is the negative one nearest
 * to 0, or else the lowest positive. As unsigned bits, the most is the lowest negative one. */
#define FLOAT_EXTREME(name, T, Signed, Unsigned)                                                   \
    static inline T name(const T *x, int n, bool greatest) {                                       \
        Signed first;                                                                              \
        memcpy(&first, x, sizeof first);                                                           \
        Signed least = first, most = first;                                                        \
        Unsigned unsigned_most = (Unsigned)first;                                                  \
        EACH_IN_CHUNK {                                                                            \
            Signed bits;                                                                           \
            memcpy(&bits, x + i, sizeof bits);                                                     \
            least = bits < least ? bits : least;                                                   \
            most = bits > most ? bits : most;                                                      \
            unsigned_most = (Unsigned)bits > unsigned_most ? (Unsigned)bits : unsigned_most;       \
        }                                                                                          \
        Signed ends[] = {least < 0 ? (Signed)unsigned_most : least, most < 0 ? least : most};      \
        T values[2];                                                                               \
        memcpy(values, ends, sizeof values);                                                       \
        return isunordered(values[0], values[1]) ? (T)NAN : values[greatest];                      \
    }

FLOAT_EXTREME(extreme_f32, float, int32_t, uint32_t)
FLOAT_EXTREME(extreme_f64, double, int64_t, uint64_t)

#endif
