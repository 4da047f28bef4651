/* The host's table, and the parts of slots that both CPU backends do alike. */
#ifndef BACKENDS_COMMON_H
#define BACKENDS_COMMON_H

#include "backends/cpu/walk.h"
#include "backends/operands.h"

/* Set by ivyc_backend_open. */
extern const ivyc_host *host;

/* Starts a copy of `count` elements that timing logs count as a layout change, as ivyc_host
 * describes. Give the result to end_layout_copy. A short copy is not timed separately, since
 * reading the clock would take longer than the copy. */
enum { SHORTEST_TIMED_COPY = 256 };
static inline bool begin_layout_copy(int64_t count, bool for_strides) {
    return count >= SHORTEST_TIMED_COPY && host->size > offsetof(ivyc_host, layout_copy_end) &&
           host->layout_copy_begin(for_strides);
}

static inline void end_layout_copy(bool timed) {
    if (timed) host->layout_copy_end();
}

/* Declares or defines a slot. No CPU slot has a context, and not all use the rest. */
#define UNUSED __attribute__((unused))
#define SLOT(name)                                                                                 \
    ivyc_status name(UNUSED void *context, UNUSED const ivyc_view *const *in,                      \
                     const ivyc_view *const *out, UNUSED const ivyc_settings *settings)

/* A float as an integer from `least` to `most`: toward zero, saturating, and 0 for NaN. */
#define SATURATED(type, value, least, most)                                                        \
    ((value) != (value)           ? (type)0                                                        \
     : (value) <= (double)(least) ? (type)(least)                                                  \
     : (value) >= (double)(most)  ? (type)(most)                                                   \
                                  : (type)(value))

SLOT(cpu_iota);

/* The concatenate slot, given the copy slot. */
ivyc_status concatenate_by(ivyc_slot copy, const ivyc_view *const *in, const ivyc_view *out,
                           const ivyc_settings *settings);

/* Records that an index is out of range. */
ivyc_status refuse_index(int64_t index, int64_t length);

/* For gather and scatter: the offset in `indexed`, along its axes from `axis`, that each row of the
 * indices selects. Give the list to host->release. */
ivyc_status index_offsets(const ivyc_view *indices, const ivyc_view *indexed, int axis,
                          int64_t **offsets);

/* Runs a float32 scatter that sums as a float64 one, so that a cell with many updates keeps its
 * digits. `copy` and `scatter` are the backend's slots. */
ivyc_status scatter_widely(ivyc_slot copy, ivyc_slot scatter, const ivyc_view *const *in,
                           const ivyc_view *out, const ivyc_settings *settings);

/* A dense view of this type and x's shape on `buffer`, with its strides kept in `strides`. */
ivyc_view dense_like(const ivyc_view *x, ivyc_dtype dtype, int item_size, void *buffer,
                     int64_t *strides);

/* For gather and scatter: a walk over the axes before or after the indexed ones, of `indexed` and
 * of `listed`, which has one axis in their place. It starts at offsets of 0. */
void walk_around_indexed(struct walk *walk, const ivyc_view *indexed, const ivyc_view *listed,
                         int axis, bool after);

/* The input cell that an output cell meets at a tap on one spatial axis, or -1 in the padding. */
static inline int64_t window_cell(const ivyc_settings *window, int axis, int64_t cell, int64_t tap,
                                  int64_t length) {
    int64_t met = cell * window->strides[axis] + tap * window->dilations[axis] - window->pads[axis];
    return met >= 0 && met < length ? met : -1;
}

/* Counts through three spatial axes. After the last place it gives false, and is back at zero. */
static inline bool next_place(int64_t place[3], const int64_t lengths[3]) {
    for (int axis = 2; axis >= 0; axis--) {
        if (++place[axis] < lengths[axis]) return true;
        place[axis] = 0;
    }
    return false;
}

#endif
