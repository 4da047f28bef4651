/* Laying a program's temporaries out in one stretch of memory. */
#include "core/compiler/build.h"

#include <string.h>

/* The temporaries that are in use, in the order of their starts. */
struct live_buffers {
    struct buffer **list;
    int count;
    size_t alignment, room;
};

static size_t end_of(const struct live_buffers *live, const struct buffer *buffer) {
    return (buffer->start + buffer->bytes + live->alignment - 1) / live->alignment *
           live->alignment;
}

static void place_in_first_gap(struct live_buffers *live, struct buffer *buffer) {
    int place = 0;
    for (; place < live->count && end_of(live, buffer) > live->list[place]->start; place++)
        buffer->start = end_of(live, live->list[place]);
    if (!(buffer->is_laid_out = end_of(live, buffer) <= live->room)) return;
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

bool lay_out_temporaries(struct build *build, size_t alignment, size_t room, size_t *used) {
    struct program *program = build->program;
    struct buffer *buffers = program->buffers;
    struct live_buffers live = {ARENA_NEW(&build->arena, struct buffer *, program->num_buffers), 0,
                                alignment, room};
    if (!live.list) return false;
    for (const struct step *step = program->steps; step < program->steps + program->num_steps;
         step++) {
        for (int born = step->first_born; born >= 0; born = buffers[born].next_born) {
            if (buffers[born].temporary) place_in_first_gap(&live, &buffers[born]);
            if (buffers[born].is_laid_out && end_of(&live, &buffers[born]) > *used)
                *used = end_of(&live, &buffers[born]);
        }
        for (int dead = step->first_dead; dead >= 0; dead = buffers[dead].next_dead)
            if (buffers[dead].is_laid_out) remove_live(&live, &buffers[dead]);
    }
    return true;
}

/* The pool keeps buffers by size, so temporaries of many sizes take less memory in one workspace,
 * which also gets huge pages. But a result could not then reuse a temporary's memory. */
static bool try_workspace(struct build *build, size_t *used) {
    enum {
        SMALLEST_WORKSPACE = 32 << 20,
        RESULTS_SHARE = 16,
        ALIGNMENT = 67 * STACK_ALIGNMENT /* so that buffers of one size do not share cache sets */
    };
    struct program *program = build->program;
    struct buffer *buffers = program->buffers;
    size_t results = 0, temporaries = 0;
    for (int step = 0; step < program->num_steps; step++)
        for (int born = program->steps[step].first_born; born >= 0; born = buffers[born].next_born)
            *(buffers[born].temporary ? &temporaries : &results) += buffers[born].bytes;
    if (temporaries < SMALLEST_WORKSPACE) return true;
    if (!lay_out_temporaries(build, ALIGNMENT, SIZE_MAX, used)) return false;
    if (*used >= SMALLEST_WORKSPACE && results <= *used / RESULTS_SHARE) return true;
    for (int i = 0; i < program->num_buffers; i++) {
        buffers[i].start = 0;
        buffers[i].is_laid_out = false;
    }
    *used = 0;
    return true;
}

/* With pooling off, each keeps a block of its own, whose bounds a sanitizer can check. */
bool plan_for_host(struct build *build) {
    struct program *program = build->program;
    struct buffer *buffers = program->buffers;
    if (!switches.pooling) return true;
    if (!try_workspace(build, &program->host_workspace_bytes)) return false;
    if (program->host_workspace_bytes == 0 &&
        !lay_out_temporaries(build, STACK_ALIGNMENT, STACK_BYTES, &(size_t){0}))
        return false;
    for (struct step *step = program->steps; step < program->steps + program->num_steps; step++) {
        for (int *link = &step->first_born; *link >= 0;)
            if (buffers[*link].is_laid_out)
                *link = buffers[*link].next_born;
            else
                link = &buffers[*link].next_born;
        for (int *link = &step->first_dead; *link >= 0;)
            if (buffers[*link].is_laid_out)
                *link = buffers[*link].next_dead;
            else
                link = &buffers[*link].next_dead;
    }
    return true;
}
