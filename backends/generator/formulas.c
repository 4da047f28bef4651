#include "backends/generator/formulas.h"

int state_of(const struct kernel *kernel, const struct access *load) {
    const struct kernel_store *store = kernel->stores;
    while (store->access.buffer != load->buffer + kernel->num_inputs ||
           store->access.offset != load->offset)
        store++;
    return (int)(store - kernel->stores);
}

const struct access *access_to(const struct kernel *kernel, int buffer, ivyc_dtype *dtype) {
    for (const struct kernel_term *term = kernel->terms; term < kernel->terms + kernel->num_terms;
         term++) {
        *dtype = term->dtype;
        if (term->kind == TERM_LOAD && term->access.buffer == buffer) return &term->access;
    }
    int twin = buffer < kernel->num_carried ? buffer + kernel->num_inputs : buffer;
    for (const struct kernel_store *store = kernel->stores;
         store < kernel->stores + kernel->num_stores; store++) {
        *dtype = store->dtype;
        if (store->access.buffer == twin) return &store->access;
    }
    return NULL;
}

struct store_lists list_stores(const struct kernel *kernel, int *room) {
    struct store_lists lists = {room, room + kernel->num_terms};
    for (int number = 0; number < kernel->num_terms; number++) room[number] = -1;
    for (int i = kernel->num_stores - 1; i >= 0; i--) {
        lists.next[i] = lists.first[kernel->stores[i].term];
        lists.first[kernel->stores[i].term] = i;
    }
    return lists;
}
