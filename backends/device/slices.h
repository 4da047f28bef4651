/* Kernels whose threads each need scratch memory run a slice of their threads at a time, and the
 * slices take turns with one buffer. */
#ifndef BACKENDS_DEVICE_SLICES_H
#define BACKENDS_DEVICE_SLICES_H

#include "backends/device/device.h"

/* More threads than this would not make the largest GPU busier. */
enum { MOST_SLICE_THREADS = 1 << 18, MOST_SLICE_BYTES = 128 << 20 };

/* The threads in every slice but the last. */
static inline int64_t slice_length(int64_t threads, int64_t bytes_each) {
    if (bytes_each >= MOST_SLICE_BYTES) return 1;
    return lesser(lesser(threads, MOST_SLICE_THREADS), MOST_SLICE_BYTES / bytes_each);
}

#endif
