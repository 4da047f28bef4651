/* Keeps the gradient of many small reads from one large tensor linear in their number. By the
 * plain rules, each read would make a gradient as large as the tensor. */
#ifndef CORE_READS_H
#define CORE_READS_H

#include "core/graph/rules.h"

/* Gathers from one value along the same axes, whose gradients are scattered together. */
struct gathers;

/* Rewrites a finished tape so that reads through equal views of a value, or through views of its
 * views, read one and the same value. Then sets *groups to each node's group of gathers, or NULL
 * for a node in none. *groups itself stays NULL if the tape has too few small reads to matter. */
bool group_reads(struct graph *tape, struct gathers ***groups);

/* Stands in for the gradient rule of each gather of the group, from the last to the first. It holds
 * their cotangents, and scatters many at once. */
bool gather_in_group(struct gathers *group, const struct backward_step *step);

#endif
