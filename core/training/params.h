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
    const char *owner;   /* what frees it, for messages; NULL if that is the caller */
    ivyc_status failure; /* of the first addition that failed */
    char *cause;         /* its message, if there was memory for it */
};

/* A collection that is part of another object, which lends it out. Only params_release frees it. */
ivyc_params *params_owned_by(const char *owner);
void params_release(ivyc_params *params);

/* Refuses NULL, keeping the last error. `what` names the argument. */
static inline bool check_object(const void *object, const char *what) {
    if (!object && this_thread.status == IVYC_OK)
        record_error(IVYC_ERROR_ARGUMENT, "the %s is NULL", what);
    return object != NULL;
}

/* Also refuses a collection that lacks a variable because adding it failed. */
bool check_whole(const ivyc_params *params);

#endif
