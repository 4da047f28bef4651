/* Slots that compare elements: sorting, the places of extremes, and max pooling. */
#include "backends/ref/ref.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Negative, zero or positive, with NaN above all numbers and equal to itself. */
static int compare(const ivyc_view *x, int64_t first, int64_t second) {
    if (!is_real(x))
        return (load_whole(x, first) > load_whole(x, second)) -
               (load_whole(x, first) < load_whole(x, second));
    double a = load_real(x, first), b = load_real(x, second);
    return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
}

static bool is_nan_at(const ivyc_view *x, int64_t at) {
    return is_real(x) && isnan(load_real(x, at));
}

SLOT(ref_arg_reduce) {
    const ivyc_view *x = in[0];
    int axis = settings->axis, better = settings->op == IVYC_OP_MAXIMUM ? 1 : -1;
    int64_t step = x->strides[axis];
    struct walk lines;
    walk_over(&lines, VIEWS(x, out[0]), ALL_AXES_BUT(axis));
    do {
        int64_t start = lines.at[0], best = 0;
        for (int64_t i = 1; i < x->shape[axis] && !is_nan_at(x, start + best * step); i++)
            if (is_nan_at(x, start + i * step) ||
                compare(x, start + i * step, start + best * step) == better)
                best = i;
        store_whole(out[0], lines.at[1], best);
    } while (walk_next(&lines));
    return IVYC_OK;
}

struct line {
    const ivyc_view *x;
    int64_t start, step;
    int direction;
};

/* Ties keep their order, which makes the sort stable. */
static int compare_places(const void *first, const void *second, void *user) {
    const struct line *line = user;
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    int order = line->direction *
                compare(line->x, line->start + a * line->step, line->start + b * line->step);
    return order != 0 ? order : (a > b) - (a < b);
}

SLOT(ref_sort) {
    const ivyc_view *x = in[0], *values = out[0], *indices = out[1];
    int axis = settings->axis;
    int64_t length = x->shape[axis], *places = host->allocate((size_t)length * sizeof *places);
    if (!places) return IVYC_ERROR_MEMORY;
    struct walk lines;
    walk_over(&lines, VIEWS(x, values, indices), ALL_AXES_BUT(axis));
    do {
        struct line line = {x, lines.at[0], x->strides[axis],
                            settings->op == IVYC_OP_MINIMUM ? 1 : -1};
        for (int64_t i = 0; i < length; i++) places[i] = i;
        qsort_r(places, (size_t)length, sizeof *places, compare_places, &line);
        for (int64_t i = 0; i < length; i++) {
            memcpy(element_at(values, lines.at[1] + i * values->strides[axis]),
                   element_at(x, line.start + places[i] * line.step), (size_t)x->item_size);
            store_whole(indices, lines.at[2] + i * indices->strides[axis], places[i]);
        }
    } while (walk_next(&lines));
    host->release(places);
    return IVYC_OK;
}

/* An element of x: where it is in the buffer, and its row-major place. */
struct cell {
    int64_t at, place;
};

static struct cell window_maximum(const ivyc_view *x, const ivyc_settings *window, int64_t image,
                                  const int64_t place[3], int64_t channel) {
    struct cell best = {0, -1};
    int64_t tap[3] = {0};
    do {
        struct cell cell = {x->offset + image * x->strides[0] + channel * x->strides[4], image};
        bool inside = true;
        for (int axis = 0; axis < 3; axis++) {
            int64_t met = window_cell(window, axis, place[axis], tap[axis], x->shape[axis + 1]);
            inside &= met >= 0;
            cell.at += met * x->strides[axis + 1];
            cell.place = cell.place * x->shape[axis + 1] + met;
        }
        cell.place = cell.place * x->shape[4] + channel;
        if (inside && (best.place < 0 || is_nan_at(x, cell.at) || compare(x, cell.at, best.at) > 0))
            best = cell;
    } while (next_place(tap, window->kernel));
    return best;
}

SLOT(ref_max_pool) {
    const ivyc_view *x = in[0], *values = out[0], *places = out[1];
    int64_t next = 0;
    for (int64_t image = 0; image < values->shape[0]; image++) {
        int64_t place[3] = {0};
        do {
            for (int64_t channel = 0; channel < values->shape[4]; channel++, next++) {
                struct cell best = window_maximum(x, settings, image, place, channel);
                memcpy(element_at(values, values->offset + next), element_at(x, best.at),
                       (size_t)x->item_size);
                store_whole(places, places->offset + next, best.place);
            }
        } while (next_place(place, values->shape + 1));
    }
    return IVYC_OK;
}
