#include "core/graph/results.h"

#include "core/graph/nan_check.h"
#include "core/graph/primitive.h"

inline ivyc_tensor *hand_over(const ivyc_tensor *x) {
    if (UNLIKELY(call_rounding()) && x && dtype_of(x) == IVYC_FLOAT32)
        x = ivyc_cast(x, call_rounding() == TO_FLOAT16 ? IVYC_FLOAT16 : IVYC_BFLOAT16);
    ivyc_tensor *result =
        x && owner_here(x) != this_thread.scope_depth ? identity_of(x) : (ivyc_tensor *)x;
    if (!result || (UNLIKELY(this_thread.nans.origin.function) && this_thread.call_depth == 1 &&
                    !refuse_if_nan(result)))
        return NULL;
    if (is_timed()) note_tensor(result, true);
    result->owner--;
    return result;
}

ivyc_tensor *call_end_with(const ivyc_tensor *result) {
    ivyc_tensor *handle = hand_over(result);
    call_end(IVYC_OK);
    return handle;
}

ivyc_status call_end_with_all(ivyc_status status, ivyc_tensor **results, int count) {
    int handed = 0;
    while (status == IVYC_OK && handed < count) {
        results[handed] = hand_over(results[handed]);
        if (results[handed])
            handed++;
        else
            status = failure();
    }
    for (int i = 0; status != IVYC_OK && results && i < count; i++) {
        if (i < handed) tensor_free(results[i]);
        results[i] = NULL;
    }
    return call_end(status);
}

ivyc_status call_end_with_wanted(ivyc_status status, const ivyc_tensor *const *results,
                                 ivyc_tensor **const *places, int count) {
    ivyc_tensor *wanted[MOST_WANTED] = {0};
    int num_wanted = 0;
    for (int i = 0; i < count; i++)
        if (places[i]) wanted[num_wanted++] = (ivyc_tensor *)results[i];
    status = call_end_with_all(status, wanted, num_wanted);
    for (int i = 0, next = 0; i < count; i++)
        if (places[i]) *places[i] = wanted[next++];
    return status;
}

void clear_results(ivyc_tensor **places, int count, ivyc_tensor *const *inputs, int num_inputs) {
    size_t input_bytes = inputs && num_inputs > 0 ? (size_t)num_inputs * sizeof(ivyc_tensor *) : 0;
    for (int i = 0; places && i < count; i++)
        if ((uintptr_t)&places[i] - (uintptr_t)inputs >= input_bytes) places[i] = NULL;
}
