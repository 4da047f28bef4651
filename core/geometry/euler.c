/* Euler angles. Turning about the fixed axes gives the transpose of what the negated angles give
 * about the moving axes, so one formula serves for both. */
#include "core/geometry/components.h"
#include "core/linalg/matrices.h"

#include <string.h>

/* A formula's setting holds these bytes. */
union order {
    struct {
        uint8_t count, is_fixed, axes[3];
    };
    int64_t setting;
};

static bool read_order(const char *text, size_t fewest, union order *order) {
    if (!text) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the order of the axes is NULL");
    size_t count = strnlen(text, 4);
    bool is_fixed = strspn(text, "xyz") == count;
    if (count < fewest || count > 3 || !(is_fixed || strspn(text, "XYZ") == count))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the order '%.20s' is unknown; give %s letters, all from \"XYZ\" for the "
                          "moving axes or all from \"xyz\" for the fixed ones",
                          text, fewest < 3 ? "1 to 3" : "3");
    order->setting = 0;
    order->count = (uint8_t)count;
    order->is_fixed = is_fixed;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && text[i] == text[i - 1])
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                              "the order '%s' turns about one axis twice in a row", text);
        order->axes[i] = (uint8_t)(text[i] - (is_fixed ? 'x' : 'X'));
    }
    return true;
}

static int place(union order order, int row, int column) {
    return order.is_fixed ? 3 * column + row : 3 * row + column;
}

/* a x + b y, where x and y may be IVYC_NONE for zero. */
static component mix(component a, component x, component b, component y) {
    if (is_none(x)) return is_none(y) ? y : ivyc_mul(b, y);
    return is_none(y) ? ivyc_mul(a, x) : ivyc_add(ivyc_mul(a, x), ivyc_mul(b, y));
}

static void matrix_formula(struct components *c) {
    union order order = {.setting = c->setting};
    for (int i = 0; i < 9; i++) c->out[i] = i % 4 == 0 ? ivyc_scalar(1) : IVYC_NONE;
    for (int turn = 0; turn < order.count; turn++) {
        component cosine = ivyc_cos(c->in[0][turn]), sine = ivyc_sin(c->in[0][turn]);
        component sines[] = {sine, ivyc_neg(sine)};
        for (int row = 0; row < 3; row++) {
            component *next = &c->out[place(order, row, (order.axes[turn] + 1) % 3)],
                      *last = &c->out[place(order, row, (order.axes[turn] + 2) % 3)], old = *next;
            *next = mix(cosine, old, sines[order.is_fixed], *last);
            *last = mix(cosine, *last, sines[!order.is_fixed], old);
        }
    }
    for (int i = 0; i < 9; i++)
        if (is_none(c->out[i])) c->out[i] = ivyc_scalar(0);
}

static const struct item angle_items[] = {
    {"angles", 1, {1}}, {"angles", 1, {2}}, {"angles", 1, {3}}};

static const ivyc_tensor *euler_to_matrix(const ivyc_tensor *angles, const char *text) {
    static const struct item_function functions[] = {
        {matrix_formula, &matrix_item, {&angle_items[0]}},
        {matrix_formula, &matrix_item, {&angle_items[1]}},
        {matrix_formula, &matrix_item, {&angle_items[2]}}};
    union order order;
    return read_order(text, 1, &order)
               ? apply_to_items(&functions[order.count - 1], &angles, order.setting)
               : NULL;
}

ivyc_tensor *ivyc_euler_to_matrix(const ivyc_tensor *angles, const char *order) {
    return TENSOR_CALL(euler_to_matrix(angles, order), angles);
}

static component negated_if(bool negates, component x) { return negates ? ivyc_neg(x) : x; }

/* The row of the first axis gives the last two angles. Undoing the third turn then leaves the first
 * in the column of the second axis. Near gimbal lock the third angle is mostly rounding error, and
 * this way the first makes up for it. */
static void angles_formula(struct components *c) {
    enum { LOCK_EPSILONS = 16 };
    union order order = {.setting = c->setting};
    int i = order.axes[0], j = order.axes[1], k = 3 - i - j;
    bool repeats = order.axes[2] == i, is_odd = (j != (i + 1) % 3) != order.is_fixed;
    component m[3][3];
    for (int entry = 0; entry < 9; entry++)
        m[entry / 3][entry % 3] = c->in[0][place(order, entry / 3, entry % 3)];

    /* These are the third angle's cosine and sine, both times `radius`. */
    component cosine = repeats ? negated_if(is_odd, m[i][k]) : m[i][i],
              sine = repeats ? m[i][j] : negated_if(!is_odd, m[i][j]);
    double least = LOCK_EPSILONS * epsilon_of(m[i][i]);
    /* Some entries take no part, but a NaN in one must not be lost. */
    component total = c->in[0][0];
    for (int entry = 1; entry < 9; entry++) total = ivyc_add(total, c->in[0][entry]);
    cosine = ivyc_where(ivyc_isnan(total), ivyc_scalar(NAN), cosine);
    component square = ivyc_add(ivyc_square(cosine), ivyc_square(sine)),
              is_locked = ivyc_less(square, ivyc_scalar(least * least));
    component radius = zero_where(is_locked, ivyc_sqrt(unless_chosen(is_locked, square)));
    cosine = ivyc_where(is_locked, ivyc_scalar(1), cosine);
    sine = zero_where(is_locked, sine);

    int other = repeats ? k : i;
    component undoing = negated_if(is_odd != repeats, sine);
    c->out[0] = ivyc_atan2(negated_if(is_odd, mix(cosine, m[k][j], undoing, m[k][other])),
                           mix(cosine, m[j][j], undoing, m[j][other]));
    c->out[1] =
        repeats ? ivyc_atan2(radius, m[i][i]) : ivyc_atan2(negated_if(is_odd, m[i][k]), radius);
    c->out[2] = ivyc_atan2(sine, cosine);
}

static const ivyc_tensor *matrix_to_euler(const ivyc_tensor *matrix, const char *text) {
    static const struct item_function function = {angles_formula, &angle_items[2], {&matrix_item}};
    union order order;
    return read_order(text, 3, &order) ? apply_to_items(&function, &matrix, order.setting) : NULL;
}

ivyc_tensor *ivyc_matrix_to_euler(const ivyc_tensor *matrix, const char *order) {
    return TENSOR_CALL(matrix_to_euler(matrix, order), matrix);
}
