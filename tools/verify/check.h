/* One check: a case of a function, run on ref and on the guarded backend. */
#ifndef TOOLS_VERIFY_CHECK_H
#define TOOLS_VERIFY_CHECK_H

#include "tools/cases/cases.h"

enum form { VALUES, GRADIENTS, COMPILED, EXPORTED, EXPORTED_GRADIENTS, FORMS };

static inline bool is_exported(enum form form) { return form >= EXPORTED; }

static inline bool is_of_gradients(enum form form) {
    return form == GRADIENTS || form == EXPORTED_GRADIENTS;
}

/* What a large check puts in the middle of its first float argument. */
enum spoiler { FINITE, WITH_NAN, WITH_INFINITY, SPOILERS };

struct check {
    const struct module *module;
    const struct function *function;
    const char *arguments; /* up to a "|" */
    ivyc_dtype dtype;
    enum layout layout;
    enum form form;
    ivyc_status refusal; /* what the call, or reading its results, must fail with; or IVYC_OK */
    const struct large_function *large; /* or NULL */
    enum spoiler spoiler;
};

enum verdict { PASSED, FAILED, NOTHING_TO_CHECK, NOT_EXPORTABLE };

/* After a failure, *cause lasts until the next call. */
enum verdict run_check(const struct check *check, const char **cause);

#endif
