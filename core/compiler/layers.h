/* Whole layers: a product or a convolution, with the additions and the activation that follow it.
 * One slot does them all, while each tile of the result is in the cache. */
#ifndef CORE_LAYERS_H
#define CORE_LAYERS_H

#include "core/compiler/build.h"

enum { MOST_ADDENDS = 2 };

struct layer {
    const struct node *product;
    struct op op;
    int num_addends;
    struct access addends[MOST_ADDENDS]; /* over the axes of the product's output */
};

/* Sets `layer` for the last value of each. Nothing else reads the values before that. */
bool find_layers(struct build *build);

#endif
