#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/transforms/batches.h"
#include "core/transforms/closure.h"

/* Gives handles like one example's inputs, and fills in the batch. */
static ivyc_tensor **examples_of(ivyc_tensor *const *inputs, int count, const bool *mapped,
                                 struct batch *batch) {
    ivyc_tensor **examples = SCOPE_NEW(ivyc_tensor *, count);
    int first = -1;
    for (int i = 0; examples && i < count; i++) {
        const ivyc_tensor *x = examples[i] = inputs[i];
        if (!mapped[i]) continue;
        if (rank_of(x) == 0)
            return FAIL_NULL(IVYC_ERROR_SHAPE,
                             "input %d is mapped, but has rank 0, and so no axis for the batch", i);
        if (first < 0) first = i;
        if (x->dims[0] != inputs[first]->dims[0])
            return FAIL_NULL(
                IVYC_ERROR_SHAPE,
                "the batches differ in length: input %d has shape %s, and input %d has "
                "shape %s",
                first, SHAPE_TEXT(inputs[first]), i, SHAPE_TEXT(x));
        examples[i] = tensor_new(x->backend, dtype_of(x), ints_part(shape_of(x), 1, rank_of(x)));
        if (!examples[i]) return NULL;
    }
    if (!examples) return NULL;
    if (first < 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "`mapped` is empty; it must list at least one input");
    *batch = (struct batch){inputs[first]->dims[0], inputs[first]->backend, NULL, true};
    return examples;
}

static bool run_batch(const struct closure *closure, const struct batch *batch,
                      ivyc_tensor *const *inputs, const bool *mapped, ivyc_tensor **outputs) {
    const struct body *body = closure->body;
    if (batch->size == 0) return give_empty_stacks(body, 0, closure->num_outputs, outputs);

    int count = body->trace.num_inputs;
    ivyc_tensor **operands = closure_operands(closure, inputs, batch->size);
    bool *batched = SCOPE_NEW(bool, count);
    if (!operands || !batched) return false;
    for (int i = 0; i < closure->num_inputs; i++) batched[i] = mapped[i];
    if (closure->draws) {
        ivyc_tensor **state = &operands[count - 1];
        batched[count - 1] = true;
        *state =
            moved_on(*state, closure->blocks,
                     reshaped(iota((*state)->backend, batch->size), IVYC_INTS(batch->size, 1)));
        if (!*state) return false;
    }
    return apply_body(pruned(batched_body(body, batch, batched)), operands, outputs);
}

struct mapping {
    ivyc_function f;
    struct batch batch;
};

/* A scalar output becomes a tensor, as it would in a stack. */
static bool run_example(const void *user, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct mapping *mapping = user;
    bool going = call_callback(mapping->f, NULL, inputs, outputs);
    for (int o = 0; o < mapping->f.num_outputs && going; o++)
        going = !is_scalar(outputs[o]) ||
                (outputs[o] = (ivyc_tensor *)transfer_to(outputs[o], mapping->batch.backend));
    return going;
}

static bool vmap(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints listed,
                 struct outcome *outcome) {
    if (!check_function(f, "f") || !check_tensors(inputs, f.num_inputs, "inputs", false))
        return false;
    const bool *mapped = listed_inputs(listed, f.num_inputs, "mapped");
    struct mapping mapping = {.f = f};
    struct closure closure;
    struct tracing tracing = {
        run_example, &mapping, f.num_inputs, f.num_outputs, "the function of ivyc_vmap",
        false,       true};
    ivyc_tensor **examples =
        mapped ? examples_of(inputs, f.num_inputs, mapped, &mapping.batch) : NULL;
    ivyc_tensor **outputs = examples ? SCOPE_NEW(ivyc_tensor *, f.num_outputs) : NULL;
    outcome->lists[0].values = outputs;
    return outputs && trace_closure(&closure, &tracing, examples) &&
           run_batch(&closure, &mapping.batch, inputs, mapped, outputs);
}

ivyc_status ivyc_vmap(ivyc_function f, ivyc_tensor *const *inputs, ivyc_ints mapped,
                      ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    return TRANSFORM_CALL(&outcome, vmap(f, inputs, mapped, &outcome));
}
