/* Running checks as exported C. Many are exported and built together, since a compiler takes long
 * to start. */
#ifndef TOOLS_VERIFY_EXPORTED_H
#define TOOLS_VERIFY_EXPORTED_H

#include "tools/verify/plan.h"
#include "tools/verify/run.h"

/* Lists the checks, and makes a folder for their files. `compiler` is a shell command with its
 * flags. False, with errno set, on failure. */
bool exported_begin(const struct selection *selection, const char *compiler);
void exported_end(void);

/* Before a check, by its place among those chosen. It builds that one and the next few, unless they
 * are built. False if the compiler fails, or what it makes does not load. */
bool exported_prepare(long place);

/* Runs the prepared check's code. It also sets the final arguments that were inputs. */
ivyc_status run_exported(struct check_run *run);

/* Whether ivyc_export rightly refused the prepared check, which draws or assigns. */
bool exported_is_refused(void);

#endif
