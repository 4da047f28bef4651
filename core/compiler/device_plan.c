/* What a program needs besides its steps to run on a device. All its temporaries lie in one buffer,
 * so that a call takes few from the pool, and those before any step runs. */
#include "core/compiler/build.h"

#include <string.h>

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

static size_t end_of(const struct buffer *buffer) {
    return (buffer->start + buffer->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* The temporaries that are in use, in the order of their starts. */
struct live_buffers {
    struct buffer **list;
    int count;
};

static void place_in_first_gap(struct live_buffers *live, struct buffer *buffer) {
    int place = 0;
    for (; place < live->count && end_of(buffer) > live->list[place]->start; place++)
        buffer->start = end_of(live->list[place]);
    memmove(&live->list[place + 1], &live->list[place],
            (size_t)(live->count++ - place) * sizeof *live->list);
    live->list[place] = buffer;
}

static void remove_live(struct live_buffers *live, const struct buffer *buffer) {
    int place = 0;
    while (live->list[place] != buffer) place++;
    memmove(&live->list[place], &live->list[place + 1],
            (size_t)(--live->count - place) * sizeof *live->list);
}

bool plan_for_device(struct build *build) {
    struct program *program = build->program;
    struct buffer *buffers = program->buffers, *workspace = &buffers[program->workspace];
    struct live_buffers live = {ARENA_NEW(&build->arena, struct buffer *, program->num_buffers), 0};
    if (!live.list) return false;
    for (const struct step *step = program->steps; step < program->steps + program->num_steps;
         step++) {
        for (int born = step->first_born; born >= 0; born = buffers[born].next_born) {
            if (!buffers[born].temporary) continue;
            place_in_first_gap(&live, &buffers[born]);
            if (end_of(&buffers[born]) > workspace->bytes)
                workspace->bytes = end_of(&buffers[born]);
        }
        for (int dead = step->first_dead; dead >= 0; dead = buffers[dead].next_dead)
            remove_live(&live, &buffers[dead]);
    }
    workspace->written = workspace->bytes > 0;
    return list_prologue(build);
}
