/* What a C programmer would write with OpenBLAS and no tensor library. */
#ifndef BENCH_DIRECT_H
#define BENCH_DIRECT_H

#include "tools/cases/arguments.h"

/* Copies square float32 operands, and makes room for the results and the workspace. */
ivyc_status direct_prepare(const char *function, const struct arguments *arguments);

/* Runs what was prepared. A factorisation first copies the matrix that it will overwrite. */
ivyc_status direct_call(void);

#endif
