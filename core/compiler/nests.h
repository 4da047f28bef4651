/* Adding terms, uses and drafts, for the fusion pass. Each gives NULL or false as a pass does. */
#ifndef CORE_NESTS_H
#define CORE_NESTS_H

#include "core/compiler/build.h"

/* A nest of more terms would compile slowly and spill its registers. */
enum { MOST_TERMS = 900, MOST_STORES = 16 };
_Static_assert(MOST_TERMS + 4 * MOST_STORES <= KERNEL_TERMS &&
                   (int)MOST_STORES <= (int)KERNEL_STORES,
               "a full nest fits in a kernel");

/* A new open term for a value, or the one that the nest already has for this map. */
struct term *request(struct build *build, int value, struct draft *nest,
                     const struct loop_map *map);

/* Makes an open term, now with another map, stand for another value. */
void redirect(struct build *build, struct term *term, int value);

/* Closes an open term, whose `definition` the caller then completes. */
struct kernel_term *define(struct term *term, enum term_kind kind, ivyc_dtype dtype);

/* Closes an open term of a value that lies at `place`. */
bool define_load(struct build *build, struct term *term, int value, const struct access *place);

/* A new term that loads the first element of a value, whose own buffer must be dense. */
struct term *load_first(struct build *build, struct draft *nest, int value);

struct use *add_use(struct build *build, struct draft *draft, const struct access *access,
                    bool stores);

bool add_store(struct build *build, struct term *term, const struct access *access, int fold);

/* A draft that runs where the node that makes `value` stood. */
struct draft *add_draft(struct build *build, enum task_kind kind, int value, int level);

/* Puts a piece of `value` in a nest of its shape, a new one if need be. */
bool place_piece(struct build *build, struct piece piece, int value);

/* Cuts a nest that folds nothing in two, before index `at` of a loop. The shorter part becomes a
 * new nest, with a copy of every term. Neither takes any more pieces. */
bool cut_nest(struct build *build, struct draft *nest, int loop, int64_t at);

#endif
