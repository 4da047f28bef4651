/* ivyc_precompute: running a function on real values while another is being traced. */
#include "core/functions/host.h"
#include "core/graph/trace.h"
#include "core/transforms/arguments.h"
#include "core/transforms/closure.h"

static bool run_unrecorded(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    struct trace *trace = this_thread.trace;
    struct tape *tape = this_thread.tape;
    const char *no_assignments = this_thread.no_assignments;
    this_thread.trace = NULL;
    this_thread.tape = NULL;
    this_thread.no_assignments = "the function of ivyc_precompute";
    bool going = call_callback(f, this_thread.no_assignments, inputs, outputs);
    this_thread.no_assignments = no_assignments;
    this_thread.tape = tape;
    this_thread.trace = trace;
    return going;
}

static bool precompute(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    if (!check_function(f, "f") || !check_tensors(inputs, f.num_inputs, "inputs", false))
        return false;
    for (int i = 0; i < f.num_inputs; i++)
        if (!check_readable(inputs[i])) return false;
    ivyc_tensor **results = SCOPE_NEW(ivyc_tensor *, f.num_outputs);
    if (!results || !run_unrecorded(f, inputs, results)) return false;
    /* Each gets a new id, so that no tape or trace takes it for a value that it has. */
    for (int o = 0; o < f.num_outputs; o++) {
        if (results[o]->flags & TENSOR_TRACED)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "output %d is a traced tensor", o);
        ivyc_tensor *constant = tensor_like(results[o]);
        if (!constant) return false;
        tensor_alias(constant, results[o]);
        constant->flags |= TENSOR_CONSTANT;
        results[o] = constant;
    }
    for (int o = 0; outputs && o < f.num_outputs; o++)
        if (!(results[o] = hand_over(results[o]))) return false;
    for (int o = 0; outputs && o < f.num_outputs; o++) outputs[o] = results[o];
    return true;
}

ivyc_status ivyc_precompute(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    call_begin(__func__);
    bool done = precompute(f, inputs, outputs);
    if (!done) clear_results(outputs, f.num_outputs, inputs, f.num_inputs);
    return call_end(status_of(done));
}
