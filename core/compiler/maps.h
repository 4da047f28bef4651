/* The arithmetic of which element of a value each point of a loop nest means. */
#ifndef CORE_MAPS_H
#define CORE_MAPS_H

#include "core/graph/layout.h"
#include "include/private/kernel.h"

/* By axis of the value: its index is start + step * (the index of `loop`), or for loop -1 just
 * start. No two axes follow one loop. Unused entries are zero, so that bytes can be compared. */
struct loop_map {
    int64_t start[MAX_RANK], step[MAX_RANK];
    int8_t loop[MAX_RANK];
};

/* Loop i runs along axis i. */
struct loop_map map_over(ivyc_ints shape);

/* From a map of an operation's result to one of its operand. */
struct loop_map map_through_view(const struct loop_map *map, const struct index_map *view, int rank,
                                 int source_rank);
struct loop_map map_through_broadcast(const struct loop_map *map, int rank, ivyc_ints source);

/* The same for a reshape. False unless it only adds or drops axes of length 1. */
bool map_through_reshape(struct loop_map *map, ivyc_ints shape, ivyc_ints source);

/* A block of a tensor with no gaps, as a set_view or a concatenation fills it. Its steps are 1 or
 * -1. */
struct box {
    struct index_map map;
    ivyc_ints shape;
};

/* Sets the stretch of each loop in which the map of a tensor of this rank falls within the box.
 * False if it never does. */
bool map_meets_box(const struct loop_map *map, int rank, ivyc_ints loops, const struct box *box,
                   int64_t *first, int64_t *end);

/* For a map that always falls within the box: the map of the value that fills it. */
struct loop_map map_into_box(const struct loop_map *map, const struct box *box);

/* Whether the loops reach each element of the shape exactly once. */
bool map_covers(const struct loop_map *map, ivyc_ints shape, ivyc_ints loops);

/* The access, by loop, for a value that lies at `place`, whose strides are by its own axes. */
struct access access_through(const struct loop_map *map, int rank, const struct access *place);

/* Where a value of this shape lies when it fills a buffer. */
struct access dense_place(int buffer, ivyc_ints shape);

/* The least and greatest elements that an access reaches over loops `first_loop` onward. */
void access_range(const struct access *access, ivyc_ints loops, int first_loop, int64_t *least,
                  int64_t *greatest);

/* Work that is still to be placed in a nest: at each point, store what `map` selects at `access`.
 */
struct piece {
    struct piece *next;
    struct dims loops;
    struct access access;
    struct loop_map map;
    unsigned reduced;
    int fold;
    bool rough; /* as in struct kernel_store */
};

/* Narrows one loop of a piece to a stretch, which then starts from 0. */
void piece_narrow(struct piece *piece, int rank, int loop, int64_t first, int64_t end);

/* Drops the loops of length 1 but the first, and makes sure that there is a first. */
void piece_squeeze(struct piece *piece, int rank);

#endif
