#include "core/compiler/formulas/tables.h"
#include "core/functions/operations.h"

#include "core/graph/layout.h"

#include <stdlib.h>
#include <string.h>

/* Without a batch to fill the vectors, more calls of a math function are better left to a nest. */
enum { MOST_LONE_MATH = 16 };

static const struct table no_table;

void tabulator_free(struct tabulator *tabulator) {
    algebra_free(&tabulator->algebra);
    arena_free(&tabulator->arena);
    free(tabulator->checks);
}

int *new_scalars(struct tabulator *tabulator, int64_t count) {
    int *scalars = ARENA_NEW(&tabulator->arena, int, count);
    tabulator->algebra.out_of_memory |= !scalars;
    return scalars;
}

static void set_point_shape(const ivyc_tensor *x, int64_t points, int axis, int64_t repeats,
                            struct point_shape *shape) {
    dims_set(&shape->dims, shape_of(x));
    if (axis >= 0) shape->dims.values[axis] /= points;
    shape->axis = axis;
    shape->repeats = repeats;
    int64_t stride = 1;
    for (int i = rank_of(x) - 1; i >= 0; stride *= shape->dims.values[i--])
        shape->strides[i] = stride;
}

bool find_point_shape(const struct tabulator *tabulator, const ivyc_tensor *x, int inner,
                      struct point_shape *shape) {
    int axis = inner ? rank_of(x) - 1 : -1;
    int64_t repeats = inner;
    for (; axis >= 0 && x->dims[axis] % (repeats * tabulator->points) != 0; axis--) {
        if (repeats % x->dims[axis] != 0) return false;
        repeats /= x->dims[axis];
    }
    set_point_shape(x, tabulator->points, axis, repeats, shape);
    return axis >= 0 || !inner;
}

bool new_table(struct tabulator *tabulator, const ivyc_tensor *x, int axis, int64_t repeats,
               struct table *table, struct point_shape *shape) {
    int64_t count = axis < 0 ? x->view.count : x->view.count / tabulator->points;
    if (count == 0 || count > LARGEST_TABLE || !computes(dtype_of(x))) return false;
    set_point_shape(x, tabulator->points, axis, repeats, shape);
    for (int i = 0; i < shape->dims.count && axis >= 0; i++)
        if (shape->dims.values[i] > LONGEST_BATCHED_AXIS) return false;
    *table = (struct table){new_scalars(tabulator, count), (int)count,
                            axis < 0 ? 0 : (int)(repeats * shape->strides[axis])};
    return table->scalars != NULL;
}

/* The sum of the strides times the indices of a shape's entry i. */
static int64_t place_of(const struct point_shape *shape, int64_t i, const int64_t *strides) {
    int64_t place = 0;
    for (int axis = shape->dims.count - 1; axis >= 0; i /= shape->dims.values[axis--])
        place += i % shape->dims.values[axis] * strides[axis];
    return place;
}

/* The first axis that is as long as the batch, or else for a large tensor a multiple of that. */
static int guess_batch_axis(const struct tabulator *tabulator, const ivyc_tensor *x) {
    if (tabulator->points == 1 || rank_of(x) == 0) return -1;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (x->dims[axis] == tabulator->points) return axis;
    return x->view.count > LARGEST_TABLE && x->dims[0] % tabulator->points == 0 ? 0 : -1;
}

static uint64_t bits_at(const char *element, int item_size) {
    if (item_size == 1) return *(const uint8_t *)element;
    uint32_t four;
    uint64_t eight;
    return item_size == 4 ? *(uint32_t *)memcpy(&four, element, sizeof four)
                          : *(uint64_t *)memcpy(&eight, element, sizeof eight);
}

/* The first element of a constant that is the same at all points, where the host can read it and
 * the others. NULL for any other tensor. */
static const char *constant_elements(struct tabulator *tabulator, const ivyc_tensor *x,
                                     const struct point_shape *shape) {
    enum { LARGEST_DOWNLOAD = 16 * LARGEST_TABLE };
    if (!x->storage || (shape->axis >= 0 && x->view.strides[shape->axis] != 0)) return NULL;
    const struct backend *device = device_of(x->backend);
    if (!device) return ivyc_view_data(&x->view);
    int64_t before = 0, span = 1, size = x->view.item_size;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t reach = x->view.strides[axis] * (x->dims[axis] - 1);
        before -= reach < 0 ? reach : 0;
        span += llabs(reach);
    }
    if (span > LARGEST_DOWNLOAD) return NULL;
    char *copy = ARENA_NEW(&tabulator->arena, char, span *size);
    if (copy && device->plugin.download(device->plugin.context, x->view.buffer,
                                        (size_t)((x->view.offset - before) * size), copy,
                                        (size_t)(span * size)) == IVYC_OK)
        return copy + before * size;
    tabulator->algebra.out_of_memory = true;
    return NULL;
}

struct table table_in_memory(struct tabulator *tabulator, int value, const struct table *known) {
    const ivyc_tensor *x = tabulator->graph->values[value];
    struct table table;
    struct point_shape shape = {.axis = guess_batch_axis(tabulator, x)};
    if (shape.axis >= 0) shape.repeats = x->dims[shape.axis] / tabulator->points;
    if ((known && !find_point_shape(tabulator, x, known->inner, &shape)) ||
        !new_table(tabulator, x, shape.axis, shape.repeats, &table, &shape))
        return no_table;
    const char *literals = constant_elements(tabulator, x, &shape);
    if (!literals && (!x->view.dense || (tabulator->leaves_scalars && is_scalar(x))))
        return no_table;
    for (int i = 0; i < table.count; i++) {
        if (known && !is_computed(&tabulator->algebra.list[known->scalars[i]]))
            table.scalars[i] = known->scalars[i];
        else if (literals)
            table.scalars[i] = literal_bits(
                &tabulator->algebra, dtype_of(x),
                bits_at(literals + place_of(&shape, i, x->view.strides) * x->view.item_size,
                        x->view.item_size));
        else
            table.scalars[i] = loaded(&tabulator->algebra, dtype_of(x), value,
                                      offset_of(&table, i, tabulator->points), table.inner);
    }
    return table;
}

/* One node, with the shapes that its first inputs have at a point. */
struct tabulation {
    struct tabulator *tabulator;
    const struct node *node;
    const ivyc_tensor *output;
    const struct table *inputs;
    struct point_shape shapes[3];
    struct table table; /* of the output */
    struct point_shape shape;
};

static const ivyc_tensor *input_tensor(const struct tabulation *t, int i) {
    return t->tabulator->graph->values[t->node->inputs[i]];
}

static bool start_table(struct tabulation *t, int axis, int64_t repeats) {
    return new_table(t->tabulator, t->output, axis, repeats, &t->table, &t->shape);
}

/* Sets the strides by which the output's entries find those of an input that it broadcasts. */
static bool broadcast_strides(const struct tabulation *t, int i, int64_t *strides) {
    const struct point_shape *own = &t->shapes[i];
    int missing = rank_of(t->output) - own->dims.count, axis = t->shape.axis;
    for (int k = 0; k < rank_of(t->output); k++)
        strides[k] =
            k < missing || own->dims.values[k - missing] == 1 ? 0 : own->strides[k - missing];
    if (own->axis >= 0) return own->axis + missing == axis && own->repeats == t->shape.repeats;
    return axis < missing || own->dims.values[axis - missing] == 1;
}

static bool tabulate_elementwise(struct tabulation *t) {
    int count = t->node->num_inputs, first = 0;
    while (first < count - 1 && t->shapes[first].axis < 0) first++;
    const struct point_shape *leader = &t->shapes[first];
    int64_t strides[3][MAX_RANK];
    bool going = start_table(
        t, leader->axis < 0 ? -1 : leader->axis + rank_of(t->output) - leader->dims.count,
        leader->repeats);
    for (int i = 0; i < count && going; i++) going = broadcast_strides(t, i, strides[i]);
    ivyc_operation op = settings_of(&t->node->op)->op;
    if (!going || (t->shape.axis < 0 && t->table.count > MOST_LONE_MATH &&
                   calls_math(op, dtype_of(t->output))))
        return false;
    for (int entry = 0; entry < t->table.count; entry++) {
        int operands[3] = {-1, -1, -1};
        for (int i = 0; i < count; i++)
            operands[i] = t->inputs[i].scalars[place_of(&t->shape, entry, strides[i])];
        t->table.scalars[entry] =
            t->node->op.primitive == &true_division_primitive
                ? true_division(&t->tabulator->algebra, operands[0], operands[1])
                : operation(&t->tabulator->algebra, op, operands[0], operands[1], operands[2]);
    }
    return true;
}

static bool tabulate_cast(struct tabulation *t) {
    ivyc_dtype dtype = dtype_of(t->output);
    bool must_fit = t->node->op.primitive->fusion == FUSE_TRANSFER && !is_float(dtype) &&
                    dtype != dtype_of(input_tensor(t, 0));
    if (must_fit || !start_table(t, t->shapes[0].axis, t->shapes[0].repeats)) return false;
    for (int entry = 0; entry < t->table.count; entry++)
        t->table.scalars[entry] =
            converted(&t->tabulator->algebra, t->inputs[0].scalars[entry], dtype);
    return true;
}

/* The axis of a view that takes the whole of its source's batch, in order; or -1. */
static int axis_along_batch(const struct index_map *map, const ivyc_tensor *view,
                            const ivyc_tensor *source, int batch_axis) {
    for (int axis = 0; axis < rank_of(view); axis++)
        if (map->source[axis] == batch_axis && map->step[axis] == 1 &&
            view->dims[axis] == source->dims[batch_axis])
            return axis;
    return -1;
}

/* Sets the strides by which a view's entries find its source's, and gives the first's place. */
static int64_t view_strides(const struct index_map *map, int rank, const struct point_shape *source,
                            int64_t *strides) {
    int64_t first = 0;
    for (int axis = 0; axis < source->dims.count; axis++)
        first += map->start[axis] * source->strides[axis];
    for (int axis = 0; axis < rank; axis++)
        strides[axis] =
            map->source[axis] < 0 ? 0 : map->step[axis] * source->strides[map->source[axis]];
    return first;
}

static bool tabulate_view(struct tabulation *t) {
    const struct index_map *map = t->node->op.parameters;
    const struct point_shape *source = &t->shapes[0];
    int axis = -1;
    if (source->axis >= 0 &&
        (axis = axis_along_batch(map, t->output, input_tensor(t, 0), source->axis)) < 0)
        return false;
    for (int k = 0; k < rank_of(t->output) && axis < 0 && t->tabulator->points > 1; k++)
        if (map->source[k] < 0 && t->output->dims[k] == t->tabulator->points) axis = k;
    if (!start_table(t, axis, source->axis < 0 ? 1 : source->repeats)) return false;
    int64_t strides[MAX_RANK] = {0}, first = view_strides(map, rank_of(t->output), source, strides);
    for (int entry = 0; entry < t->table.count; entry++)
        t->table.scalars[entry] = t->inputs[0].scalars[first + place_of(&t->shape, entry, strides)];
    return true;
}

static bool tabulate_set_view(struct tabulation *t) {
    const struct index_map *map = t->node->op.parameters;
    const struct point_shape *base = &t->shapes[0], *part = &t->shapes[1];
    bool agree = base->axis < 0 ? part->axis < 0
                                : part->axis >= 0 && part->repeats == base->repeats &&
                                      part->axis == axis_along_batch(map, input_tensor(t, 1),
                                                                     t->output, base->axis);
    if (!agree || !start_table(t, base->axis, base->repeats)) return false;
    memcpy(t->table.scalars, t->inputs[0].scalars, (size_t)t->table.count * sizeof(int));
    int64_t strides[MAX_RANK] = {0}, first = view_strides(map, part->dims.count, base, strides);
    for (int entry = 0; entry < t->inputs[1].count; entry++)
        t->table.scalars[first + place_of(part, entry, strides)] = t->inputs[1].scalars[entry];
    return true;
}

static bool tabulate_concatenation(struct tabulation *t) {
    int axis = settings_of(&t->node->op)->axis;
    if (t->shapes[0].axis == axis || !start_table(t, t->shapes[0].axis, t->shapes[0].repeats))
        return false;
    int64_t first = 0;
    for (int i = 0; i < t->node->num_inputs; i++) {
        struct point_shape piece;
        if (!find_point_shape(t->tabulator, input_tensor(t, i), t->inputs[i].inner, &piece) ||
            piece.axis != t->shape.axis || piece.repeats != t->shape.repeats)
            return false;
        for (int entry = 0; entry < t->inputs[i].count; entry++)
            t->table.scalars[first + place_of(&piece, entry, t->shape.strides)] =
                t->inputs[i].scalars[entry];
        first += piece.dims.values[axis] * t->shape.strides[axis];
    }
    return true;
}

/* A float32 sum is taken in float64, as in a nest. A sum starts from 0, which decides a zero's
 * sign. */
static int fold_of(struct algebra *algebra, ivyc_operation op, ivyc_dtype dtype, int *terms,
                   int count) {
    bool is_sum = op == IVYC_OP_ADD;
    ivyc_dtype wide = is_sum && dtype == IVYC_FLOAT32 && count > 2 ? IVYC_FLOAT64 : dtype;
    for (int i = 0; i < count; i++) terms[i] = converted(algebra, terms[i], wide);
    int result = converted(algebra, folded(algebra, op, terms, count), dtype);
    return is_sum ? binary(algebra, op, result, literal(algebra, dtype, 0)) : result;
}

static bool tabulate_reduction(struct tabulation *t) {
    const struct point_shape *source = &t->shapes[0];
    if ((source->axis >= 0 && t->output->dims[source->axis] == 1) ||
        !start_table(t, source->axis, source->repeats))
        return false;
    struct point_shape across = *source;
    for (int axis = 0; axis < rank_of(t->output); axis++)
        across.dims.values[axis] /= t->shape.dims.values[axis];
    int count = t->inputs[0].count / t->table.count, *terms = new_scalars(t->tabulator, count);
    for (int entry = 0; terms && entry < t->table.count; entry++) {
        const int *first = t->inputs[0].scalars + place_of(&t->shape, entry, source->strides);
        for (int i = 0; i < count; i++) terms[i] = first[place_of(&across, i, source->strides)];
        t->table.scalars[entry] = fold_of(&t->tabulator->algebra, settings_of(&t->node->op)->op,
                                          dtype_of(t->output), terms, count);
    }
    return terms != NULL;
}

static bool tabulate_iota(struct tabulation *t) {
    if (!start_table(t, -1, 0)) return false;
    for (int entry = 0; entry < t->table.count; entry++)
        t->table.scalars[entry] = literal(&t->tabulator->algebra, IVYC_INT64, entry);
    return true;
}

static bool tabulate(struct tabulation *t) {
    switch (t->node->op.primitive->fusion) {
    case FUSE_ELEMENTWISE: return tabulate_elementwise(t);
    case FUSE_CAST:
    case FUSE_TRANSFER: return tabulate_cast(t);
    case FUSE_VIEW: return tabulate_view(t);
    case FUSE_SET_VIEW: return tabulate_set_view(t);
    case FUSE_CONCATENATE: return tabulate_concatenation(t);
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return tabulate_reduction(t);
    case FUSE_IOTA: return tabulate_iota(t);
    case FUSE_RESHAPE:
        t->table = t->inputs[0];
        return find_point_shape(t->tabulator, t->output, t->table.inner, &t->shape);
    case FUSE_PRODUCT:
    case FUSE_SOLVE:
    case FUSE_CHOLESKY:
        return (t->table = table_of_matrices(t->tabulator, t->node, t->inputs)).scalars;
    default: return false;
    }
}

struct table table_of_node(struct tabulator *tabulator, const struct node *node,
                           const struct table *inputs) {
    struct tabulation t = {.tabulator = tabulator,
                           .node = node,
                           .output = tabulator->graph->values[node->first_output],
                           .inputs = inputs};
    if (tabulator->leaves_scalars && is_scalar(t.output)) return no_table;
    for (int i = 0; i < node->num_inputs; i++)
        if (!inputs[i].scalars ||
            (i < LENGTH(t.shapes) &&
             !find_point_shape(tabulator, input_tensor(&t, i), inputs[i].inner, &t.shapes[i])))
            return no_table;
    tabulator->algebra.drops_zeros = node->blame.drops_zeros;
    return tabulate(&t) && !tabulator->algebra.is_full && !tabulator->algebra.out_of_memory
               ? t.table
               : no_table;
}
