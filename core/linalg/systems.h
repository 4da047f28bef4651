/* Systems of equations a x = b. */
#ifndef CORE_LINALG_SYSTEMS_H
#define CORE_LINALG_SYSTEMS_H

#include "core/graph/primitive.h"

/* Refuses shapes that ivyc_solve, or else ivyc_lstsq, does not take. Sets their common batch. */
bool check_system(const ivyc_tensor *a, const ivyc_tensor *b, bool is_square, struct dims *batch);

/* Solves with one triangle of a. Both have one type and batch. */
const ivyc_tensor *substitute(const ivyc_tensor *a, const ivyc_tensor *b, bool lower);

#endif
