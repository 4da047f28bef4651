#include "core/graph/id_index.h"

#include <string.h>

enum { SHORT_LIST = 8, LEAST_CAPACITY = 128, LONGEST_LIST = 1 << 28 };

/* Where the id is in the table, or where it would go. */
static int *place_for(const struct id_index *index, ivyc_tensor *const *list, uint64_t id) {
    size_t mask = (size_t)index->capacity - 1;
    size_t at = (size_t)(id * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (index->places[at] && list[index->places[at] - 1]->id != id) at = (at + 1) & mask;
    return &index->places[at];
}

int id_index_look_up(const struct id_index *index, ivyc_tensor *const *list, uint64_t id) {
    return *place_for(index, list, id) - 1;
}

static bool start_larger_table(struct id_index *index, int count) {
    if (count > LONGEST_LIST)
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "%d tensors are over the limit of %d", count,
                          LONGEST_LIST);
    int capacity = LEAST_CAPACITY;
    while (capacity < 2 * count) capacity *= 2;
    int *places = scratch_allocate((size_t)capacity * sizeof *places);
    if (!places) return false;
    id_index_free(index);
    *index = (struct id_index){0, memset(places, 0, (size_t)capacity * sizeof *places), capacity};
    return true;
}

bool id_index_cover(struct id_index *index, ivyc_tensor *const *list, int count) {
    if (count > SHORT_LIST && count > index->capacity / 2 && !start_larger_table(index, count))
        return false;
    for (int i = index->count; index->places && i < count; i++) {
        int *place = place_for(index, list, list[i]->id);
        if (!*place) *place = i + 1;
    }
    index->count = count;
    return true;
}
