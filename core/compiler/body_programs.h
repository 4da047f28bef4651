/* The programs for all the bodies that one compiled function runs, at any depth. */
#ifndef CORE_BODY_PROGRAMS_H
#define CORE_BODY_PROGRAMS_H

#include "core/compiler/program.h"

struct body_program {
    const struct body *body; /* held */
    struct program program;
};

struct body_programs {
    struct runner runner;
    struct body_program **list;
    int count, capacity;
    struct body_program *
        *table; /* by a hash of the body's address; twice as long as the list can be */
};

struct body_programs *body_programs_new(void);
void body_programs_free(struct body_programs *programs);

/* Adds a body with a zeroed program, unless it is there already. */
bool body_programs_add(struct body_programs *programs, const struct body *body);

#endif
