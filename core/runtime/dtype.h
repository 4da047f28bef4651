/* Checks on element types. */
#ifndef CORE_DTYPE_H
#define CORE_DTYPE_H

#include "include/private/dtypes.h"

/* Each records an error and gives false unless the value is a type, or one with arithmetic. */
bool check_dtype(ivyc_dtype dtype);
bool check_arithmetic(ivyc_dtype dtype);

#endif
