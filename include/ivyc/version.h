/* Which release this is. A program built with one release runs with any later one. */
#ifndef IVYC_VERSION_H
#define IVYC_VERSION_H

#include <ivyc/types.h>

/* The release of these headers, as "MAJOR.MINOR.PATCH". IVYC_VERSION_MAJOR, IVYC_VERSION_MINOR and
 * IVYC_VERSION_PATCH are its numbers, for #if. */
#define IVYC_VERSION "0.1.0"
#define IVYC_VERSION_MAJOR 0
#define IVYC_VERSION_MINOR 1
#define IVYC_VERSION_PATCH 0

IVYC_BEGIN

/* The release of the library that is running, in the same form. */
IVYC_API const char *ivyc_version(void);

IVYC_END

#endif
