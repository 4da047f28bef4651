/* IVYC_CHECK_NAN. A function may make a NaN on purpose and then choose another value, so the first
 * primitive that makes one is only noted. The public call fails if a NaN also reaches its results.
 */
#ifndef CORE_NAN_CHECK_H
#define CORE_NAN_CHECK_H

#include "core/runtime/call.h"

/* The function that a primitive applied now is work for. */
static inline struct blame present_blame(void) {
    return this_thread.blame.function ? this_thread.blame
                                      : (struct blame){.function = this_thread.function};
}

/* Looks at a primitive that has just run. False if its values cannot be read. */
bool note_nans(const ivyc_tensor *const *inputs, int num_inputs, ivyc_tensor *const *outputs,
               int num_outputs);

bool refuse_if_nan(const ivyc_tensor *x);

/* For a result of the running call, or a value that it assigns. */
static inline bool check_no_new_nan(const ivyc_tensor *x) {
    return LIKELY(!this_thread.nans.origin.function) || refuse_if_nan(x);
}

#endif
