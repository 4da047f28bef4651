/* What ivyc_scan and ivyc_while_loop share: a user's step, and the loop that repeats it. */
#ifndef CORE_STEPS_H
#define CORE_STEPS_H

#include "core/transforms/closure.h"
#include "core/transforms/control.h"

/* Checks the shapes of the next values that a body gave for its carried inputs, and gives a scalar
 * among them its input's type. On real values it also checks the types of those that have axes. */
bool fit_carried(ivyc_tensor *const *inputs, ivyc_tensor **outputs, int count);

/* Traces a step whose first inputs and outputs are carried. It is traced again until each carried
 * scalar has the type that the step gives it, so those entries of `models` may change. */
bool trace_step(struct closure *closure, const struct tracing *tracing, ivyc_tensor **models,
                int num_carried);

/* Gives the first carried values the types of the models. */
bool settle_carried(ivyc_tensor **inputs, ivyc_tensor *const *models, int num_carried);

/* Applies the loop of a step whose other inputs are sliced. `condition` is the carried value that
 * stops it, or -1. Gives the step's outputs, and has the outcome make its assignments. */
ivyc_tensor **apply_loop(const struct closure *step, const struct loop *loop,
                         ivyc_tensor *const *inputs, int num_carried, int condition,
                         struct outcome *outcome);

/* Ends a call around one step on real values, and replaces the carried values by the new ones. The
 * call's scope takes all the outputs. */
bool end_step(bool succeeded, ivyc_tensor **carried, int num_carried, ivyc_tensor **outputs,
              int num_outputs);

#endif
