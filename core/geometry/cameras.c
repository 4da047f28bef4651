/* The pinhole camera. A formula's setting is the number of the camera's columns. */
#include "core/functions/views.h"
#include "core/geometry/components.h"

static const struct item camera_items[] = {{"cameras", 2, {3, 3}}, {"cameras", 2, {3, 4}}},
                         point_item = {"points", 1, {3}}, pixel_item = {"pixels", 1, {2}},
                         depth_item = {"depths", 0, {0}};

/* `functions` has one for each kind of camera. */
static const ivyc_tensor *apply_for_camera(const struct item_function functions[2],
                                           const ivyc_tensor *const *operands) {
    const ivyc_tensor *camera = operands[0];
    int64_t columns =
        rank_of(camera) >= 2 && length_of(camera, -2) == 3 ? length_of(camera, -1) : 0;
    if (columns != 3 && columns != 4)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "the camera has shape %s, which ends in neither (3, 3) nor (3, 4)",
                         SHAPE_TEXT(camera));
    return apply_to_items(&functions[columns - 3], operands, columns);
}

static void project_formula(struct components *c) {
    component seen[3];
    for (int i = 0; i < 3; i++) {
        const component *row = c->in[0] + i * c->setting;
        seen[i] = dot(row, c->in[1], 3);
        if (c->setting == 4) seen[i] = ivyc_add(seen[i], row[3]);
    }
    for (int i = 0; i < 2; i++) c->out[i] = ivyc_div(seen[i], seen[2]);
}

ivyc_tensor *ivyc_project(const ivyc_tensor *camera, const ivyc_tensor *points) {
    static const struct item_function functions[] = {
        {project_formula, &pixel_item, {&camera_items[0], &point_item}},
        {project_formula, &pixel_item, {&camera_items[1], &point_item}}};
    return TENSOR_CALL(apply_for_camera(functions, TENSORS(camera, points)), camera, points);
}

static void unproject_formula(struct components *c) {
    component square[9], cofactors[9], seen[3], depth = c->in[2][0];
    for (int i = 0; i < 3; i++) {
        const component *row = c->in[0] + i * c->setting;
        for (int j = 0; j < 3; j++) square[3 * i + j] = row[j];
        seen[i] = i < 2 ? ivyc_mul(c->in[1][i], depth) : depth;
        if (c->setting == 4) seen[i] = ivyc_sub(seen[i], row[3]);
    }
    component determinant = find_cofactors(square, cofactors), inverse[3];
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) inverse[i] = ivyc_div(cofactors[3 * i + j], determinant);
        c->out[j] = dot(inverse, seen, 3);
    }
}

ivyc_tensor *ivyc_unproject(const ivyc_tensor *camera, const ivyc_tensor *pixels,
                            const ivyc_tensor *depths) {
    static const struct item_function functions[] = {
        {unproject_formula, &point_item, {&camera_items[0], &pixel_item, &depth_item}},
        {unproject_formula, &point_item, {&camera_items[1], &pixel_item, &depth_item}}};
    return TENSOR_CALL(apply_for_camera(functions, TENSORS(camera, pixels, depths)), camera, pixels,
                       depths);
}

/* A view gives two equations e . (point, 1) = 0. They do not depend on the camera's scale. */
static void equations_formula(struct components *c) {
    const component *last = c->in[0] + 8;
    component factor = reciprocal(ivyc_sqrt(dot(last, last, 3)));
    for (int entry = 0; entry < 8; entry++)
        c->out[entry] = ivyc_mul(
            ivyc_sub(ivyc_mul(c->in[1][entry / 4], last[entry % 4]), c->in[0][entry]), factor);
}

static component over_equations(component a, component b) {
    return ivyc_reduce_sum(ivyc_mul(a, b), IVYC_INTS(-2, -1), true);
}

/* Least squares by modified Gram-Schmidt, since the normal equations would square the condition
 * number, which is large for a distant point. */
static const ivyc_tensor *solve_equations(const ivyc_tensor *equations) {
    component columns[4], shares[3][4], point[3];
    for (int j = 0; j < 4; j++) columns[j] = entry_along(equations, -1, j);
    for (int k = 0; k < 3; k++) {
        component square = over_equations(columns[k], columns[k]);
        for (int j = k + 1; j < 4; j++) {
            shares[k][j] = ivyc_div(over_equations(columns[k], columns[j]), square);
            if (k < 2) columns[j] = ivyc_sub(columns[j], ivyc_mul(shares[k][j], columns[k]));
        }
    }
    for (int k = 2; k >= 0; k--) {
        point[k] = ivyc_neg(shares[k][3]);
        for (int j = k + 1; j < 3; j++)
            point[k] = ivyc_sub(point[k], ivyc_mul(shares[k][j], point[j]));
    }
    return entry_along(ivyc_concatenate((ivyc_tensor *const *)point, 3, -1), -2, 0);
}

static const ivyc_tensor *triangulate(const ivyc_tensor *cameras, const ivyc_tensor *pixels) {
    static const struct item equations = {"equations", 2, {2, 4}};
    static const struct item_function function = {
        equations_formula, &equations, {&camera_items[1], &pixel_item}};
    if (rank_of(cameras) < 3 || rank_of(pixels) < 2 || length_of(cameras, -3) < 2 ||
        length_of(cameras, -3) != length_of(pixels, -2))
        return FAIL_NULL(
            IVYC_ERROR_SHAPE,
            "cameras %s and pixels %s do not have the shapes [..., N, 3, 4] and [..., N, 2], "
            "with N at least 2",
            SHAPE_TEXT(cameras), SHAPE_TEXT(pixels));
    return solve_equations(apply_to_items(&function, TENSORS(cameras, pixels), 0));
}

ivyc_tensor *ivyc_triangulate(const ivyc_tensor *cameras, const ivyc_tensor *pixels) {
    return TENSOR_CALL(triangulate(cameras, pixels), cameras, pixels);
}
