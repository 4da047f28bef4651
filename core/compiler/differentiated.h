/* Calling a compiled function inside a gradient, as one node with programs for both directions. */
#ifndef CORE_DIFFERENTIATED_H
#define CORE_DIFFERENTIATED_H

#include "core/compiler/program.h"
#include "core/transforms/closure.h"

/* Whether the open tapes track anything that a call with these inputs reads. */
bool is_differentiated(const struct trace *trace, ivyc_tensor *const *inputs);

/* Whether such a call can be one node. Otherwise it must be replayed. */
bool can_fuse_gradient(const struct trace *trace);

/* `closure` is the trace's own. Sets *forward to the program that ran, which lasts as long as the
 * closure's body. */
ivyc_status call_differentiated(struct closure closure, const struct trace *trace,
                                ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                const struct program **forward);

#endif
