/* Runs folders of ONNX's own test data, eagerly and then compiled. It prints a line for each:
 * "passed NAME", "refused NAME: why" if the model does not load, or "wrong NAME: why". */
#include "onnx/onnx.pb-c.h"

#include <ivyc/ivyc.h>
#include <ivyc/onnx.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 64, MOST_FILE_BYTES = 1 << 26 };

/* Those of ONNX's own runner. */
static const double relative_tolerance = 1e-3, absolute_tolerance = 1e-7;

struct trial {
    ivyc_onnx *model;
    ivyc_function function;
    ivyc_tensor *inputs[MOST_TENSORS], *expected[MOST_TENSORS];
};

/* ONNX 1.12 stores a bfloat16 tensor as uint16, and so the caller may know the type better. */
static ivyc_tensor *read_tensor(const char *folder, const char *kind, int index, bool is_bfloat) {
    static const ivyc_dtype dtypes[] = {
        [1] = IVYC_FLOAT32,  [2] = IVYC_UINT8,    [3] = IVYC_INT8,    [4] = IVYC_UINT16,
        [5] = IVYC_INT16,    [6] = IVYC_INT32,    [7] = IVYC_INT64,   [9] = IVYC_BOOL,
        [10] = IVYC_FLOAT16, [11] = IVYC_FLOAT64, [12] = IVYC_UINT32, [16] = IVYC_BFLOAT16};
    static uint8_t bytes[MOST_FILE_BYTES];
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/test_data_set_0/%s_%d.pb", folder, kind, index);
    FILE *file = fopen(path, "rb");
    Onnx__TensorProto *proto =
        file ? onnx__tensor_proto__unpack(NULL, fread(bytes, 1, sizeof bytes, file), bytes) : NULL;
    if (file) (void)fclose(file);
    ivyc_tensor *x = NULL;
    if (proto && (size_t)proto->data_type < sizeof dtypes / sizeof *dtypes)
        x = ivyc_array(proto->raw_data.data, proto->raw_data.len,
                       (ivyc_ints){proto->dims, (int)proto->n_dims},
                       is_bfloat ? IVYC_BFLOAT16 : dtypes[proto->data_type]);
    else
        ivyc_fail(IVYC_ERROR_IO, "cannot read %s", path);
    onnx__tensor_proto__free_unpacked(proto, NULL);
    return x;
}

static ivyc_status compare_values(const double *found, const double *expected, int64_t count,
                                  double tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (found[i] != expected[i] && !(isnan(found[i]) && isnan(expected[i])) &&
            !(isfinite(expected[i]) &&
              fabs(found[i] - expected[i]) <= absolute_tolerance + tolerance * fabs(expected[i])))
            return ivyc_fail(IVYC_ERROR_ARGUMENT, "element %lld is %.9g, and should be %.9g",
                             (long long)i, found[i], expected[i]);
    return IVYC_OK;
}

static ivyc_status compare(const ivyc_tensor *found, const ivyc_tensor *expected) {
    ivyc_dtype dtype = ivyc_get_dtype(expected);
    ivyc_ints shape = ivyc_shape(expected);
    bool alike = ivyc_get_dtype(found) == dtype && ivyc_get_num_dims(found) == shape.count;
    for (int axis = 0; axis < shape.count && alike; axis++)
        alike = ivyc_dim(found, axis) == shape.values[axis];
    if (!alike) return ivyc_fail(IVYC_ERROR_SHAPE, "an output has the wrong type or shape");
    /* ONNX 1.12 truncates to bfloat16, where the standard rounds. They differ by a last place. */
    double tolerance = dtype == IVYC_BFLOAT16 ? 0x1p-7
                       : dtype == IVYC_FLOAT16 || dtype == IVYC_FLOAT32 || dtype == IVYC_FLOAT64
                           ? relative_tolerance
                           : 0;
    int64_t count = ivyc_size(expected);
    size_t bytes = (size_t)count * sizeof(double);
    double *values = malloc(2 * bytes + 1);
    ivyc_status status = ivyc_to_host(found, values, bytes, IVYC_FLOAT64);
    if (status == IVYC_OK) status = ivyc_to_host(expected, values + count, bytes, IVYC_FLOAT64);
    if (status == IVYC_OK) status = compare_values(values, values + count, count, tolerance);
    free(values);
    return status;
}

static ivyc_status compare_all(const struct trial *trial, ivyc_tensor *const *outputs) {
    ivyc_status status = IVYC_OK;
    for (int o = 0; o < trial->function.num_outputs && status == IVYC_OK; o++)
        status = compare(outputs[o], trial->expected[o]);
    return status;
}

static ivyc_status traced(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct trial *trial = user;
    ivyc_tensor *passed[MOST_TENSORS];
    for (int i = 0; i < trial->function.num_inputs; i++)
        passed[i] = ivyc_onnx_input_sets_shapes(trial->model, i) ? trial->inputs[i] : inputs[i];
    return trial->function.fn(passed, outputs, trial->function.user);
}

static ivyc_status run_both_ways(struct trial *trial, const char *folder) {
    ivyc_function f = trial->function;
    if (f.num_inputs > MOST_TENSORS || f.num_outputs > MOST_TENSORS)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "there are too many tensors");
    for (int i = 0; i < f.num_inputs; i++) {
        ivyc_tensor *x = read_tensor(folder, "input", i, i == 0 && strstr(folder, "BFLOAT16_to"));
        /* In these cases, the stored `like` has neither the shape nor the type of the model's. */
        if (strstr(folder, "castlike") && strstr(folder, "BFLOAT16") && i == 1)
            x = ivyc_zeros(ivyc_shape(trial->inputs[0]),
                           strstr(folder, "to_BFLOAT16") ? IVYC_BFLOAT16 : IVYC_FLOAT32);
        if (!(trial->inputs[i] = ivyc_constant(x))) return ivyc_last_status();
    }
    for (int o = 0; o < f.num_outputs; o++)
        if (!(trial->expected[o] = read_tensor(folder, "output", o, strstr(folder, "to_BFLOAT16"))))
            return ivyc_last_status();
    ivyc_tensor *outputs[MOST_TENSORS];
    ivyc_status status = f.fn(trial->inputs, outputs, f.user);
    if (status == IVYC_OK) status = compare_all(trial, outputs);
    if (status != IVYC_OK) return status;
    ivyc_compiled *compiled = ivyc_compile_fn(traced, trial, f.num_inputs, f.num_outputs);
    status = ivyc_call(compiled, trial->inputs, outputs);
    if (status == IVYC_OK) status = compare_all(trial, outputs);
    ivyc_compiled_free(compiled);
    return status == IVYC_OK ? status : ivyc_fail(status, "compiled: %s", ivyc_last_error());
}

static void run_case(const char *folder) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/model.onnx", folder);
    struct trial trial = {.model = ivyc_onnx_load(path)};
    if (!trial.model) {
        printf("%s %s: %s\n", ivyc_last_status() == IVYC_ERROR_UNSUPPORTED ? "refused" : "wrong",
               basename(folder), strstr(ivyc_last_error(), ".onnx: ") + strlen(".onnx: "));
        return;
    }
    trial.function = ivyc_onnx_function(trial.model);
    ivyc_scope scope = ivyc_scope_begin();
    if (run_both_ways(&trial, folder) == IVYC_OK)
        printf("passed %s\n", basename(folder));
    else
        printf("wrong %s: %s\n", basename(folder), ivyc_last_error());
    for (int i = 0; i < MOST_TENSORS; i++) ivyc_free(trial.inputs[i]);
    ivyc_scope_end(scope);
    ivyc_onnx_free(trial.model);
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) run_case(argv[i]);
    return EXIT_SUCCESS;
}
