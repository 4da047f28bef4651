/* Updating some entries of a tensor, at a cost that does not depend on the size of the rest. */
#ifndef CORE_SCATTER_INTO_H
#define CORE_SCATTER_INTO_H

#include "core/graph/rules.h"

/* x with updates put in, or for IVYC_SUM added, where the indices select as in gather_at. Indices
 * may repeat only in a sum. It is done in place if x is expendable. */
const ivyc_tensor *scatter_into(const ivyc_tensor *x, const ivyc_tensor *updates,
                                const ivyc_tensor *indices, int axis, ivyc_combine combine);

/* The same, straight into x's storage. Nothing is recorded. */
ivyc_status write_at_indices(const ivyc_tensor *x, const ivyc_tensor *updates,
                             const ivyc_tensor *indices, const ivyc_settings *settings);

/* For the gradient rule of a gather: adds these cotangents to its first input's gradient. */
bool give_gathered(const struct backward_step *step, const ivyc_tensor *cotangents,
                   const ivyc_tensor *indices);

#endif
