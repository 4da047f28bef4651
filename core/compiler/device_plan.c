/* What a program needs besides its steps to run on a device. All its temporaries lie in one buffer,
 * so that a call takes few from the pool, and those before any step runs. */
#include "core/compiler/build.h"

enum { ALIGNMENT = 256 }; /* what vendors' libraries need for their fastest kernels */

static bool list_prologue(struct build *build) {
    struct prologue **end = &build->program->prologue;
    const struct graph *graph = build->graph;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        if (!is_in_prologue(build, node)) continue;
        if (!(*end = ARENA_NEW(&build->program->arena, struct prologue, 1))) return false;
        **end = (struct prologue){NULL, node, buffer_of(build, node->first_output)};
        end = &(*end)->next;
    }
    return true;
}

bool plan_for_device(struct build *build) {
    struct program *program = build->program;
    struct buffer *workspace = &program->buffers[program->workspace];
    if (!lay_out_temporaries(build, ALIGNMENT, SIZE_MAX, &workspace->bytes)) return false;
    workspace->written = workspace->bytes > 0;
    return list_prologue(build);
}
