#include "backends/openblas/regions.h"

enum { LISTED_CELLS = 240, CACHED_ELEMENTS = 16 << 10 };

/* On one axis: for i below `cells` and j below `taps`, cell to + i * to_step of the result meets
 * cell from + i * from_step + j * tap_shift of the source, through tap tap + j * tap_step. */
struct segment {
    int64_t cells, to, to_step, from, from_step;
    int64_t taps, tap, tap_step, tap_shift;
};

/* Cuts `rest` wherever a tap enters or leaves a source of this length. Gives how many pieces. */
static int64_t cut_at_edges(struct segment rest, int64_t length, struct segment *pieces) {
    int64_t count = 0, shift = rest.tap_shift;
    while (rest.cells > 0) {
        int64_t first = clamped(pieces_of(-rest.from, shift), 0, rest.taps),
                end = clamped(pieces_of(length - rest.from, shift), 0, rest.taps);
        struct segment piece = rest;
        if (first > 0)
            piece.cells =
                smaller(piece.cells, pieces_of(-rest.from - (first - 1) * shift, rest.from_step));
        if (end > 0)
            piece.cells = smaller(
                piece.cells, pieces_of(length - rest.from - (end - 1) * shift, rest.from_step));
        rest.cells -= piece.cells;
        rest.to += piece.cells * rest.to_step;
        rest.from += piece.cells * rest.from_step;

        piece.taps = end - first;
        piece.tap += first * piece.tap_step;
        piece.from = piece.taps > 0 ? piece.from + first * shift : 0;
        /* A step that is never taken may be large enough to overflow an offset. */
        if (piece.cells == 1) piece.to_step = 0;
        if (piece.cells == 1 || piece.taps == 0) piece.from_step = 0;
        pieces[count++] = piece;
    }
    return count;
}

static int64_t common_divisor(int64_t a, int64_t b) { return a % b ? common_divisor(b, a % b) : b; }

/* The cells of x at `phase` modulo the stride all meet y through the same taps. */
static struct segment adjoint_phase(const struct sliding *sliding, int axis, int64_t phase) {
    int64_t stride = sliding->window->strides[axis], dilation = sliding->window->dilations[axis],
            taps = sliding->kernel[axis], divisor = common_divisor(stride, dilation);
    int64_t reach = phase + sliding->window->pads[axis] - (taps - 1) * dilation, tap = 0;
    while (tap < taps && (reach + tap * dilation) % stride != 0) tap++;
    return (struct segment){.cells = pieces_of(sliding->to_shape[axis + 1] - phase, stride),
                            .to = phase,
                            .to_step = stride,
                            .from = (reach + tap * dilation) / stride,
                            .from_step = 1,
                            .taps = pieces_of(taps - tap, stride / divisor),
                            .tap = tap,
                            .tap_step = stride / divisor,
                            .tap_shift = dilation / divisor};
}

static int64_t phases_of(const struct sliding *sliding, int axis) {
    return sliding->is_adjoint
               ? smaller(sliding->window->strides[axis], sliding->to_shape[axis + 1])
               : 1;
}

static int64_t find_segments(const struct sliding *sliding, int axis, struct segment *segments) {
    struct segment forward = {.cells = sliding->to_shape[axis + 1],
                              .to_step = 1,
                              .from = -sliding->window->pads[axis],
                              .from_step = sliding->window->strides[axis],
                              .taps = sliding->kernel[axis],
                              .tap_step = 1,
                              .tap_shift = sliding->window->dilations[axis]};
    int64_t count = 0;
    for (int64_t phase = 0; phase < phases_of(sliding, axis); phase++)
        count += cut_at_edges(sliding->is_adjoint ? adjoint_phase(sliding, axis, phase) : forward,
                              sliding->from_shape[axis + 1], segments + count);
    return count;
}

/* Each tap belongs to one phase, and enters and leaves the source once. */
static int64_t most_segments(const struct sliding *sliding, int axis) {
    return smaller(sliding->to_shape[axis + 1],
                   2 * sliding->kernel[axis] + phases_of(sliding, axis));
}

static int64_t most_taps_of(const struct segment *segments, int64_t count) {
    int64_t most = 1;
    for (int64_t i = 0; i < count; i++)
        if (segments[i].taps > most) most = segments[i].taps;
    return most;
}

bool find_regions(struct regions *regions, struct sliding sliding) {
    int64_t most = 0;
    for (int axis = 0; axis < 3; axis++) most += most_segments(&sliding, axis);
    struct segment *next = host->allocate((size_t)most * sizeof *next);
    if (!next) return false;
    *regions = (struct regions){sliding, .count = 1, .most_taps = 1};
    for (int axis = 0; axis < 3; axis++) {
        regions->segments[axis] = next;
        regions->counts[axis] = find_segments(&sliding, axis, next);
        next += regions->counts[axis];
        regions->count *= regions->counts[axis];
        regions->most_taps *= most_taps_of(regions->segments[axis], regions->counts[axis]);
    }
    return true;
}

void release_regions(struct regions *regions) { host->release(regions->segments[0]); }

int64_t cached_shares(const struct regions *regions) {
    const int64_t *from = regions->sliding.from_shape, *to = regions->sliding.to_shape;
    int64_t cells = to[0] * to[1] * to[2] * to[3],
            elements = cells * to[4] + from[0] * from[1] * from[2] * from[3] * from[4];
    return clamped(elements / CACHED_ELEMENTS, 1, cells / regions->count);
}

/* A region's cells, with the innermost axis first. Offsets and steps are in elements. */
struct box {
    int rank;
    int64_t from, to;
    struct box_axis {
        int64_t length, from_step, to_step;
    } axes[4];
};

static struct box box_of(const struct sliding *sliding, const struct segment *const sides[3]) {
    struct box box = {0};
    int64_t from_pitch = sliding->from_shape[4], to_pitch = sliding->to_shape[4];
    for (int axis = 2; axis >= 0; axis--) {
        const struct segment *side = sides[axis];
        box.from += side->from * from_pitch;
        box.to += side->to * to_pitch;
        if (side->cells > 1)
            box.axes[box.rank++] = (struct box_axis){side->cells, side->from_step * from_pitch,
                                                     side->to_step * to_pitch};
        from_pitch *= sliding->from_shape[axis + 1];
        to_pitch *= sliding->to_shape[axis + 1];
    }
    box.axes[box.rank++] = (struct box_axis){sliding->to_shape[0], from_pitch, to_pitch};
    return box;
}

static int64_t list_taps(const struct sliding *sliding, const struct segment *const sides[3],
                         struct tap *taps) {
    const struct segment *depth = sides[0], *height = sides[1], *width = sides[2];
    const int64_t *shape = sliding->from_shape, *kernel = sliding->kernel;
    int64_t count = 0;
    for (int64_t i = 0; i < depth->taps; i++) {
        for (int64_t j = 0; j < height->taps; j++) {
            int64_t line = i * depth->tap_shift * shape[2] + j * height->tap_shift;
            /* Unsigned, as a pool, which has no use for it, may have more taps than can be counted.
             */
            uint64_t first =
                (depth->tap + i * depth->tap_step) * kernel[1] + height->tap + j * height->tap_step;
            first = first * kernel[2] + width->tap;
            for (int64_t k = 0; k < width->taps; k++)
                taps[count++] = (struct tap){(int64_t)(first + k * width->tap_step),
                                             (line * shape[3] + k * width->tap_shift) * shape[4]};
        }
    }
    return count;
}

static void list_cells(const struct box *box, int64_t first, int64_t count, int64_t *restrict from,
                       int64_t *restrict to) {
    int64_t place[4] = {0};
    for (int axis = 0; axis < box->rank; first /= box->axes[axis++].length)
        place[axis] = first % box->axes[axis].length;
    struct box_axis row = box->axes[0];
    for (int64_t listed = 0; listed < count;) {
        int64_t source = box->from, result = box->to,
                end = smaller(count, listed + row.length - place[0]);
        for (int axis = 0; axis < box->rank; axis++) {
            source += place[axis] * box->axes[axis].from_step;
            result += place[axis] * box->axes[axis].to_step;
        }
        for (; listed < end; listed++, source += row.from_step, result += row.to_step) {
            from[listed] = source;
            to[listed] = result;
        }
        place[0] = 0;
        for (int axis = 1; axis < box->rank && ++place[axis] == box->axes[axis].length; axis++)
            place[axis] = 0;
    }
}

void visit_regions(const struct regions *regions, struct shares shares, struct tap *taps,
                   visit_cells *visit, void *user) {
    const struct sliding *sliding = &regions->sliding;
    int64_t place[3] = {0}, from[LISTED_CELLS], to[LISTED_CELLS];
    do {
        const struct segment *sides[3];
        int64_t count = sliding->to_shape[0];
        for (int axis = 0; axis < 3; axis++) {
            sides[axis] = &regions->segments[axis][place[axis]];
            count *= sides[axis]->cells;
        }
        int64_t first = count * shares.first / shares.count,
                end = count * shares.end / shares.count;
        if (first == end) continue;
        struct box box = box_of(sliding, sides);
        struct cells cells = {0, from, to, list_taps(sliding, sides, taps), taps};
        for (; first < end; first += cells.count) {
            cells.count = smaller(LISTED_CELLS, end - first);
            list_cells(&box, first, cells.count, from, to);
            visit(user, &cells);
        }
    } while (next_place(place, regions->counts));
}

ivyc_status visit_each_share(const struct regions *regions, struct shares shares,
                             visit_cells *visit, void *user) {
    struct tap *taps = host->allocate((size_t)regions->most_taps * sizeof *taps);
    if (!taps) return IVYC_ERROR_MEMORY;
    for (int64_t i = shares.first; i < shares.end; i++)
        visit_regions(regions, (struct shares){i, i + 1, shares.count}, taps, visit, user);
    host->release(taps);
    return IVYC_OK;
}
