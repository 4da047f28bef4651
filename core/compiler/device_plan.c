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
struct tenants {
    struct buffer **list;
    int count;
};

static void move_in(struct tenants *tenants, struct buffer *buffer) {
    int place = 0;
    for (; place < tenants->count && end_of(buffer) > tenants->list[place]->start; place++)
        buffer->start = end_of(tenants->list[place]);
    memmove(&tenants->list[place + 1], &tenants->list[place],
            (size_t)(tenants->count++ - place) * sizeof *tenants->list);
    tenants->list[place] = buffer;
}

static void move_out(struct tenants *tenants, const struct buffer *buffer) {
    int place = 0;
    while (tenants->list[place] != buffer) place++;
    memmove(&tenants->list[place], &tenants->list[place + 1],
            (size_t)(--tenants->count - place) * sizeof *tenants->list);
}

bool plan_for_device(struct build *build) {
    struct program *program = build->program;
    struct buffer *buffers = program->buffers, *workspace = &buffers[program->workspace];
    struct tenants tenants = {ARENA_NEW(&build->arena, struct buffer *, program->num_buffers), 0};
    if (!tenants.list) return false;
    for (const struct step *step = program->steps; step < program->steps + program->num_steps;
         step++) {
        for (int born = step->first_born; born >= 0; born = buffers[born].next_born) {
            if (!buffers[born].temporary) continue;
            move_in(&tenants, &buffers[born]);
            if (end_of(&buffers[born]) > workspace->bytes)
                workspace->bytes = end_of(&buffers[born]);
        }
        for (int dead = step->first_dead; dead >= 0; dead = buffers[dead].next_dead)
            move_out(&tenants, &buffers[dead]);
    }
    workspace->written = workspace->bytes > 0;
    return list_prologue(build);
}
