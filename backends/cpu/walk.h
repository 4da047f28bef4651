/* Steps through up to four strided views together, in row-major order. */
#ifndef BACKENDS_WALK_H
#define BACKENDS_WALK_H

#include "include/private/dtypes.h"

#include <ivyc/backend.h>

enum { MAX_RANK = 16, WALK_VIEWS = 4 };

struct walk_axis {
    int64_t length;
    int64_t steps[WALK_VIEWS];
};

struct walk {
    int64_t at[WALK_VIEWS]; /* each view's present element in its buffer */
    int views, rank;
    struct walk_axis axes[MAX_RANK];
    int64_t index[MAX_RANK];
};

/* A walk over no axes yet, at each view's first element. */
static inline void walk_begin(struct walk *walk, const ivyc_view *const *views, int count) {
    walk->views = count;
    walk->rank = 0;
    for (int i = 0; i < WALK_VIEWS; i++) walk->at[i] = i < count ? views[i]->offset : 0;
}

/* Adds an axis inside those so far, merging it with the last where the steps allow. */
static inline void walk_add(struct walk *walk, struct walk_axis axis) {
    if (axis.length == 1) return;
    bool merges = walk->rank > 0;
    for (int i = 0; i < walk->views && merges; i++)
        merges = walk->axes[walk->rank - 1].steps[i] == axis.steps[i] * axis.length;
    if (merges) axis.length *= walk->axes[--walk->rank].length;
    walk->index[walk->rank] = 0;
    walk->axes[walk->rank++] = axis;
}

/* A walk over the axes whose bits are in `axes`, which all the views have at one length. */
static inline void walk_over(struct walk *walk, const ivyc_view *const *views, int count,
                             unsigned axes) {
    walk_begin(walk, views, count);
    for (int axis = 0; axis < views[0]->rank; axis++) {
        if (!(axes >> axis & 1)) continue;
        struct walk_axis next = {views[0]->shape[axis], {0}};
        for (int i = 0; i < count; i++) next.steps[i] = views[i]->strides[axis];
        walk_add(walk, next);
    }
}

#define VIEWS(...)                                                                                 \
    (const ivyc_view *const[]){__VA_ARGS__},                                                       \
        (int)(sizeof((const ivyc_view *[]){__VA_ARGS__}) / sizeof(void *))
#define ALL_AXES (~0U)
#define ALL_AXES_BUT(axis) (~(1U << (axis)))
#define FIRST_AXES(count) ((1U << (count)) - 1)

/* Takes an axis out of a walk that has not moved, for the caller to loop over. */
static inline struct walk_axis walk_take(struct walk *walk, int place) {
    if (walk->rank == 0) return (struct walk_axis){1, {0}};
    struct walk_axis axis = walk->axes[place];
    for (walk->rank--; place < walk->rank; place++) walk->axes[place] = walk->axes[place + 1];
    return axis;
}

static inline struct walk_axis walk_take_row(struct walk *walk) {
    return walk_take(walk, walk->rank - 1);
}

static inline int64_t walk_count(const struct walk *walk) {
    int64_t count = 1;
    for (int place = 0; place < walk->rank; place++) count *= walk->axes[place].length;
    return count;
}

/* Moves a walk that has not moved on by this many positions. */
static inline void walk_skip(struct walk *walk, int64_t positions) {
    for (int place = walk->rank - 1; place >= 0 && positions > 0; place--) {
        const struct walk_axis *axis = &walk->axes[place];
        walk->index[place] = positions % axis->length;
        positions /= axis->length;
        for (int i = 0; i < WALK_VIEWS; i++) walk->at[i] += walk->index[place] * axis->steps[i];
    }
}

/* Moves on. After the last position it gives false, and is back at the first. */
static inline bool walk_next(struct walk *walk) {
    for (int place = walk->rank - 1; place >= 0; place--) {
        const struct walk_axis *axis = &walk->axes[place];
        bool wraps = ++walk->index[place] == axis->length;
        int64_t moves = wraps ? 1 - axis->length : 1;
        for (int i = 0; i < WALK_VIEWS; i++) walk->at[i] += moves * axis->steps[i];
        if (!wraps) return true;
        walk->index[place] = 0;
    }
    return false;
}

static inline char *element_at(const ivyc_view *view, int64_t element) {
    return (char *)view->buffer + element * view->item_size;
}

static inline bool is_real(const ivyc_view *view) { return is_float(view->dtype); }

#endif
