/* The residuals of a bundle adjustment, and their sparse Jacobian. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

/* The inputs. A feature is where a point was seen in a camera's image. From WEIGHTS on, they have a
 * row for each such observation. */
enum { CAMERAS, POINTS, WEIGHTS, FEATURES, CAMERA_INDICES, POINT_INDICES, NUM_INPUTS };

/* A camera is a rotation vector, a position, a focal length, a principal point and two coefficients
 * of radial distortion. A reprojection error depends on a camera, a point and a weight. */
enum { CAMERA_SIZE = 11, POINT_SIZE = 3, ROW_SIZE = CAMERA_SIZE + POINT_SIZE + 1 };

/* The Jacobian in compressed sparse rows: two for each observation, and then one for each weight.
 * Its columns are those of the cameras, the points and the weights, in that order. */
enum { ROW_STARTS, COLUMNS, VALUES, NUM_PARTS };

/* Rodrigues' formula. It takes a rotation vector and a point. */
static ivyc_status rotate(const array *inputs, array *rotated, void *user) {
    (void)user;
    array angle = ivyc_sqrt(sum_of_squares(inputs[0])), axis = divide(inputs[0], angle);
    array point = inputs[1], along = mul(axis, total(mul(axis, point)));
    rotated[0] = add(along, add(mul(ivyc_cos(angle), sub(point, along)),
                                mul(ivyc_sin(angle), ivyc_cross(axis, point))));
    return status_of(rotated, 1);
}

/* The same to first order, for the zero vector, which has no axis. */
static ivyc_status rotate_slightly(const array *inputs, array *rotated, void *user) {
    (void)user;
    rotated[0] = add(inputs[1], ivyc_cross(inputs[0], inputs[1]));
    return status_of(rotated, 1);
}

/* It takes one camera, point, weight and feature. */
static ivyc_status reprojection_error(const array *inputs, array *error, void *user) {
    array camera = inputs[CAMERAS], rotation = ivyc_slice(camera, ":3"), seen;
    ivyc_status status =
        ivyc_cond(ivyc_greater(sum_of_squares(rotation), ivyc_scalar(0)),
                  IVYC_FUNCTION(rotate, user, 2, 1), IVYC_FUNCTION(rotate_slightly, user, 2, 1),
                  IVYC_LIST(rotation, sub(inputs[POINTS], ivyc_slice(camera, "3:6"))), &seen);
    if (status != IVYC_OK) return status;

    array flat = divide(ivyc_slice(seen, ":2"), ivyc_slice(seen, "2")), r2 = sum_of_squares(flat);
    array distortion =
        plus(1, mul(r2, add(ivyc_slice(camera, "9"), mul(r2, ivyc_slice(camera, "10")))));
    array pixel =
        add(mul(flat, mul(distortion, ivyc_slice(camera, "6"))), ivyc_slice(camera, "7:9"));
    error[0] = mul(inputs[WEIGHTS], sub(pixel, inputs[FEATURES]));
    return status_of(error, 1);
}

static ivyc_status weight_error(const array *weight, array *error, void *user) {
    (void)user;
    error[0] = minus(1, ivyc_square(weight[0]));
    return status_of(error, 1);
}

/* Both errors of one observation. */
static ivyc_status errors(const array *inputs, array *outputs, void *user) {
    ivyc_status status = reprojection_error(inputs, &outputs[0], user);
    return status == IVYC_OK ? weight_error(&inputs[WEIGHTS], &outputs[1], user) : status;
}

/* The derivatives of those errors: a block [2, ROW_SIZE], and a number. */
static ivyc_status derivatives(const array *inputs, array *outputs, void *user) {
    array blocks[3];
    ivyc_status status = ivyc_jacobian(IVYC_FUNCTION(reprojection_error, user, 4, 1), inputs,
                                       IVYC_INTS(CAMERAS, POINTS, WEIGHTS), NULL, blocks);
    if (status != IVYC_OK) return status;
    blocks[WEIGHTS] = ivyc_expand_dims(blocks[WEIGHTS], 1);
    outputs[0] = ivyc_concatenate(blocks, 3, 1);
    return reverse_gradient(IVYC_FUNCTION(weight_error, user, 1, 1), &inputs[WEIGHTS], &outputs[1]);
}

static ivyc_status for_each_observation(ivyc_fn fn, const array *inputs, array *outputs) {
    array cameras = ivyc_gather(inputs[CAMERAS], inputs[CAMERA_INDICES], 0);
    array points = ivyc_gather(inputs[POINTS], inputs[POINT_INDICES], 0);
    return ivyc_vmap(IVYC_FUNCTION(fn, NULL, 4, 2),
                     IVYC_LIST(cameras, points, inputs[WEIGHTS], inputs[FEATURES]),
                     IVYC_INTS(0, 1, 2, 3), outputs);
}

static ivyc_status objective(const array *inputs, array *outputs, void *user) {
    (void)user;
    return for_each_observation(errors, inputs, outputs);
}

static array range(int64_t start, int64_t stop, int64_t step) {
    return ivyc_arange((double)start, (double)stop, (double)step, IVYC_INT32);
}

/* The columns [count, size] of the chosen rows of a table, whose own columns start at `first`. */
static array columns_of(array chosen, int64_t first, int64_t size) {
    return add(mul(ivyc_expand_dims(chosen, 1), ivyc_scalar_int(size)),
               range(first, first + size, 1));
}

static array join_flat(array a, array b) {
    return ivyc_concatenate(
        IVYC_TENSORS(ivyc_reshape(a, IVYC_INTS(-1)), ivyc_reshape(b, IVYC_INTS(-1))), 0);
}

static ivyc_status jacobian(const array *inputs, array *parts, void *user) {
    (void)user;
    array values[2];
    ivyc_status status = for_each_observation(derivatives, inputs, values);
    if (status != IVYC_OK) return status;
    parts[VALUES] = join_flat(values[0], values[1]);

    int64_t p = ivyc_size(inputs[WEIGHTS]), first_point = ivyc_size(inputs[CAMERAS]);
    array of_weights = columns_of(range(0, p, 1), first_point + ivyc_size(inputs[POINTS]), 1);
    array of_row = ivyc_concatenate(
        IVYC_TENSORS(columns_of(inputs[CAMERA_INDICES], 0, CAMERA_SIZE),
                     columns_of(inputs[POINT_INDICES], first_point, POINT_SIZE), of_weights),
        1);
    parts[COLUMNS] = join_flat(ivyc_repeat(of_row, IVYC_INTS(2), 0), of_weights);

    int64_t in_blocks = 2 * p * ROW_SIZE;
    parts[ROW_STARTS] =
        join_flat(range(0, in_blocks, ROW_SIZE), range(in_blocks, in_blocks + p + 1, 1));
    return status_of(parts, NUM_PARTS);
}

/* Real copies, as the eval forbids saving work because they are all the same. */
static array copies(array row, ivyc_ints shape) {
    return ivyc_contiguous(ivyc_broadcast_to(row, shape));
}

/* The input gives one camera, point, weight and feature, and how many there are of each. */
static bool read_problem(const json_t *input, array *inputs) {
    int64_t n, m, p;
    if (!read_count(input, "n", 1, &n) || !read_count(input, "m", 1, &m) ||
        !read_count(input, "p", 1, &p))
        return false;
    inputs[CAMERAS] =
        copies(read_tensor(input, "cam", IVYC_INTS(CAMERA_SIZE)), IVYC_INTS(n, CAMERA_SIZE));
    inputs[POINTS] =
        copies(read_tensor(input, "x", IVYC_INTS(POINT_SIZE)), IVYC_INTS(m, POINT_SIZE));
    inputs[WEIGHTS] = copies(read_tensor(input, "w", IVYC_RANK0), IVYC_INTS(p));
    inputs[FEATURES] = copies(read_tensor(input, "feat", IVYC_INTS(2)), IVYC_INTS(p, 2));
    inputs[CAMERA_INDICES] = ivyc_floormod(range(0, p, 1), ivyc_scalar_int(n));
    inputs[POINT_INDICES] = ivyc_floormod(range(0, p, 1), ivyc_scalar_int(m));
    return status_of(inputs, NUM_INPUTS) == IVYC_OK;
}

json_t *ba_objective(const struct request *request) {
    array inputs[NUM_INPUTS], outputs[2];
    if (!read_problem(request->input, inputs) ||
        run_timed(request, IVYC_FUNCTION(objective, NULL, NUM_INPUTS, 2), inputs, outputs) !=
            IVYC_OK)
        return NULL;
    return json_pack("{s:{s:o, s:I}, s:{s:o, s:I}}", "reproj_error", "elements",
                     tensor_to_json(ivyc_slice(outputs[0], "0")), "repeated",
                     (json_int_t)ivyc_dim(outputs[0], 0), "w_err", "element",
                     tensor_to_json(ivyc_slice(outputs[1], "0")), "repeated",
                     (json_int_t)ivyc_dim(outputs[1], 0));
}

/* The eval asks for as many elements as one observation has, and the last. */
static json_t *sample(array part) {
    return tensor_to_json(join_flat(ivyc_slice(part, ":%d", 2 * ROW_SIZE), ivyc_slice(part, "-1")));
}

json_t *ba_jacobian(const struct request *request) {
    array inputs[NUM_INPUTS], parts[NUM_PARTS];
    ivyc_function f = IVYC_FUNCTION(jacobian, NULL, NUM_INPUTS, NUM_PARTS);
    if (!read_problem(request->input, inputs) || run_timed(request, f, inputs, parts) != IVYC_OK)
        return NULL;
    return json_pack("{s:o, s:o, s:o}", "rows", sample(parts[ROW_STARTS]), "cols",
                     sample(parts[COLUMNS]), "vals", sample(parts[VALUES]));
}
