#include "core/compiler/nests.h"

#include <string.h>

/* Past these, the C compiler would take minutes. */
enum { MOST_DRAFTS = 4000, MOST_TERMS_IN_ALL = 60000 };
enum { MOST_SEARCHED = 128 };

static struct term *open_term(const struct build *build, int value, const struct draft *nest,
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
    term->value = value;
    term->next = build->values[value].terms;
    build->values[value].terms = term;
}

static struct term *new_term(struct build *build, struct draft *nest) {
    if (++build->num_terms > MOST_TERMS_IN_ALL &&
        !give_up(build, "its kernels would have more than %d terms", MOST_TERMS_IN_ALL))
        return NULL;
    struct term *term = ARENA_NEW(&build->arena, struct term, 1);
    if (!term) return NULL;
    term->nest = nest;
    term->next_requested = nest->requested;
    nest->num_terms++;
    return nest->requested = term;
}

struct term *request(struct build *build, int value, struct draft *nest,
                     const struct loop_map *map) {
    struct term *term = open_term(build, value, nest, map);
    if (term || !(term = new_term(build, nest))) return term;
    term->map = *map;
    redirect(build, term, value);
    return term;
}

struct kernel_term *define(struct term *term, enum term_kind kind, ivyc_dtype dtype) {
    term->next = term->nest->terms;
    term->nest->terms = term;
    term->value = -1;
    term->definition.kind = kind;
    term->definition.dtype = dtype;
    return &term->definition;
}

struct use *add_use(struct build *build, struct draft *draft, const struct access *access,
                    bool stores) {
    struct value *buffer = &build->values[access->buffer];
    struct use *use = ARENA_NEW(&build->arena, struct use, 1);
    if (!use) return NULL;
    *use = (struct use){draft->uses, buffer->uses, draft, *access, stores, .fold = NO_FOLD};
    draft->uses = buffer->uses = use;
    draft->num_stores += stores;
    buffer->stored = true;
    if (!stores && buffer->level <= draft->level) buffer->level = draft->level + 1;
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

struct term *load_first(struct build *build, struct draft *nest, int value) {
    struct term *term = new_term(build, nest);
    return term && define_load(build, term, value, &(struct access){.buffer = value}) ? term : NULL;
}

bool add_store(struct build *build, struct term *term, const struct access *access, int fold) {
    struct use *use = term ? add_use(build, term->nest, access, true) : NULL;
    if (!use) return false;
    use->term = term;
    use->fold = fold;
    return true;
}

struct draft *add_draft(struct build *build, enum task_kind kind, int value, int level) {
    if (++build->num_drafts > MOST_DRAFTS &&
        !give_up(build, "it would have more than %d kernels and calls", MOST_DRAFTS))
        return NULL;
    struct draft *draft = ARENA_NEW(&build->arena, struct draft, 1);
    if (!draft) return NULL;
    *draft = (struct draft){
        .next = build->drafts, .kind = kind, .level = level, .position = 2 * value, .step = -1};
    return build->drafts = draft;
}

/* Any total order will do. 0 if the nest has the piece's loops. */
static int compare_loops(const struct draft *nest, const struct piece *piece) {
    if (nest->reduced != piece->reduced) return nest->reduced < piece->reduced ? -1 : 1;
    if (nest->loops.count != piece->loops.count) return nest->loops.count - piece->loops.count;
    return memcmp(nest->loops.values, piece->loops.values,
                  (size_t)piece->loops.count * sizeof *piece->loops.values);
}

/* Open nests are sorted by their loops, and then by level. This is where a new one would go. */
static int search_open_nests(const struct build *build, const struct piece *piece, int level) {
    int low = 0, high = build->num_open_nests;
    while (low < high) {
        int middle = (low + high) / 2, order = compare_loops(build->open_nests[middle], piece);
        if (order < 0 || (order == 0 && build->open_nests[middle]->level < level))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Nests of one shape become one, to share their terms and their trips to memory. A level high
 * enough shows that the nest does not depend on the piece, and the lowest such is taken. */
static struct draft *nest_for(struct build *build, const struct piece *piece) {
    if (!build->open_nests &&
        !(build->open_nests = ARENA_NEW(&build->arena, struct draft *, MOST_DRAFTS)))
        return NULL;
    int level = build->values[piece->access.buffer].level;
    int place = search_open_nests(build, piece, level);
    struct draft **open = &build->open_nests[place];
    while (place < build->num_open_nests && compare_loops(*open, piece) == 0) {
        if ((*open)->num_terms < MOST_TERMS / 2 && (*open)->num_stores < MOST_STORES) return *open;
        memmove(open, open + 1, (size_t)(--build->num_open_nests - place) * sizeof *open);
    }
    struct draft *nest = add_draft(build, TASK_KERNEL, piece->access.buffer, level);
    if (!nest) return NULL;
    nest->loops = piece->loops;
    nest->reduced = piece->reduced;
    memmove(open + 1, open, (size_t)(build->num_open_nests++ - place) * sizeof *open);
    return *open = nest;
}

bool place_piece(struct build *build, struct piece piece, int value) {
    piece_squeeze(&piece, rank_of(tensor_of(build, value)));
    struct draft *nest = nest_for(build, &piece);
    if (!nest ||
        !add_store(build, request(build, value, nest, &piece.map), &piece.access, piece.fold))
        return false;
    nest->uses->rough = piece.rough;
    return true;
}

static void close_nest(struct build *build, const struct draft *nest) {
    int kept = 0;
    for (int i = 0; i < build->num_open_nests; i++)
        if (build->open_nests[i] != nest) build->open_nests[kept++] = build->open_nests[i];
    build->num_open_nests = kept;
}

static bool copy_terms(struct build *build, const struct draft *nest, struct draft *copy) {
    for (struct term *term = nest->requested; term; term = term->next_requested) {
        if (term->same_as) continue;
        if (!(term->copy = new_term(build, copy))) return false;
        term->copy->map = term->map;
        term->copy->value = -1;
        if (term->value >= 0) redirect(build, term->copy, term->value);
    }
    struct term **end = &copy->terms;
    for (const struct term *term = nest->terms; term; term = term->next, end = &(*end)->next) {
        (*end = term->copy)->definition = term->definition;
        for (int i = 0; i < term->definition.num_operands; i++)
            term->copy->operands[i] = resolved(term->operands[i])->copy;
    }
    return true;
}

static void narrow_nest(const struct build *build, struct draft *nest, int loop, int64_t first,
                        int64_t end) {
    struct piece piece;
    for (struct term *term = nest->requested; term; term = term->next_requested) {
        int rank = term->value < 0 || term->same_as ? 0 : rank_of(tensor_of(build, term->value));
        piece = (struct piece){
            .loops = nest->loops, .access = term->definition.access, .map = term->map};
        piece_narrow(&piece, rank, loop, first, end);
        piece_squeeze(&piece, rank);
        term->map = piece.map;
        term->definition.access = piece.access;
    }
    for (struct use *use = nest->uses; use; use = use->next_in_draft) {
        piece = (struct piece){.loops = nest->loops, .access = use->access};
        piece_narrow(&piece, 0, loop, first, end);
        piece_squeeze(&piece, 0);
        use->access = piece.access;
        if (!use->next_in_draft) nest->loops = piece.loops;
    }
}

bool cut_nest(struct build *build, struct draft *nest, int loop, int64_t at) {
    close_nest(build, nest);
    struct draft *edge = add_draft(build, TASK_KERNEL, nest->position / 2, nest->level);
    if (!edge || !copy_terms(build, nest, edge)) return false;
    edge->loops = nest->loops;
    edge->is_edge = true;
    edge->num_draws = nest->num_draws;
    build->num_edge_terms += edge->num_terms;
    for (const struct use *use = nest->uses; use; use = use->next_in_draft) {
        struct use *copy = add_use(build, edge, &use->access, use->stores);
        if (!copy) return false;
        copy->term = resolved(use->term)->copy;
    }
    int64_t length = nest->loops.values[loop];
    narrow_nest(build, at < length - at ? edge : nest, loop, 0, at);
    narrow_nest(build, at < length - at ? nest : edge, loop, at, length);
    return true;
}
