/* The place of the first extreme, or NaN. Only the chunk that holds it is searched. */
#include "backends/openblas/loops/extremes.h"

#include "backends/openblas/loops.h"

enum { CHUNK = 1024, SHORT_LINE = 12 };

#define INTEGER_EXTREME(name, T)                                                                   \
    static inline T name(const T *x, int n, bool greatest) {                                       \
        T least = x[0], most = x[0];                                                               \
        EACH_IN_CHUNK {                                                                            \
            least = x[i] < least ? x[i] : least;                                                   \
            most = x[i] > most ? x[i] : most;                                                      \
        }                                                                                          \
        return greatest ? most : least;                                                            \
    }

#define IS_NAN(value) isnan((double)(value))
#define BEATS(value, best) (IS_NAN(value) || (greatest ? (value) > (best) : (value) < (best)))

#define PLACE_OF_EXTREME(name, T, extreme, is_nan)                                                 \
    static int64_t name(const T *x, int64_t length, bool greatest) {                               \
        int64_t start = 0;                                                                         \
        T best = x[0];                                                                             \
        if (length <= SHORT_LINE) {                                                                \
            for (int64_t i = 1; i < length && !IS_NAN(best); i++)                                  \
                if (BEATS(x[i], best)) best = x[start = i];                                        \
            return start;                                                                          \
        }                                                                                          \
        for (int64_t at = 0; at < length && !IS_NAN(best); at += CHUNK) {                          \
            T next = extreme(x + at, length - at < CHUNK ? (int)(length - at) : CHUNK, greatest);  \
            if (BEATS(next, best)) best = next, start = at;                                        \
        }                                                                                          \
        int n = length - start < CHUNK ? (int)(length - start) : CHUNK, place = CHUNK;             \
        x += start;                                                                                \
        EACH_IN_CHUNK {                                                                            \
            int found = i | ((((x[i] == best) | is_nan(x[i])) - 1) & CHUNK);                       \
            place = found < place ? found : place;                                                 \
        }                                                                                          \
        return start + place;                                                                      \
    }

#define NEVER(value) 0
#define UNEQUAL_TO_ITSELF(value) ((value) != (value))

INTEGER_EXTREME(extreme_u8, uint8_t)
INTEGER_EXTREME(extreme_i32, int32_t)
INTEGER_EXTREME(extreme_i64, int64_t)
PLACE_OF_EXTREME(place_u8, uint8_t, extreme_u8, NEVER)
PLACE_OF_EXTREME(place_i32, int32_t, extreme_i32, NEVER)
PLACE_OF_EXTREME(place_i64, int64_t, extreme_i64, NEVER)
PLACE_OF_EXTREME(place_f32, float, extreme_f32, UNEQUAL_TO_ITSELF)
PLACE_OF_EXTREME(place_f64, double, extreme_f64, UNEQUAL_TO_ITSELF)

int64_t FOR_THIS_SET(extreme)(ivyc_dtype dtype, int64_t n, const void *x, bool greatest) {
    switch (dtype) {
    case IVYC_FLOAT32: return place_f32(x, n, greatest);
    case IVYC_FLOAT64: return place_f64(x, n, greatest);
    case IVYC_INT32: return place_i32(x, n, greatest);
    case IVYC_INT64: return place_i64(x, n, greatest);
    default: return place_u8(x, n, greatest);
    }
}
