/* What the writers of formulas and loops share. */
#ifndef BACKENDS_GENERATOR_FORMULAS_H
#define BACKENDS_GENERATOR_FORMULAS_H

#include "backends/generator/generator.h"

static inline bool is_carried(const struct kernel *kernel, int buffer) {
    return kernel->kind == KERNEL_LOOP &&
           (buffer < kernel->num_inputs ? buffer : buffer - kernel->num_inputs) <
               kernel->num_carried;
}

/* Whether a loop's first carried value could be its condition. That is then the variable s0. */
static inline bool may_stop(const struct kernel *kernel) {
    return kernel->num_carried > 0 && kernel->stores[0].dtype == IVYC_BOOL &&
           kernel->stores[0].access.strides[0] == 0;
}

/* A carried element is the variable sn, where n is the number of its store. */
int state_of(const struct kernel *kernel, const struct access *load);

/* The first load or store of a buffer, or NULL. */
const struct access *access_to(const struct kernel *kernel, int buffer, ivyc_dtype *dtype);

/* Lists of the stores of each term, which end with -1. */
struct store_lists {
    int *first, *next;
};

/* `room` has an int for each term and each store. */
struct store_lists list_stores(const struct kernel *kernel, int *room);

#endif
