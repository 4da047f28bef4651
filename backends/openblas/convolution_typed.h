/* The work on one tile of convolution.c, for one float type T. TYPED(name) names each function. */

static void TYPED(lay_out_windows)(const struct convolution *conv, const T *x, T *windows,
                                   int64_t count) {
    int64_t channels = conv->views[X]->shape[4], width = conv->in_group;
    for (int64_t i = 0; i < count; i++, windows += width) {
        int64_t cell = conv->met[i];
        if (width == 1)
            *windows = cell < 0 ? 0 : x[cell * channels];
        else if (cell < 0)
            memset(windows, 0, (size_t)width * sizeof(T));
        else
            memcpy(windows, x + cell * channels, (size_t)width * sizeof(T));
    }
}

static void TYPED(add_windows_back)(const struct convolution *conv, T *x, const T *windows,
                                    int64_t count) {
    int64_t channels = conv->views[X]->shape[4], width = conv->in_group;
    for (int64_t i = 0; i < count; i++, windows += width) {
        if (conv->met[i] < 0) continue;
        T *cell = x + conv->met[i] * channels;
#pragma omp simd
        for (int64_t c = 0; c < width; c++) cell[c] += windows[c];
    }
}

static void TYPED(product_tile)(const struct convolution *conv, int64_t first, int64_t rows,
                                void *windows) {
    ivyc_dtype dtype = conv->views[Y]->dtype;
    int64_t channels = conv->views[Y]->shape[4], span = conv->taps * conv->in_group,
            out = conv->out_group;
    for (int64_t group = 0; group < conv->window->groups; group++) {
        T *x = (T *)conv->data[X] + group * conv->in_group,
          *filters = (T *)conv->data[FILTERS] + group * out;
        T *y = (T *)conv->data[Y] + first * channels + group * out;
        if (conv->result != X) TYPED(lay_out_windows)(conv, x, windows, rows * conv->taps);
        if (conv->result == Y) {
            multiply(dtype, rows, out, span, (struct matrix){windows, span, false},
                     (struct matrix){filters, channels, false}, false, y, channels);
        } else if (conv->result == FILTERS) {
            multiply(dtype, span, out, rows, (struct matrix){windows, span, true},
                     (struct matrix){y, channels, false}, true, filters, channels);
        } else {
            multiply(dtype, rows, span, out, (struct matrix){y, channels, false},
                     (struct matrix){filters, channels, true}, false, windows, span);
            TYPED(add_windows_back)(conv, x, windows, rows * conv->taps);
        }
    }
}

/* With one channel to a group there is no product worth a GEMM. Padding is a cell of zeros, so an
 * infinity beside it gives NaN, as it does in a GEMM. */
static void TYPED(depthwise_tile)(const struct convolution *conv, int64_t first, int64_t rows) {
    int64_t channels = conv->views[Y]->shape[4];
    const int64_t *met = conv->met;
    enum role result = conv->result;
    for (int64_t row = first; row < first + rows; row++) {
        for (int64_t tap = 0; tap < conv->taps; tap++, met++) {
            T *x = *met < 0 ? conv->padding : (T *)conv->data[X] + *met * channels;
            T *filters = (T *)conv->data[FILTERS] + tap * channels,
              *y = (T *)conv->data[Y] + row * channels;
            double *sums = conv->sums + (result == FILTERS ? tap * channels : 0);
            const T *other = result == FILTERS ? y : filters;
            if (result == X) {
#pragma omp simd
                for (int64_t c = 0; c < channels; c++) x[c] += y[c] * filters[c];
            } else {
#pragma omp simd
                for (int64_t c = 0; c < channels; c++) sums[c] += (double)x[c] * other[c];
            }
        }
        for (int64_t c = 0; c < channels && result == Y; c++) {
            ((T *)conv->data[Y])[row * channels + c] = (T)conv->sums[c];
            conv->sums[c] = 0;
        }
    }
}

#undef T
#undef TYPED
