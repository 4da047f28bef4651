#include "core/graph/nan_check.h"

#include "core/graph/transfer.h"

#include <math.h>
#include <string.h>

enum { HAS_NAN = 1, HAS_INFINITY = 2, UNREADABLE = 4 };

static unsigned oddity_at(const void *values, ivyc_dtype dtype, int64_t i) {
    if (is_half(dtype)) {
        int size = ((const uint16_t *)values)[i] & INT16_MAX,
            infinity = INT16_MAX >> fraction_bits(dtype) << fraction_bits(dtype);
        return size > infinity ? HAS_NAN : size == infinity ? HAS_INFINITY : 0;
    }
    double value = dtype == IVYC_FLOAT32 ? ((const float *)values)[i] : ((const double *)values)[i];
    return isnan(value) ? HAS_NAN : isinf(value) ? HAS_INFINITY : 0;
}

static unsigned oddities_of(const ivyc_tensor *x) {
    if (!x->storage || !is_float(dtype_of(x))) return 0;
    void *values = scratch_allocate(bytes_of(x));
    unsigned found = values && read_to_host(x, values) == IVYC_OK ? 0 : UNREADABLE;
    for (int64_t i = 0; i < x->view.count && !(found & (HAS_NAN | UNREADABLE)); i++)
        found |= oddity_at(values, dtype_of(x), i);
    scratch_release(values);
    return found;
}

bool note_nans(const ivyc_tensor *const *inputs, int num_inputs, ivyc_tensor *const *outputs,
               int num_outputs) {
    if (this_thread.nans.origin.function) return true;
    unsigned made = 0, given = 0;
    for (int i = 0; i < num_outputs; i++) made |= oddities_of(outputs[i]);
    for (int i = 0; i < num_inputs && made; i++) given |= oddities_of(inputs[i]);
    if ((made | given) & UNREADABLE) return false;
    struct blame blame = present_blame();
    /* An infinity is the caller's own, unless this call or a backward pass has made it. */
    bool is_excused = given & HAS_NAN ||
                      (given & HAS_INFINITY && !this_thread.nans.overflowed && !blame.is_gradient);
    if (made & HAS_NAN && !is_excused) this_thread.nans.origin = blame;
    if (made & HAS_INFINITY && !given) this_thread.nans.overflowed = true;
    return true;
}

bool refuse_if_nan(const ivyc_tensor *x) {
    unsigned found = oddities_of(x);
    if (!(found & HAS_NAN)) return !(found & UNREADABLE);
    struct blame origin = this_thread.nans.origin;
    const char *name = origin.function + strlen("ivyc_");
    if (origin.function == this_thread.function && !origin.is_gradient) name = "it";
    return FAIL_FALSE(IVYC_ERROR_NUMERICAL,
                      "%s%s turned finite numbers into NaN, which IVYC_CHECK_NAN forbids",
                      origin.is_gradient ? "the gradient of " : "", name);
}
