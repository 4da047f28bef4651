/* Changing variables. */
#ifndef CORE_VARIABLE_H
#define CORE_VARIABLE_H

#include "core/graph/primitive.h"

/* Refuses what is not a variable, one that a gradient is being taken by, and any inside a
 * callback that may not assign. */
bool check_assignable(const ivyc_tensor *variable);

/* A handle to x's values in the form that a variable keeps: dense, and not a small part of a large
 * buffer, which it would hold on to. */
ivyc_tensor *fit_for_variable(const ivyc_tensor *x);

/* Gives distinct variables values of their own shapes, types and backends, all or none. The
 * values are read first, and the entries of `values` are overwritten. */
ivyc_status assign_all(ivyc_tensor *const *variables, ivyc_tensor **values, int count);

/* Outside a trace: makes the variable the only user of its storage, with the same values. After
 * writing there, call variable_changed. */
bool variable_unshare(ivyc_tensor *variable);

static inline void variable_changed(ivyc_tensor *variable) { variable->id = new_value_id(); }

#endif
