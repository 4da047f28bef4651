/* A subject is one trial of the case list, made into a function that a transform can take, with
 * operands for several examples. */
#ifndef TESTS_TRANSFORMS_SUBJECT_H
#define TESTS_TRANSFORMS_SUBJECT_H

#include "tests/oracle/trials.h"

enum { MOST_EXAMPLES = 4, MOST_VALUES = 2 * MOST_OPERANDS };

/* Sets of inputs are bits. The function's last input is the example's number, which it ignores. */
struct subject {
    struct trial trial;
    struct arguments arguments;
    ivyc_function f;

    int num_examples;
    ivyc_tensor *examples[MOST_OPERANDS][MOST_EXAMPLES];
    int places[MOST_OPERANDS]; /* of each input among the arguments */
    unsigned tensors;          /* the operands that are not scalars */

    int num_variables;
    ivyc_tensor *variables[MOST_OPERANDS], *initial_values[MOST_OPERANDS];

    ivyc_tensor *results[MOST_RESULTS]; /* of the first example */
    bool draws;                         /* random numbers */
    bool is_differentiable;             /* and in float64, with finite operands and results */
};

/* False, with nothing to close, if the trial cannot be traced or computes nothing. The subject's
 * tensors belong to the current scope. */
bool subject_open(struct subject *s, const struct trial *trial);
void subject_close(struct subject *s);

/* The set that holds only the example's number. */
unsigned number_bit(const struct subject *s);

/* Inputs with an axis of examples for each of the two sets that they are in. */
void make_inputs(const struct subject *s, unsigned outer, unsigned inner, ivyc_tensor **inputs);

/* How far a result may be from `expected`. Rounding adds up in one that takes more than one call of
 * the subject's function, such as a gradient or a carried value. */
struct tolerance tolerance_for(const struct subject *s, const ivyc_tensor *expected,
                               bool is_one_call);

/* Calls f's callback itself. A NULL output is a failure. */
ivyc_status call_directly(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs);

/* The same, from the variables' initial values. Their final values follow the outputs. */
ivyc_status call_afresh(const struct subject *s, ivyc_function f, ivyc_tensor *const *inputs,
                        ivyc_tensor **outputs);

#endif
