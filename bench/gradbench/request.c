#include "bench/gradbench/request.h"

#include "bench/gradbench/values.h"

#include <time.h>

static json_int_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (json_int_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Times one call, waiting for the device. Adds its time to the request's list and to *seconds. */
static ivyc_status time_call(const struct request *request, const char *name, ivyc_compiled *fn,
                             ivyc_tensor *const *inputs, ivyc_tensor **outputs, double *seconds) {
    json_int_t start = nanoseconds_now();
    ivyc_status status = ivyc_call(fn, inputs, outputs);
    if (status == IVYC_OK) status = ivyc_synchronize();
    json_int_t taken = nanoseconds_now() - start;
    if (status != IVYC_OK) return status;

    *seconds += (double)taken / 1e9;
    json_t *timing = json_pack("{s:s, s:I}", "name", name, "nanoseconds", taken);
    if (json_array_append_new(request->timings, timing) != 0)
        return ivyc_fail(IVYC_ERROR_MEMORY, "there is no memory for another timing");
    return IVYC_OK;
}

ivyc_status run_timed(const struct request *request, ivyc_function f, ivyc_tensor *const *inputs,
                      ivyc_tensor **outputs) {
    const json_t *input = request->input;
    int64_t min_runs = 1;
    double min_seconds = 0;
    if (json_object_get(input, "min_runs") && !read_count(input, "min_runs", 0, &min_runs))
        return ivyc_last_status();
    if (json_object_get(input, "min_seconds") && !read_number(input, "min_seconds", &min_seconds))
        return ivyc_last_status();

    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    if (!fn) return ivyc_last_status();
    double warmup = 0, seconds = 0;
    ivyc_status status = time_call(request, "warmup", fn, inputs, outputs, &warmup);
    for (int64_t runs = 0; status == IVYC_OK; runs++) {
        if (runs > 0 && runs >= min_runs && seconds >= min_seconds) break;
        for (int i = 0; i < f.num_outputs; i++) ivyc_free(outputs[i]);
        status = time_call(request, "evaluate", fn, inputs, outputs, &seconds);
    }
    ivyc_compiled_free(fn);
    return status;
}

json_t *run_to_json(const struct request *request, ivyc_function f, ivyc_tensor *const *inputs) {
    ivyc_tensor *output = NULL;
    return run_timed(request, f, inputs, &output) == IVYC_OK ? tensor_to_json(output) : NULL;
}
