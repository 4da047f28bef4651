/* Named collections of variables. */
#include "core/training/params.h"

#include <stdlib.h>
#include <string.h>

/* What each of a collection's names points into. */
struct named_variable {
    ivyc_tensor *variable;
    char name[];
};

static struct named_variable *entry_of(char *name) {
    return (struct named_variable *)(void *)(name - offsetof(struct named_variable, name));
}

/* The collection holds each variable as a plan does, so a caller who frees one by mistake leaves a
 * stale handle, and no dangling pointer. */
static void free_entry(void *name) {
    ivyc_tensor *variable = entry_of(name)->variable;
    if (variable) {
        if (!(variable->flags & TENSOR_FREED)) ivyc_free(variable);
        variable_release(variable);
    }
    free(entry_of(name));
}

bool check_whole(const ivyc_params *params) {
    if (!check_object(params, "collection")) return false;
    return params->failure == IVYC_OK ||
           FAIL_FALSE(params->failure, "a variable could not be added to the collection: %s",
                      params->cause ? params->cause : "out of memory");
}

ivyc_params *ivyc_params_new(void) {
    call_begin(__func__);
    ivyc_params *params = allocate_items(1, sizeof *params);
    call_end(IVYC_OK);
    return params;
}

ivyc_params *params_owned_by(const char *owner) {
    ivyc_params *params = ivyc_params_new();
    if (params) params->owner = owner;
    return params;
}

void params_release(ivyc_params *params) {
    if (!params) return;
    text_set_free(&params->by_name, free_entry);
    free(params->names);
    free(params->variables);
    free(params->cause);
    free(params);
}

void ivyc_params_free(ivyc_params *params) {
    if (params && params->owner)
        STATUS_CALL0(FAIL(IVYC_ERROR_ARGUMENT,
                          "the collection is the state of %s, and is freed with it",
                          params->owner));
    else
        params_release(params);
}

static ivyc_tensor *find(const ivyc_params *params, const char *name) {
    char *found = text_set_find(&params->by_name, name);
    return found ? entry_of(found)->variable : NULL;
}

static ivyc_tensor *add(ivyc_params *params, const char *name, const ivyc_tensor *initial) {
    if (!check_operands(&initial, 1)) return NULL;
    if (!name) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the name is NULL");
    if (find(params, name))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "there is already a variable named '%s'", name);
    if (!GROW(params->names, params->count, params->name_capacity) ||
        !GROW(params->variables, params->count, params->variable_capacity))
        return NULL;
    struct named_variable *entry = allocate_items(1, sizeof *entry + strlen(name) + 1);
    if (!entry) return NULL;
    memcpy(entry->name, name, strlen(name) + 1);
    if ((entry->variable = ivyc_variable(initial))) variable_hold(entry->variable);
    if (!entry->variable || !text_set_add(&params->by_name, entry->name)) {
        free_entry(entry->name);
        return NULL;
    }
    params->names[params->count] = entry->name;
    return params->variables[params->count++] = entry->variable;
}

ivyc_tensor *ivyc_params_add(ivyc_params *params, const char *name, const ivyc_tensor *initial) {
    call_begin(__func__);
    ivyc_tensor *variable = check_object(params, "collection") ? add(params, name, initial) : NULL;
    if (params && !variable && params->failure == IVYC_OK) {
        params->failure = failure();
        params->cause = strdup(ivyc_last_error());
    }
    call_end(IVYC_OK);
    return variable;
}

/* Asking is too cheap to bracket, unless there is an error to report. */
static bool can_ask(const char *function, const ivyc_params *params) {
    if (params) return true;
    call_begin(function);
    call_end(status_of(check_object(params, "collection")));
    return false;
}

ivyc_tensor *ivyc_params_get(const ivyc_params *params, const char *name) {
    if (!can_ask(__func__, params)) return NULL;
    ivyc_tensor *variable = name ? find(params, name) : NULL;
    if (!variable)
        STATUS_CALL0(!check_whole(params) ? failure()
                     : name ? FAIL(IVYC_ERROR_ARGUMENT, "no variable is named '%s'", name)
                            : FAIL(IVYC_ERROR_ARGUMENT, "the name is NULL"));
    return variable;
}

int ivyc_params_count(const ivyc_params *params) {
    return can_ask(__func__, params) ? params->count : -1;
}

const char *ivyc_params_name(const ivyc_params *params, int index) {
    if (!can_ask(__func__, params)) return NULL;
    if (index >= -params->count && index < params->count)
        return params->names[index < 0 ? index + params->count : index];
    STATUS_CALL0(
        FAIL(IVYC_ERROR_INDEX, "index %d is out of range for %d variables", index, params->count));
    return NULL;
}

ivyc_tensor *const *ivyc_params_list(const ivyc_params *params) {
    static ivyc_tensor *const none[1];
    if (!can_ask(__func__, params)) return NULL;
    return params->count > 0 ? params->variables : none;
}
