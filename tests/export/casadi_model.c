/* Exports a function of a matrix, a vector, an index and a tensor of rank 3, for check_casadi.py.
 */
#include <ivyc/ivyc.h>
#include <stdio.h>

static ivyc_status model(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_matmul(in[0], ivyc_sin(in[1]));
    out[1] = ivyc_mul(in[0], ivyc_gather(in[1], in[2], 0));
    out[2] = ivyc_cumsum(in[3], 0);
    return IVYC_OK;
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_compiled *fn = ivyc_compile_fn(model, NULL, 4, 3);
    ivyc_tensor *examples[] = {
        ivyc_zeros(IVYC_INTS(2, 3), IVYC_FLOAT64), ivyc_zeros(IVYC_INTS(3), IVYC_FLOAT64),
        ivyc_zeros(IVYC_RANK0, IVYC_INT64), ivyc_zeros(IVYC_INTS(2, 3, 4), IVYC_FLOAT32)};
    ivyc_status status = ivyc_export(fn, examples, ".", "model", IVYC_EXPORT(.casadi = true));
    if (status != IVYC_OK) puts(ivyc_last_error());
    ivyc_compiled_free(fn);
    ivyc_scope_end(scope);
    return status != IVYC_OK;
}
