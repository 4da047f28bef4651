/* Logging where a program's time goes, for ivyc-analyse. Setting IVYC_TIME=DIR logs the whole
 * program, with no change to it. A run is the logging from one start to the next stop. It covers
 * every thread of the process, but each thread has its own regions. */
#ifndef IVYC_TIMING_H
#define IVYC_TIMING_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Starts a new run under folder/runs/, making the folders. A run that is under way, even one that
 * IVYC_TIME started, is stopped first. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_time_start(const char *folder);

/* Writes the log so far to disk. That also happens every few seconds, and at exit, so this is
 * needed only before _exit or exec. With no run under way it does nothing. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_time_flush(void);

/* Writes the run and ends it, even if the writing fails. With no run under way it does nothing. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_time_stop(void);

/* Logs this thread's calls under a name until the matching ivyc_region_end. Regions nest. The name
 * is copied, up to 200 bytes, and NULL is taken as "". With no run under way it does nothing. */
IVYC_API void ivyc_region_begin(const char *name);

/* Ends the thread's innermost region, if it has one. */
IVYC_API void ivyc_region_end(void);

IVYC_END

#endif
