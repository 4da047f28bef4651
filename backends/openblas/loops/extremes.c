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

/* The first place in a chunk that has `best`, or else a NaN. */
#define PLACE_IN_CHUNK(name, T, is_nan)                                                            \
    static inline int name(const T *x, int n, T best) {                                            \
        int place = CHUNK;                                                                         \
        EACH_IN_CHUNK {                                                                            \
            int found = i | ((((x[i] == best) | is_nan(x[i])) - 1) & CHUNK);                       \
            place = found < place ? found : place;                                                 \
        }                                                                                          \
        return place;                                                                              \
    }

#ifdef __AVX__
#define FLOAT_PLACE_IN_CHUNK(name, T, kind)                                                        \
    PLACE_IN_CHUNK(name##_plainly, T, UNEQUAL_TO_ITSELF)                                           \
    static inline int name(const T *x, int n, T best) {                                            \
        enum { WIDTH = VECTOR_BYTES / sizeof(T) };                                                 \
        if (n < WIDTH || isnan(best)) return name##_plainly(x, n, best);                           \
        __auto_type sought = INTRINSIC(set1, kind)(best);                                          \
        unsigned equal = 0;                                                                        \
        for (int i = 0; i < n - WIDTH; i += WIDTH)                                                 \
            if ((equal = COMPARED(kind, INTRINSIC(loadu, kind)(x + i), sought, _CMP_EQ_OQ)))       \
                return i + __builtin_ctz(equal);                                                   \
        equal = COMPARED(kind, INTRINSIC(loadu, kind)(x + n - WIDTH), sought, _CMP_EQ_OQ);         \
        return n - WIDTH + __builtin_ctz(equal | 1U << (WIDTH - 1));                               \
    }
#else
#define FLOAT_PLACE_IN_CHUNK(name, T, kind) PLACE_IN_CHUNK(name, T, UNEQUAL_TO_ITSELF)
#endif

#define PLACE_OF_EXTREME(name, T, extreme, find)                                                   \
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
        return start +                                                                             \
               find(x + start, length - start < CHUNK ? (int)(length - start) : CHUNK, best);      \
    }

/* Once a column's best is NaN, nothing replaces it. */
#define COLUMN_EXTREMES(name, T, is_nan)                                                           \
    INLINED void name##_one_way(const T *x, int64_t rows, int64_t row_step, int columns,           \
                                bool greatest, int32_t *places) {                                  \
        T best[MOST_EXTREME_COLUMNS];                                                              \
        for (int j = 0; j < columns; j++) best[j] = x[j], places[j] = 0;                           \
        for (int32_t row = 1; row < rows; row++) {                                                 \
            const T *next = x + row * row_step;                                                    \
            _Pragma("omp simd") for (int j = 0; j < columns; j++) {                                \
                T value = next[j], held = best[j];                                                 \
                int32_t place = places[j];                                                         \
                bool stays = (greatest ? value <= held : value >= held) | is_nan(held);            \
                best[j] = stays ? held : value;                                                    \
                places[j] = stays ? place : row;                                                   \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void name(const void *x, int64_t rows, int64_t row_step, int columns, bool greatest,    \
                     int32_t *places) {                                                            \
        if (greatest)                                                                              \
            name##_one_way(x, rows, row_step, columns, true, places);                              \
        else                                                                                       \
            name##_one_way(x, rows, row_step, columns, false, places);                             \
    }

#define NEVER(value) 0
#define UNEQUAL_TO_ITSELF(value) ((value) != (value))

INTEGER_EXTREME(extreme_u8, uint8_t)
INTEGER_EXTREME(extreme_i32, int32_t)
INTEGER_EXTREME(extreme_i64, int64_t)
PLACE_IN_CHUNK(find_u8, uint8_t, NEVER)
PLACE_IN_CHUNK(find_i32, int32_t, NEVER)
PLACE_IN_CHUNK(find_i64, int64_t, NEVER)
FLOAT_PLACE_IN_CHUNK(find_f32, float, ps)
FLOAT_PLACE_IN_CHUNK(find_f64, double, pd)
#define EXTREMES_OF(suffix, T, is_nan)                                                             \
    PLACE_OF_EXTREME(place_##suffix, T, extreme_##suffix, find_##suffix)                           \
    COLUMN_EXTREMES(columns_##suffix, T, is_nan)
EXTREMES_OF(u8, uint8_t, NEVER)
EXTREMES_OF(i32, int32_t, NEVER)
EXTREMES_OF(i64, int64_t, NEVER)
EXTREMES_OF(f32, float, UNEQUAL_TO_ITSELF)
EXTREMES_OF(f64, double, UNEQUAL_TO_ITSELF)

int64_t FOR_THIS_SET(extreme)(ivyc_dtype dtype, int64_t n, const void *x, bool greatest) {
    switch (dtype) {
    case IVYC_FLOAT32: return place_f32(x, n, greatest);
    case IVYC_FLOAT64: return place_f64(x, n, greatest);
    case IVYC_INT32: return place_i32(x, n, greatest);
    case IVYC_INT64: return place_i64(x, n, greatest);
    default: return place_u8(x, n, greatest);
    }
}

void FOR_THIS_SET(column_extremes)(ivyc_dtype dtype, int64_t rows, int64_t row_step, int columns,
                                   const void *x, bool greatest, int32_t *places) {
    static void (*const by_type[DTYPE_LIMIT])(const void *, int64_t, int64_t, int, bool,
                                              int32_t *) =
        BY_DTYPE(columns_u8, columns_u8, columns_i32, columns_i64, columns_f32, columns_f64);
    by_type[dtype](x, rows, row_step, columns, greatest, places);
}
