/* Finds where a camera stood, from its picture of a painted wall. Points of known place and colour
 * are projected into the picture, and the pose is moved until the colours there agree. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 128, WAVES = 12, POINTS = 500, STEPS = 200 };

/* A pinhole camera, in pixels, that sees 90 degrees. The wall is the plane z = WALL. */
static const double FOCAL = SIDE / 2.0, MIDDLE = (SIDE - 1) / 2.0, WALL = 2;

/* The rotation's columns are the camera's axes. It looks along the third. */
struct pose {
    ivyc_tensor *rotation, *position;
};

struct evidence {
    ivyc_tensor *points, *colours, *picture;
};

static ivyc_tensor *vector(double x, double y, double z) {
    const double values[] = {x, y, z};
    return ivyc_array(values, sizeof values, IVYC_INTS(3), IVYC_FLOAT64);
}

/* Rodrigues' rotation about a vector, by its length in radians. */
static ivyc_tensor *rotation_about(const ivyc_tensor *turn) {
    ivyc_tensor *angle = ivyc_norm(turn, 2, IVYC_ALL_AXES, false);
    ivyc_tensor *k = ivyc_vector_to_skew_symmetric_matrix(ivyc_div(turn, angle));
    ivyc_tensor *bend = ivyc_mul(ivyc_sub(ivyc_scalar(1), ivyc_cos(angle)), ivyc_matmul(k, k));
    return ivyc_add(ivyc_identity(3, IVYC_RANK0, IVYC_FLOAT64),
                    ivyc_add(ivyc_mul(ivyc_sin(angle), k), bend));
}

/* The point of the wall that each pixel sees, as [SIDE, SIDE, 3]. */
static ivyc_tensor *points_seen(struct pose pose) {
    ivyc_tensor *line = ivyc_arange(-MIDDLE, MIDDLE + 1, 1, IVYC_FLOAT64), *grid[2];
    if (ivyc_meshgrid(IVYC_TENSORS(line, line), IVYC_XY, grid) != IVYC_OK) return NULL;
    ivyc_tensor *ahead = ivyc_full(IVYC_INTS(SIDE, SIDE), ivyc_scalar(FOCAL), IVYC_FLOAT64);
    ivyc_tensor *rays = ivyc_linear(ivyc_stack(IVYC_TENSORS(grid[0], grid[1], ahead), -1),
                                    pose.rotation, IVYC_NONE);
    ivyc_tensor *gap = ivyc_sub(ivyc_scalar(WALL), ivyc_slice(pose.position, "2"));
    return ivyc_add(pose.position, ivyc_mul(rays, ivyc_div(gap, ivyc_slice(rays, "..., 2:"))));
}

/* The wall's paint is a sum of plane waves, each with a tint. */
static ivyc_tensor *paint(const ivyc_tensor *points, const ivyc_tensor *waves,
                          const ivyc_tensor *tints) {
    return ivyc_matmul(ivyc_sin(ivyc_matmul(points, waves)), tints);
}

static struct evidence photograph(struct pose truth) {
    ivyc_tensor *waves = ivyc_random_normal(0, 2, IVYC_INTS(3, WAVES), IVYC_FLOAT64);
    ivyc_tensor *tints = ivyc_random_normal(0, 0.2, IVYC_INTS(WAVES, 3), IVYC_FLOAT64);
    ivyc_tensor *places = ivyc_random_uniform(-1.4, 1.4, IVYC_INTS(POINTS, 3), IVYC_FLOAT64);
    ivyc_tensor *points = ivyc_set_slice(places, ivyc_scalar(WALL), ":, 2");
    return (struct evidence){points, paint(points, waves, tints),
                             paint(points_seen(truth), waves, tints)};
}

static ivyc_tensor *mismatch(ivyc_tensor *const *variables, void *user) {
    const struct evidence *evidence = user;
    const struct pose pose = {variables[0], variables[1]};
    ivyc_tensor *seen = ivyc_matmul(ivyc_sub(evidence->points, pose.position), pose.rotation);
    ivyc_tensor *slopes = ivyc_div(ivyc_slice(seen, ":, :2"), ivyc_slice(seen, ":, 2:"));
    ivyc_tensor *pixels = ivyc_add(ivyc_mul(slopes, ivyc_scalar(FOCAL)), ivyc_scalar(MIDDLE));
    ivyc_tensor *found = ivyc_bilinear_resample(evidence->picture, pixels);
    return ivyc_reduce_mean(ivyc_square(ivyc_sub(found, evidence->colours)), IVYC_ALL_AXES, false);
}

/* The rotation nearest to a matrix that is almost one. This is done between steps, since the SVD
 * has no finite gradient where singular values are equal, as a rotation's are. */
static ivyc_tensor *nearest_rotation(const ivyc_tensor *matrix) {
    ivyc_tensor *u, *vh;
    return ivyc_svd(matrix, &u, NULL, &vh) == IVYC_OK ? ivyc_matmul(u, vh) : NULL;
}

/* A row for each world axis: the rotation, and then the position. */
static ivyc_status show(const char *title, struct pose pose) {
    ivyc_tensor *both =
        ivyc_concatenate(IVYC_TENSORS(pose.rotation, ivyc_expand_dims(pose.position, 1)), 1);
    double rows[3][4];
    ivyc_status status = ivyc_to_host(both, rows, sizeof rows, IVYC_FLOAT64);
    for (int i = 0; i < 3 && status == IVYC_OK; i++)
        printf("%-5s %7.4f %7.4f %7.4f | %7.4f\n", title, rows[i][0], rows[i][1], rows[i][2],
               rows[i][3]);
    return status;
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_seed(1);
    struct pose truth = {rotation_about(vector(0.05, -0.08, 0.1)), vector(0.15, -0.1, -0.2)};
    struct evidence evidence = photograph(truth);

    ivyc_params *params = ivyc_params_new();
    struct pose pose;
    pose.rotation = ivyc_params_add(params, "rotation", ivyc_identity(3, IVYC_RANK0, IVYC_FLOAT64));
    pose.position = ivyc_params_add(params, "position", vector(0, 0, 0));
    ivyc_optimiser *sgd = ivyc_sgd(params, 0.1, IVYC_SGD(.momentum = 0.9));

    ivyc_status status = show("true", truth);
    for (int i = 0; i < STEPS && status == IVYC_OK; i++) {
        ivyc_scope step = ivyc_scope_begin();
        status = ivyc_minimise(sgd, mismatch, &evidence, NULL);
        if (status == IVYC_OK) status = ivyc_assign(pose.rotation, nearest_rotation(pose.rotation));
        ivyc_scope_end(step);
    }
    if (status == IVYC_OK) status = show("found", pose);
    if (status != IVYC_OK) fprintf(stderr, "camera_pose: %s\n", ivyc_last_error());

    ivyc_optimiser_free(sgd);
    ivyc_params_free(params);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
