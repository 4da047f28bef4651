/* Finds tensors in a list by their ids, in a time that does not grow with the list. */
#ifndef CORE_ID_INDEX_H
#define CORE_ID_INDEX_H

#include "core/runtime/tensor.h"

/* It starts zeroed. The list may move and grow, but the ids that it covers must not change. */
struct id_index {
    int count;   /* how many of the list's first tensors it covers */
    int *places; /* a hash table of 1 + a place in the list, or 0; NULL while the list is short */
    int capacity;
};

/* Makes it cover `count` tensors. False leaves it as it was. */
bool id_index_cover(struct id_index *index, ivyc_tensor *const *list, int count);

int id_index_look_up(const struct id_index *index, ivyc_tensor *const *list, uint64_t id);

/* The first place that has this id, or -1. */
static inline int id_index_find(const struct id_index *index, ivyc_tensor *const *list,
                                uint64_t id) {
    if (index->places) return id_index_look_up(index, list, id);
    for (int i = 0; i < index->count; i++)
        if (list[i]->id == id) return i;
    return -1;
}

static inline void id_index_free(const struct id_index *index) {
    if (index->places) scratch_release(index->places);
}

#endif
