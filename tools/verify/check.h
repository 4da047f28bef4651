/* One check: a case of a function, run on ref and on the guarded backend. */
#ifndef TOOLS_VERIFY_CHECK_H
#define TOOLS_VERIFY_CHECK_H

#include "tools/cases/cases.h"

enum form { VALUES, GRADIENTS, COMPILED, FORMS };

struct check {
    const struct module *module;
    const struct function *function;
    const char *arguments; /* up to a "|" */
    ivyc_dtype dtype;
    enum layout layout;
    enum form form;
    ivyc_status refusal; /* what the call, or reading its results, must fail with; or IVYC_OK */
};

enum verdict { PASSED, FAILED, NOTHING_TO_CHECK };

/* After a failure, *cause lasts until the next call. */
enum verdict run_check(const struct check *check, const char **cause);

#endif
