/* Random numbers that are made inside the one nest that uses them, and never reach memory. */
#ifndef CORE_DRAWS_H
#define CORE_DRAWS_H

#include "core/compiler/build.h"

/* For any node that fusion has reached. True if it is a large draw that one term reads in order. */
bool can_fuse_draw(const struct build *build, const struct node *node);

/* Defines that term. False on failure. */
bool fuse_draw(struct build *build, const struct node *node);

#endif
