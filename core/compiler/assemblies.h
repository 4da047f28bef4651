/* Assemblies: pads, concatenations and slice updates, whose inputs each fill a box of the result.
 */
#ifndef CORE_ASSEMBLIES_H
#define CORE_ASSEMBLIES_H

#include "core/compiler/nests.h"

enum { MOST_FUSED_BOXES = 32 };

struct assembly {
    int rank, num_boxes;
    int base; /* the value that fills the rest, or -1 */
    const int *fillers;
    struct box boxes[MOST_FUSED_BOXES];
};

/* For a set_view with no gaps, or a concatenation of few enough inputs. */
void read_assembly(const struct build *build, const struct node *node, struct assembly *assembly);

/* The one input that a map's elements all come from, with the map turned to it; or -1. */
int sole_source(const struct assembly *assembly, ivyc_ints loops, struct loop_map *map);

/* A stencil reads across the edges of a pad, but only in its outermost rows and columns. If that is
 * so of all the value's terms, this cuts those edges off their nests, so that every term has a sole
 * source and the value need not be stored. False on failure. */
bool cut_off_edges(struct build *build, const struct assembly *assembly, int value);

#endif
