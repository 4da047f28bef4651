/* One call of a convolution slot, as every method sees it. */
#ifndef BACKENDS_OPENBLAS_CONVOLUTION_PROBLEM_H
#define BACKENDS_OPENBLAS_CONVOLUTION_PROBLEM_H

#include "backends/openblas/products/endings.h"
#include "backends/openblas/regions.h"

#include <stdatomic.h>

enum role { X, FILTERS, Y };

struct convolution {
    const ivyc_view *views[3];
    enum role result;
    const ivyc_settings *window;
    char *data[3]; /* dense; the filters' is NULL until read_filters has been called */
    void *filter_scratch;
    const struct ending *ending; /* of a whole layer, until a method has applied it; else NULL */
    const struct window_loops *loops;
    int64_t item_size, taps, in_group, out_group;
    bool has_padding;
    atomic_bool needs_padding;
};

/* False when memory is out. A method that has a kept form of the filters does without. */
static inline bool read_filters(struct convolution *conv) {
    if (!conv->data[FILTERS])
        conv->data[FILTERS] = (char *)dense_data(conv->views[FILTERS], &conv->filter_scratch);
    return conv->data[FILTERS] != NULL;
}

/* The methods skip the padding, which is wrong if one of its zeros would meet an infinity or a NaN.
 * So they pass here whatever those zeros multiply: the filters when the result is y, and y when the
 * result is the filters. */
static inline void watch_for_padding(struct convolution *conv, const void *factors, int64_t count) {
    if (conv->has_padding && !conv->loops->are_finite(factors, count)) conv->needs_padding = true;
}

/* The windows from y to x if x is the result, else from x to y. */
static inline struct sliding sliding_of(const struct convolution *conv) {
    bool is_adjoint = conv->result == X;
    return (struct sliding){conv->views[is_adjoint ? Y : X]->shape,
                            conv->views[is_adjoint ? X : Y]->shape, conv->views[FILTERS]->shape,
                            conv->window, is_adjoint};
}

/* About how long all the products take, at this many to a nanosecond. */
static inline double nanoseconds_of(const struct convolution *conv, double rate) {
    return (double)conv->views[Y]->count * ((double)(conv->taps * conv->in_group) / rate + 0.1);
}

/* Appends to a list, and gives its new length. Terms that follow on from the last entry join it,
 * unless that has reached `longest`. */
static inline int64_t add_terms(struct terms *list, int64_t count, struct terms next, int64_t step,
                                int64_t longest) {
    struct terms *last = count > 0 ? &list[count - 1] : NULL;
    if (last && last->from + last->length * step == next.from &&
        last->line + last->length == next.line && last->length < longest)
        last->length += next.length;
    else
        list[count++] = next;
    return count;
}

#endif
