/* Einstein summation, as a chain of batched matrix products. */
#include "core/functions/equation.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <stdlib.h>

struct labelled {
    const ivyc_tensor *x;
    struct term term;
};

/* What is known of each label. */
struct labels {
    int64_t lengths[LABELS];
    int last_use[LABELS]; /* the last term that has it, the result being after the operands */
};

static void remove_axis(struct term *term, int axis) {
    for (term->count--; axis < term->count; axis++) term->labels[axis] = term->labels[axis + 1];
}

static bool refuse_lengths(const ivyc_tensor *const *xs, const struct term *terms, int label,
                           int first, int second, int axis) {
    /* The labels of an ellipsis are small numbers. */
    const char *name = label < 'A' ? "..." : (const char[]){(char)label, '\0'};
    return FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "'%s' has length %" PRId64 " in operand %d, of shape %s, but %" PRId64
                      " in operand %d, of shape %s",
                      name, xs[first]->dims[place_in_term(&terms[first], label)], first,
                      SHAPE_TEXT(xs[first]), xs[second]->dims[axis], second,
                      SHAPE_TEXT(xs[second]));
}

static bool measure_labels(struct labels *labels, const ivyc_tensor *const *xs,
                           const struct term *terms, int count) {
    int measured_in[LABELS] = {0};
    for (int label = 0; label < LABELS; label++) labels->lengths[label] = 1;
    for (int i = 0; i <= count; i++) {
        for (int axis = 0; axis < terms[i].count; axis++) {
            int label = terms[i].labels[axis];
            labels->last_use[label] = i;
            if (i == count) continue;
            int64_t length = xs[i]->dims[axis], *known = &labels->lengths[label];
            if (length != xs[i]->dims[place_in_term(&terms[i], label)])
                return refuse_lengths(xs, terms, label, i, i, axis);
            if (length == 1) continue;
            if (*known != 1 && length != *known)
                return refuse_lengths(xs, terms, label, measured_in[label], i, axis);
            *known = length;
            measured_in[label] = i;
        }
    }
    return true;
}

/* The diagonal of two axes of one length, as the last axis. */
static const ivyc_tensor *diagonal(const ivyc_tensor *x, int first, int second) {
    if (!(x = moved_axis(moved_axis(x, second, -1), first, -1))) return NULL;
    int64_t length = length_of(x, -1);
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, rank_of(x) - 2));
    dims_add(&shape, length * length);
    return ivyc_slice(reshaped(x, as_ints(&shape)), "..., ::%" PRId64, length + 1);
}

/* Leaves each label on one axis, at its full length. */
static struct labelled simplified(const ivyc_tensor *x, struct term term,
                                  const struct labels *labels) {
    for (int axis = 0; axis < term.count; axis++) {
        int label = term.labels[axis], first = place_in_term(&term, label);
        if (first == axis) continue;
        x = diagonal(x, first, axis);
        remove_axis(&term, axis);
        remove_axis(&term, first);
        term.labels[term.count++] = (unsigned char)label;
        axis = 0;
    }
    struct dims shape = {.count = term.count};
    for (int axis = 0; axis < term.count; axis++)
        shape.values[axis] = labels->lengths[term.labels[axis]];
    return (struct labelled){broadcast(x, as_ints(&shape)), term};
}

/* Sums over the labels that neither the other term nor any after `turn` has. */
static struct labelled without_own_labels(struct labelled a, const struct term *other,
                                          const struct labels *labels, int turn) {
    struct dims axes = {.count = 0};
    for (int axis = a.term.count - 1; axis >= 0; axis--) {
        int label = a.term.labels[axis];
        if (labels->last_use[label] > turn || place_in_term(other, label) >= 0) continue;
        dims_add(&axes, axis);
        remove_axis(&a.term, axis);
    }
    if (axes.count > 0 && a.x)
        a.x = cast_to(ivyc_reduce_sum(a.x, as_ints(&axes), false), dtype_of(a.x));
    return a;
}

/* a with its axes in the order of the terms, and if there are several, one axis for each term. */
static const ivyc_tensor *arranged(struct labelled a, const struct term *const *groups, int count,
                                   const struct labels *labels) {
    struct dims order = {.count = 0}, merged = {.count = 0};
    for (int i = 0; i < count; i++) {
        dims_add(&merged, 1);
        for (int j = 0; j < groups[i]->count; j++) {
            dims_add(&order, place_in_term(&a.term, groups[i]->labels[j]));
            merged.values[i] *= labels->lengths[groups[i]->labels[j]];
        }
    }
    const ivyc_tensor *x = ivyc_transpose(a.x, as_ints(&order));
    return count > 1 ? reshaped(x, as_ints(&merged)) : x;
}

static struct labelled contract(struct labelled a, struct labelled b, const struct labels *labels,
                                int turn) {
    a = without_own_labels(a, &b.term, labels, turn);
    b = without_own_labels(b, &a.term, labels, turn);
    struct term batch = {0}, rows = {0}, inner = {0}, columns = {0};
    for (int axis = 0; axis < a.term.count; axis++) {
        unsigned char label = a.term.labels[axis];
        struct term *group = place_in_term(&b.term, label) < 0 ? &rows
                             : labels->last_use[label] > turn  ? &batch
                                                               : &inner;
        group->labels[group->count++] = label;
    }
    for (int axis = 0; axis < b.term.count; axis++)
        if (place_in_term(&a.term, b.term.labels[axis]) < 0)
            columns.labels[columns.count++] = b.term.labels[axis];

    struct labelled result = {0};
    struct dims shape = {.count = 0};
    const struct term *kept[] = {&batch, &rows, &columns};
    for (int i = 0; i < LENGTH(kept); i++) {
        for (int j = 0; j < kept[i]->count; j++) {
            if (result.term.count < MAX_RANK)
                result.term.labels[result.term.count++] = kept[i]->labels[j];
            dims_add(&shape, labels->lengths[kept[i]->labels[j]]);
        }
    }
    if (!a.x || !b.x || !check_shape(as_ints(&shape))) return result;
    const ivyc_tensor *left =
        arranged(a, (const struct term *[]){&batch, &rows, &inner}, 3, labels);
    const ivyc_tensor *right =
        arranged(b, (const struct term *[]){&batch, &inner, &columns}, 3, labels);
    result.x = reshaped(inner.count > 0 ? ivyc_matmul(left, right) : ivyc_mul(left, right),
                        as_ints(&shape));
    return result;
}

static const ivyc_tensor *evaluate(const ivyc_tensor *const *xs, const struct term *terms,
                                   int count) {
    struct labels labels;
    if (!measure_labels(&labels, xs, terms, count)) return NULL;
    struct labelled result = simplified(xs[0], terms[0], &labels);
    for (int turn = 1; turn < count && result.x; turn++)
        result = contract(result, simplified(xs[turn], terms[turn], &labels), &labels, turn);
    const struct term *wanted = &terms[count];
    return result.x ? arranged(without_own_labels(result, wanted, &labels, count - 1), &wanted, 1,
                               &labels)
                    : NULL;
}

static const ivyc_tensor *einsum(const char *equation, ivyc_tensor *const *operands, int count) {
    if (!check_operand_list(operands, count, 1)) return NULL;
    const ivyc_tensor **xs = allocate_items((size_t)count, sizeof(ivyc_tensor *)), *result = NULL;
    ivyc_ints *shapes = allocate_items((size_t)count, sizeof *shapes);
    struct term *terms = allocate_items((size_t)count + 1, sizeof *terms);
    if (xs && shapes && terms) {
        for (int i = 0; i < count; i++) shapes[i] = shape_of(xs[i] = operands[i]);
        if (parse_equation(equation, shapes, count, terms) && promote(xs, count, NEEDS_COMPUTING))
            result = evaluate(xs, terms, count);
    }
    free(xs);
    free(shapes);
    free(terms);
    return result;
}

ivyc_tensor *ivyc_einsum(const char *equation, ivyc_tensor *const *xs, int count) {
    return TENSOR_CALL0(einsum(equation, xs, count));
}
