/* Formulas: kernels that compute whole small tensors as scalars, at each point of a batch. */
#ifndef CORE_FORMULA_H
#define CORE_FORMULA_H

#include "core/compiler/build.h"
#include "core/compiler/formulas/prices.h"
#include "core/compiler/formulas/tables.h"

/* In terms. A longer one would take the C compiler several seconds. It takes as long over one call
 * of a math function as over many other terms. */
enum { LONGEST_FORMULA = 6000, MATH_CALL_LENGTH = 25 };

/* Its kernel's buffers are its inputs and then its outputs. It lies in the program's arena, but its
 * kernel's terms and stores last only while the program is built. */
struct formula {
    struct kernel kernel;
    int *values; /* of the graph, by buffer */
    int num_inputs;
    int length;
    double cost; /* roughly, in instructions for one run */
};

/* What a formula is to compute. */
struct order {
    const int *values;
    const struct table *tables;
    int count;
    const bool *has_checks; /* by node: whether its checks are made */
    /* Its inputs, or NULL for just the values that it reads. */
    const struct traced_input *inputs;
    int num_inputs;
    bool is_loop;
    int num_carried;
};

/* Gathers the scalars that an order needs, and no others. NULL when memory is out. */
struct formula *write_formula(struct build *build, const struct tabulator *tabulator,
                              const struct order *order);

/* The length of axis 0 that most of the graph's results have, as a guess at its batch; or 1. */
int64_t likely_batch(const struct graph *graph);

/* The work of one run that threads may share, as WORK_PER_THREAD counts it. */
double shared_work(const struct formula *formula);

/* How many threads are to share a formula's or a product's points. */
int threads_for(const struct program *program, int64_t points, double work);

/* Fails for the matrix that a formula's kernel has reported. */
ivyc_status report_fault(const struct formula *formula, int64_t fault);

#endif
