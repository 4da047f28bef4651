/* Many small allocations that are freed together. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *newest;
};

/* Zeroed memory aligned to 8 bytes, or NULL with the error recorded. */
void *arena_allocate(struct arena *arena, size_t bytes);
#define ARENA_NEW(arena, type, count)                                                              \
    ((type *)arena_allocate(arena, (size_t)(count) * sizeof(type)))

void arena_free(struct arena *arena);

#endif
