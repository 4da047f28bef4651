#include "core/functions/operands.h"

#include <string.h>

/* Fills `results` with the clipped gradients, and then the norm. */
static bool clip(ivyc_tensor *const *grads, int count, double max_norm, ivyc_tensor **results) {
    for (int i = 0; i < count; i++)
        if (!(results[i] = ivyc_norm(widened(grads[i]), 2, IVYC_ALL_AXES, false))) return false;
    ivyc_tensor *norm = ivyc_norm(ivyc_stack(results, count, 0), 2, IVYC_ALL_AXES, false);
    const ivyc_tensor *bound = ivyc_scalar(max_norm), *fits = ivyc_less_equal(norm, bound);
    const ivyc_tensor *factor =
        ivyc_where(fits, ivyc_scalar(1), ivyc_div(bound, ivyc_where(fits, ivyc_scalar(1), norm)));
    for (int i = 0; i < count; i++) {
        results[i] = ivyc_mul(widened(grads[i]), cast_to(factor, dtype_of(results[i])));
        if (is_half(dtype_of(grads[i]))) results[i] = (ivyc_tensor *)conform(results[i], grads[i]);
    }
    results[count] = norm;
    return true;
}

ivyc_status ivyc_clip_by_global_norm(ivyc_tensor *const *grads, int count, double max_norm,
                                     ivyc_tensor **clipped, ivyc_tensor **norm) {
    call_begin(__func__);
    bool valid = check_operand_list(grads, count, 1) && check_magnitude(max_norm, "max_norm") &&
                 (clipped || FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the list for the results is NULL"));
    ivyc_tensor **results = valid ? scratch_allocate(((size_t)count + 1) * sizeof *results) : NULL;
    ivyc_status status = results
                             ? call_end_with_all(status_of(clip(grads, count, max_norm, results)),
                                                 results, count + (norm != NULL))
                             : call_end(failure());
    if (status == IVYC_OK && results)
        memcpy(clipped, results, (size_t)count * sizeof *results);
    else if (clipped)
        clear_results(clipped, count, grads, grads ? count : 0);
    if (norm) *norm = status == IVYC_OK && results ? results[count] : NULL;
    scratch_release(results);
    return status;
}
