/* A loop's schedule. The gradient of a loop is one loop that carries the original values forward
 * and their cotangents backward, and a higher derivative turns round more often. Such a loop runs
 * as several passes over its steps, each in one direction. A pass may read what earlier passes had
 * at the same step. */
#ifndef CORE_PASSES_H
#define CORE_PASSES_H

#include "core/transforms/control.h"

/* Where a pass finds one of its inputs at each step. */
struct source {
    int pass;  /* the earlier pass that kept it, or -1 for an input of the loop */
    int index; /* among the values that that pass keeps, or among the loop's inputs */
};

/* Its body's first inputs and outputs are the values that it carries. The other outputs are those
 * that it keeps for later passes or, in the last pass, the slices of the loop's stacked outputs. */
struct pass {
    const struct body *body;
    bool backward;
    int num_carried;
    struct source *sources; /* by input of the body */
};

struct schedule {
    struct arena arena;
    struct hoisted hoisted; /* the passes take their inputs from those of `rest` */
    struct pass *passes;
    int num_passes;
    int num_kept;            /* the values that all the passes keep for one step */
    size_t kept_bytes;       /* of those */
    size_t checkpoint_bytes; /* what those before the last carry */
};

/* It is worked out once, and lasts as long as the body. NULL on failure. */
const struct schedule *schedule_of(const struct body *body);

#endif
