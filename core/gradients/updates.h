/* What optimisers need of the updates beyond their public forms. */
#ifndef CORE_UPDATES_H
#define CORE_UPDATES_H

#include "core/graph/primitive.h"

bool read_adam_options(ivyc_adam_options *read, const ivyc_adam_options *options);

/* One step of PyTorch's SGD. `velocities` is NULL if there is no momentum. */
ivyc_status sgd_update(ivyc_tensor *const *variables, ivyc_tensor *const *grads,
                       ivyc_tensor *const *velocities, int count, const ivyc_tensor *rate,
                       const ivyc_sgd_options *options);

#endif
