/* Writing a compiled function as plain C, for a program or a board that has no libivyc. */
#ifndef IVYC_EXPORT_H
#define IVYC_EXPORT_H

#include <ivyc/compile.h>

IVYC_BEGIN

/* The settings of ivyc_export. */
typedef struct {
    size_t size;
    bool casadi; /* false; true adds NAME_casadi, which has CasADi's calling convention */
} ivyc_export_options;

/* Options for one call, in C. */
#define IVYC_EXPORT(...) IVYC_OPTIONS(ivyc_export_options, __VA_ARGS__)

/* The default options. */
static inline ivyc_export_options ivyc_export_defaults(void) {
    ivyc_export_options options = {sizeof options, false};
    return options;
}

/* Traces fn for the shapes and types of `examples`, one for each input, and writes NAME.c and
 * NAME.h into a folder that exists. They are C99, and need only libm and <string.h>. They define
 * `int NAME(const double *in0, ..., double *out0, ..., void *workspace)`, with the operands' own
 * types, and NAME_WORKSPACE_BYTES in capitals.
 *
 * Variables that fn reads become constants. It may not assign to one, draw random numbers or use
 * ivyc_external. `name` must be an identifier that C, C++ and their libraries leave free. A failure
 * leaves existing files as they were. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_export(ivyc_compiled *fn, ivyc_tensor *const *examples,
                                               const char *folder, const char *name,
                                               const ivyc_export_options *options);

IVYC_END

#endif
