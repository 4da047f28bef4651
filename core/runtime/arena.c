#include "core/runtime/arena.h"

#include "core/runtime/storage.h"

#include <string.h>

struct arena_block {
    struct arena_block *previous;
    size_t used, size;
    int64_t words[];
};

void *arena_allocate(struct arena *arena, size_t bytes) {
    size_t words = (bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
    struct arena_block *block = arena->newest;
    if (!block || block->size - block->used < words) {
        size_t usual = (LARGEST_SMALL_BYTES - sizeof *block) / sizeof(int64_t);
        size_t size = words > usual || !switches.pooling ? words : usual;
        block = scratch_allocate(sizeof *block + size * sizeof(int64_t));
        if (!block) return NULL;
        *block = (struct arena_block){arena->newest, 0, size};
        arena->newest = block;
    }
    block->used += words;
    return memset(block->words + block->used - words, 0, bytes);
}

void arena_free(struct arena *arena) {
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->previous;
        scratch_release(block);
    }
}
