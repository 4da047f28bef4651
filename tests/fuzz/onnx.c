/* An input is an ONNX file. What loads is run on ones, and must give results or an error. */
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

static bool runs(ivyc_function f, const char *path) {
    ivyc_tensor *inputs[MOST_TENSORS] = {NULL}, *outputs[MOST_TENSORS] = {NULL};
    if (f.num_inputs > MOST_TENSORS || f.num_outputs > MOST_TENSORS) return false;
    char *text, *rest;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    REQUIRE(stream && ivyc_onnx_describe(path, stream) == IVYC_OK && fclose(stream) == 0);
    (void)strtok_r(text, "\n", &rest);
    bool ready = true;
    for (int i = 0; i < f.num_inputs && ready; i++)
        ready = (inputs[i] = ones_for(strtok_r(NULL, "\n", &rest)));
    free(text);
    if (!ready) return false;
    ivyc_clear_error();
    if (f.fn(inputs, outputs, f.user) != IVYC_OK) {
        REQUIRE(strlen(ivyc_last_error()) > strlen("onnx: "));
        return false;
    }
    for (int o = 0; o < f.num_outputs; o++) REQUIRE(ivyc_size(outputs[o]) >= 0);
    return true;
}

bool try_input(char *input, size_t size) {
    const char *path = file_holding(input, size);
    ivyc_onnx *model = ivyc_onnx_load(path);
    if (!model && ivyc_last_status() != IVYC_ERROR_UNSUPPORTED) require_refusal(path);
    bool ran = model && runs(ivyc_onnx_function(model), path);
    ivyc_onnx_free(model);
    return ran;
}
