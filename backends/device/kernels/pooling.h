/* Max pooling, with a thread for each window and channel, and its gradient. */

struct pooling {
    i64 count;
    i64 x_start, x_shape[5], x_strides[5];
    i64 values_start, places_start, out_shape[5];
    i64 taps[3], strides[3], dilations[3], pads[3];
};

#ifdef ON_DEVICE

/* The cell of x that a window meets through a tap, along one spatial axis. -1 is padding. */
INLINE i64 cell_in_window(const struct pooling *p, int axis, i64 window, i64 tap) {
    i64 met = window * p->strides[axis] + tap * p->dilations[axis] - p->pads[axis];
    return met >= 0 && met < p->x_shape[axis + 1] ? met : -1;
}

INLINE bool displaces(T value, T best) {
#if REAL
    if (isnan(value)) return true;
#endif
    return value > best;
}

KERNEL ivyc_max_pool(GLOBAL const T *x, GLOBAL T *values, GLOBAL i64 *places,
                     PARAMETERS(struct pooling)) {
    if (THREAD >= p.count) return;
    i64 image = THREAD, channel = take_digit(&image, p.out_shape[4]), window[3];
    for (int axis = 2; axis >= 0; axis--) window[axis] = take_digit(&image, p.out_shape[axis + 1]);
    i64 origin = p.x_start + image * p.x_strides[0] + channel * p.x_strides[4], best_cell = -1;
    T best = 0;
    for (i64 i = 0; i < p.taps[0]; i++) {
        i64 depth = cell_in_window(&p, 0, window[0], i);
        for (i64 j = 0; depth >= 0 && j < p.taps[1]; j++) {
            i64 row = cell_in_window(&p, 1, window[1], j);
            for (i64 k = 0; row >= 0 && k < p.taps[2]; k++) {
                i64 column = cell_in_window(&p, 2, window[2], k);
                if (column < 0) continue;
                T value = x[origin + depth * p.x_strides[1] + row * p.x_strides[2] +
                            column * p.x_strides[3]];
                if (best_cell >= 0 && !displaces(value, best)) continue;
                best = value;
                best_cell =
                    ((image * p.x_shape[1] + depth) * p.x_shape[2] + row) * p.x_shape[3] + column;
            }
        }
    }
    values[p.values_start + THREAD] = best;
    places[p.places_start + THREAD] = best_cell * p.x_shape[4] + channel;
}

/* A thread for each element of x, which is dense here. It sums the cotangents of the windows around
 * it that it has won. */
KERNEL ivyc_max_pool_gradient(GLOBAL const T *cotangents, GLOBAL const i64 *places, GLOBAL T *x,
                              PARAMETERS(struct pooling)) {
    if (THREAD >= p.count) return;
    i64 image = THREAD, channel = take_digit(&image, p.x_shape[4]), first[3], last[3];
    for (int axis = 2; axis >= 0; axis--) {
        i64 padded = take_digit(&image, p.x_shape[axis + 1]) + p.pads[axis],
            before = padded - (p.taps[axis] - 1) * p.dilations[axis];
        first[axis] = before > 0 ? before + p.strides[axis] - 1 : 0;
        take_digit(&first[axis], p.strides[axis]);
        take_digit(&padded, p.strides[axis]);
        last[axis] = lesser(padded, p.out_shape[axis + 1] - 1);
    }
    W sum = 0;
    for (i64 i = first[0]; i <= last[0]; i++) {
        for (i64 j = first[1]; j <= last[1]; j++) {
            for (i64 k = first[2]; k <= last[2]; k++) {
                i64 window =
                        ((image * p.out_shape[1] + i) * p.out_shape[2] + j) * p.out_shape[3] + k,
                    at = window * p.out_shape[4] + channel;
                if (places[p.places_start + at] == THREAD) sum += cotangents[p.values_start + at];
            }
        }
    }
    x[p.x_start + THREAD] = (T)sum;
}

#endif
