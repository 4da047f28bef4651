/* Which checks there are, and their names: FUNCTION/CASE/TYPE/LAYOUT/FORM, with cases counted
 * from 1, as in add/3/float32/strided/gradients. A large check has finite, nan or infinity for its
 * layout. */
#ifndef TOOLS_VERIFY_PLAN_H
#define TOOLS_VERIFY_PLAN_H

#include "tools/verify/check.h"

enum { CHECK_NAME_BYTES = 128 };

struct selection {
    /* Names, whole or up to a slash. None chooses all. One with a slash is never sampled. */
    char **names;
    int num_names;
    bool all_compiled;
    bool large;    /* chooses the large cases, in place of the others */
    bool exported; /* chooses the exported forms, in place of the others */
    int every;     /* of the checks that are chosen, it keeps one in this many; or 0 */
};

typedef void check_visitor(const struct check *check, const char *name, void *user);

/* Visits the chosen checks, always in the same order. It loads no backend. */
void visit_checks(const struct selection *selection, check_visitor *visit, void *user);

#endif
