/* Keeps the gradient of many small reads from one large tensor linear in their number. By the
 * plain rules, each read would make a gradient as large as the tensor. */
#ifndef CORE_READS_H
#define CORE_READS_H

#include "core/gradients/rules.h"

/* Gathers from one value along the same axes, whose gradients are scattered together. */
struct gathers;

/* Rewrites a finished tape so that reads through equal views of a value, or through views of its
 * views, read one and the same value. Then sets *groups to each node's group of gathers, or NULL
 * for a node in none. *groups itself stays NULL if the tape has too few small reads to matter. */
bool group_reads(struct graph *tape, struct gathers ***groups);

/* Takes over *grad, the gradient by a gather's result, if there is one. Sets *due if the gradients
 * that the group holds must be scattered now. Each gather of the group is passed, from the last to
 * the first. */
bool hold_gather_gradient(struct gathers *group, const struct step *step, ivyc_tensor **grad,
                          bool *due);

/* `sum`, which may be NULL, plus the gradients that the group holds, which it then frees. `step` is
 * that of any of its gathers. */
const ivyc_tensor *add_gathers_gradient(struct gathers *group, const struct step *step,
                                        const ivyc_tensor *sum);

#endif
