/* How our own backends build their tables from the list of slots, so that a backend fills a slot
 * just by defining a function, such as ref_copy. */
#ifndef BACKENDS_GROUPS_H
#define BACKENDS_GROUPS_H

#include "include/private/slots.h"

#define EACH_GROUP(X) X(general) X(linalg) X(image) X(layers) X(gradients) X(random)

#define GROUP_MEMBER(group) ivyc_##group##_slots group;
struct groups {
    EACH_GROUP(GROUP_MEMBER)
};

/* For EACH_GROUP: the initialisers of a struct groups's sizes, and those of the pointers in an
 * ivyc_backend to a variable that is named `groups`. */
#define GROUP_SIZE(group) .group.size = sizeof(ivyc_##group##_slots),
#define GROUP_POINTER(group) .group = &groups.group,

/* Attributes for a slot's declaration, by its need. If no file defines a hidden function, the link
 * fails, unless it is also weak. Its address is then NULL, which leaves the slot empty. */
#define LINK_REQUIRED __attribute__((visibility("hidden")))
#define LINK_OPTIONAL __attribute__((weak, visibility("hidden")))

/* The compute_dtypes of a backend that also takes 16-bit floats. */
#define DTYPES_WITH_ARITHMETIC                                                                     \
    (IVYC_DTYPE_BIT(IVYC_BOOL) | IVYC_DTYPE_BIT(IVYC_UINT8) | IVYC_DTYPE_BIT(IVYC_INT32) |         \
     IVYC_DTYPE_BIT(IVYC_INT64) | IVYC_DTYPE_BIT(IVYC_FLOAT32) | IVYC_DTYPE_BIT(IVYC_FLOAT64) |    \
     IVYC_DTYPE_BIT(IVYC_FLOAT16) | IVYC_DTYPE_BIT(IVYC_BFLOAT16))

#endif
