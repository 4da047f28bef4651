/* Triangular systems. */
#include "core/functions/batching.h"
#include "core/linalg/matrices.h"
#include "core/linalg/primitives.h"
#include "core/linalg/systems.h"

/* Up to this side, the compiler turns the composed form into scalars, and drops the zeros. */
enum { LARGEST_COMPOSED = 12 };

static bool is_lower(const struct op *op) { return settings_of(op)->op == IVYC_OP_LESS_EQUAL; }

/* Elimination finds nothing to do in an upper triangle, and so only substitutes. Reversing the
 * equations and the unknowns turns a lower triangle into an upper one. */
static const ivyc_tensor *by_solve(const ivyc_tensor *a, const ivyc_tensor *b, bool lower) {
    if (!lower) return APPLY(tensor_like(b), PLAIN_OP(&solve_primitive), ivyc_triu(a, 0), b);
    return ivyc_flip(by_solve(ivyc_flip(a, IVYC_INTS(-2, -1)), ivyc_flip(b, IVYC_INTS(-2)), false),
                     IVYC_INTS(-2));
}

static COMPOSITION(compose_triangular) { out[0] = by_solve(in[0], in[1], is_lower(op)); }

static bool triangular_gradient(const struct backward_step *step) {
    bool lower = is_lower(&step->node->op);
    const ivyc_tensor *by_b =
        substitute(transposed(input_of(step, 0)), step->cotangents[0], !lower);
    return GIVE(step, 0,
                (lower ? ivyc_tril : ivyc_triu)(
                    ivyc_matmul(ivyc_neg(by_b), transposed(output_of(step, 0))), 0)) &&
           GIVE(step, 1, by_b);
}

static bool batch_triangular(const struct batching_step *step) {
    return (step->outputs[0] =
                ivyc_solve_triangular(step->inputs[0], step->inputs[1], is_lower(step->op)));
}

static const struct primitive triangular_primitive = {.name = "solve_triangular",
                                                      .effects = MAY_FAIL,
                                                      .slot = SLOT_SOLVE_TRIANGULAR,
                                                      .compose = compose_triangular,
                                                      .refuses_zeros = true,
                                                      .slot_cost = 2,
                                                      .kernel_cost = 100,
                                                      .gradient = triangular_gradient,
                                                      .reads = READS_BOTH,
                                                      .batch = batch_triangular};

const ivyc_tensor *substitute(const ivyc_tensor *a, const ivyc_tensor *b, bool lower) {
    if (!a || !b) return NULL;
    if (this_thread.trace && length_of(a, -1) <= LARGEST_COMPOSED) return by_solve(a, b, lower);
    ivyc_settings settings = {.op = lower ? IVYC_OP_LESS_EQUAL : IVYC_OP_GREATER_EQUAL};
    return APPLY(tensor_like(b), OP(&triangular_primitive, &settings), a, b);
}
