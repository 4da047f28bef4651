/* Tensors as tables of scalars.
 *
 * A formula runs once for each point of a batch. A tensor that has the batch along one axis is a
 * table of the scalars at one point. Any other is the same at all points, and is a table of all its
 * elements. */
#ifndef CORE_TABLES_H
#define CORE_TABLES_H

#include "core/compiler/formulas/algebra.h"
#include "core/graph/graph.h"

/* With a longer axis beside its batch, a tensor is a grid. Nests run through that in whole vectors,
 * where a formula would be slow both to compile and to run. */
enum { LARGEST_TABLE = 1024, LONGEST_BATCHED_AXIS = 64 };

struct table {
    int *scalars; /* row-major; NULL for a tensor that has no table */
    int count;
    int inner; /* the elements from one point of the batch to the next, or 0 if it has no batch */
};

/* A matrix that a factorisation may refuse. */
struct check {
    int scalar; /* true if it does */
    bool is_cholesky;
    const ivyc_tensor *matrices;
    int number; /* among the matrices of their table */
    int inner;  /* likewise in matrices */
    int node;
};

struct tabulator {
    struct algebra algebra;
    struct arena arena;
    const struct graph *graph;
    bool leaves_scalars; /* to a device's prologue */
    int64_t points;      /* of the batch, or 1 if there is none */
    struct check *checks;
    int num_checks, check_capacity;
};

void tabulator_free(struct tabulator *tabulator);

/* Where entry i of a table lies in a dense tensor, at the batch's first point. */
static inline int64_t offset_of(const struct table *table, int i, int64_t points) {
    return table->inner ? (int64_t)(i / table->inner) * table->inner * points + i % table->inner
                        : i;
}

/* The table of a value that is read from memory, or that is a constant. If `known` is not NULL, it
 * is how the value was computed, and its literals and loads are kept. */
struct table table_in_memory(struct tabulator *tabulator, int value, const struct table *known);

/* The table of a node's one output, or none if the node is better left as it is. */
struct table table_of_node(struct tabulator *tabulator, const struct node *node,
                           const struct table *inputs);

/* The rest is for the files that make tables. This is a tensor's shape at one point. */
struct point_shape {
    struct dims dims;
    int64_t strides[MAX_RANK];
    int axis;        /* that has the batch, or -1 */
    int64_t repeats; /* the entries of that axis from one point to the next */
};

/* False if the batch is not along one axis. */
bool find_point_shape(const struct tabulator *tabulator, const ivyc_tensor *x, int inner,
                      struct point_shape *shape);

/* A table to fill, for a tensor with the batch along this axis or with -1 none. False if that would
 * be too large. */
bool new_table(struct tabulator *tabulator, const ivyc_tensor *x, int axis, int64_t repeats,
               struct table *table, struct point_shape *shape);

/* A list of scalars to work in, or NULL. */
int *new_scalars(struct tabulator *tabulator, int64_t count);

/* Products, solves and Cholesky factors. */
struct table table_of_matrices(struct tabulator *tabulator, const struct node *node,
                               const struct table *inputs);

#endif
