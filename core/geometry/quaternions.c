/* The algebra of quaternions. */
#include "core/geometry/rotations.h"

static void multiply(const component a[4], const component b[4], component product[4]) {
    cross(a, b, product);
    for (int i = 0; i < 3; i++)
        product[i] = ivyc_add(ivyc_add(ivyc_mul(a[W], b[i]), ivyc_mul(a[i], b[W])), product[i]);
    product[W] = ivyc_sub(ivyc_mul(a[W], b[W]), dot(a, b, 3));
}

static void product_formula(struct components *c) { multiply(c->in[0], c->in[1], c->out); }

ivyc_tensor *ivyc_quaternion_multiply(const ivyc_tensor *a, const ivyc_tensor *b) {
    static const struct item_function function = {
        product_formula, &quaternion_item, {&quaternion_item, &quaternion_item}};
    return ITEM_CALL(&function, a, b);
}

static void inverse_formula(struct components *c) {
    component q[4], scale, square = bring_into_range(c->in[0], q, &scale);
    component factor = ivyc_div(scale, square);
    multiply_each(q, ivyc_neg(factor), 3, c->out);
    c->out[W] = ivyc_mul(q[W], factor);
}

ivyc_tensor *ivyc_quaternion_inverse(const ivyc_tensor *q) {
    static const struct item_function function = {
        inverse_formula, &quaternion_item, {&quaternion_item}};
    return ITEM_CALL(&function, q);
}

static void rotation_formula(struct components *c) {
    component q[4], square = bring_into_range(c->in[0], q, NULL), larger[3], once[3], twice[3];
    multiply_each(q, ivyc_div(ivyc_scalar(2), square), 3, larger);
    cross(larger, c->in[1], once);
    cross(q, once, twice);
    for (int i = 0; i < 3; i++)
        c->out[i] = ivyc_add(c->in[1][i], ivyc_add(ivyc_mul(q[W], once[i]), twice[i]));
}

ivyc_tensor *ivyc_quaternion_rotate(const ivyc_tensor *q, const ivyc_tensor *vectors) {
    static const struct item_function function = {
        rotation_formula, &vector_item, {&quaternion_item, &vector_item}};
    return ITEM_CALL(&function, q, vectors);
}

/* a exp(t log(a^-1 b)), which is smooth where a and b are the same. */
static void slerp_formula(struct components *c) {
    component a[4], b[4], back[4], between[4], turn[3],
        square = bring_into_range(c->in[0], a, NULL);
    bring_into_range(c->in[1], b, NULL);
    multiply_each(a, reciprocal(ivyc_sqrt(square)), 4, a);
    for (int i = 0; i < 4; i++) back[i] = i == W ? a[i] : ivyc_neg(a[i]);
    multiply(back, b, between);
    logarithm(between, turn);
    multiply_each(turn, c->in[2][0], 3, turn);
    exponential(turn, between);
    multiply(a, between, c->out);
}

ivyc_tensor *ivyc_quaternion_slerp(const ivyc_tensor *a, const ivyc_tensor *b,
                                   const ivyc_tensor *t) {
    static const struct item fraction = {"fractions", 0, {0}};
    static const struct item_function function = {
        slerp_formula, &quaternion_item, {&quaternion_item, &quaternion_item, &fraction}};
    return ITEM_CALL(&function, a, b, t);
}
