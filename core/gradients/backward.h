/* The parts of reverse mode, for the transforms. A tape starts as {.outer = this_thread.tape}. It
 * records while it is this_thread.tape, and its graph must be freed. */
#ifndef CORE_BACKWARD_H
#define CORE_BACKWARD_H

#include "core/graph/tape.h"

/* Adds a source, before any recording. It is a float with an id that no other source has. */
bool tape_watch(struct tape *tape, const ivyc_tensor *x);

/* Walks back from `count` outputs, and adds each source's gradient to its entry of `sums`. A sum or
 * a cotangent is NULL for zero, or else a handle of the innermost scope that the walk may free. */
bool walk_back(struct tape *tape, ivyc_tensor *const *outputs, ivyc_tensor *const *cotangents,
               int count, ivyc_tensor **sums);

#endif
