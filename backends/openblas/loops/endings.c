/* The additions and the activation that end a layer. */
#include "backends/openblas/loops/vectors.h"

#include <string.h>

enum { ROOM = 1024 };

INLINED void add_to_row(float *y, const float *const terms[2], int count, bool rectifies,
                        int64_t n) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        float sum = y[i];
        if (count > 0) sum += terms[0][i];
        if (count > 1) sum += terms[1][i];
        y[i] = rectifies && sum < 0 ? 0 : sum;
    }
}

INLINED void add_to_rows(const struct ending *ending, const struct result_rows *part, int count,
                         bool rectifies) {
    for (int64_t i = 0; i < part->count; i++) {
        int64_t at = part->start + part->rows[i];
        const float *terms[2] = {NULL};
        for (int k = 0; k < count; k++)
            terms[k] = ending->addends[k].data + (ending->addends[k].is_bias ? part->column : at);
        add_to_row(part->y + at, terms, count, rectifies, part->columns);
    }
}

/* An activation's loop takes whole vectors, and may not work in place. So it is given a copy of
 * several rows, or of a part of a long one. */
static void activate(elementwise_loop *activation, const struct result_rows *part) {
    _Alignas(VECTOR_BYTES) float given[ROOM], results[ROOM];
    for (int64_t done = 0; done < part->columns; done += ROOM) {
        int64_t n = part->columns - done < ROOM ? part->columns - done : ROOM;
        float *y = part->y + part->start + done;
        for (int64_t first = 0, count; first < part->count; first += count) {
            count = part->count - first < ROOM / n ? part->count - first : ROOM / n;
            for (int64_t i = 0; i < count; i++)
                memcpy(given + i * n, y + part->rows[first + i], (size_t)n * sizeof *y);
            int64_t padded = count * n;
            while (padded % FLOAT_LANES != 0) given[padded++] = 0;
            activation(padded, results, given, given, given);
            for (int64_t i = 0; i < count; i++)
                memcpy(y + part->rows[first + i], results + i * n, (size_t)n * sizeof *y);
        }
    }
}

void FOR_THIS_SET(end_rows)(const struct ending *ending, const struct result_rows *part) {
    switch (2 * ending->num_addends + ending->rectifies) {
    case 0: break;
    case 1: add_to_rows(ending, part, 0, true); break;
    case 2: add_to_rows(ending, part, 1, false); break;
    case 3: add_to_rows(ending, part, 1, true); break;
    case 4: add_to_rows(ending, part, 2, false); break;
    default: add_to_rows(ending, part, 2, true);
    }
    if (ending->activation) activate(ending->activation, part);
}
