/* Names for the steps of plans, such as "matmul.64x128.128x10". A tally tells parts apart by the
 * addresses of their names, so each is made once and kept for ever. Threads share them, with no
 * lock. */
#include "timing/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The table never fills, so a search always ends. */
enum { MOST_STEP_NAMES = 4096, TABLE_SIZE = 2 * MOST_STEP_NAMES };
enum { MOST_NUMBERS = STEP_SHAPES * (1 + STEP_RANK) };

struct step_kind {
    const char *what;
    int count;
    int64_t numbers[MOST_NUMBERS]; /* for each shape, its rank and then its lengths */
};

struct step_name {
    struct step_kind kind;
    char text[];
};

static struct step_name *_Atomic table[TABLE_SIZE];
static atomic_int num_names;

static bool is_same_kind(const struct step_kind *a, const struct step_kind *b) {
    return a->what == b->what && a->count == b->count &&
           memcmp(a->numbers, b->numbers, (size_t)a->count * sizeof *a->numbers) == 0;
}

/* NULL if there are too many names, or memory is out. */
__attribute__((cold)) static struct step_name *new_name(const struct step_kind *kind) {
    if (num_names >= MOST_STEP_NAMES || num_names++ >= MOST_STEP_NAMES) return NULL;
    char shapes[MOST_NUMBERS * sizeof "x9223372036854775807"] = "";
    size_t used = 0;
    for (const int64_t *rank = kind->numbers; rank < kind->numbers + kind->count;
         rank += 1 + *rank) {
        if (*rank == 0) used += (size_t)snprintf(shapes + used, sizeof shapes - used, ".scalar");
        for (int axis = 0; axis < *rank; axis++)
            used += (size_t)snprintf(shapes + used, sizeof shapes - used, "%c%" PRId64,
                                     axis ? 'x' : '.', rank[1 + axis]);
    }
    size_t bytes = strlen(kind->what) + used + 1;
    struct step_name *name = malloc(sizeof *name + bytes);
    if (!name) return NULL;
    name->kind = *kind;
    (void)snprintf(name->text, bytes, "%s%s", kind->what, shapes);
    return name;
}

/* A step that can get no name of its own goes by its `what` alone. */
static const char *name_of(const struct step_kind *kind) {
    uint64_t hash = (uintptr_t)kind->what;
    for (int i = 0; i < kind->count; i++) hash = hash * 1000003 + (uint64_t)kind->numbers[i];
    for (size_t at = hash * UINT64_C(0x9E3779B97F4A7C15) >> 40;; at++) {
        struct step_name *_Atomic *place = &table[at % TABLE_SIZE], *known = *place;
        if (!known) {
            struct step_name *made = new_name(kind);
            if (!made) return kind->what;
            if (atomic_compare_exchange_strong(place, &known, made)) return made->text;
            free(made);
        }
        if (is_same_kind(&known->kind, kind)) return known->text;
    }
}

void timing_step_begin(struct timer *timer, const char *what, const ivyc_ints *shapes, int count) {
    if (timer->part_depth == 0 && timer->take_call) {
        struct step_kind kind;
        kind.what = what;
        kind.count = 0;
        for (const ivyc_ints *shape = shapes; shape < shapes + count; shape++) {
            kind.numbers[kind.count++] = shape->count;
            for (int axis = 0; axis < shape->count; axis++)
                kind.numbers[kind.count++] = shape->values[axis];
        }
        what = name_of(&kind);
    }
    timing_part_begin(timer, PART_STEP, what);
}
