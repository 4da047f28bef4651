/* Whether a value is better computed wherever it is used, or once into memory. */
#ifndef CORE_COSTS_H
#define CORE_COSTS_H

#include "core/compiler/build.h"

/* In instructions for each run. A call also keeps the nests around it apart, and may keep their
 * updates from being made in place. */
enum { NEST_COST = 60, CALL_COST = 600 };

/* Costs are for vectors of 32 bytes, whatever the CPU has, so that a plan does not depend on it. */
enum { FEWEST_LANES = 4 };
static inline int lanes_of(ivyc_dtype dtype) {
    return dtype_bytes(dtype) == 8 ? FEWEST_LANES : 2 * FEWEST_LANES;
}

/* Roughly, the instructions for one product of matrices in register tiles. */
double product_cost(int64_t rows, int64_t depth, int64_t columns, ivyc_dtype dtype);

/* Whether generated tiles beat the slot for a product. */
bool prefers_tiles(const struct build *build, const struct node *node, bool has_adjacent_rows);

/* Whether a value is one number known now, which a kernel can hold in its source. */
bool is_literal_number(const ivyc_tensor *x);

/* Sets each value's node and cost. */
void estimate_costs(struct build *build);

/* For a value whose open terms are all known, and that could be computed in place. */
bool is_worth_storing(const struct build *build, int value);

/* Whether a node, which may be NULL, makes a value that a kernel can compute in passing. */
static inline bool is_inlined(const struct node *node) {
    return node && (fusion_of(node) == FUSE_ELEMENTWISE || fusion_of(node) == FUSE_CAST);
}

/* Whether a primitive's slot costs less than kernels, for this many elements. `stored` is how many
 * elements of its inputs would have to be stored only for the slot. */
bool is_call_cheaper(const struct primitive *primitive, int64_t elements, int64_t stored);

/* The same for an elementwise node or a reduction that fusion has reached. */
bool prefers_slot(const struct build *build, const struct node *node);

#endif
