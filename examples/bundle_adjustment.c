/* Bundle adjustment by Levenberg-Marquardt: moves cameras and points until each point projects to
 * where the cameras saw it. The whole solver is one compiled function.
 *
 * A camera is six numbers: a rotation vector, and then its position. The first two cameras are
 * known, which fixes the scene's place and scale. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

enum { CAMERAS = 8, KNOWN_CAMERAS = 2, POINTS = 100, VIEWS = 5, MOST_STEPS = 50 };

/* In pixels. The noise is the deviation of each coordinate of a sighting. */
static const double FOCAL = 500, NOISE = 0.5;

/* The solver stops when a step changes the cost by less than this fraction. */
static const double TOLERANCE = 1e-9;

/* For each sighting: the camera's index, the point's index, and the pixel. */
struct sightings {
    ivyc_tensor *camera, *point, *pixel;
};

static ivyc_tensor *times(double number, const ivyc_tensor *x) {
    return ivyc_mul(ivyc_scalar(number), x);
}

static ivyc_tensor *sum_of_squares(const ivyc_tensor *x) {
    return ivyc_reduce_sum(ivyc_square(x), IVYC_ALL_AXES, false);
}

/* Inputs: a rotation vector and a vector to turn. This is Rodrigues' formula. */
static ivyc_status turn(ivyc_tensor *const *inputs, ivyc_tensor **turned, void *user) {
    (void)user;
    ivyc_tensor *angle = ivyc_sqrt(sum_of_squares(inputs[0])), *axis = ivyc_div(inputs[0], angle);
    ivyc_tensor *across = ivyc_cross(axis, inputs[1]);
    ivyc_tensor *inward =
        ivyc_mul(ivyc_sub(ivyc_scalar(1), ivyc_cos(angle)), ivyc_cross(axis, across));
    turned[0] = ivyc_add(inputs[1], ivyc_add(ivyc_mul(ivyc_sin(angle), across), inward));
    return IVYC_OK;
}

/* The same to first order, for an angle that is too small to divide by. */
static ivyc_status turn_slightly(ivyc_tensor *const *inputs, ivyc_tensor **turned, void *user) {
    (void)user;
    turned[0] = ivyc_add(inputs[1], ivyc_cross(inputs[0], inputs[1]));
    return IVYC_OK;
}

/* Inputs: one camera and one point. Output: the pixel. */
static ivyc_status project(ivyc_tensor *const *inputs, ivyc_tensor **pixel, void *user) {
    ivyc_tensor *rotation = ivyc_slice(inputs[0], ":3"), *seen;
    ivyc_tensor *offset = ivyc_sub(inputs[1], ivyc_slice(inputs[0], "3:"));
    ivyc_status status = ivyc_cond(
        ivyc_greater(sum_of_squares(rotation), ivyc_scalar(1e-16)), IVYC_FUNCTION(turn, user, 2, 1),
        IVYC_FUNCTION(turn_slightly, user, 2, 1), IVYC_LIST(rotation, offset), &seen);
    if (status != IVYC_OK) return status;
    pixel[0] = times(FOCAL, ivyc_div(ivyc_slice(seen, ":2"), ivyc_slice(seen, "2")));
    return IVYC_OK;
}

/* Outputs: the pixel, and its Jacobians by the camera [2, 6] and by the point [2, 3]. */
static ivyc_status linearise(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    return ivyc_jacobian(IVYC_FUNCTION(project, user, 2, 1), inputs, IVYC_INTS(0, 1), &outputs[0],
                         &outputs[1]);
}

/* A scene is the cameras and the points. The solver carries the rest with it. */
enum { THE_CAMERAS, THE_POINTS, COST, DAMPING, CHANGE, STEPS, CARRIED };

/* Runs f on the camera and the point of each sighting. */
static ivyc_status for_each_sighting(ivyc_function f, ivyc_tensor *const *scene,
                                     const struct sightings *seen, ivyc_tensor **outputs) {
    return ivyc_vmap(f,
                     IVYC_LIST(ivyc_gather(scene[THE_CAMERAS], seen->camera, 0),
                               ivyc_gather(scene[THE_POINTS], seen->point, 0)),
                     IVYC_INTS(0, 1), outputs);
}

static ivyc_tensor *pixels_of(ivyc_tensor *const *scene, const struct sightings *seen) {
    ivyc_tensor *pixels;
    ivyc_status status =
        for_each_sighting(IVYC_FUNCTION(project, NULL, 2, 1), scene, seen, &pixels);
    return status == IVYC_OK ? pixels : NULL;
}

static ivyc_tensor *cost_of(ivyc_tensor *const *scene, const struct sightings *seen) {
    return sum_of_squares(ivyc_sub(pixels_of(scene, seen), seen->pixel));
}

/* Adds up the sightings' products a^T b, each in the block that its row of `places` names. */
static ivyc_tensor *sum_blocks(const ivyc_tensor *a, const ivyc_tensor *b,
                               const ivyc_tensor *places, ivyc_ints shape) {
    return ivyc_scatter_nd(places, ivyc_matmul(ivyc_swapaxes(a, 1, 2), b), shape, IVYC_SUM);
}

/* Marquardt's damping scales up the diagonal. */
static ivyc_tensor *damped(const ivyc_tensor *blocks, const ivyc_tensor *damping) {
    ivyc_tensor *diagonal = ivyc_identity(ivyc_dim(blocks, -1), IVYC_RANK0, IVYC_FLOAT64);
    return ivyc_add(blocks, ivyc_mul(ivyc_mul(damping, diagonal), blocks));
}

/* Gives the scene after one damped Gauss-Newton step. The normal equations are
 *
 *     U dc + W dp = gc        W^T dc + V dp = gp
 *
 * V has a 3 by 3 block for each point, so dp is cheap to eliminate. That leaves a small dense
 * system for the cameras, whose matrix is the Schur complement. */
static ivyc_status propose(ivyc_tensor *const *now, const struct sightings *seen,
                           ivyc_tensor **scene) {
    ivyc_tensor *linear[3];
    ivyc_status status = for_each_sighting(IVYC_FUNCTION(linearise, NULL, 2, 3), now, seen, linear);
    if (status != IVYC_OK) return status;
    ivyc_tensor *error = ivyc_expand_dims(ivyc_sub(seen->pixel, linear[0]), -1);
    ivyc_tensor *Jc = linear[1], *Jp = linear[2];

    ivyc_tensor *c = ivyc_expand_dims(seen->camera, 1), *p = ivyc_expand_dims(seen->point, 1);
    ivyc_tensor *cc = ivyc_concatenate(IVYC_TENSORS(c, c), 1);
    ivyc_tensor *cp = ivyc_concatenate(IVYC_TENSORS(c, p), 1);
    ivyc_tensor *U =
        damped(sum_blocks(Jc, Jc, cc, IVYC_INTS(CAMERAS, CAMERAS, 6, 6)), now[DAMPING]);
    ivyc_tensor *V = damped(sum_blocks(Jp, Jp, p, IVYC_INTS(POINTS, 3, 3)), now[DAMPING]);
    ivyc_tensor *W = sum_blocks(Jc, Jp, cp, IVYC_INTS(CAMERAS, POINTS, 6, 3));
    ivyc_tensor *gc = sum_blocks(Jc, error, c, IVYC_INTS(CAMERAS, 6, 1));
    ivyc_tensor *gp = sum_blocks(Jp, error, p, IVYC_INTS(POINTS, 3, 1));

    ivyc_tensor *V_inverse = ivyc_inv(V), *Y = ivyc_matmul(W, V_inverse);
    ivyc_tensor *schur =
        ivyc_sub(ivyc_swapaxes(U, 1, 2), ivyc_einsum("apik,bpjk->aibj", IVYC_TENSORS(Y, W)));
    ivyc_tensor *side = ivyc_sub(gc, ivyc_einsum("apik,pkx->aix", IVYC_TENSORS(Y, gp)));

    const int known = 6 * KNOWN_CAMERAS, all = 6 * CAMERAS;
    ivyc_tensor *moves =
        ivyc_solve(ivyc_slice(ivyc_reshape(schur, IVYC_INTS(all, all)), "%d:, %d:", known, known),
                   ivyc_slice(ivyc_reshape(side, IVYC_INTS(all)), "%d:", known));
    ivyc_tensor *dc = ivyc_reshape(ivyc_zero_pad(moves, IVYC_INTS(known, 0)), IVYC_INTS(-1, 6));
    ivyc_tensor *rest =
        ivyc_sub(ivyc_slice(gp, "..., 0"), ivyc_einsum("apik,ai->pk", IVYC_TENSORS(W, dc)));
    ivyc_tensor *dp = ivyc_einsum("pjk,pk->pj", IVYC_TENSORS(V_inverse, rest));
    scene[THE_CAMERAS] = ivyc_add(now[THE_CAMERAS], dc);
    scene[THE_POINTS] = ivyc_add(now[THE_POINTS], dp);
    return IVYC_OK;
}

/* A step that lowers the cost is taken, and the next is bolder. Any other is not, and the next is
 * more careful. */
static ivyc_status step(ivyc_tensor *const *now, ivyc_tensor **next, void *seen) {
    ivyc_tensor *trial[COST + 1];
    ivyc_status status = propose(now, seen, trial);
    if (status != IVYC_OK) return status;
    trial[COST] = cost_of(trial, seen);
    ivyc_tensor *is_better = ivyc_less(trial[COST], now[COST]);
    for (int i = 0; i <= COST; i++) next[i] = ivyc_where(is_better, trial[i], now[i]);
    next[DAMPING] = ivyc_where(is_better, times(0.1, now[DAMPING]), times(10, now[DAMPING]));
    next[CHANGE] = ivyc_abs(ivyc_sub(trial[COST], now[COST]));
    next[STEPS] = ivyc_add(now[STEPS], ivyc_scalar_int(1));
    return IVYC_OK;
}

static ivyc_status is_unfinished(ivyc_tensor *const *now, ivyc_tensor **answer, void *user) {
    (void)user;
    answer[0] = ivyc_greater(now[CHANGE], times(TOLERANCE, now[COST]));
    return IVYC_OK;
}

/* Inputs: a scene, and the three parts of the sightings. Outputs: all that the solver carries. */
static ivyc_status adjust(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    struct sightings seen = {inputs[2], inputs[3], inputs[4]};
    ivyc_tensor *cost = cost_of(inputs, &seen);
    ivyc_tensor *first[CARRIED] = {
        inputs[THE_CAMERAS],           inputs[THE_POINTS], [COST] = cost,
        [DAMPING] = ivyc_scalar(1e-3), [CHANGE] = cost,    [STEPS] = ivyc_scalar_int(0)};
    return ivyc_while_loop(IVYC_FUNCTION(is_unfinished, user, CARRIED, 1),
                           IVYC_FUNCTION(step, &seen, CARRIED, CARRIED), first, MOST_STEPS,
                           outputs);
}

/* The cameras stand in a row along x, and turn about y towards a cloud of points 5 away. The known
 * ones are at the ends of the row. Each point is seen by VIEWS cameras. */
static struct sightings photograph(ivyc_tensor **truth) {
    const double places[CAMERAS] = {-2.1, 2.1, -1.5, -0.9, -0.3, 0.3, 0.9, 1.5};
    ivyc_tensor *x = ivyc_array(places, sizeof places, IVYC_INTS(CAMERAS), IVYC_FLOAT64);
    ivyc_tensor *zero = ivyc_zeros_like(x), *angle = ivyc_atan2(x, ivyc_scalar(5));
    ivyc_tensor *z = ivyc_sub(zero, ivyc_scalar(5));
    truth[THE_CAMERAS] = ivyc_stack(IVYC_TENSORS(zero, angle, zero, x, zero, z), 1);
    truth[THE_POINTS] = ivyc_random_uniform(-1.5, 1.5, IVYC_INTS(POINTS, 3), IVYC_FLOAT64);

    ivyc_tensor *number = ivyc_arange(0, POINTS * VIEWS, 1, IVYC_INT64);
    struct sightings seen = {.camera = ivyc_floormod(number, ivyc_scalar_int(CAMERAS)),
                             .point = ivyc_floor_div(number, ivyc_scalar_int(VIEWS))};
    ivyc_tensor *exact = pixels_of(truth, &seen);
    seen.pixel = ivyc_add(exact, ivyc_random_normal(0, NOISE, ivyc_shape(exact), IVYC_FLOAT64));
    return seen;
}

static ivyc_tensor *shaken(const ivyc_tensor *x) {
    return ivyc_add(x, ivyc_random_normal(0, 0.3, ivyc_shape(x), IVYC_FLOAT64));
}

/* Places are known roughly, and the unknown cameras are taken not to have turned at all. */
static void guess(ivyc_tensor *const *truth, ivyc_tensor **scene) {
    ivyc_tensor *rough = ivyc_set_slice(shaken(truth[THE_CAMERAS]), ivyc_scalar(0), ":, :3");
    ivyc_tensor *known = ivyc_slice(truth[THE_CAMERAS], ":%d", KNOWN_CAMERAS);
    scene[THE_CAMERAS] = ivyc_set_slice(rough, known, ":%d", KNOWN_CAMERAS);
    scene[THE_POINTS] = shaken(truth[THE_POINTS]);
}

static ivyc_tensor *root_mean_square(const ivyc_tensor *a, const ivyc_tensor *b) {
    return ivyc_sqrt(ivyc_reduce_mean(ivyc_square(ivyc_sub(a, b)), IVYC_ALL_AXES, false));
}

static ivyc_status show(const char *title, ivyc_tensor *const *scene, ivyc_tensor *const *truth,
                        const struct sightings *seen) {
    ivyc_tensor *in_pixels = root_mean_square(pixels_of(scene, seen), seen->pixel);
    ivyc_tensor *in_space = root_mean_square(scene[THE_POINTS], truth[THE_POINTS]);
    double errors[2];
    ivyc_status status = ivyc_to_host(ivyc_stack(IVYC_TENSORS(in_pixels, in_space), 0), errors,
                                      sizeof errors, IVYC_FLOAT64);
    if (status == IVYC_OK)
        printf("%s: reprojection error %9.6f pixels, points off by %.6f\n", title, errors[0],
               errors[1]);
    return status;
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_seed(1);
    ivyc_tensor *truth[2], *first[2], *found[CARRIED];
    struct sightings seen = photograph(truth);
    guess(truth, first);

    ivyc_compiled *solver = ivyc_compile_fn(adjust, NULL, 5, CARRIED);
    ivyc_status status = ivyc_call(
        solver, IVYC_LIST(first[0], first[1], seen.camera, seen.point, seen.pixel), found);
    if (status == IVYC_OK) status = show("truth", truth, truth, &seen);
    if (status == IVYC_OK) status = show("guess", first, truth, &seen);
    if (status == IVYC_OK) status = show("found", found, truth, &seen);
    if (status == IVYC_OK) printf("%.0f steps\n", ivyc_item(found[STEPS]));
    if (status != IVYC_OK) fprintf(stderr, "bundle_adjustment: %s\n", ivyc_last_error());

    ivyc_compiled_free(solver);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
