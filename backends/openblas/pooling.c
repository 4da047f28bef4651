#include "backends/openblas/openblas.h"

#include <math.h>

/* Offers one cell of x, whose channels start at row-major place `start`, to a window's maxima. */
typedef void offer_cell(const void *x, int64_t start, int64_t channels, bool is_first, void *maxima,
                        int64_t *places);

#define OFFER_CELL(name, T)                                                                        \
    static void name(const void *x, int64_t start, int64_t channels, bool is_first, void *maxima,  \
                     int64_t *places) {                                                            \
        const T *cell = (const T *)x + start;                                                      \
        T *best = maxima;                                                                          \
        for (int64_t c = 0; c < channels && is_first; c++) {                                       \
            best[c] = cell[c];                                                                     \
            places[c] = start + c;                                                                 \
        }                                                                                          \
        for (int64_t c = 0; c < channels && !is_first; c++) {                                      \
            int64_t wins = -(int64_t)((cell[c] > best[c]) | (isnan(cell[c]) != 0));                \
            best[c] = wins ? cell[c] : best[c];                                                    \
            places[c] += wins & (start + c - places[c]);                                           \
        }                                                                                          \
    }
OFFER_CELL(offer_f32, float)
OFFER_CELL(offer_f64, double)

static void pool_window(const ivyc_view *x, const void *data, const ivyc_settings *window,
                        int64_t image, const int64_t place[3], void *maxima, int64_t *places) {
    offer_cell *offer = x->dtype == IVYC_FLOAT32 ? offer_f32 : offer_f64;
    int64_t tap[3] = {0};
    bool is_first = true;
    do {
        int64_t cell = image;
        for (int axis = 0; axis < 3 && cell >= 0; axis++) {
            int64_t met = window_cell(window, axis, place[axis], tap[axis], x->shape[axis + 1]);
            cell = met < 0 ? -1 : cell * x->shape[axis + 1] + met;
        }
        if (cell < 0) continue;
        offer(data, cell * x->shape[4], x->shape[4], is_first, maxima, places);
        is_first = false;
    } while (next_place(tap, window->kernel));
}

SLOT(openblas_max_pool) {
    if (!is_real(in[0])) return IVYC_ERROR_UNSUPPORTED;
    void *scratch;
    const void *data = dense_data(in[0], &scratch);
    if (!data) return IVYC_ERROR_MEMORY;
    const ivyc_view *maxima = out[0];
    int64_t next = 0, *places = ivyc_view_data(out[1]);
    for (int64_t image = 0; image < maxima->shape[0]; image++) {
        int64_t place[3] = {0};
        do {
            pool_window(in[0], data, settings, image, place,
                        element_at(maxima, maxima->offset + next), places + next);
            next += maxima->shape[4];
        } while (next_place(place, maxima->shape + 1));
    }
    host->release(scratch);
    return IVYC_OK;
}
