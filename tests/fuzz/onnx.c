/* An input is an ONNX file. What loads is traced on ones, and must give results or an error. It is
 * not run, since a sound model may ask for any amount of time and memory. */
#include "tests/fuzz/target.h"

#include <ivyc/onnx.h>
#include <stdlib.h>
#include <string.h>

const char target_name[] = "onnx";

enum { MOST_TENSORS = 12 };

/* For a line of the description, such as "input x: float32 [2, n]". NULL if that is not small. */
static ivyc_tensor *ones_for(const char *line) {
    const char *type = strrchr(line, ':'), *at = type ? strchr(type, '[') : NULL;
    struct small_shape shape = {.size = 1};
    for (; at && at[1] && at[1] != ']'; at = strchr(at + 1, ',')) {
        long length = strtol(at + 1, NULL, 10);
        if (shape.rank == MOST_AXES || length < 0 || length > MOST_ELEMENTS) return NULL;
        if ((shape.size *= shape.lengths[shape.rank++] = length ? length : 2) > MOST_ELEMENTS)
            return NULL;
    }
    for (ivyc_dtype dtype = IVYC_BOOL; type && dtype <= IVYC_BFLOAT16; dtype++)
        if (strncmp(type + strlen(": "), ivyc_dtype_name(dtype), strlen(ivyc_dtype_name(dtype))) ==
            0)
            return ivyc_ones((ivyc_ints){shape.lengths, shape.rank}, dtype);
    return NULL;
}

struct trial {
    ivyc_function f;
    ivyc_tensor *inputs[MOST_TENSORS];
    bool is_traced;
};

static ivyc_status trace_and_stop(ivyc_tensor *const *unused, ivyc_tensor **outputs, void *user) {
    (void)unused;
    struct trial *trial = user;
    trial->is_traced = trial->f.fn(trial->inputs, outputs, trial->f.user) == IVYC_OK;
    REQUIRE(trial->is_traced || strlen(ivyc_last_error()) > strlen("onnx: "));
    for (int o = 0; o < trial->f.num_outputs && trial->is_traced; o++)
        REQUIRE(ivyc_size(outputs[o]) >= 0);
    return ivyc_fail(IVYC_ERROR_ARGUMENT, "that is enough");
}

static bool traces(ivyc_function f, const char *path) {
    struct trial trial = {.f = f};
    if (f.num_inputs > MOST_TENSORS || f.num_outputs > MOST_TENSORS) return false;
    char *text, *rest;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    REQUIRE(stream && ivyc_onnx_describe(path, stream) == IVYC_OK && fclose(stream) == 0);
    (void)strtok_r(text, "\n", &rest);
    bool ready = true;
    for (int i = 0; i < f.num_inputs && ready; i++)
        ready = (trial.inputs[i] = ivyc_constant(ones_for(strtok_r(NULL, "\n", &rest))));
    free(text);
    if (!ready) return false;
    ivyc_tensor *outputs[MOST_TENSORS];
    ivyc_compiled *fn = ivyc_compile_fn(trace_and_stop, &trial, 0, f.num_outputs);
    ivyc_clear_error();
    REQUIRE(ivyc_call(fn, NULL, outputs) != IVYC_OK);
    ivyc_compiled_free(fn);
    return trial.is_traced;
}

bool try_input(char *input, size_t size) {
    const char *path = file_holding(input, size);
    ivyc_onnx *model = ivyc_onnx_load(path);
    if (!model && ivyc_last_status() != IVYC_ERROR_UNSUPPORTED) require_refusal(path);
    bool accepted = model && traces(ivyc_onnx_function(model), path);
    ivyc_onnx_free(model);
    return accepted;
}
