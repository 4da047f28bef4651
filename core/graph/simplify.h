/* Common subexpressions, constant folding and dead code. */
#ifndef CORE_SIMPLIFY_H
#define CORE_SIMPLIFY_H

#include "core/graph/trace.h"

/* Rewrites a trace to give the same values and gradients with fewer nodes. None of those left,
 * apart from draws and control primitives, has an empty input or output. On failure the trace can
 * only be freed. */
bool simplify(struct trace *trace);

#endif
