/* The generator's portable target: C99 that is also C++, for any processor and one thread. Whoever
 * uses the text defines APART, RESTRICT, the types u8 to i64, float_from and double_from. */
#ifndef BACKENDS_PORTABLE_H
#define BACKENDS_PORTABLE_H

#include "backends/generator/generator.h"

/* The parameters and statements of a nest or a formula. It takes a `char *` for each buffer, and
 * runs whole. One that has checks returns a status. */
void write_portable_kernel(FILE *out, const struct kernel *kernel);

/* Defines every operation in every type that it takes, each followed by an empty line. */
void write_portable_operations(FILE *out);

#endif
