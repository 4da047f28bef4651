/* The rotation nearest to a matrix. The SVD gives its value, and it has a gradient rule of its own,
 * since that of the SVD is infinite where singular values repeat. */
#include "core/functions/batching.h"
#include "core/geometry/components.h"
#include "core/linalg/factorisations.h"

static void take_column(const component matrix[9], int j, component column[3]) {
    for (int i = 0; i < 3; i++) column[i] = matrix[3 * i + j];
}

/* U Vh, with the last vector of each replaced by the cross product of its other two. */
static void rotation_formula(struct components *c) {
    component u[3][3], v[3][3];
    for (int k = 0; k < 2; k++) {
        take_column(c->in[0], k, u[k]);
        for (int j = 0; j < 3; j++) v[k][j] = c->in[1][3 * k + j];
    }
    cross(u[0], u[1], u[2]);
    cross(v[0], v[1], v[2]);
    for (int entry = 0; entry < 9; entry++) {
        int i = entry / 3, j = entry % 3;
        c->out[entry] =
            dot(TENSORS(u[0][i], u[1][i], u[2][i]), TENSORS(v[0][j], v[1][j], v[2][j]), 3);
    }
}

static COMPOSITION(compose_nearest) {
    static const struct item_function function = {
        rotation_formula, &matrix_item, {&matrix_item, &matrix_item}};
    struct svd svd = svd_with_any_signs(in[0]);
    out[0] = svd.u ? apply_to_items(&function, TENSORS(svd.u, svd.vh), 0) : NULL;
}

/* Entry (i, j) of a^T b. */
static component column_product(const component a[9], int i, const component b[9], int j) {
    component left[3], right[3];
    take_column(a, i, left);
    take_column(b, j, right);
    return dot(left, right, 3);
}

/* For a matrix A with the nearest rotation R, S = R^T A is symmetric. Keeping it so gives the
 * gradient R [w]x from a cotangent G, where (trace(S) I - S) w is the axial vector of
 * R^T G - G^T R. S is divided by its trace, so that its determinant stays in range. */
static void gradient_formula(struct components *c) {
    const component *r = c->in[1], *g = c->in[2];
    component s[9], cofactors[9], axial[3], w[3];
    for (int entry = 0; entry < 9; entry++)
        s[entry] = column_product(r, entry / 3, c->in[0], entry % 3);
    component trace = ivyc_add(ivyc_add(s[0], s[4]), s[8]);
    for (int entry = 0; entry < 9; entry++)
        s[entry] = ivyc_sub(ivyc_scalar(entry % 4 == 0), ivyc_div(s[entry], trace));
    component divisor = ivyc_mul(find_cofactors(s, cofactors), trace);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        axial[i] = ivyc_sub(column_product(r, k, g, j), column_product(r, j, g, k));
    }
    for (int row = 0; row < 9; row += 3)
        w[row / 3] = ivyc_div(dot(cofactors + row, axial, 3), divisor);
    for (int row = 0; row < 9; row += 3) cross(r + row, w, c->out + row);
}

static bool nearest_gradient(const struct backward_step *step) {
    static const struct item_function function = {
        gradient_formula, &matrix_item, {&matrix_item, &matrix_item, &matrix_item}};
    return GIVE(step, 0,
                apply_to_items(&function,
                               TENSORS(input_of(step, 0), output_of(step, 0), step->cotangents[0]),
                               0));
}

static const struct primitive nearest_primitive = {.name = "nearest_rotation",
                                                   .effects = MAY_FAIL,
                                                   .compose = compose_nearest,
                                                   .gradient = nearest_gradient,
                                                   .reads = READS_BOTH,
                                                   .batch = batch_leading};

static const ivyc_tensor *nearest_rotation(const ivyc_tensor *matrix) {
    if (!check_item(matrix, &matrix_item) || !(matrix = promoted(matrix, NEEDS_REAL))) return NULL;
    return APPLY(tensor_like(matrix), BARE_OP(&nearest_primitive), matrix);
}

ivyc_tensor *ivyc_nearest_rotation(const ivyc_tensor *matrix) {
    return TENSOR_CALL(nearest_rotation(matrix), matrix);
}
