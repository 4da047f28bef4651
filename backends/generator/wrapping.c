/* Short rows waste lanes and keep stages short. Where all that keeps the last two loops apart is
 * vectors that every row shares, such as a bias, the loops can run as one over repeated copies. */
#include "backends/generator/c_steps.h"

#include <string.h>

/* The copies lie on the stack. */
enum { LONGEST_PERIOD = 128, MOST_SHARED_ROWS = 16 };

static bool runs_on(const struct kernel *kernel, const struct access *access) {
    int last = kernel->rank - 1;
    return access->strides[last - 1] == access->strides[last] * kernel->shape[last];
}

static bool is_shared_row(const struct kernel *kernel, const struct kernel_term *term) {
    for (int loop = 0; loop < kernel->rank - 1; loop++)
        if (term->access.strides[loop] != 0) return false;
    return term->kind == TERM_LOAD;
}

static bool has_access(const struct kernel_term *term) {
    return term->kind == TERM_LOAD || term->kind == TERM_INDEX;
}

static bool can_wrap(const struct kernel *kernel) {
    /* Tiles run single rows of axis 0, which must then stay a loop of its own. */
    if (kernel->rank < 2 || (kernel->rank == 2 && kernel->least_rows == 1) || kernel->reduced ||
        kernel->shape[kernel->rank - 1] > LONGEST_PERIOD)
        return false;
    int shared = 0;
    for (const struct kernel_term *term = kernel->terms; term < kernel->terms + kernel->num_terms;
         term++)
        if (has_access(term) && !runs_on(kernel, &term->access) &&
            (!is_shared_row(kernel, term) || ++shared > MOST_SHARED_ROWS))
            return false;
    for (int i = 0; i < kernel->num_stores; i++)
        if (!runs_on(kernel, &kernel->stores[i].access)) return false;
    return true;
}

void wrap_rows(const struct kernel *kernel, struct wrapped *wrapped) {
    wrapped->kernel = *kernel;
    wrapped->period = 0;
    memset(wrapped->repeats, 0, sizeof wrapped->repeats);
    if (!can_wrap(kernel)) return;
    int last = --wrapped->kernel.rank;
    wrapped->period = kernel->shape[last];
    wrapped->kernel.shape[last - 1] *= wrapped->period;
    if (last == 1) wrapped->kernel.least_rows *= wrapped->period;
    for (int i = 0; i < kernel->num_terms; i++) {
        struct kernel_term *term = memcpy(&wrapped->terms[i], &kernel->terms[i], sizeof *term);
        wrapped->repeats[i] = has_access(term) && !runs_on(kernel, &term->access);
        term->access.strides[last - 1] = term->access.strides[last];
    }
    for (int i = 0; i < kernel->num_stores; i++) {
        struct kernel_store *store = memcpy(&wrapped->stores[i], &kernel->stores[i], sizeof *store);
        store->access.strides[last - 1] = store->access.strides[last];
    }
    wrapped->kernel.terms = wrapped->terms;
    wrapped->kernel.stores = wrapped->stores;
}
