/* Timing one function. */
#ifndef TOOLS_SWEEP_H
#define TOOLS_SWEEP_H

#include "include/private/tools.h"
#include "tools/cases/cases.h"

/* A timer for the yardstick: fixed work, whose time says how fast the machine is at that moment.
 * NULL if memory runs out. */
ivyc_timer *sweep_yardstick_new(void);

/* Adds one round to the timer, as a section: a warm-up, then 5 records of the function on the
 * backend. The yardstick is timed just before and just after them. */
ivyc_status sweep_function(ivyc_timer *timer, ivyc_timer *yardstick,
                           const struct function *function, const char *backend, int64_t dim);

#endif
