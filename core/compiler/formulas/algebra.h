/* Scalar expressions. Equal ones are one, and each is simplified as it is made. A scalar is known
 * by its place in the list. */
#ifndef CORE_ALGEBRA_H
#define CORE_ALGEBRA_H

#include "core/runtime/tensor.h"

struct scalar {
    enum term_kind kind;
    ivyc_dtype dtype;
    ivyc_operation op;
    int operands[3]; /* -1 past the last; for a load, its value in the graph is the first */
    uint64_t bits;   /* of a literal, or a load's offset at the batch's first point */
    int64_t stride;  /* of a load, from one point of the batch to the next */
};

struct algebra {
    struct scalar *list;
    int count, capacity;
    int *table;       /* a hash table of 1 + a place, twice as long as the list can be */
    bool is_fast;     /* it may share reciprocals, and drop constant zeros */
    bool drops_zeros; /* it may drop constant zeros, for now */
    /* After either of these, what it gives means nothing. */
    bool is_full, out_of_memory;
};

/* Terms then mean nothing, and may not be in the list. */
static inline bool has_failed(const struct algebra *algebra) {
    return algebra->is_full || algebra->out_of_memory;
}

/* Each fails quietly, so the caller looks at is_full and out_of_memory when it has finished. */
int literal_bits(struct algebra *algebra, ivyc_dtype dtype, uint64_t bits);
int literal(struct algebra *algebra, ivyc_dtype dtype, double value);
int loaded(struct algebra *algebra, ivyc_dtype dtype, int value, int64_t offset, int64_t stride);
int converted(struct algebra *algebra, int a, ivyc_dtype dtype);

/* Operands that the operation does not take are -1. */
int operation(struct algebra *algebra, ivyc_operation op, int a, int b, int c);

static inline int unary(struct algebra *algebra, ivyc_operation op, int a) {
    return operation(algebra, op, a, -1, -1);
}

static inline int binary(struct algebra *algebra, ivyc_operation op, int a, int b) {
    return operation(algebra, op, a, b, -1);
}

/* Folds at least one scalar pairwise. It overwrites the list. */
int folded(struct algebra *algebra, ivyc_operation op, int *terms, int64_t count);

/* Whether a product with this scalar is dropped. */
bool vanishes(const struct algebra *algebra, int a);

static inline bool is_computed(const struct scalar *scalar) {
    return scalar->kind == TERM_OPERATION || scalar->kind == TERM_CAST;
}

void algebra_free(struct algebra *algebra);

/* a / b, even with fast math. A reciprocal may overflow. In an elimination it would also leave a
 * trace of a row that should cancel, and so hide that a matrix is singular. */
int true_division(struct algebra *algebra, int a, int b);

#endif
