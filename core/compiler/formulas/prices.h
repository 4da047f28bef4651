/* Rough costs, in instructions, by which formulas are chosen. */
#ifndef CORE_PRICES_H
#define CORE_PRICES_H

#include "core/compiler/program.h"

/* One run of a formula, or one step of a loop. */
double cost_of_formula(const struct program *program, const struct kernel *kernel);

/* Launching a kernel on a device. It is 0 on the host. */
double cost_of_start(const struct program *program);

/* A node, as nests and calls. */
double cost_as_tensors(const struct program *program, const struct node *node);

/* One pass of a nest over a tensor in memory. */
double cost_in_memory(const struct program *program, const ivyc_tensor *x);

#endif
