/* Runs the workloads of products.h as jobs, on random inputs or on those of a file. */
#include "bench/runner/function_job.h"
#include "bench/workloads/products.h"

enum { RESNET_INPUTS = RESNET_STAGES + RESNET_LAYERS, FIRST_SIDE = 56, FIRST_CHANNELS = 64 };

static ivyc_tensor *normal(ivyc_ints shape) {
    return ivyc_random_normal(0, 1, shape, IVYC_FLOAT32);
}

static void draw_matrices(ivyc_tensor **inputs, int64_t side) {
    for (int i = 0; i < 2; i++) inputs[i] = normal(IVYC_INTS(side, side));
}

static void draw_images_and_filters(ivyc_tensor **inputs, int64_t batch) {
    for (int stage = 0; stage < RESNET_STAGES; stage++) {
        int64_t side = FIRST_SIDE >> stage;
        inputs[stage] = normal(IVYC_INTS(batch, side, side, FIRST_CHANNELS << stage));
    }
    for (int i = 0; i < RESNET_LAYERS; i++)
        inputs[RESNET_STAGES + i] =
            normal(IVYC_INTS(3, 3, FIRST_CHANNELS << i / 2, FIRST_CHANNELS << (i + 1) / 2));
}

static void draw_with_cotangents(ivyc_tensor **inputs, int64_t batch) {
    draw_images_and_filters(inputs, batch);
    for (int i = 0; i < RESNET_LAYERS; i++)
        inputs[RESNET_INPUTS + i] =
            normal(IVYC_INTS(batch, FIRST_SIDE >> (i + 1) / 2, FIRST_SIDE >> (i + 1) / 2,
                             FIRST_CHANNELS << (i + 1) / 2));
}

static void draw_vectors(ivyc_tensor **inputs, int64_t length) {
    for (int i = 0; i < 2; i++) inputs[i] = normal(IVYC_INTS(length));
}

#define RESNET_NAMES "x0", "x1", "x2", "x3", "w0", "w1", "w2", "w3", "w4", "w5", "w6"
#define OF_LAYER(i) "y" #i, "dx" #i, "dw" #i

const struct function_workload matmul_workload = {
    {matrix_product, NAMES("c"), 2, 1}, NAMES("a", "b"), draw_matrices};

const struct function_workload stream_workload = {
    {scaled_sum, NAMES("c"), 2, 1}, NAMES("a", "b"), draw_vectors};

const struct function_workload conv2d_workload = {
    {resnet_layers, NAMES("y0", "y1", "y2", "y3", "y4", "y5", "y6"), RESNET_INPUTS, RESNET_LAYERS},
    NAMES(RESNET_NAMES),
    draw_images_and_filters};

const struct function_workload conv2d_gradients_workload = {
    {resnet_gradients,
     NAMES(OF_LAYER(0), OF_LAYER(1), OF_LAYER(2), OF_LAYER(3), OF_LAYER(4), OF_LAYER(5),
           OF_LAYER(6)),
     RESNET_INPUTS + RESNET_LAYERS, 3 * RESNET_LAYERS},
    NAMES(RESNET_NAMES, "g0", "g1", "g2", "g3", "g4", "g5", "g6"),
    draw_with_cotangents};
