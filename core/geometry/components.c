#include "core/geometry/components.h"

#include "core/functions/ranges.h"
#include "core/functions/views.h"

const struct item quaternion_item = {"quaternions", 1, {4}}, vector_item = {"vectors", 1, {3}},
                  matrix_item = {"matrices", 2, {3, 3}};

/* An eager call works on about this many items at a time. A formula has up to a few hundred
 * temporaries, which then stay in the cache. */
enum { ITEMS_IN_A_CHUNK = 2048 };

struct parameters {
    const struct item_function *function;
    int64_t setting;
};

static ivyc_ints item_shape(const struct item *item) {
    return (ivyc_ints){item->shape, item->rank};
}

static ivyc_ints batch_around(const ivyc_tensor *x, const struct item *item) {
    return ints_part(shape_of(x), 0, rank_of(x) - item->rank);
}

static int count_operands(const struct item_function *function) {
    int count = 0;
    while (count < MOST_ITEM_OPERANDS && function->operands[count]) count++;
    return count;
}

static ivyc_ints with_item(struct dims *room, ivyc_ints batch, const struct item *item) {
    dims_set(room, batch);
    dims_extend(room, item_shape(item));
    return as_ints(room);
}

static bool take_apart(const ivyc_tensor *x, const struct item *item, component *parts) {
    if (!x) return false;
    struct index_map map;
    map_identity(&map, rank_of(x));
    for (int64_t i = 0; i < ints_product(item_shape(item)); i++) {
        if (item->rank > 0) map.start[rank_of(x) - 1] = i % item->shape[item->rank - 1];
        if (item->rank > 1) map.start[rank_of(x) - 2] = i / item->shape[1];
        parts[i] = view_of(x, &map, batch_around(x, item));
        /* Most are read several times, and an eager call would pack them each time. */
        if (!this_thread.trace) parts[i] = made_dense(parts[i]);
        if (!parts[i]) return false;
    }
    return true;
}

/* Gives [batch..., the result's components]. */
static const ivyc_tensor *evaluate(const struct parameters *p, const ivyc_tensor *const *in,
                                   ivyc_ints batch) {
    struct components c = {.setting = p->setting};
    for (int i = 0; i < count_operands(p->function); i++)
        if (!take_apart(in[i], p->function->operands[i], c.in[i])) return NULL;
    p->function->formula(&c);
    int count = (int)ints_product(item_shape(p->function->result));
    for (int i = 0; i < count; i++) c.out[i] = broadcast(conform(c.out[i], in[0]), batch);
    return ivyc_stack((ivyc_tensor *const *)c.out, count, -1);
}

/* Fills these rows of the result's first axis. */
static ivyc_status evaluate_rows(const struct parameters *p, const ivyc_tensor *const *in,
                                 const ivyc_tensor *result, int64_t first, int64_t rows) {
    const ivyc_tensor *parts[MOST_ITEM_OPERANDS] = {NULL};
    struct dims batch;
    dims_set(&batch, ints_part(shape_of(result), 0, rank_of(result) - 1));
    batch.values[0] = rows;
    for (int i = 0; i < count_operands(p->function); i++) {
        ivyc_ints own = batch_around(in[i], p->function->operands[i]);
        bool has_rows = own.count == batch.count && own.values[0] > 1;
        parts[i] = has_rows ? part_along(in[i], 0, first, rows) : in[i];
    }
    const ivyc_tensor *values = evaluate(p, parts, as_ints(&batch));
    struct index_map map;
    map_identity(&map, rank_of(result));
    map.start[0] = first;
    return values ? write_through_map(result, &map, values) : failure();
}

static const ivyc_tensor *evaluate_in_chunks(const struct parameters *p,
                                             const ivyc_tensor *const *in, ivyc_ints batch) {
    struct dims shape;
    dims_set(&shape, batch);
    dims_add(&shape, ints_product(item_shape(p->function->result)));
    ivyc_tensor *result = tensor_new(in[0]->backend, dtype_of(in[0]), as_ints(&shape));
    if (!result || !tensor_allocate(result)) return NULL;
    int64_t length = batch.values[0],
            rows = (ITEMS_IN_A_CHUNK - 1) / (ints_product(batch) / length) + 1;
    for (int64_t first = 0; first < length; first += rows)
        if (STATUS_CALL0(evaluate_rows(p, in, result, first,
                                       rows < length - first ? rows : length - first)) != IVYC_OK)
            return NULL;
    return result;
}

/* The compiler puts its lanes along one axis, so the batch is made one axis where that needs no
 * broadcast. */
static COMPOSITION(compose_items) {
    const struct parameters *p = op->parameters;
    ivyc_ints batch = batch_around(out[0], p->function->result);
    int64_t items = ints_product(batch), counts[MOST_ITEM_OPERANDS] = {0};
    bool flattens = true;
    for (int i = 0; i < count_operands(p->function); i++) {
        counts[i] = ints_product(batch_around(in[i], p->function->operands[i]));
        flattens &= counts[i] == items || counts[i] == 1;
    }
    const ivyc_tensor *operands[MOST_ITEM_OPERANDS] = {in[0]};
    for (int i = 0; i < count_operands(p->function); i++) {
        struct dims room;
        ivyc_ints own = {&counts[i], counts[i] != 1};
        operands[i] =
            flattens ? reshaped(in[i], with_item(&room, own, p->function->operands[i])) : in[i];
        if (!operands[i]) {
            out[0] = NULL;
            return;
        }
    }
    if (flattens) batch = (ivyc_ints){&items, items != 1};
    bool chunks = items > ITEMS_IN_A_CHUNK && !is_recording() && can_inspect(in[0]);
    out[0] =
        reshaped((chunks ? evaluate_in_chunks : evaluate)(p, operands, batch), shape_of(out[0]));
}

static const struct primitive items_primitive = {.name = "geometry", .compose = compose_items};

bool check_item(const ivyc_tensor *x, const struct item *item) {
    int rank = rank_of(x);
    return (rank >= item->rank &&
            same_ints(ints_part(shape_of(x), rank - item->rank, rank), item_shape(item))) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "the %s have shape %s, which does not end in %s",
                      item->name, SHAPE_TEXT(x), TEXT(item_shape(item)));
}

const ivyc_tensor *apply_to_items(const struct item_function *function,
                                  const ivyc_tensor *const *operands, int64_t setting) {
    const ivyc_tensor *xs[MOST_ITEM_OPERANDS] = {operands[0]};
    int count = count_operands(function);
    struct dims batch = {.count = 0}, room;
    for (int i = 0; i < count; i++) {
        if (!check_item(xs[i] = operands[i], function->operands[i])) return NULL;
        if (!broadcast_with(&batch, batch_around(xs[i], function->operands[i])))
            return FAIL_NULL(IVYC_ERROR_SHAPE,
                             "the batch axes of shapes %s%s%s and %s do not broadcast",
                             SHAPE_TEXT(xs[0]), i > 1 ? ", " : "", i > 1 ? SHAPE_TEXT(xs[1]) : "",
                             SHAPE_TEXT(xs[i]));
    }
    if (!promote(xs, count, NEEDS_REAL)) return NULL;
    ivyc_ints shape = with_item(&room, as_ints(&batch), function->result);
    return apply_for(tensor_new(xs[0]->backend, dtype_of(xs[0]), shape),
                     OP(&items_primitive, (&(struct parameters){function, setting})), xs, count);
}

component dot(const component *a, const component *b, int count) {
    component sum = ivyc_mul(a[0], b[0]);
    for (int i = 1; i < count; i++) sum = ivyc_add(sum, ivyc_mul(a[i], b[i]));
    return sum;
}

void cross(const component a[3], const component b[3], component result[3]) {
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        result[i] = ivyc_sub(ivyc_mul(a[j], b[k]), ivyc_mul(a[k], b[j]));
    }
}

void multiply_each(const component *x, component factor, int count, component *result) {
    for (int i = 0; i < count; i++) result[i] = ivyc_mul(x[i], factor);
}

component find_cofactors(const component matrix[9], component cofactors[9]) {
    for (int row = 0; row < 9; row += 3)
        cross(matrix + (row + 3) % 9, matrix + (row + 6) % 9, cofactors + row);
    return dot(matrix, cofactors, 3);
}
