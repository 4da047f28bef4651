/* The cost of a k-means clustering, and the direction of Newton's method for its centroids. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

/* The squared distance from a point to the nearest centroid. */
static ivyc_status nearest(const array *point, array *distance, void *centroids) {
    array distances = ivyc_reduce_sum(ivyc_square(sub(centroids, point[0])), IVYC_INTS(1), false);
    distance[0] = ivyc_reduce_min(distances, IVYC_ALL_AXES, false);
    return status_of(distance, 1);
}

/* This and the functions below take the centroids and the points. */
static ivyc_status cost(const array *inputs, array *sum, void *user) {
    (void)user;
    array distances;
    ivyc_status status =
        ivyc_vmap(IVYC_FUNCTION(nearest, inputs[0], 1, 1), &inputs[1], IVYC_INTS(0), &distances);
    if (status != IVYC_OK) return status;
    sum[0] = total(distances);
    return status_of(sum, 1);
}

static ivyc_status gradient(const array *inputs, array *grad, void *user) {
    return ivyc_jacobian(IVYC_FUNCTION(cost, user, 2, 1), inputs, IVYC_INTS(0), NULL, grad);
}

/* The Hessian is diagonal, so its product with ones is that diagonal. */
static ivyc_status direction(const array *inputs, array *step, void *user) {
    array grad, diagonal;
    ivyc_status status = ivyc_jvp(IVYC_FUNCTION(gradient, user, 2, 1), inputs,
                                  IVYC_LIST(ivyc_scalar(1), IVYC_NONE), &grad, &diagonal);
    if (status != IVYC_OK) return status;
    step[0] = divide(grad, diagonal);
    return status_of(step, 1);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    array points = read_tensor(request->input, "points", IVYC_INTS(ANY_LENGTH, ANY_LENGTH));
    if (!points) return NULL;
    array centroids =
        read_tensor(request->input, "centroids", IVYC_INTS(ANY_LENGTH, ivyc_dim(points, 1)));
    return run_to_json(request, IVYC_FUNCTION(fn, NULL, 2, 1), IVYC_LIST(centroids, points));
}

json_t *kmeans_cost(const struct request *request) { return evaluate(request, cost); }
json_t *kmeans_dir(const struct request *request) { return evaluate(request, direction); }
