/* What tells this CPU from one on which code built with -march=native might not run. */
#ifndef BACKENDS_JIT_PROCESSOR_H
#define BACKENDS_JIT_PROCESSOR_H

#include <stdio.h>

/* Writes one line, the same on every core. */
void processor_describe(FILE *out);

#endif
