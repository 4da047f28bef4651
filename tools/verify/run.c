#include "tools/verify/run.h"

#include "tools/cases/operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SEED = 20210204, FIRST_WEIGHT_SERIES = 1000 };

static bool is_differentiable(const ivyc_tensor *x) {
    return computes_in_float(ivyc_get_dtype(x)) && !is_scalar(x);
}

/* Variables are reached from outside a callback, and an absent tensor is no value. */
static bool is_input(const struct check_run *run, int place) {
    return run->arguments.tensors[place] != IVYC_NONE && !run->is_variable[place];
}

ivyc_status run_eagerly(struct check_run *run) {
    ivyc_seed(SEED);
    run->num_results = run->check->function->run(&run->arguments, run->results);
    return run->num_results < 0 ? ivyc_last_status() : IVYC_OK;
}

/* The weights differ for each element, so that no two gradients can swap or cancel unseen. */
static ivyc_tensor *weighted_sum(const struct check_run *run, const ivyc_tensor *x, int series) {
    size_t count = (size_t)ivyc_size(x);
    float *values = calloc(count + 1, sizeof *values);
    if (!values) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the weights");
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(0.5 + fixed_fraction(FIRST_WEIGHT_SERIES + series, (int64_t)i));
    ivyc_tensor *weights = ivyc_array(values, count * sizeof *values, ivyc_shape(x), IVYC_FLOAT32);
    free(values);
    ivyc_tensor *terms =
        ivyc_mul(ivyc_to_backend(x, run->backend), ivyc_cast(weights, ivyc_get_dtype(x)));
    return ivyc_reduce_sum(terms, IVYC_ALL_AXES, false);
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    struct check_run *run = user;
    ivyc_tensor *results[MOST_RESULTS], *total = ivyc_zeros(IVYC_RANK0, run->check->dtype);
    int count = run->check->function->run(&run->arguments, results);
    if (count < 0) return NULL;
    run->has_no_gradient = true;
    for (int i = 0; i < count; i++) {
        if (!is_differentiable(results[i])) continue;
        run->has_no_gradient = false;
        total = ivyc_add(total, weighted_sum(run, results[i], i));
    }
    return total;
}

static ivyc_status take_gradients(struct check_run *run) {
    ivyc_tensor *xs[MOST_TENSORS];
    run->num_results = 0;
    for (int i = 0; i < run->num_tensors; i++)
        if (is_input(run, i) && is_differentiable(run->arguments.tensors[i]))
            xs[run->num_results++] = run->arguments.tensors[i];
    run->has_no_gradient = run->num_results == 0;
    if (run->has_no_gradient) return IVYC_OK;
    return ivyc_execute_with_gradients(loss, run, xs, run->num_results, NULL, run->results);
}

ivyc_status run_gradients(struct check_run *run) {
    ivyc_seed(SEED);
    return take_gradients(run);
}

static ivyc_status traced(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    struct check_run *run = user;
    ivyc_tensor *stand_ins[MOST_TENSORS], **results = run->results, **real = run->arguments.tensors;
    for (int i = 0; i < run->num_tensors; i++)
        stand_ins[i] = is_input(run, i) ? *inputs++ : real[i];
    run->arguments.tensors = stand_ins;
    int count = run->check->form != EXPORTED_GRADIENTS
                    ? run->check->function->run(&run->arguments, results)
                : take_gradients(run) == IVYC_OK ? run->num_results
                                                 : -1;
    run->arguments.tensors = real;
    if (count < 0) return ivyc_last_status();
    if (count != run->num_results)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "the trace gives %d results, and ref gives %d", count,
                         run->num_results);
    for (int i = 0; i < count; i++) outputs[i] = results[i];
    return IVYC_OK;
}

int list_inputs(const struct check_run *run, ivyc_tensor **inputs) {
    int count = 0;
    for (int i = 0; i < run->num_tensors; i++)
        if (is_input(run, i)) inputs[count++] = run->arguments.tensors[i];
    return count;
}

ivyc_status run_compiled(struct check_run *run, int num_results, int calls) {
    ivyc_tensor *inputs[MOST_TENSORS];
    int num_inputs = list_inputs(run, inputs);
    run->num_results = num_results;
    ivyc_compiled *compiled = ivyc_compile_fn(traced, run, num_inputs, num_results);
    ivyc_status status = IVYC_OK;
    for (int call = 0; call < calls && status == IVYC_OK; call++) {
        for (int i = num_results - 1; call > 0 && i >= 0; i--) ivyc_free(run->results[i]);
        ivyc_seed(SEED);
        status = ivyc_call(compiled, inputs, run->results);
    }
    ivyc_compiled_free(compiled);
    return status;
}

struct export_job {
    struct check_run *run;
    struct traced_results *results;
};

static ivyc_status traced_for_export(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    const struct export_job *job = user;
    ivyc_status status = traced(inputs, outputs, job->run);
    job->results->count = job->run->num_results;
    for (int i = 0; i < job->results->count && status == IVYC_OK; i++) {
        struct traced_result *result = &job->results->list[i];
        ivyc_ints shape = ivyc_shape(outputs[i]);
        *result = (struct traced_result){ivyc_get_dtype(outputs[i]), shape.count, {0}};
        for (int axis = 0; axis < shape.count; axis++) result->shape[axis] = shape.values[axis];
    }
    return status;
}

/* An eager call tells how many results there are. A function that must refuse has one. */
ivyc_status export_function(struct check_run *run, const char *folder, const char *name,
                            struct traced_results *results) {
    run->num_results = 1;
    if (run->check->refusal == IVYC_OK) {
        bool has_gradients = run->check->form == EXPORTED_GRADIENTS;
        ivyc_status status = has_gradients ? run_gradients(run) : run_eagerly(run);
        if (status != IVYC_OK || run->has_no_gradient) return status;
        for (int i = 0; i < run->num_results; i++)
            if (is_variable(run->results[i])) ivyc_free(run->results[i]);
    }
    ivyc_tensor *inputs[MOST_TENSORS];
    struct export_job job = {run, results};
    ivyc_compiled *compiled =
        ivyc_compile_fn(traced_for_export, &job, list_inputs(run, inputs), run->num_results);
    ivyc_status status = ivyc_export(compiled, inputs, folder, name, NULL);
    ivyc_compiled_free(compiled);
    return status;
}

/* The middle of a square matrix is on its diagonal, which every factorisation reads. */
static ivyc_status spoil(struct arguments *arguments, double value) {
    ivyc_tensor **x = arguments->tensors;
    while (!is_float(ivyc_get_dtype(*x))) x++;
    ivyc_ints shape = ivyc_shape(*x);
    int64_t middle = 0;
    for (int axis = 0; axis < shape.count; axis++)
        middle = middle * shape.values[axis] + shape.values[axis] / 2;
    ivyc_tensor *spoiled = ivyc_reshape(
        ivyc_set_slice(ivyc_reshape(*x, IVYC_INTS(-1)), ivyc_scalar(value), "%" PRId64, middle),
        shape);
    if (!spoiled) return ivyc_last_status();
    ivyc_free(*x);
    *x = ivyc_keep(spoiled);
    return IVYC_OK;
}

ivyc_status build_arguments(struct check_run *run) {
    const struct check *check = run->check;
    ivyc_status status = ivyc_set_backend(run->backend);
    if (status == IVYC_OK)
        status = arguments_build(&run->arguments, check->arguments, check->dtype, check->layout, 0);
    if (status == IVYC_OK && check->spoiler != FINITE)
        status = spoil(&run->arguments, check->spoiler == WITH_NAN ? NAN : INFINITY);
    if (status != IVYC_OK) return status;
    if (run->arguments.num_tensors > MOST_TENSORS)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "the case has over %d tensors", MOST_TENSORS);
    run->num_tensors = run->arguments.num_tensors;
    for (int i = 0; i < run->num_tensors; i++)
        run->is_variable[i] = is_variable(run->arguments.tensors[i]);
    ivyc_clear_error();
    return IVYC_OK;
}
