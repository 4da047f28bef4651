/* What a formula costs, and what its work would cost as nests and calls. On a device the unit is
 * the time that one thread takes over an instruction. */
#include "core/compiler/formulas/prices.h"

#include "core/compiler/costs.h"
#include "core/functions/operations.h"

#include <math.h>

/* A launch takes a few microseconds, and a large card runs about this many threads at once. */
enum { LAUNCH_COST = 1000, DEVICE_LANES = 16384 };

/* Work at each point is shared among a vector's lanes, but loads and stores with gaps are not. */
static double formula_on_host(const struct kernel *kernel, double points) {
    double vectors = points < FEWEST_LANES ? points : points / FEWEST_LANES, cost = 0;
    for (const struct kernel_term *term = kernel->terms; term < kernel->terms + kernel->num_terms;
         term++) {
        if (term->kind == TERM_LOAD) cost += term->access.strides[0] > 1 ? points : vectors / 2;
        if (term->num_operands > 0)
            cost += vectors *
                    (term->kind == TERM_CAST ? 1 : operation_primitives[term->op].kernel_cost);
    }
    for (int i = 0; i < kernel->num_stores; i++)
        cost += kernel->stores[i].access.strides[0] > 1 ? points : vectors;
    return cost;
}

double cost_of_formula(const struct program *program, const struct kernel *kernel) {
    double points = (double)kernel->shape[0];
    if (!program->device) return formula_on_host(kernel, points);
    return formula_on_host(kernel, 1) * fmax(1, points / DEVICE_LANES);
}

double cost_of_start(const struct program *program) { return program->device ? LAUNCH_COST : 0; }

/* How many elements of x one instruction of a nest deals with. */
static double width_in_nests(const ivyc_tensor *x) {
    int axis = rank_of(x) - 1;
    while (axis > 0 && x->dims[axis] == 1) axis--;
    return axis >= 0 && x->dims[axis] >= FEWEST_LANES ? lanes_of(dtype_of(x)) : 1;
}

static double pass_on_host(const ivyc_tensor *x) {
    return (double)x->view.count / width_in_nests(x);
}

static double node_on_host(const struct graph *graph, const struct node *node) {
    const ivyc_tensor *y = graph->values[node->first_output],
                      *x =
                          graph
                              ->values[node->num_inputs > 0 ? node->inputs[0] : node->first_output];
    double count = (double)y->view.count;
    switch (node->op.primitive->fusion) {
    case FUSE_VIEW:
    case FUSE_RESHAPE: return 0;
    case FUSE_SET_VIEW:
    case FUSE_CONCATENATE: {
        double cost = 0;
        for (int i = 0; i < node->num_inputs; i++) {
            const ivyc_tensor *piece = graph->values[node->inputs[i]];
            cost += NEST_COST / 2.0 + pass_on_host(piece);
        }
        return cost;
    }
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return NEST_COST + 4 * count + 2 * pass_on_host(x);
    case FUSE_PRODUCT:
        return NEST_COST +
               count / (double)(length_of(y, -2) * length_of(y, -1)) *
                   product_cost(length_of(y, -2), length_of(x, -1), length_of(y, -1), dtype_of(y));
    case FUSE_SOLVE:
    case FUSE_CHOLESKY:
        return CALL_COST +
               4 * (double)(x->view.count + y->view.count) * (double)(length_of(x, -1) + 4);
    default: return NEST_COST / 8.0 + count * node->op.primitive->kernel_cost / width_in_nests(y);
    }
}

double cost_in_memory(const struct program *program, const ivyc_tensor *x) {
    return program->device ? 2 * (double)x->view.count / DEVICE_LANES : pass_on_host(x);
}

/* Most elementwise nodes share a launch with many others. */
static double count_launches(const struct node *node) {
    switch (node->op.primitive->fusion) {
    case FUSE_VIEW:
    case FUSE_RESHAPE: return 0;
    case FUSE_SET_VIEW:
    case FUSE_CONCATENATE: return node->num_inputs / 2.0;
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return 1;
    case FUSE_PRODUCT: return 2;
    case FUSE_SOLVE:
    case FUSE_CHOLESKY: return 4;
    default: return 1.0 / 32;
    }
}

double cost_as_tensors(const struct program *program, const struct node *node) {
    double cost = node_on_host(&program->trace->graph, node);
    if (!program->device) return cost;
    return LAUNCH_COST * count_launches(node) + cost * FEWEST_LANES / DEVICE_LANES;
}
