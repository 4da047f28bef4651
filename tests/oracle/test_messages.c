/* Bad arguments, in the notation of the case list, and what the caller is told about them. */
#include "tests/oracle/trials.h"

#include <string.h>

#define SHAPE IVYC_ERROR_SHAPE
#define ARGUMENT IVYC_ERROR_ARGUMENT

static const struct {
    const char *name, *arguments;
    ivyc_status status;
    const char *message;
} refusals[] = {
    {"einsum", "x[2,3] 'i$'", ARGUMENT, "cannot be read at column 2"},
    {"einsum", "x[2,3] '...i...'", ARGUMENT, "at most one ..."},
    {"einsum", "x[2,3] 'ij->k'", ARGUMENT, "'k' in its result but in no operand"},
    {"einsum", "x[2,3] 'ij->ii'", ARGUMENT, "'i' twice"},
    {"einsum", "x[2,3] 'ij->i->j'", ARGUMENT, "goes on after its result"},
    {"einsum", "x[2,3] 'ij,jk'", ARGUMENT, "one term for each of 1 operand"},
    {"einsum", "x[2,3] 'ijk'", SHAPE, "3 letter(s) for operand 0, which has rank 2"},
    {"einsum", "x[2,3] x[4,5] 'ij,jk'", SHAPE, "(4, 5)"},
    {"einsum", "x[2,3] 'ii'", SHAPE, "(2, 3)"},
    {"split", "x[7] () 0 2", SHAPE, "does not split evenly into 2"},
    {"split", "x[7] (3,3) 0 2", SHAPE, "lengths (3, 3) do not cut"},
    {"split", "x[7] (8,-1) 0 2", SHAPE, "lengths (8, -1) do not cut"},
    {"split", "x[7] () 0 0", ARGUMENT, "at least one piece"},
    {"max_pool", "x[4,4] (2)", SHAPE, "1 to 3 spatial"},
    {"max_pool", "x[1,4,1] ()", ARGUMENT, "the window has no size"},
    {"max_pool", "x[1,4,1] (2) () () (2) 2", SHAPE, "nothing but padding"},
    {"avg_pool", "x[1,4,1] (0)", ARGUMENT, "window"},
    {"avg_pool", "x[1,4,1] (2) (0)", ARGUMENT, "strides"},
    {"lstm_update", "x[3,2] none none x[2,6] x[1,4] none", SHAPE, "kernel (2, 6)"},
    {"lstm_update", "x[3,2] none none x[2,4] x[1,4] x[3]", SHAPE, "the bias has shape"},
    {"lstm_update", "x[3,2] x[5] none x[2,8] x[2,8] none", SHAPE, "(5"},
    {"cross_entropy", "x[4,3] i[5]:0:3", SHAPE, "do not fit"},
    {"cross_entropy", "x[4,3] x[4]", SHAPE, "floats are probabilities"},
    {"cross_entropy", "x[4,3] i[4]:3:3", IVYC_ERROR_INDEX, "3"},
    {"cross_entropy", "x[4,3] i[4]:0:3 7", ARGUMENT, "7 is not a way to reduce"},
    {"binary_cross_entropy", "x[4,1] x[4]", SHAPE, "differ in shape"},
    {"batch_norm", "x[1,3] none none none none 1 -1", SHAPE, "more than one value"},
    {"dropout", "x[3] 1.5 1", ARGUMENT, "the rate is 1.5"},
    {"multinomial", "x[0] 1 1", SHAPE, "have no class"},
    {"multinomial", "x[3]:1:2 4 0", ARGUMENT, "cannot draw 4 of 3"},
    {"multinomial", "x[3]:-2:-1 1 1", ARGUMENT, "not negative"},
    {"multinomial", "x[3]:0:0 1 1", ARGUMENT, "at least 1 above zero"},
};

static adapter *adapter_of(const char *name) {
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            if (strcmp(function->name, name) == 0) return function->run;
    ck_abort_msg("%s is not in the case list", name);
    return NULL;
}

LOOP_TEST(a_refusal_names_the_function_and_the_cause, COUNT(refusals)) {
    struct arguments a;
    ivyc_tensor *results[MOST_RESULTS];
    ASSERT_OK(arguments_build(&a, refusals[row].arguments, IVYC_FLOAT32, DENSE, 0));
    ck_assert_int_lt(adapter_of(refusals[row].name)(&a, results), 0);
    ASSERT_ERROR(refusals[row].status, refusals[row].message);
    ASSERT_ERROR(refusals[row].status, refusals[row].name);
    arguments_free(&a);
}
