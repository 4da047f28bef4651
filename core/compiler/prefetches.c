/* Which loads and stores of a nest are the first to touch memory that is not in the cache. */
#include "core/compiler/build.h"

/* Whether `other` has brought the memory of `use` into the cache by the time that it is needed. */
static bool goes_ahead(const struct build *build, const struct use *other, const struct use *use) {
    const struct draft *theirs = other->draft, *ours = use->draft;
    if (other->dropped || theirs->step != ours->step) return false;
    if (theirs == ours)
        return other->access.offset > use->access.offset ||
               (other->access.offset == use->access.offset && other < use);
    return theirs->is_lowered &&
           2 * ints_product(extent_of(other)) > ints_product(extent_of(use)) &&
           theirs->lead + row_of(build, other) >= ours->lead + row_of(build, use);
}

bool is_worth_prefetching(const struct build *build, const struct use *use) {
    enum { LEAST_BYTES = 1 << 20, MOST_USES_SEARCHED = 64 };
    const struct step *step = &build->program->steps[use->draft->step];
    if (use->dropped || (!use->stores && !use->term->live) ||
        bytes_of(tensor_of(build, use->access.buffer)) < LEAST_BYTES)
        return false;
    /* What a nest reads again and again comes from memory only once. */
    for (int loop = 0; loop < use->draft->loops.count; loop++)
        if (use->access.strides[loop] == 0 && use->draft->loops.values[loop] > 1) return false;
    for (int i = 0; i < step->num_windows; i++)
        if (step->windows[i].buffer == buffer_of(build, use->access.buffer)) return false;
    int searched = 0;
    for (const struct use *other = build->values[use->access.buffer].uses;
         other && searched++ < MOST_USES_SEARCHED; other = other->next_of_buffer)
        if (goes_ahead(build, other, use)) return false;
    return true;
}
