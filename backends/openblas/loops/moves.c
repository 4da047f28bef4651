/* Fills and transposes, which wide vectors make faster. */
#include "backends/openblas/loops/vectors.h"

#include <string.h>

#define SPREAD(name, T)                                                                            \
    static void name(void *to, const void *from, int64_t step, int64_t rows, int64_t length) {     \
        enum { LANES = VECTOR_BYTES / sizeof(T) };                                                 \
        T *y = to;                                                                                 \
        for (int64_t row = 0; row < rows; row++, y += length) {                                    \
            T value = ((const T *)from)[row * step];                                               \
            /* A short row's spare lanes land where later rows will be written. */                 \
            bool has_room = (rows - row - 1) * length >= LANES;                                    \
            int64_t i = 0;                                                                         \
            for (; has_room ? i < length : i + LANES <= length; i += LANES)                        \
                _Pragma("omp simd") for (int j = 0; j < LANES; j++) y[i + j] = value;              \
            for (; i < length; i++) y[i] = value;                                                  \
        }                                                                                          \
    }
SPREAD(spread_1, uint8_t)
SPREAD(spread_2, uint16_t)
SPREAD(spread_4, uint32_t)
SPREAD(spread_8, uint64_t)

typedef uint32_t four_words __attribute__((vector_size(16)));

static inline four_words load(const uint32_t *from) {
    four_words words;
    memcpy(&words, from, sizeof words);
    return words;
}

static inline void store(uint32_t *to, four_words words) { memcpy(to, &words, sizeof words); }

#define LOW_WORDS(a, b) SHUFFLE(four_words, a, b, 0, 4, 1, 5)
#define HIGH_WORDS(a, b) SHUFFLE(four_words, a, b, 2, 6, 3, 7)

static void transpose_words(uint32_t *to, int64_t to_step, const uint32_t *from, int64_t from_step,
                            int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; i += 4) {
        for (int64_t j = 0; j < columns; j += 4) {
            const uint32_t *x = from + j * from_step + i;
            four_words a = load(x), b = load(x + from_step), c = load(x + 2 * from_step),
                       d = load(x + 3 * from_step);
            four_words ac = LOW_WORDS(a, c), bd = LOW_WORDS(b, d), ca = HIGH_WORDS(a, c),
                       db = HIGH_WORDS(b, d);
            uint32_t *y = to + i * to_step + j;
            store(y, LOW_WORDS(ac, bd));
            store(y + to_step, HIGH_WORDS(ac, bd));
            store(y + 2 * to_step, LOW_WORDS(ca, db));
            store(y + 3 * to_step, HIGH_WORDS(ca, db));
        }
    }
}

/* The last piece of a row overlaps the one before. */
static inline void copy_in_pieces(char *to, int64_t to_step, const char *from, int64_t from_step,
                                  int64_t rows, int64_t bytes, int64_t piece) {
    for (; rows > 0; rows--, to += to_step, from += from_step) {
        for (int64_t at = 0; at < bytes - piece; at += piece)
            memcpy(to + at, from + at, (size_t)piece);
        memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
    }
}

static void copy_rows(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t rows,
                      int64_t bytes) {
    if (bytes >= VECTOR_BYTES)
        copy_in_pieces(to, to_step, from, from_step, rows, bytes, VECTOR_BYTES);
    else
        copy_in_pieces(to, to_step, from, from_step, rows, bytes, 16);
}

static void stream(void *to, const void *from, size_t bytes) {
    size_t done = 0;
#ifdef __AVX__
    if (bytes == 0) _mm_sfence();
    for (; (uintptr_t)to % 32 == 0 && done + 32 <= bytes; done += 32)
        _mm256_stream_si256((void *)((char *)to + done),
                            _mm256_loadu_si256((const void *)((const char *)from + done)));
#endif
    if (done < bytes) memcpy((char *)to + done, (const char *)from + done, bytes - done);
}

const struct move_loops FOR_THIS_SET(moves) = {
    {[1] = spread_1, [2] = spread_2, [4] = spread_4, [8] = spread_8},
    transpose_words,
    copy_rows,
    stream};
