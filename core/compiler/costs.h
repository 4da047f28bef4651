/* Whether a value is better computed wherever it is used, or once into memory. */
#ifndef CORE_COSTS_H
#define CORE_COSTS_H

#include "core/compiler/build.h"

/* In instructions: for each element that is stored and loaded again, and for each run of a nest. */
enum { STORING_COST = 3, NEST_COST = 60 };

/* Whether a value is one number known now, which a kernel can hold in its source. */
bool is_literal_number(const ivyc_tensor *x);

/* Sets each value's node and cost. */
void estimate_costs(struct build *build);

/* For a value whose open terms are all known, and that could be computed in place. */
bool is_worth_storing(const struct build *build, int value);

#endif
