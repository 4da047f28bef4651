/* An input is an ONNX file. What loads is run on zeros, and must give results or an error. */
#include "tests/fuzz/target.h"

#include <ivyc/onnx.h>
#include <string.h>

const char target_name[] = "onnx";

enum { MOST_OUTPUTS = 8 };

static bool runs(ivyc_onnx *model, ivyc_ints shape) {
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_tensor *x = ivyc_zeros(shape, IVYC_FLOAT32), *outputs[MOST_OUTPUTS] = {NULL};
    if (f.num_inputs > 1 || f.num_outputs > MOST_OUTPUTS) return false;
    ivyc_clear_error();
    if (f.fn(&x, outputs, f.user) != IVYC_OK) {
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
    bool ran = model && (runs(model, IVYC_INTS(2)) || runs(model, IVYC_INTS(2, 1, 1)) ||
                         runs(model, IVYC_INTS(1, 1, 3, 3)));
    ivyc_onnx_free(model);
    return ran;
}
