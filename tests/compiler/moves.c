/* The moves that a random graph is made of. One that libivyc refuses gives NULL, and is skipped. */
#include "tests/compiler/graphs.h"

#include <string.h>

enum { INDEX_BYTES = 256 };

typedef ivyc_tensor *move(struct graph *g, ivyc_tensor *x);

static int rank_of(const ivyc_tensor *x) { return ivyc_get_num_dims(x); }
static int any_axis(struct graph *g, const ivyc_tensor *x) { return choose(g, rank_of(x)); }

static bool is_wild(struct graph *g) {
    return g->family != PIPELINE && one_in(g, g->family == SMALL ? 2 : 12);
}

/* Recent values are likelier, which makes long chains. */
static ivyc_tensor *any_value(struct graph *g) {
    int reach = one_in(g, 2) && g->num_values > 3 ? 3 : g->num_values;
    return g->values[g->num_values - 1 - choose(g, reach)];
}

static ivyc_tensor *cast(struct graph *g, ivyc_tensor *x, ivyc_dtype dtype) {
    return listed(g, ivyc_cast(x, dtype), "cast(v%d)", name(g, x));
}

/* Whole floats within the limit. */
static ivyc_tensor *tamed(struct graph *g, ivyc_tensor *x, int limit, bool keeps_nan) {
    if (ivyc_get_dtype(x) != IVYC_FLOAT32) x = cast(g, x, IVYC_FLOAT64);
    ivyc_tensor *y = ivyc_round(ivyc_clip(x, ivyc_scalar(-limit), ivyc_scalar(limit)));
    if (!keeps_nan) y = ivyc_where(ivyc_isnan(y), ivyc_scalar(1), y);
    return listed(g, y, "tamed(v%d, %d, %d)", name(g, x), limit, keeps_nan);
}

/* Appends to an index a range that takes `count` of an axis's entries. */
static void add_range(struct graph *g, char *index, int64_t length, int64_t count) {
    int step = is_wild(g) ? 1 + choose(g, 3) : 1;
    if ((count - 1) * step >= length || count == 0) step = 1;
    int span = count ? (int)(count - 1) * step + 1 : 0, first = choose(g, length - span + 1);
    size_t used = strlen(index), room = INDEX_BYTES - used;
    if (count == 0 || !is_wild(g) || one_in(g, 2))
        (void)snprintf(index + used, room, "%d:%d:%d, ", first, first + span, step);
    else
        (void)snprintf(index + used, room, "%d:%d:%d, ", first + span - 1, first - 1 - (int)length,
                       -step);
}

static void add_text(char *index, const char *text) {
    size_t used = strlen(index);
    (void)snprintf(index + used, INDEX_BYTES - used, "%s", text);
}

static void choose_part(struct graph *g, const ivyc_tensor *x, char *index) {
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t length = ivyc_dim(x, axis), count = length;
        if (is_wild(g) && one_in(g, 12)) add_text(index, "None, ");
        if (length > 0 && is_wild(g) && one_in(g, 5)) {
            add_text(index, one_in(g, 2) ? "0, " : "-1, ");
            continue;
        }
        if (length > 0 && is_wild(g))
            count = one_in(g, 30) ? 0 : 1 + choose(g, length);
        else if (length > 3)
            count -= choose(g, 4);
        add_range(g, index, length, count);
    }
    add_text(index, "...");
}

static ivyc_tensor *slice(struct graph *g, ivyc_tensor *x, const char *index) {
    return listed(g, ivyc_slice(x, "%s", index), "v%d[%s]", name(g, x), index);
}

/* A view of y that broadcasts to the shape. */
static ivyc_tensor *fitted(struct graph *g, ivyc_tensor *y, ivyc_ints shape) {
    if (ivyc_size(y) <= 0) return g->scalar;
    char index[INDEX_BYTES] = "";
    for (int axis = 0; axis < rank_of(y); axis++) {
        int theirs = axis + shape.count - rank_of(y);
        int64_t length = ivyc_dim(y, axis);
        if (theirs < 0)
            add_text(index, "-1, ");
        else
            add_range(g, index, length, shape.values[theirs] <= length ? shape.values[theirs] : 1);
    }
    add_text(index, "...");
    return slice(g, y, index);
}

static ivyc_tensor *partner(struct graph *g, ivyc_ints shape) {
    if (one_in(g, 16)) return g->scalar;
    if (one_in(g, 16))
        return listed(g, ivyc_mul(g->scalar, ivyc_add(g->scalar, ivyc_scalar_int(1))),
                      "scalar * (scalar + 1)");
    ivyc_tensor *y = any_value(g), *other = any_value(g);
    return fitted(g, ivyc_size(y) < ivyc_size(other) ? other : y, shape);
}

static ivyc_tensor *spread(struct graph *g, ivyc_tensor *x, ivyc_ints shape) {
    return listed(g, ivyc_broadcast_to(x, shape), "broadcast_to(v%d)", name(g, x));
}

static ivyc_tensor *take_part(struct graph *g, ivyc_tensor *x) {
    char index[INDEX_BYTES] = "";
    choose_part(g, x, index);
    return slice(g, x, index);
}

static ivyc_tensor *turn(struct graph *g, ivyc_tensor *x) {
    int a = any_axis(g, x), b = any_axis(g, x);
    return a == b ? listed(g, ivyc_flip(x, IVYC_INTS(a)), "flip(v%d, %d)", name(g, x), a)
                  : listed(g, ivyc_swapaxes(x, a, b), "swapaxes(v%d, %d, %d)", name(g, x), a, b);
}

static ivyc_tensor *regroup(struct graph *g, ivyc_tensor *x) {
    struct shape shape = {.rank = 1 + choose(g, 3)};
    int64_t left = ivyc_size(x);
    for (int axis = 0; axis < shape.rank - 1; axis++) {
        int64_t length = axis < rank_of(x) && one_in(g, 2) ? ivyc_dim(x, axis) : 1 + choose(g, 8);
        while (length == 0 || left % length != 0) length = length > 0 ? length - 1 : 1;
        left /= shape.lengths[axis] = length;
    }
    shape.lengths[shape.rank - 1] = left;
    ivyc_tensor *y = listed(g, ivyc_reshape(x, ints_of(&shape)), "reshape(v%d)", name(g, x));
    if (g->family == SMALL || one_in(g, 4)) return y;
    y = listed(g, ivyc_neg(y), "neg(v%d)", name(g, y));
    return listed(g, ivyc_reshape(y, ivyc_shape(x)), "reshape(v%d)", name(g, y));
}

static ivyc_tensor *stretch(struct graph *g, ivyc_tensor *x) {
    if (rank_of(x) >= MOST_AXES) return NULL;
    int axis = choose(g, rank_of(x) + 1);
    x = listed(g, ivyc_expand_dims(x, axis), "expand_dims(v%d)", name(g, x));
    struct shape shape = {.rank = rank_of(x)};
    for (int i = 0; i < shape.rank; i++)
        shape.lengths[i] = ivyc_dim(x, i) == 1 ? 1 + choose(g, 4) : ivyc_dim(x, i);
    return spread(g, x, ints_of(&shape));
}

static ivyc_tensor *pad(struct graph *g, ivyc_tensor *x) {
    int64_t widths[2 * MOST_AXES];
    char text[2 * MOST_AXES + 1] = "";
    for (int i = 0; i < 2 * rank_of(x); i++) text[i] = (char)('0' + (widths[i] = choose(g, 3)));
    ivyc_tensor *value = one_in(g, 2) ? g->scalar : ivyc_scalar_int(0);
    return listed(g, ivyc_constant_pad(x, (ivyc_ints){widths, 2 * rank_of(x)}, value),
                  "pad(v%d, %s, v%d)", name(g, x), text, name(g, value));
}

static ivyc_tensor *roll(struct graph *g, ivyc_tensor *x) {
    int axis = any_axis(g, x), shift = choose(g, 7) - 3;
    return listed(g, ivyc_roll(x, IVYC_INTS(shift), IVYC_INTS(axis)), "roll(v%d, %d, axis %d)",
                  name(g, x), shift, axis);
}

static ivyc_tensor *join(struct graph *g, ivyc_tensor *x) {
    int axis = any_axis(g, x), count = 2 + choose(g, 2), own = choose(g, count);
    struct shape shape = {.rank = rank_of(x)};
    for (int i = 0; i < shape.rank; i++) shape.lengths[i] = ivyc_dim(x, i);
    ivyc_tensor *parts[3] = {x, x, x};
    for (int i = 0; i < count; i++) {
        shape.lengths[axis] = choose(g, 4);
        if (i != own) parts[i] = spread(g, partner(g, ints_of(&shape)), ints_of(&shape));
    }
    return listed(g, ivyc_concatenate(parts, count, axis), "concatenate(%d of v%d v%d v%d, %d)",
                  count, name(g, parts[0]), name(g, parts[1]), name(g, parts[2]), axis);
}

static ivyc_tensor *combine(struct graph *g, ivyc_tensor *x) {
#define NAMED(function)                                                                            \
    { ivyc_##function, #function }
    static const struct {
        ivyc_tensor *(*call)(const ivyc_tensor *, const ivyc_tensor *);
        const char *name;
    } all[] = {NAMED(add),     NAMED(sub),     NAMED(add),  NAMED(mul),   NAMED(div),
               NAMED(minimum), NAMED(maximum), NAMED(less), NAMED(equal), NAMED(logical_or)};
    int which = choose(g, is_wild(g) ? COUNT(all) : 4);
    ivyc_tensor *y = partner(g, ivyc_shape(x));
    /* Adding zero makes every zero positive. */
    if (all[which].call == ivyc_div)
        y = listed(g, ivyc_add(y, ivyc_scalar(0)), "add(v%d, 0.0)", name(g, y));
    return listed(g, all[which].call(x, y), "%s(v%d, v%d)", all[which].name, name(g, x),
                  name(g, y));
}

static ivyc_tensor *apply(struct graph *g, ivyc_tensor *x) {
    static const struct {
        ivyc_tensor *(*call)(const ivyc_tensor *);
        const char *name;
    } all[] = {NAMED(neg),  NAMED(abs),      NAMED(sqrt),  NAMED(floor),        NAMED(square),
               NAMED(sign), NAMED(isfinite), NAMED(round), NAMED(stop_gradient)};
    int which = choose(g, COUNT(all));
    /* An integer's root is taken of its float32, which ref does not round first. */
    if (all[which].call == ivyc_sqrt && ivyc_get_dtype(x) < IVYC_FLOAT32)
        x = cast(g, x, IVYC_FLOAT64);
    return listed(g, all[which].call(x), "%s(v%d)", all[which].name, name(g, x));
}

/* At no whole number within 8 is either of these near a tie. */
static ivyc_tensor *call_math(struct graph *g, ivyc_tensor *x) {
    x = tamed(g, x, 8, true);
    ivyc_tensor *y = one_in(g, 2) ? ivyc_tanh(x) : ivyc_sin(x);
    return listed(g, ivyc_round(ivyc_mul(y, ivyc_scalar(4))), "round(4 * math(v%d))", name(g, x));
}

static ivyc_tensor *pick(struct graph *g, ivyc_tensor *x) {
    ivyc_tensor *test = partner(g, ivyc_shape(x)), *y = partner(g, ivyc_shape(x));
    return listed(g, ivyc_where(ivyc_greater(test, ivyc_scalar_int(0)), x, y),
                  "where(v%d > 0, v%d, v%d)", name(g, test), name(g, x), name(g, y));
}

static ivyc_tensor *convert(struct graph *g, ivyc_tensor *x) {
    if (!one_in(g, 4)) return cast(g, x, IVYC_BOOL + choose(g, IVYC_FLOAT64));
    x = take_part(g, cast(g, x, IVYC_FLOAT16 + choose(g, IVYC_UINT64 - IVYC_FLOAT64)));
    return cast(g, one_in(g, 2) && rank_of(x) > 0 ? roll(g, x) : x, IVYC_FLOAT64);
}

/* Stencils mostly keep their first axis, along which steps are tiled. */
static int choose_axes(struct graph *g, const ivyc_tensor *x, struct shape *axes) {
    int bits = 0;
    for (int axis = 0; axis < rank_of(x); axis++) {
        if (axis == 0 ? !is_wild(g) : one_in(g, 2)) continue;
        axes->lengths[axes->rank++] = axis;
        bits |= 1 << axis;
    }
    return bits;
}

static ivyc_tensor *reduce(struct graph *g, ivyc_tensor *x) {
    static const struct {
        ivyc_tensor *(*call)(const ivyc_tensor *, ivyc_ints, bool);
        const char *name;
    } all[] = {NAMED(reduce_sum), NAMED(reduce_sum), NAMED(reduce_mean), NAMED(reduce_prod),
               NAMED(reduce_min), NAMED(reduce_max), NAMED(reduce_all),  NAMED(reduce_any)};
    struct shape axes = {0};
    int which = choose(g, COUNT(all)), bits = choose_axes(g, x, &axes);
    if (which < 4 && (ivyc_get_dtype(x) >= IVYC_FLOAT32 || which == 2))
        x = tamed(g, x, which == 3 ? 1 : 8, is_wild(g));
    bool keeps = !is_wild(g);
    return listed(g, all[which].call(x, ints_of(&axes), keeps), "%s(v%d, bits %d)", all[which].name,
                  name(g, x), bits);
}

static ivyc_tensor *center(struct graph *g, ivyc_tensor *x) {
    ivyc_tensor *y = reduce(g, x);
    return listed(g, ivyc_sub(x, y), "sub(v%d, v%d)", name(g, x), name(g, y));
}

/* What to write to a part of x: often that part changed, or another that overlaps it. */
static ivyc_tensor *filler(struct graph *g, ivyc_tensor *x, const char *index) {
    ivyc_tensor *part = slice(g, x, index);
    if (!part || one_in(g, 2)) return part ? combine(g, part) : NULL;
    return one_in(g, 2) ? fitted(g, x, ivyc_shape(part)) : partner(g, ivyc_shape(part));
}

static ivyc_tensor *set_parts(struct graph *g, ivyc_tensor *x) {
    for (int left = 1 + choose(g, 3); left > 0 && x; left--) {
        char index[INDEX_BYTES] = "";
        choose_part(g, x, index);
        ivyc_tensor *y = filler(g, x, index);
        x = listed(g, ivyc_set_slice(x, y, "%s", index), "set_slice(v%d, v%d, %s)", name(g, x),
                   name(g, y), index);
    }
    return x;
}

static ivyc_tensor *assign_whole(struct graph *g, ivyc_tensor *variable, ivyc_tensor *y) {
    if (ivyc_get_dtype(y) != ivyc_get_dtype(variable)) y = cast(g, y, ivyc_get_dtype(variable));
    if (!one_in(g, 2) || ivyc_size(y) != ivyc_size(variable))
        y = spread(g, y, ivyc_shape(variable));
    if (ivyc_assign(variable, y) != IVYC_OK) return NULL;
    return listed(g, variable, "assign(v%d, v%d)", name(g, variable), name(g, y));
}

static ivyc_tensor *assign(struct graph *g, ivyc_tensor *x) {
    if (g->is_pure) return NULL;
    int which = choose(g, VARIABLES), way = choose(g, 8);
    ivyc_tensor *variable = g->variables[which], *other = g->variables[(which + 1) % VARIABLES];
    if (way == 0) {
        ivyc_tensor *old = slice(g, variable, "...");
        assign_whole(g, variable, other);
        return assign_whole(g, other, old);
    }
    if (way == 1 || (way < 5 && g->family == PIPELINE))
        return assign_whole(g, variable, fitted(g, x, ivyc_shape(variable)));
    if (way < 4) return assign_whole(g, variable, combine(g, variable));
    char index[INDEX_BYTES] = "";
    choose_part(g, variable, index);
    ivyc_tensor *y = filler(g, variable, index);
    if (ivyc_assign_slice(variable, y, "%s", index) != IVYC_OK) return NULL;
    return listed(g, variable, "assign_slice(v%d, v%d, %s)", name(g, variable), name(g, y), index);
}

/* Neighbours along one axis, subtracted and padded back to x's shape. */
static ivyc_tensor *smooth(struct graph *g, ivyc_tensor *x) {
    int axis = one_in(g, 3) ? any_axis(g, x) : 0, reach = 1 + choose(g, 3);
    if (rank_of(x) == 0 || ivyc_dim(x, axis) <= reach) return NULL;
    ivyc_tensor *turned = ivyc_swapaxes(x, 0, axis);
    ivyc_tensor *y = ivyc_sub(ivyc_slice(turned, "%d:", reach), ivyc_slice(turned, ":-%d", reach));
    int64_t widths[2 * MOST_AXES] = {0}, before = choose(g, reach + 1);
    widths[2 * (size_t)axis] = before;
    widths[2 * (size_t)axis + 1] = reach - before;
    y = ivyc_zero_pad(ivyc_swapaxes(y, 0, axis), (ivyc_ints){widths, 2 * rank_of(x)});
    return listed(g, y, "padded_difference(v%d, axis %d, reach %d, %d before)", name(g, x), axis,
                  reach, (int)before);
}

static ivyc_tensor *count_along(struct graph *g, ivyc_tensor *x) {
    if (rank_of(x) == 0) return NULL;
    ivyc_tensor *y = ivyc_arange(-2, (double)ivyc_dim(x, -1) - 2, 1, IVYC_INT32);
    return listed(g, ivyc_add(x, y), "add(v%d, arange(-2...))", name(g, x));
}

/* With ones on the diagonal and zeros on one side, it is solved in whole numbers. */
static ivyc_tensor *solve(struct graph *g, ivyc_tensor *x) {
    if (!g->calls) return NULL;
    x = tamed(g, x, 8, false);
    ivyc_tensor *band = tamed(g, partner(g, ivyc_shape(x)), 1, false), *zero = ivyc_zeros_like(x);
    bool lower = one_in(g, 2);
    return listed(
        g, ivyc_solve_tridiagonal(lower ? band : zero, ivyc_ones_like(x), lower ? zero : band, x),
        "solve(%s v%d, v%d)", lower ? "lower" : "upper", name(g, band), name(g, x));
}

static ivyc_tensor *call_library(struct graph *g, ivyc_tensor *x) {
    if (!g->calls || rank_of(x) == 0 || ivyc_size(x) == 0) return NULL;
    int axis = any_axis(g, x), way = choose(g, g->family == SMALL ? 6 : 4);
    if (way == 0 && !g->is_pure) {
        ivyc_tensor *draw = ivyc_random_uniform(-2, 2, ivyc_shape(x), IVYC_FLOAT32);
        return listed(g, ivyc_add(x, draw), "add(v%d, random_uniform)", name(g, x));
    }
    if (way == 1) {
        int64_t length = ivyc_dim(x, axis);
        ivyc_tensor *places =
            g->is_pure
                ? ivyc_floor_div(ivyc_arange(0, (double)length, 1, IVYC_INT64), ivyc_scalar_int(2))
                : ivyc_randint(0, length, IVYC_INTS(length), IVYC_INT64);
        return listed(g, ivyc_gather(x, places, axis), "gather(v%d, randint, %d)", name(g, x),
                      axis);
    }
    if (way == 4) return listed(g, ivyc_argmax(x, axis), "argmax(v%d, %d)", name(g, x), axis);
    x = tamed(g, x, 8, false);
    if (one_in(g, 2)) x = turn(g, x);
    if (way < 4) return listed(g, ivyc_cumsum(x, axis), "cumsum(v%d, %d)", name(g, x), axis);
    return listed(g, ivyc_matmul(x, ivyc_swapaxes(x, -1, rank_of(x) > 1 ? -2 : -1)),
                  "matmul(v%d, its transpose)", name(g, x));
}

static bool is_usable(const struct graph *g, const ivyc_tensor *x) {
    return x && rank_of(x) <= MOST_AXES && ivyc_size(x) <= (g->family == SMALL ? 6000 : 400000);
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    static move *const linear[] = {take_part, turn, regroup, stretch, pad, roll, smooth};
    struct graph *g = user;
    ivyc_tensor *x = xs[0];
    for (int left = 3; left > 0; left--) {
        ivyc_tensor *y = linear[choose(g, COUNT(linear))](g, x);
        if (is_usable(g, y)) x = y;
    }
    return ivyc_reduce_sum(ivyc_mul(x, x), IVYC_ALL_AXES, false);
}

static ivyc_tensor *differentiate(struct graph *g, ivyc_tensor *x) {
    ivyc_tensor *gradient;
    x = tamed(g, x, 8, false);
    if (ivyc_execute_with_gradients(loss, g, &x, 1, NULL, &gradient) != IVYC_OK) return NULL;
    return listed(g, gradient, "gradient of the squares of the last, by v%d", name(g, x));
}

/* Nothing is computed from this, so its rounding cannot grow. */
static ivyc_tensor *inexact(struct graph *g, ivyc_tensor *x) {
    struct shape axes = {0};
    int bits = choose_axes(g, x, &axes);
    ivyc_tensor *y = cast(g, x, IVYC_FLOAT64);
    y = one_in(g, 2) ? ivyc_reduce_sum(ivyc_abs(ivyc_tanh(y)), ints_of(&axes), false)
                     : ivyc_reduce_std(tamed(g, y, 8, true), ints_of(&axes), false, 0);
    return listed(g, y, "sum of |tanh|, or std(v%d, bits %d)", name(g, x), bits);
}

void play(struct graph *g, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    static const struct {
        move *make;
        int weights[FAMILIES];
    } moves[] = {{take_part, {5, 4, 1}}, {turn, {3, 1, 0}},         {regroup, {3, 1, 0}},
                 {stretch, {2, 0, 0}},   {pad, {2, 2, 1}},          {roll, {1, 1, 0}},
                 {join, {2, 2, 0}},      {combine, {9, 12, 6}},     {apply, {3, 1, 0}},
                 {call_math, {1, 4, 3}}, {pick, {2, 2, 0}},         {convert, {3, 1, 0}},
                 {reduce, {5, 3, 0}},    {center, {1, 1, 2}},       {set_parts, {4, 4, 2}},
                 {assign, {6, 5, 2}},    {smooth, {1, 10, 10}},     {count_along, {1, 1, 1}},
                 {solve, {1, 3, 2}},     {call_library, {3, 1, 0}}, {differentiate, {1, 1, 0}}};
    g->scalar = listed(g, inputs[INPUTS - 1], "the scalar input");
    for (int i = 0; i < VARIABLES; i++)
        g->values[g->num_values++] = listed(g, g->variables[i], "variable %d", i);
    for (int i = 0; i < INPUTS - 1; i++)
        g->values[g->num_values++] = listed(g, inputs[i], "input %d", i);

    int total = 0;
    for (int i = 0; i < COUNT(moves); i++) total += moves[i].weights[g->family];
    for (int left = 4 + choose(g, g->family == STENCIL ? 40 : 18); left > 0; left--) {
        int which = 0;
        for (int lot = choose(g, total); lot >= moves[which].weights[g->family]; which++)
            lot -= moves[which].weights[g->family];
        ivyc_tensor *x = g->family == PIPELINE ? g->values[g->num_values - 1] : any_value(g);
        for (int tries = 0; tries < 3 && ivyc_size(x) < (g->family == SMALL ? 2 : 4096); tries++)
            x = any_value(g);
        ivyc_tensor *y = moves[which].make(g, x);
        if (is_usable(g, y)) g->values[g->num_values++] = y;
    }
    outputs[0] = g->values[g->num_values - 1];
    for (int i = 1; i < OUTPUTS; i++) outputs[i] = one_in(g, 3) ? outputs[0] : any_value(g);
    if (one_in(g, 4)) outputs[1] = partner(g, ivyc_shape(outputs[1]));
    outputs[OUTPUTS - 1] = inexact(g, outputs[OUTPUTS - 1]);
    for (int i = 0; i < OUTPUTS && g->listing; i++)
        fprintf(g->listing, "output %d is v%d\n", i, name(g, outputs[i]));
}
