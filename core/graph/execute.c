#include "core/graph/execute.h"

#include "core/graph/layout.h"
#include "core/graph/transfer.h"

bool alias_zeros(ivyc_tensor *x) {
    ivyc_tensor *zero = x ? tensor_new(x->backend, dtype_of(x), IVYC_RANK0) : NULL;
    if (fill_from_host(zero, &(int64_t){0}) != IVYC_OK) return false;
    tensor_share(x, zero);
    for (int axis = 0; axis < rank_of(x); axis++) strides_of(x)[axis] = 0;
    view_update_dense(&x->view);
    tensor_free(zero);
    return true;
}

ivyc_status fill_with_zeros(const ivyc_tensor *out) {
    ivyc_tensor *zeros = tensor_like(out);
    return alias_zeros(zeros) ? copy_view(out->backend, &zeros->view, &out->view) : failure();
}

ivyc_status execute_on_zeros(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                             ivyc_tensor *const *outputs, int num_outputs) {
    ivyc_tensor *zeros[FEW_INPUTS] = {NULL}, *results[MOST_OUTPUTS] = {NULL};
    bool ready = true;
    this_thread.scope_depth++;
    for (int i = 0; i < num_inputs && ready; i++) {
        zeros[i] = tensor_like(inputs[i]);
        ready = op->primitive->layout == ALL_DENSE
                    ? zeros[i] && tensor_allocate(zeros[i]) && fill_with_zeros(zeros[i]) == IVYC_OK
                    : alias_zeros(zeros[i]);
    }
    for (int i = 0; i < num_outputs && ready; i++) ready = (results[i] = tensor_like(outputs[i]));
    ivyc_status status = ready && results[0]
                             ? execute(op, as_operands(zeros), num_inputs, results, num_outputs)
                             : failure();
    scope_close(this_thread.scope_depth);
    return status;
}
