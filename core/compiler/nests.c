#include "core/compiler/nests.h"

#include <string.h>

/* Past these, the C compiler would take minutes. */
enum { MOST_TASKS = 4000, MOST_TERMS_IN_ALL = 60000 };
enum { MOST_SEARCHED = 128 };

static struct term *open_term(const struct build *build, int value, const struct task *nest,
                              const struct loop_map *map) {
    /* Missing an older twin only repeats a load, and keeps thousands of views from being quadratic.
     */
    int searched = 0;
    for (struct term *term = build->values[value].terms; term && searched++ < MOST_SEARCHED;
         term = term->next)
        if (term->nest == nest && memcmp(&term->map, map, sizeof *map) == 0) return term;
    return NULL;
}

void redirect(struct build *build, struct term *term, int value) {
    if ((term->same_as = open_term(build, value, term->nest, &term->map))) return;
    term->next = build->values[value].terms;
    build->values[value].terms = term;
}

struct term *request(struct build *build, int value, struct task *nest,
                     const struct loop_map *map) {
    struct term *term = open_term(build, value, nest, map);
    if (term) return term;
    if (++build->num_terms > MOST_TERMS_IN_ALL &&
        !give_up(build, "its kernels would have more than %d terms", MOST_TERMS_IN_ALL))
        return NULL;
    if (!(term = ARENA_NEW(&build->arena, struct term, 1))) return NULL;
    term->nest = nest;
    term->map = *map;
    nest->num_terms++;
    redirect(build, term, value);
    return term;
}

struct kernel_term *define(struct term *term, enum term_kind kind, ivyc_dtype dtype) {
    term->next = term->nest->terms;
    term->nest->terms = term;
    term->definition.kind = kind;
    term->definition.dtype = dtype;
    return &term->definition;
}

struct use *add_use(struct build *build, struct task *task, const struct access *access,
                    bool stores) {
    struct value *buffer = &build->values[access->buffer];
    struct use *use = ARENA_NEW(&build->arena, struct use, 1);
    if (!use) return NULL;
    *use = (struct use){task->uses, buffer->uses, task, *access, stores, .fold = NO_FOLD};
    task->uses = buffer->uses = use;
    task->num_stores += stores;
    buffer->stored = true;
    if (!stores && buffer->level <= task->level) buffer->level = task->level + 1;
    return use;
}

bool define_load(struct build *build, struct term *term, int value, const struct access *place) {
    const ivyc_tensor *x = tensor_of(build, value);
    struct access access = access_through(&term->map, rank_of(x), place);
    define(term, TERM_LOAD, dtype_of(x));
    struct use *use = add_use(build, term->nest, &access, false);
    if (use) use->term = term;
    return use != NULL;
}

bool add_store(struct build *build, struct term *term, const struct access *access, int fold) {
    struct use *use = term ? add_use(build, term->nest, access, true) : NULL;
    if (!use) return false;
    use->term = term;
    use->fold = fold;
    return true;
}

struct task *add_task(struct build *build, enum job_kind kind, int value, int level) {
    if (++build->num_tasks > MOST_TASKS &&
        !give_up(build, "it would have more than %d kernels and calls", MOST_TASKS))
        return NULL;
    struct task *task = ARENA_NEW(&build->arena, struct task, 1);
    if (!task) return NULL;
    *task = (struct task){
        .next = build->tasks, .kind = kind, .level = level, .position = 2 * value, .step = -1};
    return build->tasks = task;
}

/* Nests of one shape become one, to share their terms and their trips to memory. A level high
 * enough shows that the nest does not depend on the piece. */
static struct task *nest_for(const struct build *build, const struct piece *piece) {
    struct task *best = NULL;
    for (struct task *task = build->tasks; task; task = task->next) {
        bool has_room = task->num_terms < MOST_TERMS / 2 && task->num_stores < MOST_STORES;
        if (task->kind == JOB_KERNEL && has_room &&
            task->level >= build->values[piece->access.buffer].level &&
            (!best || task->level < best->level) && task->reduced == piece->reduced &&
            same_ints(as_ints(&task->loops), as_ints(&piece->loops)))
            best = task;
    }
    return best;
}

bool place_piece(struct build *build, struct piece piece, int value) {
    piece_squeeze(&piece, rank_of(tensor_of(build, value)));
    struct task *nest = nest_for(build, &piece);
    if (!nest) {
        if (!(nest = add_task(build, JOB_KERNEL, piece.access.buffer,
                              build->values[piece.access.buffer].level)))
            return false;
        nest->loops = piece.loops;
        nest->reduced = piece.reduced;
    }
    return add_store(build, request(build, value, nest, &piece.map), &piece.access, piece.fold);
}
