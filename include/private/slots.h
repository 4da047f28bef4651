/* The one list of slots, for the core, our own backends and the ivyc command. <ivyc/backend.h> says
 * what each slot does. */
#ifndef PRIVATE_SLOTS_H
#define PRIVATE_SLOTS_H

#include <ivyc/backend.h>

/* X(group, member, NAME, inputs, outputs, work, need)
 *
 * work: a slot that MOVES elements takes any type. So does one that AMENDS, which writes only
 * part of its output. One that COMPUTES takes only the types that its
 * backend computes in. One that UPDATES also computes, and its outputs are its first inputs.
 *
 * need: ref and the device backends fail to link without a REQUIRED slot. The core composes an
 * OPTIONAL one from other slots wherever a backend lacks it. */
#define EACH_SLOT(X)                                                                               \
    X(general, copy, COPY, 1, 1, MOVES, REQUIRED)                                                  \
    X(general, elementwise, ELEMENTWISE, INPUTS_OF_OPERATION, 1, COMPUTES, REQUIRED)               \
    X(general, reduce, REDUCE, 1, 1, COMPUTES, REQUIRED)                                           \
    X(general, matmul, MATMUL, 2, 1, COMPUTES, REQUIRED)                                           \
    X(general, iota, IOTA, 0, 1, COMPUTES, REQUIRED)                                               \
    X(general, concatenate, CONCATENATE, INPUTS_IN_SETTINGS, 1, MOVES, REQUIRED)                   \
    X(general, gather, GATHER, 2, 1, MOVES, REQUIRED)                                              \
    X(general, scatter, SCATTER, 2, 1, COMPUTES, REQUIRED)                                         \
    X(general, scan, SCAN, 1, 1, COMPUTES, REQUIRED)                                               \
    X(general, recurrence, RECURRENCE, 2, 1, COMPUTES, REQUIRED)                                   \
    X(general, arg_reduce, ARG_REDUCE, 1, 1, COMPUTES, REQUIRED)                                   \
    X(general, sort, SORT, 1, 2, COMPUTES, REQUIRED)                                               \
    X(general, sort_values, SORT_VALUES, 1, 1, COMPUTES, OPTIONAL)                                 \
    X(general, sort_places, SORT_PLACES, 1, 1, COMPUTES, OPTIONAL)                                 \
    X(general, top_k, TOP_K, 1, 2, COMPUTES, OPTIONAL)                                             \
    X(general, indices_where, INDICES_WHERE, 1, 1, COMPUTES, OPTIONAL)                             \
    X(general, one_hot, ONE_HOT, 1, 1, COMPUTES, OPTIONAL)                                         \
    X(general, ramp, RAMP, 1, 1, COMPUTES, OPTIONAL)                                               \
    X(general, moments, MOMENTS, 1, 1, COMPUTES, OPTIONAL)                                         \
    X(general, cross, CROSS, 2, 1, COMPUTES, OPTIONAL)                                             \
    X(general, mean, MEAN, 1, 1, COMPUTES, OPTIONAL)                                               \
    X(general, scatter_into, SCATTER_INTO, 2, 1, AMENDS, REQUIRED)                                 \
    X(general, search, SEARCH, 2, 1, COMPUTES, OPTIONAL)                                           \
    X(general, take_along_axis, TAKE_ALONG_AXIS, 2, 1, MOVES, OPTIONAL)                            \
    X(general, fourier, FOURIER, 1, 1, COMPUTES, REQUIRED)                                         \
    X(general, fourier_from_real, FOURIER_FROM_REAL, 1, 1, COMPUTES, OPTIONAL)                     \
    X(general, fourier_to_real, FOURIER_TO_REAL, 1, 1, COMPUTES, OPTIONAL)                         \
    X(general, complex_mul, COMPLEX_MUL, 2, 1, COMPUTES, OPTIONAL)                                 \
    X(general, chirp_transform, CHIRP_TRANSFORM, 3, 1, COMPUTES, OPTIONAL)                         \
    X(general, interpolate, INTERPOLATE, 4, 1, COMPUTES, OPTIONAL)                                 \
    X(linalg, skew_symmetric, SKEW_SYMMETRIC, 1, 1, COMPUTES, OPTIONAL)                            \
    X(linalg, svd, SVD, 1, 3, COMPUTES, REQUIRED)                                                  \
    X(linalg, eigh, EIGH, 1, 2, COMPUTES, REQUIRED)                                                \
    X(linalg, qr, QR, 1, 2, COMPUTES, REQUIRED)                                                    \
    X(linalg, cholesky, CHOLESKY, 1, 1, COMPUTES, REQUIRED)                                        \
    X(linalg, solve, SOLVE, 2, 1, COMPUTES, REQUIRED)                                              \
    X(linalg, det, DET, 1, 1, COMPUTES, REQUIRED)                                                  \
    X(linalg, solve_tridiagonal, SOLVE_TRIDIAGONAL, 4, 1, COMPUTES, REQUIRED)                      \
    X(linalg, solve_triangular, SOLVE_TRIANGULAR, 2, 1, COMPUTES, OPTIONAL)                        \
    X(linalg, slogdet, SLOGDET, 1, 2, COMPUTES, OPTIONAL)                                          \
    X(image, bilinear_resample, BILINEAR_RESAMPLE, 2, 1, COMPUTES, OPTIONAL)                       \
    X(image, resize, RESIZE, 1, 1, COMPUTES, OPTIONAL)                                             \
    X(layers, conv, CONV, 2, 1, COMPUTES, REQUIRED)                                                \
    X(layers, conv_input, CONV_INPUT, 2, 1, COMPUTES, REQUIRED)                                    \
    X(layers, conv_filters, CONV_FILTERS, 2, 1, COMPUTES, REQUIRED)                                \
    X(layers, activation, ACTIVATION, INPUTS_OF_OPERATION, 1, COMPUTES, REQUIRED)                  \
    X(layers, max_pool, MAX_POOL, 1, 2, COMPUTES, REQUIRED)                                        \
    X(layers, softmax, SOFTMAX, 1, 1, COMPUTES, OPTIONAL)                                          \
    X(layers, layer_norm, LAYER_NORM, 4, 1, COMPUTES, OPTIONAL)                                    \
    X(layers, standardise, STANDARDISE, 4, 1, COMPUTES, OPTIONAL)                                  \
    X(layers, attention, ATTENTION, 3, 1, COMPUTES, OPTIONAL)                                      \
    X(layers, masked_attention, MASKED_ATTENTION, 4, 1, COMPUTES, OPTIONAL)                        \
    X(layers, group_norm, GROUP_NORM, 4, 1, COMPUTES, OPTIONAL)                                    \
    X(layers, bounded_attention, BOUNDED_ATTENTION, INPUTS_IN_SETTINGS, 1, COMPUTES, OPTIONAL)     \
    X(layers, linear, LINEAR, INPUTS_IN_SETTINGS, 1, COMPUTES, OPTIONAL)                           \
    X(layers, quantised_linear, QUANTISED_LINEAR, INPUTS_IN_SETTINGS, 1, COMPUTES, OPTIONAL)       \
    X(layers, conv_layer, CONV_LAYER, INPUTS_IN_SETTINGS, 1, COMPUTES, OPTIONAL)                   \
    X(layers, max_pool_gradient, MAX_POOL_GRADIENT, 2, 1, COMPUTES, OPTIONAL)                      \
    X(layers, rms_norm, RMS_NORM, 3, 1, COMPUTES, OPTIONAL)                                        \
    X(gradients, descend, DESCEND, 3, 1, UPDATES, OPTIONAL)                                        \
    X(gradients, adam, ADAM, 5, 3, UPDATES, OPTIONAL)                                              \
    X(random, uniform, UNIFORM, 2, 1, COMPUTES, REQUIRED)                                          \
    X(random, integers, INTEGERS, 2, 1, COMPUTES, REQUIRED)                                        \
    X(random, box_muller, BOX_MULLER, 2, 1, COMPUTES, OPTIONAL)                                    \
    X(random, draw_rows, DRAW_ROWS, 2, 1, COMPUTES, REQUIRED)

/* For the slots whose number of inputs varies. slot_inputs gives the number in one call. */
enum { INPUTS_OF_OPERATION = -1, INPUTS_IN_SETTINGS = -2 };

enum slot {
    NO_SLOT, /* its entry in a backend's tables is always empty */
#define CODE_OF_SLOT(group, member, NAME, ...) SLOT_##NAME,
    EACH_SLOT(CODE_OF_SLOT) SLOT_COUNT
};

enum slot_work { WORK_MOVES, WORK_AMENDS, WORK_COMPUTES, WORK_UPDATES };
enum slot_need { NEED_REQUIRED, NEED_OPTIONAL };

static const struct slot_facts {
    const char *name; /* such as "general.copy" */
    int inputs, outputs;
    enum slot_work work;
    enum slot_need need;
} slot_facts[SLOT_COUNT] = {
#define FACTS_OF_SLOT(group, member, NAME, inputs, outputs, work, need)                            \
    [SLOT_##NAME] = {#group "." #member, inputs, outputs, WORK_##work, NEED_##need},
    EACH_SLOT(FACTS_OF_SLOT)};

static inline bool takes_any_type(enum slot slot) {
    return slot_facts[slot].work == WORK_MOVES || slot_facts[slot].work == WORK_AMENDS;
}

static inline int inputs_of_operation(ivyc_operation op) {
    static const int counts[] = {
#define IVYC_OPERATION(code, NAME, name, operands, ...) [code] = (operands),
#include <ivyc/operations.h>
    };
    return counts[op];
}

static inline int slot_inputs(enum slot slot, const ivyc_settings *settings) {
    int inputs = slot_facts[slot].inputs;
    return inputs == INPUTS_OF_OPERATION  ? inputs_of_operation((ivyc_operation)settings->op)
           : inputs == INPUTS_IN_SETTINGS ? (int)settings->inputs
                                          : inputs;
}

#endif
