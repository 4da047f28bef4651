/* Matrix products, convolutions and pooling. */

/* Up to 8 entries of a row of a product. Long sums are taken in runs, which are added up in the
 * wide type. */
static inline void product_strip_T(const T *a, const T *b, T *RESTRICT c, int width, i64 depth,
                                   i64 a_column, i64 b_row, i64 b_column) {
    enum { RUN = 256 };
    W totals[8] = {0};
    for (i64 first = 0; first < depth; first += RUN) {
        const i64 end = depth - first < RUN ? depth : first + RUN;
        U sums[8] = {0};
        for (i64 k = first; k < end; k++)
            for (int j = 0; j < width; j++)
                sums[j] += (U)a[k * a_column] * (U)b[k * b_row + j * b_column];
        for (int j = 0; j < width; j++) totals[j] += sums[j];
    }
    for (int j = 0; j < width; j++) c[j] = (V)totals[j];
}

/* c [m, n] = a [m, depth] times b [depth, n]. The steps are those between rows and between columns.
 * Each strip has a constant width, so that its sums stay in registers. The last one may overlap the
 * one before it. */
APART void matmul_T(const T *a, const T *b, T *RESTRICT c, i64 m, i64 depth, i64 n, i64 a_row,
                    i64 a_column, i64 b_row, i64 b_column) {
    const int width = n >= 8 && b_column == 1 ? 8 : n >= 4 ? 4 : 1;
    for (i64 i = 0; i < m; i++) {
        const T *row = a + i * a_row;
        for (i64 next = 0; next < n; next += width) {
            const i64 left = n - next < width ? n - width : next;
            const T *strip = b + left * b_column;
            if (width == 8)
                product_strip_T(row, strip, c + i * n + left, 8, depth, a_column, b_row, 1);
            else if (width == 4)
                product_strip_T(row, strip, c + i * n + left, 4, depth, a_column, b_row, b_column);
            else
                product_strip_T(row, strip, c + i * n + left, 1, depth, a_column, b_row, b_column);
        }
    }
}

/* Windows over x [images, x..., in] that give y [images, y..., out]. A cell is a place before the
 * last axis, counted in row-major order. */
struct windows {
    i64 x_cells, y_cells, all_taps, in, out, groups;
    i64 x[3], y[3], taps[3], strides[3], dilations[3], pads[3];
};

/* The cell of x that a cell of y meets through a tap, or -1 in the padding. */
static i64 cell_met(const struct windows *w, i64 cell, i64 tap) {
    i64 met = 0, step = 1;
    for (int axis = 2; axis >= 0; axis--) {
        const i64 place = cell % w->y[axis] * w->strides[axis] +
                          tap % w->taps[axis] * w->dilations[axis] - w->pads[axis];
        if (place < 0 || place >= w->x[axis]) return -1;
        met += place * step;
        step *= w->x[axis];
        cell /= w->y[axis];
        tap /= w->taps[axis];
    }
    return met + cell * step;
}

/* `sums` has room for one cell of y. The padding is zeros, which an infinity turns into NaN. */
APART void conv_T(const T *x, const T *filters, T *y, const struct windows *w,
                  double *RESTRICT sums) {
    const i64 in = w->in / w->groups, out = w->out / w->groups;
    for (i64 cell = 0; cell < w->y_cells; cell++) {
        for (i64 o = 0; o < w->out; o++) sums[o] = 0;
        for (i64 tap = 0; tap < w->all_taps; tap++) {
            const i64 met = cell_met(w, cell, tap);
            for (i64 group = 0; group < w->groups; group++) {
                for (i64 i = 0; i < in; i++) {
                    const double value = met < 0 ? 0 : x[met * w->in + group * in + i];
                    const T *row = filters + (tap * in + i) * w->out;
                    for (i64 o = group * out; o < (group + 1) * out; o++) sums[o] += value * row[o];
                }
            }
        }
        for (i64 o = 0; o < w->out; o++) y[cell * w->out + o] = (T)sums[o];
    }
}

/* The adjoint in x. `sums` has room for all of x. */
APART void conv_input_T(const T *y, const T *filters, T *x, const struct windows *w, double *sums) {
    const i64 in = w->in / w->groups, out = w->out / w->groups;
    for (i64 i = 0; i < w->x_cells * w->in; i++) sums[i] = 0;
    for (i64 cell = 0; cell < w->y_cells; cell++) {
        for (i64 tap = 0; tap < w->all_taps; tap++) {
            const i64 met = cell_met(w, cell, tap);
            for (i64 group = 0; group < w->groups && met >= 0; group++) {
                for (i64 i = 0; i < in; i++) {
                    const T *row = filters + (tap * in + i) * w->out;
                    double sum = 0;
                    for (i64 o = group * out; o < (group + 1) * out; o++)
                        sum += (double)y[cell * w->out + o] * row[o];
                    sums[met * w->in + group * in + i] += sum;
                }
            }
        }
    }
    for (i64 i = 0; i < w->x_cells * w->in; i++) x[i] = (T)sums[i];
}

/* The adjoint in the filters. `sums` has room for all of them. */
APART void conv_filters_T(const T *x, const T *y, T *filters, const struct windows *w,
                          double *RESTRICT sums) {
    const i64 in = w->in / w->groups, out = w->out / w->groups, count = w->all_taps * in * w->out;
    for (i64 i = 0; i < count; i++) sums[i] = 0;
    for (i64 cell = 0; cell < w->y_cells; cell++) {
        for (i64 tap = 0; tap < w->all_taps; tap++) {
            const i64 met = cell_met(w, cell, tap);
            for (i64 group = 0; group < w->groups; group++) {
                for (i64 i = 0; i < in; i++) {
                    const double value = met < 0 ? 0 : x[met * w->in + group * in + i];
                    for (i64 o = group * out; o < (group + 1) * out; o++)
                        sums[(tap * in + i) * w->out + o] += value * y[cell * w->out + o];
                }
            }
        }
    }
    for (i64 i = 0; i < count; i++) filters[i] = (T)sums[i];
}

/* A window's place is that of its first maximum, or of its last NaN. */
APART void max_pool_T(const T *x, T *y, i64 *places, const struct windows *w) {
    for (i64 cell = 0; cell < w->y_cells; cell++) {
        i64 *best = places + cell * w->in;
        for (i64 c = 0; c < w->in; c++) best[c] = -1;
        for (i64 tap = 0; tap < w->all_taps; tap++) {
            const i64 met = cell_met(w, cell, tap);
            for (i64 c = 0; c < w->in && met >= 0; c++) {
                const i64 at = met * w->in + c;
                if (best[c] < 0 || isnan_of_T(x[at]) || x[at] > x[best[c]]) best[c] = at;
            }
        }
        for (i64 c = 0; c < w->in; c++) y[cell * w->in + c] = x[best[c]];
    }
}
