/* Runs an ocean kernel as a job, on random inputs or on those of a file. */
#include "bench/runner/arrays.h"
#include "bench/runner/function_job.h"
#include "bench/workloads/ocean.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_AXES = 5 };
_Static_assert(+MOST_OCEAN_ARRAYS <= +MOST_JOB_ARRAYS, "a job must hold a kernel's arrays");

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

static ivyc_status draw_inputs(const struct ocean_kernel *kernel, int64_t size,
                               ivyc_tensor **inputs) {
    int64_t side = cube_root(8 * size, 1), grid[] = {side, side, cube_root(size, 64)};
    ivyc_status status = check_grid(grid);
    ivyc_seed(INPUT_SEED);
    for (int i = 0; i < kernel->num_inputs && status == IVYC_OK; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        inputs[i] = ivyc_escape(random_input(&kernel->inputs[i], grid));
        if (!inputs[i]) status = ivyc_last_status();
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

static ivyc_status load_inputs(const struct ocean_kernel *kernel, const char *path,
                               ivyc_tensor **inputs) {
    const char *names[MOST_OCEAN_ARRAYS] = {0};
    for (int i = 0; i < kernel->num_inputs; i++) names[i] = kernel->inputs[i].name;
    ivyc_status status = load_arrays(path, names, inputs, kernel->num_inputs);
    int64_t grid[] = {-1, -1, -1};
    for (int i = 0; i < kernel->num_inputs && status == IVYC_OK; i++)
        status = check_input(path, &kernel->inputs[i], inputs[i], grid);
    return status == IVYC_OK ? check_grid(grid) : status;
}

struct job *prepare_ocean_job(const void *definition, const struct job_settings *settings) {
    const struct ocean_kernel *kernel = definition;
    ivyc_tensor *inputs[MOST_OCEAN_ARRAYS];
    ivyc_status status = settings->inputs ? load_inputs(kernel, settings->inputs, inputs)
                                          : draw_inputs(kernel, settings->size, inputs);
    struct job_function function = {kernel->fn, kernel->outputs, kernel->num_inputs,
                                    kernel->num_outputs};
    return status == IVYC_OK ? new_function_job(function, inputs, settings) : NULL;
}
