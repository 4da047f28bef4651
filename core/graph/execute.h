/* Running primitives on tensors that have values. Nothing here is recorded. */
#ifndef CORE_EXECUTE_H
#define CORE_EXECUTE_H

#include "core/graph/primitive.h"

/* Runs a plain primitive, or the slot of a fused one. If that is empty or declines, the status is
 * IVYC_ERROR_UNSUPPORTED, and no error is recorded. */
ivyc_status execute(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs);

/* Runs a fused primitive's slot on zeros of these shapes and types, to learn if it declines them.
 */
ivyc_status execute_on_zeros(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                             ivyc_tensor *const *outputs, int num_outputs);

/* Makes a new handle all zeros, with a single element in memory. */
bool alias_zeros(ivyc_tensor *x);

#endif
