/* Variables change all or none, so no allocation may fail once one of them has been overwritten
 * for good. The buffers of all later steps are therefore allocated before that happens. To keep
 * them few, each takes over the memory of one that is no longer in use, where there is one. */
#include "core/compiler/build.h"

/* A buffer whose value has been read for the last time. */
struct spare {
    int buffer, last_step;
};

struct reuse {
    struct program *program;
    struct spare *spares;
    int num_spares;
    int *replacements; /* by buffer: the one whose memory it uses, which may be itself */
    bool *can_grow;    /* by buffer; growing an earlier one would take memory from earlier steps */
};

/* The place of the spare that is nearest in size to what is needed, or -1. A small value must not
 * occupy a large spare, and a result, which the caller may keep, must waste nothing. */
static int best_spare(const struct reuse *reuse, const struct buffer *needed) {
    size_t most_waste = needed->temporary ? needed->bytes : 0, best_gap = SIZE_MAX;
    int best = -1;
    for (int i = reuse->num_spares - 1; i >= 0 && best_gap > 0; i--) {
        int spare = reuse->spares[i].buffer;
        size_t bytes = reuse->program->buffers[spare].bytes;
        bool is_short = bytes < needed->bytes;
        size_t gap = is_short ? needed->bytes - bytes : bytes - needed->bytes;
        if (gap >= best_gap || (is_short ? !reuse->can_grow[spare] : gap > most_waste)) continue;
        best = i;
        best_gap = gap;
    }
    return best;
}

/* Gives the buffer a spare's memory, or else adds it to those allocated before the step `early`. */
static void provide(struct reuse *reuse, int buffer, struct step *early) {
    struct buffer *buffers = reuse->program->buffers, *needed = &buffers[buffer];
    int place = best_spare(reuse, needed);
    if (place < 0) {
        needed->next_born = early->first_born;
        early->first_born = buffer;
        reuse->can_grow[buffer] = true;
        return;
    }
    struct buffer *spare = &buffers[reuse->replacements[buffer] = reuse->spares[place].buffer];
    reuse->spares[place] = reuse->spares[--reuse->num_spares];
    if (spare->bytes < needed->bytes) spare->bytes = needed->bytes;
    spare->temporary = needed->temporary;
}

static void renumber(struct build *build, const int *replacements) {
    for (struct value *state = build->values; state < build->values + build->graph->num_values;
         state++)
        if (state->buffer) state->buffer = 1 + replacements[state->buffer - 1];
    for (struct step *step = build->program->steps;
         step < build->program->steps + build->program->num_steps; step++)
        if (step->scratch >= 0) step->scratch = replacements[step->scratch];
}

bool allocate_early(struct build *build, int first_step) {
    struct program *program = build->program;
    struct buffer *buffers = program->buffers;
    struct reuse reuse = {program, ARENA_NEW(&build->arena, struct spare, program->num_buffers), 0,
                          ARENA_NEW(&build->arena, int, program->num_buffers),
                          ARENA_NEW(&build->arena, bool, program->num_buffers)};
    if (!reuse.spares || !reuse.replacements || !reuse.can_grow) return false;
    for (int buffer = 0; buffer < program->num_buffers; buffer++)
        reuse.replacements[buffer] = buffer;

    for (int i = first_step; i < program->num_steps; i++) {
        struct step *step = &program->steps[i];
        int born = step->first_born, dead = step->first_dead;
        step->first_born = step->first_dead = -1;
        for (int next; born >= 0; born = next) {
            next = buffers[born].next_born;
            provide(&reuse, born, &program->steps[first_step]);
        }
        for (; dead >= 0; dead = buffers[dead].next_dead)
            reuse.spares[reuse.num_spares++] = (struct spare){reuse.replacements[dead], i};
    }
    for (const struct spare *spare = reuse.spares; spare < reuse.spares + reuse.num_spares;
         spare++) {
        buffers[spare->buffer].next_dead = program->steps[spare->last_step].first_dead;
        program->steps[spare->last_step].first_dead = spare->buffer;
    }
    renumber(build, reuse.replacements);
    return true;
}
