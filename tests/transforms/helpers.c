#include "tests/transforms/helpers.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 8 };

ivyc_status run(enum way way, ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    if (way == DIRECTLY) {
        ivyc_status status = f.fn(inputs, outputs, f.user);
        for (int i = 0; i < f.num_outputs && status == IVYC_OK; i++)
            if (!outputs[i]) status = ivyc_last_status();
        return status;
    }
    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    ivyc_compiled_set_eager(fn, way == EAGER_MODE);
    ivyc_status status = ivyc_call(fn, inputs, outputs);
    if (status == IVYC_OK && (is_on_gpu() || strcmp(test_backend, "openblas") == 0))
        ASSERT_FINE(ivyc_compiled_fallback(fn));
    ivyc_compiled_free(fn);
    return status;
}

int setting(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

bool enter_row(int row, enum way on_gpu) {
    test_backend = test_backends[row % num_test_backends];
    if (is_on_gpu() && row / num_test_backends != (int)on_gpu && !getenv("ALL_COMPILED"))
        return false;
    ASSERT_OK(ivyc_set_backend(test_backend));
    return true;
}

CALLBACK(map_all) {
    static const int64_t all[MOST_TENSORS] = {0, 1, 2, 3, 4, 5, 6, 7};
    const ivyc_function *f = user;
    return ivyc_vmap(*f, in, (ivyc_ints){all, f->num_inputs}, out);
}

ivyc_function batched(ivyc_function *f) {
    return IVYC_FUNCTION(map_all, f, f->num_inputs, f->num_outputs);
}

CALLBACK(pull_back_first) {
    const ivyc_function *f = user;
    ivyc_tensor *cotangents[MOST_TENSORS] = {ivyc_scalar(1)}, **grads = out + f->num_outputs;
    for (int i = 1; i < f->num_outputs; i++) cotangents[i] = IVYC_NONE;
    ivyc_status status = ivyc_vjp(*f, in, cotangents, out, grads);
    for (int i = 0; i < f->num_inputs && status == IVYC_OK; i++)
        if (grads[i] == IVYC_NONE) grads[i] = in[i];
    return status;
}

ivyc_function with_slopes(ivyc_function *f) {
    return IVYC_FUNCTION(pull_back_first, f, f->num_inputs, f->num_outputs + f->num_inputs);
}
