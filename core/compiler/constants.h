/* How a plan reads the constants that are not dense. */
#ifndef CORE_CONSTANTS_H
#define CORE_CONSTANTS_H

#include "core/compiler/build.h"

/* Sets `keeps_strides` for each constant that is best read where it lies. The function's results
 * must have been marked. */
void choose_constant_layouts(struct build *build);

/* Gives a constant's buffer its elements: the constant's own, or a dense copy of them. All plans
 * that need a copy of the same view share one. */
bool hold_constant(const struct build *build, int value);

/* Lets go of what hold_constant gave the buffer, if anything. */
void release_constant(struct buffer *buffer);

#endif
