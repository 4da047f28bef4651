/* Finding backends on disk. */
#ifndef CORE_SEARCH_H
#define CORE_SEARCH_H

#include <limits.h>
#include <stdbool.h>

struct search {
    char path[PATH_MAX]; /* the file found */
    int folder;          /* which of the folders holds it, from 0 */
    char tried[2048];    /* else the places tried, for a message */
};

/* Looks for libivyc_NAME.so in IVYC_BACKEND_PATH's absolute folders, and then beside libivyc. */
bool search_backend(const char *name, struct search *search);

/* The same for a name that a user gave, in any case. A file with its exact spelling comes first.
 * A failure records an error that lists the installed backends. */
bool find_backend(const char *name, struct search *search);

#endif
