/* A table that wraps a backend's, and catches slots that write too much or too little. It serves
 * one thread and one backend in a process. */
#ifndef TOOLS_VERIFY_GUARDS_H
#define TOOLS_VERIFY_GUARDS_H

#include "include/private/slots.h"

#include <ivyc/ivyc.h>

/* The name that chooses the wrapped backend. No plugin can have it. */
#define GUARDED_BACKEND "(guarded)"

enum { SLOT_NAME_BYTES = 48 };

/* It holds no pointers, so that another process can read it. */
struct slot_usage {
    struct slot_count {
        char name[SLOT_NAME_BYTES];
        bool empty, optional;
        long calls, declined;
        long refused; /* by a vendor's library */
    } slots[SLOT_COUNT];
    int count;
    char running[SLOT_NAME_BYTES]; /* "" between slots */
};

/* Loads the backend and wraps it. Calls add to `usage` from then on. */
ivyc_status guard_backend(const char *name, struct slot_usage *usage);

/* The first breach of a slot's contract since this was last called, or NULL. */
const char *take_guard_fault(void);

#endif
