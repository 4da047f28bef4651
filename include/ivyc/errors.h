/* Errors. Each thread keeps its latest error. A call that succeeds does not clear it. Such a call
 * records a new error only if it ran short of memory and managed without. */
#ifndef IVYC_ERRORS_H
#define IVYC_ERRORS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The status of this thread's latest failed call, or IVYC_OK. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_last_status(void);

/* The message of this thread's latest failed call, or "". It lasts until the next failure. */
IVYC_API const char *ivyc_last_error(void);

/* Forgets this thread's latest error. */
IVYC_API void ivyc_clear_error(void);

/* Records an error for this thread, and returns `status`. Use it to report a failure from a
 * callback. A status of IVYC_OK is replaced by IVYC_ERROR_ARGUMENT. */
IVYC_API ivyc_status ivyc_fail(ivyc_status status, const char *format, ...) IVYC_PRINTF(2, 3);

IVYC_END

#endif
