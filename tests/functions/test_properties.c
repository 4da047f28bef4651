/* Seeded random shapes and layouts against naive loops. The values are small whole numbers, so
 * every answer is exact in every type. */
#include "tests/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_AXES = 4, ROUNDS = 250 };

struct shape {
    int64_t lengths[MOST_AXES];
    int rank;
};

static ivyc_ints ints(const struct shape *shape) {
    return (ivyc_ints){shape->lengths, shape->rank};
}

static int64_t count_of(const struct shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) count *= shape->lengths[axis];
    return count;
}

/* Takes the index on one axis off a row-major place, last axis first. */
static int64_t take_index(int64_t *place, int64_t length) {
    if (length == 0) abort();
    int64_t index = *place % length;
    *place /= length;
    return index;
}

/* Mostly short, at times empty, and at times longer than a vector loop's body. */
static int random_length(int longest) {
    int kind = random_between(0, 19);
    return kind == 0 ? 0 : random_between(1, kind < 4 ? longest : 4);
}

static struct shape random_shape(void) {
    struct shape shape = {.rank = random_between(0, MOST_AXES)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] = random_length(shape.rank > 2 ? 9 : 150);
    return shape;
}

static ivyc_dtype random_dtype(void) {
    return (ivyc_dtype)random_between(IVYC_INT32, IVYC_FLOAT64);
}

static double *zeroed(int64_t count) {
    double *values = calloc((size_t)count + 1, sizeof *values);
    if (!values) abort();
    return values;
}

/* A view of that shape, whose axes are stored in any order, reversed, spaced out or broadcast. */
static ivyc_tensor *random_view(const struct shape *shape, ivyc_dtype dtype) {
    struct shape stored = *shape;
    int64_t order[MOST_AXES] = {0, 1, 2, 3};
    if (shape->rank > 1 && random_between(0, 1)) {
        int a = random_between(0, shape->rank - 1), b = random_between(0, shape->rank - 1);
        order[a] = b;
        order[b] = a;
    }
    char text[64] = "";
    for (int axis = 0, used = 0; axis < shape->rank; axis++) {
        const int steps[] = {1, 1, 1, -1, 2, -2, 0};
        int step = steps[random_between(0, COUNT(steps) - 1)];
        stored.lengths[order[axis]] = step ? shape->lengths[axis] * abs(step) : 1;
        used += snprintf(text + used, 8, "::%d, ", step ? step : 1);
    }
    ivyc_tensor *x = ivyc_cast(random_tensor(ints(&stored), -4, 4, IVYC_INT32), dtype);
    x = ivyc_slice(ivyc_transpose(x, (ivyc_ints){order, shape->rank}), "%s...", text);
    return ivyc_broadcast_to(x, ints(shape));
}

/* Where element `place` of a shape falls in one of the same rank whose lengths may be 1. */
static int64_t broadcast_place(int64_t place, const struct shape *shape,
                               const struct shape *small) {
    int64_t result = 0, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t index = take_index(&place, shape->lengths[axis]);
        if (small->lengths[axis] != 1) result += index * stride;
        stride *= small->lengths[axis];
    }
    return result;
}

static void repeat(void (*property)(void)) {
    ivyc_scope scope = ivyc_scope_begin();
    for (int round = 0; round < ROUNDS; round++) {
        property();
        ivyc_scope_clear(scope, NULL, 0);
    }
}

#define PROPERTY(name)                                                                             \
    static void name##_once(void);                                                                 \
    BACKEND_TEST(name) { repeat(name##_once); }                                                    \
    static void name##_once(void)

/* Python's rule for one end of a range. */
static int clamp_end(int end, int length, int step) {
    int least = step < 0 ? -1 : 0, most = length + least;
    if (end < 0) end += length;
    return end < least ? least : end > most ? most : end;
}

PROPERTY(slices_pick_what_python_picks) {
    struct shape shape = random_shape(), part = shape;
    int starts[MOST_AXES] = {0}, steps[MOST_AXES] = {0};
    char text[128] = "";
    for (int axis = 0, used = 0; axis < shape.rank; axis++) {
        int length = (int)shape.lengths[axis], step = random_between(1, 3);
        int low = random_between(-length - 2, length / 2), high = random_between(-2, length + 2);
        bool reversed = random_between(0, 1);
        int start = reversed ? high : low, stop = reversed ? low : high;
        steps[axis] = step = reversed ? -step : step;
        used += snprintf(text + used, 24, "%d:%d:%d, ", start, stop, step);
        starts[axis] = clamp_end(start, length, step);
        stop = clamp_end(stop, length, step);
        part.lengths[axis] = 0;
        for (int i = starts[axis]; reversed ? i > stop : i < stop; i += step) part.lengths[axis]++;
    }
    ivyc_tensor *x = counting(ints(&shape), random_dtype());
    ivyc_tensor *value = random_view(&part, ivyc_get_dtype(x));
    double *picked = zeroed(count_of(&part)), *changed = values_of(x), *news = values_of(value);
    for (int64_t i = 0; i < count_of(&part); i++) {
        int64_t place = 0, stride = 1, rest = i;
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            place += (starts[axis] + take_index(&rest, part.lengths[axis]) * steps[axis]) * stride;
            stride *= shape.lengths[axis];
        }
        picked[i] = (double)place;
        changed[place] = news[i];
    }
    ASSERT_ARRAY(ivyc_set_slice(x, value, "%s...", text), 0, changed, count_of(&shape));
    ASSERT_SHAPE(ivyc_slice(x, "%s...", text), ints(&part));
    ASSERT_ARRAY(ivyc_slice(x, "%s...", text), 0, picked, count_of(&part));
    free(picked);
    free(changed);
    free(news);
}

PROPERTY(reshaping_a_view_keeps_the_order) {
    struct shape shape = random_shape(), other = {{1, 1, 1, 1}, random_between(1, MOST_AXES)};
    int64_t rest = count_of(&shape);
    if (rest == 0) other.lengths[0] = 0;
    for (int factor = 2; rest > 1; factor++)
        for (; rest % factor == 0; rest /= factor)
            other.lengths[random_between(0, other.rank - 1)] *= factor;
    ivyc_tensor *x = random_view(&shape, random_dtype()), *y = ivyc_reshape(x, ints(&other));
    double *values = values_of(x);
    ASSERT_SHAPE(y, ints(&other));
    ASSERT_ARRAY(y, 0, values, count_of(&shape));
    free(values);
}

static struct shape with_some_ones(struct shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (random_between(0, 2) == 0) shape.lengths[axis] = 1;
    return shape;
}

PROPERTY(elementwise_operands_broadcast) {
    struct shape shape = random_shape(), small = with_some_ones(shape);
    ivyc_tensor *a = random_view(&small, random_dtype());
    ivyc_tensor *b = random_view(&shape, random_dtype());
    double *as = values_of(a), *expected = values_of(b);
    for (int64_t i = 0; i < count_of(&shape); i++)
        expected[i] = as[broadcast_place(i, &shape, &small)] - expected[i];
    ASSERT_ARRAY(ivyc_sub(a, b), 0, expected, count_of(&shape));
    free(as);
    free(expected);
}

PROPERTY(reductions_match_loops) {
    struct shape shape = random_shape(), kept = shape, axes = {.rank = 0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (random_between(0, 1)) {
            kept.lengths[axis] = 1;
            axes.lengths[axes.rank++] = random_between(0, 1) ? axis : axis - shape.rank;
        }
    int64_t count = count_of(&kept);
    ivyc_tensor *x = random_view(&shape, random_dtype());
    double *values = values_of(x), *sums = zeroed(count), *maxima = zeroed(count);
    for (int64_t i = 0; i < count; i++) maxima[i] = -INFINITY;
    for (int64_t i = 0; i < count_of(&shape); i++) {
        int64_t place = broadcast_place(i, &shape, &kept);
        sums[place] += values[i];
        maxima[place] = fmax(maxima[place], values[i]);
    }
    ivyc_tensor *sum = ivyc_reduce_sum(x, ints(&axes), true);
    ASSERT_SHAPE(sum, ints(&kept));
    ASSERT_ARRAY(sum, 0, sums, count);
    if (count_of(&shape) > 0)
        ASSERT_ARRAY(ivyc_reduce_max(x, ints(&axes), false), 0, maxima, count);
    free(values);
    free(sums);
    free(maxima);
}

PROPERTY(matmul_matches_loops) {
    struct shape batch = {{1, 1}, 2};
    for (int axis = 0; axis < 2; axis++) batch.lengths[axis] = random_between(1, 3);
    struct shape left = with_some_ones(batch), right = with_some_ones(batch);
    for (int axis = 0; axis < 2; axis++)
        if (left.lengths[axis] == right.lengths[axis]) batch.lengths[axis] = left.lengths[axis];
    int longest = random_between(0, 5) ? 4 : 40;
    int64_t m = random_between(1, longest), n = random_between(1, longest), k = random_length(40);
    ivyc_dtype dtype = random_dtype();
    ivyc_tensor *a =
        random_view(&(struct shape){{left.lengths[0], left.lengths[1], m, k}, 4}, dtype);
    ivyc_tensor *b =
        random_view(&(struct shape){{right.lengths[0], right.lengths[1], k, n}, 4}, dtype);
    int64_t count = count_of(&batch) * m * n;
    double *as = values_of(a), *bs = values_of(b), *expected = zeroed(count);
    for (int64_t i = 0; i < count; i++) {
        const double *row = as + (broadcast_place(i / (m * n), &batch, &left) * m + i / n % m) * k;
        const double *column = bs + broadcast_place(i / (m * n), &batch, &right) * k * n + i % n;
        for (int64_t j = 0; j < k; j++) expected[i] += row[j] * column[j * n];
    }
    ASSERT_ARRAY(ivyc_matmul(a, b), 0, expected, count);
    free(as);
    free(bs);
    free(expected);
}
