#include "backends/openblas/loops.h"

/* Within a block the index is an int, which vectors can convert to double. */
enum { RAMP_BLOCK = 1 << 20 };

void FOR_THIS_SET(ramp)(float *y, int64_t first, int64_t end, double start, double step) {
    for (int64_t done = first; done < end; done += RAMP_BLOCK) {
        int count = (int)(end - done < RAMP_BLOCK ? end - done : RAMP_BLOCK);
#pragma omp simd
        for (int i = 0; i < count; i++) y[done + i] = (float)(((double)done + i) * step + start);
    }
}
