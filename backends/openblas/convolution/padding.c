/* The padding's part in a convolution, which is nothing unless it meets an infinity or a NaN. */
#include "backends/openblas/convolution/methods.h"

#include <math.h>
#include <string.h>

static bool is_finite_at(const struct convolution *conv, enum role role, int64_t at) {
    return conv->item_size == sizeof(float) ? isfinite(((const float *)conv->data[role])[at])
                                            : isfinite(((const double *)conv->data[role])[at]);
}

static void spoil_result(const struct convolution *conv, int64_t at) {
    if (conv->item_size == sizeof(float))
        ((float *)conv->data[conv->result])[at] = NAN;
    else
        ((double *)conv->data[conv->result])[at] = NAN;
}

/* For an input, sets the mark if this element is not finite. For the result, makes this element NaN
 * if the mark is set. There is a mark for each tap and output channel. */
static void pass_mark(const struct convolution *conv, enum role role, int64_t at, bool *mark) {
    if (role != conv->result)
        *mark |= !is_finite_at(conv, role, at);
    else if (*mark)
        spoil_result(conv, at);
}

static void pass_over_filters(const struct convolution *conv, bool *marks) {
    int64_t channels = conv->views[Y]->shape[4];
    for (int64_t row = 0; row < conv->taps * conv->in_group; row++)
        for (int64_t c = 0; c < channels; c++)
            pass_mark(conv, FILTERS, row * channels + c,
                      &marks[row / conv->in_group * channels + c]);
}

static bool is_padding(const struct convolution *conv, const int64_t place[3],
                       const int64_t tap[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (window_cell(conv->window, axis, place[axis], tap[axis],
                        conv->views[X]->shape[axis + 1]) < 0)
            return true;
    return false;
}

static void pass_over_padded_windows(const struct convolution *conv, bool *marks) {
    const ivyc_view *y = conv->views[Y];
    int64_t channels = y->shape[4], image = y->count / y->shape[0], cell = 0;
    int64_t place[3] = {0}, tap[3] = {0};
    do {
        for (int64_t i = 0; i < conv->taps; i++, next_place(tap, conv->views[FILTERS]->shape)) {
            if (!is_padding(conv, place, tap)) continue;
            for (int64_t start = cell; start < y->count; start += image)
                for (int64_t c = 0; c < channels; c++)
                    pass_mark(conv, Y, start + c, &marks[i * channels + c]);
        }
        cell += channels;
    } while (next_place(place, y->shape + 1));
}

ivyc_status multiply_padding(const struct convolution *conv) {
    size_t bytes = (size_t)(conv->taps * conv->views[Y]->shape[4]) * sizeof(bool);
    bool *marks = host->allocate(bytes);
    if (!marks) return IVYC_ERROR_MEMORY;
    memset(marks, 0, bytes);
    if (conv->result == Y) pass_over_filters(conv, marks);
    pass_over_padded_windows(conv, marks);
    if (conv->result == FILTERS) pass_over_filters(conv, marks);
    host->release(marks);
    return IVYC_OK;
}
