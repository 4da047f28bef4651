#include "backends/cpu/philox.h"
#include "backends/openblas/loops.h"

enum { BLOCKS = 64 };

void FOR_THIS_SET(uniform)(ivyc_dtype dtype, int64_t n, void *out, const uint64_t *state,
                           const void *range) {
    uint64_t seed = state[0], stream = state[1], position = state[2];
    uint32_t words[4 * BLOCKS] = {0};
    int64_t per_block = dtype == IVYC_FLOAT32 ? 4 : 2;
    for (int64_t done = 0; done < n; done += BLOCKS * per_block, position += BLOCKS) {
        int64_t count = n - done < BLOCKS * per_block ? n - done : BLOCKS * per_block;

        for (int64_t i = 0; i < (count + per_block - 1) / per_block; i++) {
            struct philox_block block = philox(seed, stream, position + (uint64_t)i);
            words[4 * i] = block.a;
            words[4 * i + 1] = block.b;
            words[4 * i + 2] = block.c;
            words[4 * i + 3] = block.d;
        }
        if (dtype == IVYC_FLOAT32) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                ((float *)out)[done + i] = uniform_float(words[i], range);
        } else {
            for (int64_t i = 0; i < count; i++)
                ((double *)out)[done + i] = uniform_double(words[2 * i], words[2 * i + 1], range);
        }
    }
}
