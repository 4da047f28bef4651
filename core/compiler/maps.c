#include "core/compiler/maps.h"

_Static_assert((int)KERNEL_RANK == (int)MAX_RANK, "a kernel has a loop for each axis");

static void set_axis(struct loop_map *map, int axis, int loop, int64_t start, int64_t step) {
    map->loop[axis] = (int8_t)loop;
    map->start[axis] = start;
    map->step[axis] = loop < 0 ? 0 : step;
}

struct loop_map map_over(ivyc_ints shape) {
    struct loop_map map = {0};
    for (int axis = 0; axis < shape.count; axis++)
        set_axis(&map, axis, shape.values[axis] > 1 ? axis : -1, 0, 1);
    return map;
}

struct loop_map map_through_view(const struct loop_map *map, const struct index_map *view, int rank,
                                 int source_rank) {
    struct loop_map result = {0};
    for (int axis = 0; axis < source_rank; axis++)
        set_axis(&result, axis, -1, view->start[axis], 0);
    for (int axis = 0; axis < rank; axis++) {
        int source = (int)view->source[axis];
        if (source >= 0)
            set_axis(&result, source, map->loop[axis],
                     view->start[source] + view->step[axis] * map->start[axis],
                     view->step[axis] * map->step[axis]);
    }
    return result;
}

struct loop_map map_through_broadcast(const struct loop_map *map, int rank, ivyc_ints source) {
    struct loop_map result = {0};
    for (int axis = 0, ours = rank - source.count; axis < source.count; axis++, ours++) {
        if (source.values[axis] == 1)
            set_axis(&result, axis, -1, 0, 0);
        else
            set_axis(&result, axis, map->loop[ours], map->start[ours], map->step[ours]);
    }
    return result;
}

bool map_through_reshape(struct loop_map *map, ivyc_ints shape, ivyc_ints source) {
    struct loop_map result = {0};
    for (int axis = 0, ours = 0; axis < source.count; axis++) {
        set_axis(&result, axis, -1, 0, 0);
        if (source.values[axis] == 1) continue;
        while (shape.values[ours] == 1) ours++;
        if (shape.values[ours] != source.values[axis]) return false;
        set_axis(&result, axis, map->loop[ours], map->start[ours], map->step[ours]);
        ours++;
    }
    *map = result;
    return true;
}

/* For a positive divisor. */
static int64_t ceiling_of(int64_t dividend, int64_t divisor) {
    return dividend / divisor + (dividend % divisor > 0);
}

bool map_meets_box(const struct loop_map *map, int rank, ivyc_ints loops, const struct box *box,
                   int64_t *first, int64_t *end) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) low[axis] = high[axis] = box->map.start[axis];
    for (int axis = 0; axis < box->shape.count; axis++)
        if (box->shape.values[axis] > 1)
            (box->map.step[axis] > 0 ? high : low)[box->map.source[axis]] +=
                box->map.step[axis] * (box->shape.values[axis] - 1);
    for (int loop = 0; loop < loops.count; loop++) {
        first[loop] = 0;
        end[loop] = loops.values[loop];
    }
    for (int axis = 0; axis < rank; axis++) {
        int64_t start = map->start[axis], step = map->step[axis];
        int loop = (int)map->loop[axis];
        if (loop < 0 && (start < low[axis] || start > high[axis])) return false;
        if (loop < 0) continue;
        int64_t enters =
            step > 0 ? ceiling_of(low[axis] - start, step) : ceiling_of(start - high[axis], -step);
        int64_t leaves = step > 0 ? ceiling_of(high[axis] + 1 - start, step)
                                  : ceiling_of(start - low[axis] + 1, -step);
        if (enters > 0) first[loop] = enters;
        if (leaves < loops.values[loop]) end[loop] = leaves;
        if (first[loop] >= end[loop]) return false;
    }
    return true;
}

struct loop_map map_into_box(const struct loop_map *map, const struct box *box) {
    struct loop_map result = {0};
    for (int axis = 0; axis < box->shape.count; axis++) {
        int source = (int)box->map.source[axis];
        int64_t direction = box->map.step[axis];
        if (box->shape.values[axis] == 1)
            set_axis(&result, axis, -1, 0, 0);
        else
            set_axis(&result, axis, map->loop[source],
                     (map->start[source] - box->map.start[source]) * direction,
                     map->step[source] * direction);
    }
    return result;
}

bool map_covers(const struct loop_map *map, ivyc_ints shape, ivyc_ints loops) {
    for (int axis = 0; axis < shape.count; axis++)
        if (shape.values[axis] != (map->loop[axis] < 0 ? 1 : loops.values[map->loop[axis]]))
            return false;
    return ints_product(shape) == ints_product(loops);
}

struct access access_through(const struct loop_map *map, int rank, const struct access *place) {
    struct access access = {.buffer = place->buffer, .offset = place->offset};
    for (int axis = 0; axis < rank; axis++) {
        access.offset += map->start[axis] * place->strides[axis];
        if (map->loop[axis] >= 0)
            access.strides[map->loop[axis]] = map->step[axis] * place->strides[axis];
    }
    return access;
}

struct access dense_place(int buffer, ivyc_ints shape) {
    struct access place = {.buffer = buffer};
    int64_t stride = 1;
    for (int axis = shape.count - 1; axis >= 0; stride *= shape.values[axis--])
        place.strides[axis] = stride;
    return place;
}

void access_range(const struct access *access, ivyc_ints loops, int first_loop, int64_t *least,
                  int64_t *greatest) {
    *least = *greatest = access->offset;
    for (int loop = first_loop; loop < loops.count; loop++)
        *(access->strides[loop] < 0 ? least : greatest) +=
            access->strides[loop] * (loops.values[loop] - 1);
}

void piece_narrow(struct piece *piece, int rank, int loop, int64_t first, int64_t end) {
    struct loop_map *map = &piece->map;
    piece->loops.values[loop] = end - first;
    piece->access.offset += first * piece->access.strides[loop];
    if (end - first == 1) piece->access.strides[loop] = 0;
    for (int axis = 0; axis < rank; axis++)
        if (map->loop[axis] == loop)
            set_axis(map, axis, end - first > 1 ? loop : -1,
                     map->start[axis] + first * map->step[axis], map->step[axis]);
}

void piece_squeeze(struct piece *piece, int rank) {
    const struct piece old = *piece;
    piece->loops = (struct dims){.values = {1}};
    piece->access = (struct access){.buffer = old.access.buffer, .offset = old.access.offset};
    piece->reduced = 0;
    for (int loop = 0; loop < old.loops.count; loop++) {
        int64_t length = old.loops.values[loop];
        if (length == 1 && loop > 0) continue;
        int place = piece->loops.count;
        dims_add(&piece->loops, length);
        piece->access.strides[place] = length > 1 ? old.access.strides[loop] : 0;
        piece->reduced |= (old.reduced >> loop & 1) << place;
        for (int axis = 0; axis < rank; axis++)
            if (old.map.loop[axis] == loop) piece->map.loop[axis] = (int8_t)place;
    }
    if (piece->loops.count == 0) piece->loops.count = 1;
}
