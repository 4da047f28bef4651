#include "core/compiler/body_programs.h"

#include <stdlib.h>

/* The entry that has the body, or else the empty one where it would go. */
static struct body_program **entry_for(const struct body_programs *programs,
                                       const struct body *body) {
    size_t mask = 2 * (size_t)programs->capacity - 1;
    size_t at = (uintptr_t)body * UINT64_C(0x9E3779B97F4A7C15) >> 32 & mask;
    while (programs->table[at] && programs->table[at]->body != body) at = (at + 1) & mask;
    return &programs->table[at];
}

/* NULL for a body that is replayed. One that is not listed belongs to another such. */
static const struct program *program_for(const struct runner *runner, const struct body *body) {
    const struct body_programs *programs = (const struct body_programs *)runner;
    const struct body_program *found = programs->table ? *entry_for(programs, body) : NULL;
    return found && !program_replays(&found->program) ? &found->program : NULL;
}

static ivyc_status run_compiled_body(const struct runner *runner, const struct body *body,
                                     ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    const struct program *program = program_for(runner, body);
    return program ? program_run(program, inputs, outputs) : replay(&body->trace, inputs, outputs);
}

static bool can_repeat(const struct runner *runner, const struct body *body) {
    const struct program *program = program_for(runner, body);
    return program && program->repeated;
}

static int64_t repeat(const struct runner *runner, const struct body *body,
                      const struct stretch *stretch) {
    return run_repeated(program_for(runner, body), stretch);
}

struct body_programs *body_programs_new(void) {
    struct body_programs *programs = allocate_items(1, sizeof *programs);
    if (programs) programs->runner = (struct runner){run_compiled_body, can_repeat, repeat};
    return programs;
}

void body_programs_free(struct body_programs *programs) {
    if (!programs) return;
    for (int i = 0; i < programs->count; i++) {
        program_free(&programs->list[i]->program);
        body_release(programs->list[i]->body);
        free(programs->list[i]);
    }
    free(programs->list);
    free(programs->table);
    free(programs);
}

static bool make_room(struct body_programs *programs) {
    if (programs->count < programs->capacity) return true;
    free(programs->table);
    programs->table = NULL;
    if (!grow_items(&programs->list, programs->count, &programs->capacity, sizeof(void *)) ||
        !(programs->table = allocate_items(2 * (size_t)programs->capacity, sizeof(void *))))
        return false;
    for (int i = 0; i < programs->count; i++)
        *entry_for(programs, programs->list[i]->body) = programs->list[i];
    return true;
}

bool body_programs_add(struct body_programs *programs, const struct body *body) {
    if (!make_room(programs)) return false;
    struct body_program **entry = entry_for(programs, body);
    if (*entry) return true;
    if (!(*entry = allocate_items(1, sizeof **entry))) return false;
    (*entry)->body = body_hold(body);
    programs->list[programs->count++] = *entry;
    return true;
}
