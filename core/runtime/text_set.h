/* A set of strings, which it does not copy. */
#ifndef CORE_TEXT_SET_H
#define CORE_TEXT_SET_H

#include "core/runtime/error.h"

#include <search.h>
#include <string.h>

/* It starts zeroed. */
struct text_set {
    void *tree;
};

static inline int text_order(const void *first, const void *second) {
    return strcmp(first, second);
}

/* The member that equals the text, or NULL. */
static inline char *text_set_find(const struct text_set *set, const char *text) {
    char *const *found = tfind(text, &set->tree, text_order);
    return found ? *found : NULL;
}

static inline bool text_set_add(struct text_set *set, const char *text) {
    return tsearch(text, &set->tree, text_order) || FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
}

static inline void leave_text(void *text) { (void)text; }

/* Gives each member to `release`, unless that is NULL. */
static inline void text_set_free(const struct text_set *set, void (*release)(void *text)) {
    tdestroy(set->tree, release ? release : leave_text);
}

#endif
