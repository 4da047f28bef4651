/* What optimisers need of the updates beyond their public forms. */
#ifndef CORE_UPDATES_H
#define CORE_UPDATES_H

#include "core/graph/primitive.h"

bool read_adam_options(ivyc_adam_options *read, const ivyc_adam_options *options);

/* One step of PyTorch's SGD, or of LARS if `trust` is not 0. `velocities` is NULL if there is no
 * momentum. */
struct descent {
    ivyc_sgd_options options;
    double trust;
};
ivyc_status sgd_update(ivyc_tensor *const *variables, ivyc_tensor *const *grads,
                       ivyc_tensor *const *velocities, int count, const ivyc_tensor *rate,
                       const struct descent *descent);

/* One step of Adam or LAMB. `lists` holds the variables, their means, their squares and their
 * gradients. */
ivyc_status adam_update(ivyc_tensor *const *const lists[4], int count, ivyc_tensor *steps,
                        const ivyc_tensor *rate, const ivyc_adam_options *given, bool is_lamb);

#endif
