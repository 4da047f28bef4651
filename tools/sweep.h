/* Timing one function. */
#ifndef TOOLS_SWEEP_H
#define TOOLS_SWEEP_H

#include "tools/cases/cases.h"
#include "tools/private.h"

/* Adds a section to the timer: a warm-up, then 100 records of the function on the backend. */
ivyc_status sweep_function(ivyc_timer *timer, const struct function *function, const char *backend,
                           int64_t dim);

#endif
