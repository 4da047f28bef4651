/* What the floors above may know of a compiled function. */
#ifndef CORE_COMPILED_H
#define CORE_COMPILED_H

#include <ivyc/transforms.h>

ivyc_function callback_of(const ivyc_compiled *fn);
bool has_fast_math(const ivyc_compiled *fn);

#endif
