/* Runs an ocean kernel as a job, on random inputs or on those of a file. */
#include "bench/runner/job.h"
#include "bench/workloads/ocean.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 5, SEED = 17 };

struct ocean_job {
    struct job job;
    const struct ocean_kernel *kernel;
    ivyc_compiled *compiled; /* NULL when eager */
    ivyc_tensor *inputs[MOST_OCEAN_ARRAYS], *outputs[MOST_OCEAN_ARRAYS];
};

static bool is_grid_axis(char axis) { return axis >= 'x'; }

static int64_t length_of(char axis, const int64_t grid[3]) {
    return is_grid_axis(axis) ? grid[axis - 'x'] : axis - '0';
}

/* The stencils need an interior and two levels. */
static ivyc_status check_grid(const int64_t grid[3]) {
    if (grid[0] >= 5 && grid[1] >= 5 && grid[2] >= 2) return IVYC_OK;
    return ivyc_fail(IVYC_ERROR_SHAPE,
                     "the grid is %" PRId64 " x %" PRId64 " x %" PRId64
                     "; it must be at least 5 x 5 x 2",
                     grid[0], grid[1], grid[2]);
}

/* The cube root of numerator / denominator, rounded up with no rounding error. */
static int64_t cube_root(int64_t numerator, int64_t denominator) {
    int64_t root = 0;
    while (root * root * root * denominator < numerator) root++;
    return root;
}

static ivyc_tensor *random_input(const struct ocean_input *input, const int64_t grid[3]) {
    int64_t lengths[MOST_AXES];
    ivyc_ints shape = {lengths, (int)strlen(input->axes)};
    for (int i = 0; i < shape.count; i++) lengths[i] = length_of(input->axes[i], grid);
    switch (input->fill) {
    case FILL_UNIFORM: return ivyc_random_uniform(input->low, input->high, shape, IVYC_FLOAT64);
    case FILL_MASK:
        return ivyc_cast(
            ivyc_less(ivyc_random_uniform(0, 1, shape, IVYC_FLOAT64), ivyc_scalar(0.8)),
            IVYC_FLOAT64);
    case FILL_LEVEL: return ivyc_randint(0, grid[2], shape, IVYC_INT64);
    /* Not ivyc_zeros, which need not store every element as a model's own arrays would. */
    case FILL_ZERO: return ivyc_floor(ivyc_random_uniform(0, 1, shape, IVYC_FLOAT64));
    default: return ivyc_random_normal(0, 1, shape, IVYC_FLOAT64);
    }
}

static ivyc_status draw_inputs(struct ocean_job *ocean, int64_t size) {
    int64_t side = cube_root(8 * size, 1), grid[] = {side, side, cube_root(size, 64)};
    ivyc_status status = check_grid(grid);
    ivyc_seed(SEED);
    for (int i = 0; i < ocean->kernel->num_inputs && status == IVYC_OK; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        ocean->inputs[i] = ivyc_escape(random_input(&ocean->kernel->inputs[i], grid));
        if (!ocean->inputs[i]) status = ivyc_last_status();
        ivyc_scope_end(scope);
    }
    return status;
}

/* The first array to have one of the grid's axes sets its length, which is -1 until then. */
static ivyc_status check_input(const char *path, const struct ocean_input *input,
                               const ivyc_tensor *x, int64_t grid[3]) {
    ivyc_dtype dtype = input->fill == FILL_LEVEL ? IVYC_INT64 : IVYC_FLOAT64;
    if (ivyc_get_dtype(x) != dtype)
        return ivyc_fail(IVYC_ERROR_DTYPE, "%s: '%s' is %s; it must be %s", path, input->name,
                         ivyc_dtype_name(ivyc_get_dtype(x)), ivyc_dtype_name(dtype));
    ivyc_ints shape = ivyc_shape(x);
    if (shape.count != (int)strlen(input->axes))
        return ivyc_fail(IVYC_ERROR_SHAPE, "%s: '%s' has rank %d; it must have rank %zu", path,
                         input->name, shape.count, strlen(input->axes));
    for (int i = 0; i < shape.count; i++) {
        char axis = input->axes[i];
        if (is_grid_axis(axis) && grid[axis - 'x'] < 0) grid[axis - 'x'] = shape.values[i];
        if (shape.values[i] != length_of(axis, grid))
            return ivyc_fail(IVYC_ERROR_SHAPE,
                             "%s: axis %d of '%s' has length %" PRId64 "; it must be %" PRId64,
                             path, i, input->name, shape.values[i], length_of(axis, grid));
    }
    return IVYC_OK;
}

static ivyc_status load_inputs(struct ocean_job *ocean, const char *path) {
    ivyc_archive *archive = ivyc_open_safetensors(path);
    if (!archive) return ivyc_last_status();
    int64_t grid[] = {-1, -1, -1};
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < ocean->kernel->num_inputs && status == IVYC_OK; i++) {
        const struct ocean_input *input = &ocean->kernel->inputs[i];
        ivyc_tensor *x = ocean->inputs[i] = ivyc_archive_load(archive, input->name);
        status = x ? check_input(path, input, x, grid) : ivyc_last_status();
    }
    ivyc_archive_close(archive);
    return status == IVYC_OK ? check_grid(grid) : status;
}

static size_t bytes_of(ivyc_tensor *const *tensors, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (size_t)ivyc_size(tensors[i]) * ivyc_dtype_size(ivyc_get_dtype(tensors[i]));
    return bytes;
}

static ivyc_status call(struct job *job) {
    struct ocean_job *ocean = (struct ocean_job *)job;
    const struct ocean_kernel *kernel = ocean->kernel;
    ivyc_status status = ocean->compiled ? ivyc_call(ocean->compiled, ocean->inputs, ocean->outputs)
                                         : kernel->fn(ocean->inputs, ocean->outputs, NULL);
    if (status == IVYC_OK && job->bytes == 0)
        job->bytes = bytes_of(ocean->inputs, kernel->num_inputs) +
                     bytes_of(ocean->outputs, kernel->num_outputs);
    return status;
}

static ivyc_status save(const struct job *job, const char *path) {
    const struct ocean_job *ocean = (const struct ocean_job *)job;
    return ivyc_save_safetensors(path, ocean->kernel->outputs, ocean->outputs,
                                 ocean->kernel->num_outputs);
}

static void free_job(struct job *job) {
    ivyc_compiled_free(((struct ocean_job *)job)->compiled);
    free(job);
}

struct job *prepare_ocean_job(const void *definition, const struct job_settings *settings) {
    const struct ocean_kernel *kernel = definition;
    struct ocean_job *ocean = malloc(sizeof *ocean);
    if (!ocean) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    *ocean = (struct ocean_job){.job = {call, save, free_job, 0}, .kernel = kernel};
    ivyc_status status = settings->inputs ? load_inputs(ocean, settings->inputs)
                                          : draw_inputs(ocean, settings->size);
    if (status == IVYC_OK && settings->compiled) {
        ocean->compiled =
            ivyc_compile_fn(kernel->fn, NULL, kernel->num_inputs, kernel->num_outputs);
        if (!ocean->compiled) status = ivyc_last_status();
    }
    if (status == IVYC_OK) status = ivyc_synchronize();
    if (status == IVYC_OK) return &ocean->job;
    free_job(&ocean->job);
    return NULL;
}
