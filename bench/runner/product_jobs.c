/* Runs matmul and conv2d as jobs, on random inputs or on those of a file. */
#include "bench/runner/arrays.h"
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

static struct job *prepare(struct job_function function, const char *const *input_names,
                           void (*draw)(ivyc_tensor **inputs, int64_t size),
                           const struct job_settings *settings) {
    ivyc_tensor *inputs[MOST_JOB_ARRAYS] = {0};
    ivyc_seed(INPUT_SEED);
    if (!settings->inputs)
        draw(inputs, settings->size);
    else if (load_arrays(settings->inputs, input_names, inputs, function.num_inputs) != IVYC_OK)
        return NULL;
    for (int i = 0; i < function.num_inputs; i++)
        if (!inputs[i]) return NULL;
    return new_function_job(function, inputs, settings->compiled);
}

struct job *prepare_matmul_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    static const char *const inputs[] = {"a", "b"}, *const outputs[] = {"c"};
    struct job_function function = {matrix_product, outputs, 2, 1};
    return prepare(function, inputs, draw_matrices, settings);
}

struct job *prepare_conv2d_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    static const char *const inputs[RESNET_INPUTS] = {"x0", "x1", "x2", "x3", "w0", "w1",
                                                      "w2", "w3", "w4", "w5", "w6"};
    static const char *const outputs[RESNET_LAYERS] = {"y0", "y1", "y2", "y3", "y4", "y5", "y6"};
    struct job_function function = {resnet_layers, outputs, RESNET_INPUTS, RESNET_LAYERS};
    return prepare(function, inputs, draw_images_and_filters, settings);
}
