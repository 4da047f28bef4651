/* Direct convolutions, with a thread for each element of the result. */

struct convolution_operand {
    i64 start, shape[5], strides[5];
};

struct convolution {
    i64 count; /* of the result's elements */
    struct convolution_operand x, filters, y;
    i64 outputs_per_group, strides[3], dilations[3], pads[3];
    /* The filters' gradient sums over y's cells. Part i has cells i, i + parts, and so on. */
    i64 cells, parts;
};

#ifdef ON_DEVICE

INLINE void split_number(i64 number, const i64 *shape, int rank, i64 *index) {
    for (int axis = rank - 1; axis > 0; axis--) index[axis] = take_digit(&number, shape[axis]);
    index[0] = number;
}

/* The cell of x that a cell of y meets through a tap, along one spatial axis. -1 is padding. */
INLINE i64 cell_of_x(const struct convolution *p, int axis, i64 cell, i64 tap) {
    i64 met = cell * p->strides[axis] + tap * p->dilations[axis] - p->pads[axis];
    return met >= 0 && met < p->x.shape[axis + 1] ? met : -1;
}

/* The other way round. -1 if no cell of y meets this one through the tap. */
INLINE i64 cell_of_y(const struct convolution *p, int axis, i64 cell, i64 tap) {
    i64 met = cell + p->pads[axis] - tap * p->dilations[axis];
    if (met < 0 || take_digit(&met, p->strides[axis]) != 0) return -1;
    return met < p->y.shape[axis + 1] ? met : -1;
}

INLINE i64 element_of(const struct convolution_operand *operand, i64 a, i64 b, i64 c, i64 d,
                      i64 e) {
    return operand->start + a * operand->strides[0] + b * operand->strides[1] +
           c * operand->strides[2] + d * operand->strides[3] + e * operand->strides[4];
}

/* The first of x's channels in the group that has this channel of y. */
INLINE i64 first_input(const struct convolution *p, i64 output) {
    take_digit(&output, p->outputs_per_group);
    return output * p->filters.shape[3];
}

/* Padding is multiplied, not skipped: an infinity turns it into NaN. */
KERNEL ivyc_convolve(GLOBAL const T *x, GLOBAL const T *filters, GLOBAL T *y,
                     PARAMETERS(struct convolution)) {
    if (THREAD >= p.count) return;
    i64 index[5];
    split_number(THREAD, p.y.shape, 5, index);
    i64 channel = first_input(&p, index[4]);
    W sum = 0;
    for (i64 i = 0; i < p.filters.shape[0]; i++) {
        i64 depth = cell_of_x(&p, 0, index[1], i);
        for (i64 j = 0; j < p.filters.shape[1]; j++) {
            i64 row = cell_of_x(&p, 1, index[2], j);
            for (i64 k = 0; k < p.filters.shape[2]; k++) {
                i64 column = cell_of_x(&p, 2, index[3], k);
                bool inside = (depth | row | column) >= 0;
                i64 cell = element_of(&p.x, index[0], depth, row, column, channel);
                i64 tap = element_of(&p.filters, i, j, k, 0, index[4]);
                for (i64 c = 0; c < p.filters.shape[3]; c++)
                    sum += (inside ? (W)x[cell + c * p.x.strides[4]] : (W)0) *
                           (W)filters[tap + c * p.filters.strides[3]];
            }
        }
    }
    y[p.y.start + THREAD] = (T)sum;
}

KERNEL ivyc_convolve_to_input(GLOBAL const T *y, GLOBAL const T *filters, GLOBAL T *x,
                              PARAMETERS(struct convolution)) {
    if (THREAD >= p.count) return;
    i64 index[5];
    split_number(THREAD, p.x.shape, 5, index);
    i64 group = index[4], input = take_digit(&group, p.filters.shape[3]);
    i64 output = group * p.outputs_per_group;
    W sum = 0;
    for (i64 i = 0; i < p.filters.shape[0]; i++) {
        i64 depth = cell_of_y(&p, 0, index[1], i);
        for (i64 j = 0; depth >= 0 && j < p.filters.shape[1]; j++) {
            i64 row = cell_of_y(&p, 1, index[2], j);
            for (i64 k = 0; row >= 0 && k < p.filters.shape[2]; k++) {
                i64 column = cell_of_y(&p, 2, index[3], k);
                if (column < 0) continue;
                i64 cell = element_of(&p.y, index[0], depth, row, column, output);
                i64 tap = element_of(&p.filters, i, j, k, input, output);
                for (i64 c = 0; c < p.outputs_per_group; c++)
                    sum += (W)y[cell + c * p.y.strides[4]] *
                           (W)filters[tap + c * p.filters.strides[4]];
            }
        }
    }
    x[p.x.start + THREAD] = (T)sum;
}

/* `sums` is [parts, count]. */
KERNEL ivyc_convolve_to_filter_parts(GLOBAL const T *x, GLOBAL const T *y, GLOBAL W *sums,
                                     PARAMETERS(struct convolution)) {
    if (THREAD >= p.parts * p.count) return;
    i64 part = THREAD, tap[5];
    split_number(take_digit(&part, p.count), p.filters.shape, 5, tap);
    i64 channel = first_input(&p, tap[4]) + tap[3];
    W sum = 0;
    for (i64 number = part; number < p.cells; number += p.parts) {
        i64 cell[4];
        split_number(number, p.y.shape, 4, cell);
        i64 depth = cell_of_x(&p, 0, cell[1], tap[0]), row = cell_of_x(&p, 1, cell[2], tap[1]),
            column = cell_of_x(&p, 2, cell[3], tap[2]);
        bool inside = (depth | row | column) >= 0;
        sum += (inside ? (W)x[element_of(&p.x, cell[0], depth, row, column, channel)] : (W)0) *
               (W)y[element_of(&p.y, cell[0], cell[1], cell[2], cell[3], tap[4])];
    }
    sums[THREAD] = sum;
}

KERNEL ivyc_add_filter_parts(GLOBAL const W *sums, GLOBAL T *filters,
                             PARAMETERS(struct convolution)) {
    if (THREAD >= p.count) return;
    W sum = 0;
    for (i64 part = 0; part < p.parts; part++) sum += sums[part * p.count + THREAD];
    filters[p.filters.start + THREAD] = (T)sum;
}

#endif
