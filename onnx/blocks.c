#include "onnx/model.h"

#include <stdlib.h>

struct block {
    struct block *older;
    max_align_t contents[];
};

void *allocate_block(struct blocks *blocks, size_t count, size_t size) {
    struct block *block =
        count <= PTRDIFF_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
        return NULL;
    }
    block->older = blocks->newest;
    blocks->newest = block;
    return block->contents;
}

void free_blocks(struct blocks *blocks) {
    for (struct block *older; blocks->newest; blocks->newest = older) {
        older = blocks->newest->older;
        free(blocks->newest);
    }
}
