/* Finds where a camera stood, from its picture of a painted wall. Points of known place and colour
 * are projected into the picture, and the pose is moved until the colours there agree. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 128, WAVES = 12, POINTS = 500, STEPS = 200 };

/* The wall is the plane z = WALL. A camera's pose takes points from the world to its own frame, in
 * which it looks along z. */
static const double WALL = 2;

struct evidence {
    ivyc_tensor *camera, *points, *colours, *picture;
};

/* The point of the wall that each pixel sees, as [SIDE, SIDE, 3]. */
static ivyc_tensor *points_seen(const ivyc_tensor *camera, const ivyc_tensor *pose) {
    ivyc_tensor *line = ivyc_arange(0, SIDE, 1, IVYC_FLOAT64), *grid[2];
    if (ivyc_meshgrid(IVYC_TENSORS(line, line), IVYC_XY, grid) != IVYC_OK) return NULL;
    ivyc_tensor *back = ivyc_pose_inverse(pose), *position = ivyc_slice(back, ":3, 3");
    ivyc_tensor *ahead = ivyc_unproject(camera, ivyc_stack(grid, 2, -1), ivyc_scalar(1));
    ivyc_tensor *rays = ivyc_sub(ivyc_pose_apply(back, ahead), position);
    ivyc_tensor *gap = ivyc_sub(ivyc_scalar(WALL), ivyc_slice(position, "2"));
    return ivyc_add(position, ivyc_mul(rays, ivyc_div(gap, ivyc_slice(rays, "..., 2:"))));
}

/* The wall's paint is a sum of plane waves, each with a tint. */
static ivyc_tensor *paint(const ivyc_tensor *points, const ivyc_tensor *waves,
                          const ivyc_tensor *tints) {
    return ivyc_matmul(ivyc_sin(ivyc_matmul(points, waves)), tints);
}

static struct evidence photograph(const ivyc_tensor *pose) {
    const double k[3][3] = {
        {SIDE / 2.0, 0, (SIDE - 1) / 2.0}, {0, SIDE / 2.0, (SIDE - 1) / 2.0}, {0, 0, 1}};
    ivyc_tensor *camera = ivyc_array(k, sizeof k, IVYC_INTS(3, 3), IVYC_FLOAT64);
    ivyc_tensor *waves = ivyc_random_normal(0, 2, IVYC_INTS(3, WAVES), IVYC_FLOAT64);
    ivyc_tensor *tints = ivyc_random_normal(0, 0.2, IVYC_INTS(WAVES, 3), IVYC_FLOAT64);
    ivyc_tensor *places = ivyc_random_uniform(-1.4, 1.4, IVYC_INTS(POINTS, 3), IVYC_FLOAT64);
    ivyc_tensor *points = ivyc_set_slice(places, ivyc_scalar(WALL), ":, 2");
    return (struct evidence){camera, points, paint(points, waves, tints),
                             paint(points_seen(camera, pose), waves, tints)};
}

static ivyc_tensor *mismatch(ivyc_tensor *const *twist, void *user) {
    const struct evidence *evidence = user;
    ivyc_tensor *seen = ivyc_pose_apply(ivyc_pose_exp(twist[0]), evidence->points);
    ivyc_tensor *found =
        ivyc_bilinear_resample(evidence->picture, ivyc_project(evidence->camera, seen));
    return ivyc_reduce_mean(ivyc_square(ivyc_sub(found, evidence->colours)), IVYC_ALL_AXES, false);
}

/* A row for each world axis: the camera's axes, and then its position. */
static ivyc_status show(const char *title, const ivyc_tensor *pose) {
    double rows[4][4];
    ivyc_status status = ivyc_to_host(ivyc_pose_inverse(pose), rows, sizeof rows, IVYC_FLOAT64);
    for (int i = 0; i < 3 && status == IVYC_OK; i++)
        printf("%-5s %7.4f %7.4f %7.4f | %7.4f\n", title, rows[i][0], rows[i][1], rows[i][2],
               rows[i][3]);
    return status;
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_seed(1);
    const double turn_and_place[2][3] = {{0.05, -0.08, 0.1}, {0.15, -0.1, -0.2}};
    ivyc_tensor *both =
        ivyc_array(turn_and_place, sizeof turn_and_place, IVYC_INTS(2, 3), IVYC_FLOAT64);
    ivyc_tensor *truth = ivyc_pose_inverse(
        ivyc_pose(ivyc_rotation_vector_to_matrix(ivyc_slice(both, "0")), ivyc_slice(both, "1")));
    struct evidence evidence = photograph(truth);

    ivyc_params *params = ivyc_params_new();
    ivyc_tensor *twist = ivyc_params_add(params, "twist", ivyc_zeros(IVYC_INTS(6), IVYC_FLOAT64));
    ivyc_optimiser *sgd = ivyc_sgd(params, 0.1, IVYC_SGD(.momentum = 0.9));
    ivyc_status status = show("true", truth);
    for (int i = 0; i < STEPS && status == IVYC_OK; i++)
        status = ivyc_minimise(sgd, mismatch, &evidence, NULL);
    if (status == IVYC_OK) status = show("found", ivyc_pose_exp(twist));
    if (status != IVYC_OK) fprintf(stderr, "camera_pose: %s\n", ivyc_last_error());

    ivyc_optimiser_free(sgd);
    ivyc_params_free(params);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
