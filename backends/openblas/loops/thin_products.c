/* Products of a few rows, whose time goes in reading the weights. Those are widened in registers.
 */
#include "backends/openblas/loops/halves.h"
#include "backends/openblas/loops/vectors.h"

#include <string.h>

enum {
    TILE_ROWS = 4,
    TILE_COLUMNS = VECTOR_BYTES == 64 ? 4 : 3, /* as many as leave the sums in registers */
    LINES_AT_ONCE = 8,
    WIDEST_STRIP = 43 * THIN_GRAIN,
    BYTES_AHEAD = 4096
};

INLINED float widen_one(ivyc_dtype dtype, const void *data, int64_t at) {
    if (dtype == IVYC_FLOAT32) return ((const float *)data)[at];
    if (dtype == IVYC_INT8) return ((const int8_t *)data)[at];
    return (dtype == IVYC_FLOAT16 ? from_float16 : from_bfloat16)(((const u16 *)data)[at]);
}

INLINED floats widen(ivyc_dtype dtype, const void *data, int64_t at) {
    if (dtype == IVYC_FLOAT32) return load_floats((const float *)data + at);
#ifdef __AVX2__
    const void *from = (const char *)data + at * (dtype == IVYC_INT8 ? 1 : 2);
#endif
#if defined(__AVX512F__)
    if (dtype == IVYC_INT8) return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
    if (dtype == IVYC_FLOAT16) return _mm512_cvtph_ps(_mm256_loadu_si256(from));
    return (floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
#elif defined(__AVX2__)
    if (dtype == IVYC_INT8) return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
    if (dtype == IVYC_FLOAT16) return _mm256_cvtph_ps(_mm_loadu_si128(from));
    return (floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
#else
    floats wide = {0};
    UNROLLED
    for (int i = 0; i < FLOAT_LANES; i++) wide[i] = widen_one(dtype, data, at + i);
    return wide;
#endif
}

INLINED int size_of(ivyc_dtype dtype) {
    return dtype == IVYC_FLOAT32 ? 4 : dtype == IVYC_INT8 ? 1 : 2;
}

/* The terms of one result that do not fill a vector, at the end of each group. */
static float sum_of_rest(const struct weights *w, const float *x, int64_t column, int64_t group) {
    float sum = 0;
    for (int64_t start = 0, number = 0; start < w->lines; start += group, number++) {
        float scale =
            w->scales ? w->scales[number * w->group_step + column * w->scale_column_step] : 1;
        for (int64_t line = start + (group & -FLOAT_LANES); line < start + group; line++)
            sum += x[line] * (widen_one(w->dtype, w->data, column * w->column_step + line) * scale);
    }
    return sum;
}

/* For columns whose elements are adjacent. Those past the last repeat it, and are not stored. If
 * the columns follow each other in memory, the first rows' tile prefetches those after its own. */
INLINED void dot_tile(const struct product *p, ivyc_dtype dtype, int64_t row, int64_t column,
                      int rows) {
    const struct weights *w = &p->weights;
    const int size = size_of(dtype), step_bytes = TILE_COLUMNS * FLOAT_LANES * size;
    const char *from[TILE_COLUMNS];
    const float *scales[TILE_COLUMNS], *x = p->x + row * p->x_step;
    floats sums[TILE_ROWS][TILE_COLUMNS];
    UNROLLED
    for (int c = 0; c < TILE_COLUMNS; c++) {
        int64_t own = column + c < w->columns ? column + c : w->columns - 1;
        from[c] = (const char *)w->data + own * w->column_step * size;
        scales[c] = dtype == IVYC_INT8 ? w->scales + own * w->scale_column_step : NULL;
        UNROLLED
        for (int r = 0; r < rows; r++) sums[r][c] = (floats){0};
    }
    const int64_t group = dtype == IVYC_INT8 ? w->group : w->lines, whole = group & -FLOAT_LANES,
                  advance = row == 0 && w->column_step == w->lines ? step_bytes : 0;
    const char *ahead = from[0] + (advance ? TILE_COLUMNS * w->lines * size + BYTES_AHEAD : 0);
    for (int64_t start = 0, scale_at = 0; start < w->lines;
         start += group, scale_at += w->group_step) {
        for (int64_t line = start; line < start + whole; line += FLOAT_LANES, ahead += advance) {
            UNROLLED
            for (int i = 0; i < step_bytes; i += LINE_BYTES) __builtin_prefetch(ahead + i, 0, 2);
            UNROLLED
            for (int c = 0; c < TILE_COLUMNS; c++) {
                floats factors = widen(dtype, from[c], line);
                if (dtype == IVYC_INT8) factors *= scales[c][scale_at];
                UNROLLED
                for (int r = 0; r < rows; r++)
                    sums[r][c] = MULTIPLY_ADD_f32(load_floats(x + r * p->x_step + line), factors,
                                                  sums[r][c]);
            }
        }
    }
    float totals[TILE_ROWS][TILE_COLUMNS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int c = 0; c < TILE_COLUMNS; c++) totals[r][c] = sum_of_floats(sums[r][c]);
    }
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < TILE_COLUMNS && column + c < w->columns; c++)
            p->y[(row + r) * p->y_step + column + c] =
                whole == group
                    ? totals[r][c]
                    : totals[r][c] + sum_of_rest(w, x + r * p->x_step, column + c, group);
}

INLINED void multiply_by_columns(const struct product *p, ivyc_dtype dtype) {
    for (int64_t column = 0; column < p->weights.columns; column += TILE_COLUMNS) {
        for (int64_t row = 0; row < p->rows; row += TILE_ROWS) {
            switch (p->rows - row) {
            case 1: dot_tile(p, dtype, row, column, 1); break;
            case 2: dot_tile(p, dtype, row, column, 2); break;
            case 3: dot_tile(p, dtype, row, column, 3); break;
            default: dot_tile(p, dtype, row, column, TILE_ROWS);
            }
        }
    }
}

/* Adds the terms of `count` lines, whose elements are adjacent, to a strip of the results. */
INLINED void add_lines(const struct product *p, ivyc_dtype dtype, int64_t line, int count,
                       int64_t column, int64_t end) {
    const int64_t step = p->weights.line_step, rows = p->rows, x_step = p->x_step,
                  y_step = p->y_step;
    const char *data = (const char *)p->weights.data + line * step * size_of(dtype);
    const float *x = p->x + line;
    float *y = p->y;
    for (; column + FLOAT_LANES <= end; column += FLOAT_LANES) {
        floats factors[LINES_AT_ONCE];
        UNROLLED
        for (int i = 0; i < count; i++) {
            __builtin_prefetch(data + ((i + LINES_AT_ONCE) * step + column) * size_of(dtype), 0, 2);
            factors[i] = widen(dtype, data, i * step + column);
        }
        for (int64_t r = 0; r < rows; r++) {
            floats sum = factors[0] * x[r * x_step];
            UNROLLED
            for (int i = 1; i < count; i++)
                sum = MULTIPLY_ADD_f32(repeated(x[r * x_step + i]), factors[i], sum);
            store_floats(y + r * y_step + column, load_floats(y + r * y_step + column) + sum);
        }
    }
    for (; column < end; column++) {
        for (int64_t r = 0; r < rows; r++) {
            float sum = 0;
            for (int i = 0; i < count; i++)
                sum += x[r * x_step + i] * widen_one(dtype, data, i * step + column);
            y[r * y_step + column] += sum;
        }
    }
}

INLINED void multiply_by_lines(const struct product *p, ivyc_dtype dtype) {
    int64_t lines = p->weights.lines, columns = p->weights.columns;
    for (int64_t column = 0; column < columns; column += WIDEST_STRIP) {
        int64_t end = columns - column < WIDEST_STRIP ? columns : column + WIDEST_STRIP, line = 0;
        for (int64_t r = 0; r < p->rows; r++)
            memset(p->y + r * p->y_step + column, 0, (size_t)(end - column) * sizeof(float));
        for (; line + LINES_AT_ONCE <= lines; line += LINES_AT_ONCE)
            add_lines(p, dtype, line, LINES_AT_ONCE, column, end);
        for (; line < lines; line++) add_lines(p, dtype, line, 1, column, end);
    }
}

INLINED void multiply_floats(const struct product *p, ivyc_dtype dtype) {
    if (p->weights.line_step == 1)
        multiply_by_columns(p, dtype);
    else
        multiply_by_lines(p, dtype);
}

void FOR_THIS_SET(thin_product)(const struct product *product) {
    const struct product p = *product;
    switch (p.weights.dtype) {
    case IVYC_INT8: multiply_by_columns(&p, IVYC_INT8); break;
    case IVYC_FLOAT16: multiply_floats(&p, IVYC_FLOAT16); break;
    case IVYC_BFLOAT16: multiply_floats(&p, IVYC_BFLOAT16); break;
    default: multiply_floats(&p, IVYC_FLOAT32);
    }
}
