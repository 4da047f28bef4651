/* Bad arguments, in the notation of the case list, and what the caller is told about them. */
#include "tests/oracle/trials.h"

#include <inttypes.h>
#include <stdio.h>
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
    {"einsum", "x[2,3] x[4,5] 'ij,jk'", SHAPE,
     "'j' has length 3 in operand 0, of shape (2, 3), but 4 in operand 1, of shape (4, 5)"},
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
    {"lstm_update", "x[3,2] x[5] none x[2,8] x[2,8] none", SHAPE, "h has shape (5"},
    {"lstm_update", "x[3,2] none none x[12,2] x[12,3] none", SHAPE,
     "transpose PyTorch's weight_ih"},
    {"linear", "x[4,2] x[2,3] none", SHAPE, "transpose a weight that is [in, out]"},
    {"conv2d", "x[1,8,8,3] x[16,3,5,5]", SHAPE,
     "filters (16, 3, 5, 5) must be [kh, kw, in / groups, out]; for PyTorch's [out, in / groups, "
     "kh, kw], transpose with axes (2, 3, 1, 0)"},
    {"conv2d", "x[1,8,8,3] x[16,3,3,3]", SHAPE, "transpose with axes (2, 3, 1, 0)"},
    {"conv2d", "x[1,3,8,8] x[5,5,3,16]", SHAPE,
     "out]; if x has its channels first, set data_format"},
    {"conv2d", "x[1,3,8,8] x[16,3,5,5]", SHAPE, "(2, 3, 1, 0); if x has its channels first"},
    {"conv1d", "x[1,4,9] x[6,2,3] 0 1 2", SHAPE, "4 channels in 2 groups"},
    {"conv1d", "x[1,4,9] x[6,2,3] 0 1 2", SHAPE, "transpose with axes (2, 1, 0)"},
    {"conv1d", "x[1,9,1] x[3,1,1] () () (1,-2)", ARGUMENT, "pads is (1, -2)"},
    {"conv2d_transpose", "x[1,4,4,2] x[2,5,3,3]", SHAPE,
     "[in, out, kh, kw], transpose with axes (2, 3, 0, 1)"},
    {"conv1d_transpose", "x[1,4,4] x[4,3,5] 0 0 2", SHAPE, "split axis 0 into groups"},
    {"depthwise_conv2d", "x[1,4,4,2] x[3,3,5]", SHAPE,
     "filters (3, 3, 5) must be [kh, kw, channels]"},
    {"depthwise_conv2d", "x[1,4,4,2] x[2,1,3,3]", SHAPE, "squeeze axis 1"},
    {"max_pool", "x[1,1,8,8] (2)", SHAPE, "x (1, 1, 8, 8) is [batch, spatial..., channels]"},
    {"cross", "x[2,3] x[4,3]", SHAPE, "shapes (2, 3) and (4, 3) do not broadcast"},
    {"bilinear_resample", "x[2,4,4,1] x[3,5,2]", SHAPE, "images (2, 4, 4, 1) and warp (3, 5, 2)"},
    {"expand_dims", "x[2,3] 4", SHAPE, "a new axis for shape (2, 3) goes at -3 to 2"},
    {"stack", "2*x[2,3] -4", SHAPE, "a new axis for shape (2, 3) goes at -3 to 2"},
    {"cross_entropy", "x[4,3] i[5]:0:3", SHAPE, "do not fit"},
    {"cross_entropy", "x[4,3] x[4]", SHAPE, "floats are probabilities"},
    {"cross_entropy", "x[4,3] i[4]:3:3", IVYC_ERROR_INDEX, "3"},
    {"cross_entropy", "x[4,3] i[4]:0:3 7", ARGUMENT, "7 is not a way to reduce"},
    {"binary_cross_entropy", "x[4,1] x[4]", SHAPE, "differ in shape"},
    {"batch_norm", "x[1,3] none none none none 1 -1", SHAPE, "more than one value"},
    {"quaternion_to_matrix", "x[5,3]", SHAPE,
     "the quaternions have shape (5, 3), which does not end in (4)"},
    {"pose_log", "x[3,4]", SHAPE, "does not end in (4, 4)"},
    {"quaternion_slerp", "x[2,4] x[4] x[3]", SHAPE, "shapes (2, 4), (4) and (3) do not broadcast"},
    {"euler_to_matrix", "x[3] 'Zyx'", ARGUMENT, "the order 'Zyx' is unknown"},
    {"euler_to_matrix", "x[3] 'XYZX'", ARGUMENT, "give 1 to 3 letters"},
    {"euler_to_matrix", "x[3] 'ZZX'", ARGUMENT, "twice in a row"},
    {"euler_to_matrix", "x[3] 'ZY'", SHAPE, "does not end in (2)"},
    {"matrix_to_euler", "x[3,3] 'ZY'", ARGUMENT, "give 3 letters"},
    {"project", "x[4,4] x[3]", SHAPE, "neither (3, 3) nor (3, 4)"},
    {"triangulate", "x[1,3,4] x[1,2]", SHAPE, "N at least 2"},
    {"fft", "x[4,3] (0)", SHAPE, "last axis of length 2"},
    {"fft", "x[4,2] (1)", SHAPE, "whose last one is not counted"},
    {"rfft", "x[3,0] all", SHAPE, "axis 1 of shape (3, 0) is empty"},
    {"irfft", "x[3,2] (0) 0", ARGUMENT, "the length is 0"},
    {"bitwise_and", "x[3] n:1", IVYC_ERROR_DTYPE, "float32; it must be an integer"},
    {"shift_left", "b[3] b[3]", IVYC_ERROR_DTYPE, "bools cannot be shifted"},
    {"pad", "x[0] (1,1) 0", SHAPE, "no entry to pad with"},
    {"pad", "x[2] (1,1) 3", ARGUMENT, "3 is not a way to pad"},
    {"take_along_axis", "x[2,3] i[2,1]:3:3 1", IVYC_ERROR_INDEX, "3"},
    {"scatter_into", "x[2] i[1,1]:2:2 n:1 3", IVYC_ERROR_INDEX, "2"},
    {"solve_triangular", "x[2,9,9]:0:0 x[9] 1", IVYC_ERROR_NUMERICAL,
     "at [0] in the batch is singular"},
    {"group_norm", "x[2,6] 4 none none 0", SHAPE, "4 equal groups"},
    {"random_crop", "x[3,3,1] 4 1", SHAPE, "does not fit"},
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

TEST(a_type_for_storage_is_told_what_to_become) {
    ivyc_tensor *x = VECTOR(1);
    ASSERT_NULL(ivyc_linear(x, TENSOR(IVYC_INT8, IVYC_INTS(1, 1), 1), IVYC_NONE), IVYC_ERROR_DTYPE,
                "linear: int8 is for storage only; cast it to float32, or to int32 for integer");
    ASSERT_NULL(ivyc_add(x, VECTOR_OF(IVYC_UINT32, 1)), IVYC_ERROR_DTYPE, "float64, or to int64");
    ASSERT_NULL(ivyc_random_uniform(0, 1, IVYC_RANK0, IVYC_INT32), IVYC_ERROR_DTYPE,
                "the type is int32; it must be a float");
}

static bool message_shows_shape_of(const ivyc_tensor *x) {
    char text[256] = "(";
    for (int axis = 0; axis < ivyc_get_num_dims(x); axis++) {
        size_t used = strlen(text);
        (void)snprintf(text + used, sizeof text - used, "%s%" PRId64, axis > 0 ? ", " : "",
                       ivyc_dim(x, axis));
    }
    const char *found = strstr(ivyc_last_error(), text);
    while (found && found[strlen(text)] != ')') found = strstr(found + 1, text);
    return found != NULL;
}

/* Runs a case with one operand's axis longer, or with one more axis if `axis` is its rank. */
static void misshape(const struct trial *trial, int operand, int axis) {
    struct arguments a;
    ivyc_tensor *results[MOST_RESULTS];
    ASSERT_OK(arguments_build(&a, trial->text, trial->dtype, DENSE, 0));
    ivyc_tensor *original = a.tensors[operand];
    int64_t shape[LONGEST_LIST] = {0};
    int rank = ivyc_get_num_dims(original);
    for (int i = 0; i < rank; i++) shape[i] = ivyc_dim(original, i);
    shape[axis] += 5;
    a.tensors[operand] =
        ivyc_ones((ivyc_ints){shape, rank + (axis == rank)}, ivyc_get_dtype(original));
    ivyc_clear_error();
    if (a.tensors[operand] && run_trial(trial, &a, results) < 0 && ivyc_last_status() == SHAPE &&
        !message_shows_shape_of(a.tensors[operand]))
        report(trial, "a misshapen operand", operand, ivyc_last_error());
    a.tensors[operand] = original;
    arguments_free(&a);
}

static void misshape_each_axis(const struct trial *trial) {
    /* These complain of what their callbacks take or give. */
    if (strcmp(trial->function->name, "execute_with_gradients") == 0 ||
        strcmp(trial->module, "transforms") == 0)
        return;
    struct arguments a;
    ASSERT_OK(arguments_build(&a, trial->text, trial->dtype, DENSE, 0));
    for (int operand = 0; operand < a.num_tensors; operand++) {
        const ivyc_tensor *x = a.tensors[operand];
        if (x == IVYC_NONE || is_scalar(x)) continue;
        for (int axis = 0; axis <= ivyc_get_num_dims(x); axis++) misshape(trial, operand, axis);
    }
    arguments_free(&a);
}

LOOP_TEST(an_error_about_shapes_shows_the_operand_that_was_changed, count_modules()) {
    ASSERT_OK(ivyc_set_backend("ref"));
    each_trial(&modules[row], TYPE(FLOAT32), misshape_each_axis);
    fail_if_reported();
}
