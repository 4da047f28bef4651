/* What the rest of this folder needs of a collection. */
#ifndef CORE_PARAMS_H
#define CORE_PARAMS_H

#include "core/graph/primitive.h"
#include "core/runtime/text_set.h"

struct ivyc_params {
    char **names;
    struct text_set by_name;
    ivyc_tensor **variables;
    int count, name_capacity, variable_capacity;
    ivyc_status failure; /* of the first addition that failed */
    char *cause;         /* its message, if there was memory for it */
};

/* Refuses NULL, keeping the last error. `what` names the argument. */
bool check_object(const void *object, const char *what);

/* Also refuses a collection that lacks a variable because adding it failed. */
bool check_whole(const ivyc_params *params);

#endif
