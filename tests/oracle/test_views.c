/* A view gives what its copy gives, and a transposed convolution is the adjoint. */
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ivyc_tensor *dense_copy(const ivyc_tensor *x) {
    ivyc_dtype dtype = ivyc_get_dtype(x);
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(dtype);
    void *data = malloc(bytes + 1);
    ivyc_tensor *copy = ivyc_to_host(x, data, bytes, dtype) == IVYC_OK
                            ? ivyc_array(data, bytes, ivyc_shape(x), dtype)
                            : NULL;
    free(data);
    return copy;
}

/* x's values with the axes in a random order in memory, each with a random start and step. */
static ivyc_tensor *random_view(const ivyc_tensor *x) {
    int rank = ivyc_get_num_dims(x), used = 0;
    int64_t order[HIGHEST_RANK] = {0}, back[HIGHEST_RANK], lengths[HIGHEST_RANK];
    char index[16 * HIGHEST_RANK];
    for (int i = 0; i < rank; i++) {
        int other = random_between(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < rank; i++) {
        int step = random_between(1, 2), skipped = random_between(0, 1);
        bool reversed = random_between(0, 1);
        back[order[i]] = i;
        lengths[i] = skipped + step * ivyc_dim(x, (int)order[i]);
        used += snprintf(index + used, 16, "%d::%d, ", reversed ? -1 - skipped : skipped,
                         reversed ? -step : step);
    }
    (void)snprintf(index + used, 4, "...");
    ivyc_tensor *larger = ivyc_set_slice(ivyc_ones((ivyc_ints){lengths, rank}, ivyc_get_dtype(x)),
                                         ivyc_transpose(x, (ivyc_ints){order, rank}), "%s", index);
    return ivyc_transpose(ivyc_slice(larger, "%s", index), (ivyc_ints){back, rank});
}

static void replace_operands(struct arguments *a, ivyc_tensor *(*remake)(const ivyc_tensor *)) {
    for (int i = 0; i < a->num_tensors; i++) {
        ivyc_tensor *x = a->tensors[i];
        if (x == IVYC_NONE || is_scalar(x) || is_variable(x)) continue;
        a->tensors[i] = ivyc_keep(remake(x));
        ivyc_free(x);
    }
}

static void compare_with_copies(const struct trial *trial, enum layout layout) {
    struct arguments views, copies;
    ivyc_tensor *got[MOST_RESULTS], *wanted[MOST_RESULTS];
    ASSERT_OK(arguments_build(&views, trial->text, trial->dtype, layout, 0));
    ASSERT_OK(arguments_build(&copies, trial->text, trial->dtype, layout, 0));
    if (layout == DENSE) replace_operands(&views, random_view);
    replace_operands(&copies, dense_copy);
    int count = run_trial(trial, &copies, wanted);
    if (count < 0 || run_trial(trial, &views, got) != count) {
        report(trial, "layout", (int)layout, ivyc_last_error());
        count = 0;
    }
    for (int i = 0; i < count; i++) {
        struct tolerance within = trial->function->traits & EXACT
                                      ? (struct tolerance){.signed_zeros = true}
                                      : rounding_tolerance(ivyc_get_dtype(wanted[i]));
        report(trial, layout == DENSE ? "result from a view" : "result from a broadcast", i,
               difference(got[i], wanted[i], within));
    }
    arguments_free(&views);
    arguments_free(&copies);
}

static void check_trial(const struct trial *trial) {
    compare_with_copies(trial, DENSE);
    compare_with_copies(trial, REPEATED);
}

BACKEND_LOOP_TEST(every_case_on_random_views, count_modules()) {
    each_trial(&modules[row], STORED, check_trial);
    fail_if_reported();
}

/* A to C stand for random lengths from 1 to 7, Z for one that may be 0, and @ for an axis of 3. */
static const struct {
    const char *names, *text;
} patterns[] = {
    {" cumsum argmax argmin sort argsort softmax log_softmax tril triu ", "t[A,B,C] @"},
    {" reduce_sum reduce_mean reduce_var reduce_any reduce_all flip ", "x[A,Z,C] (@) 0"},
    {" reduce_max reduce_min reduce_prod ", "t[A,B,C] (@) 1"},
    {" add mul div maximum less floormod ", "x[A,1,C] x[Z,C]"},
    {" concatenate stack ", "3*x[A,Z,C] @"},
    {" roll ", "x[A,Z,C] (B) (@)"},
    {" repeat ", "x[A,Z,C] (B) @"},
    {" gather ", "x[A,B,C] i[Z]:-1:1 @"},
    {" matmul ", "x[A,B,Z] x[Z,C]"},
    {" einsum ", "x[A,B,Z] x[C,Z,B] 'ijk,lkj->li'"},
    {" conv2d conv2d_transpose ", "x[2,A,B,C] x[2,3,C,2] (2,1) 1"},
    {" max_pool avg_pool ", "x[2,A,B,C] (3,2) (2,1) 1"},
    {" resize ", "x[A,B,2] C 5 1"},
};

static void fill_pattern(const char *pattern, char *text) {
    int lengths[] = {random_between(1, 7), random_between(1, 7), random_between(1, 7)};
    int maybe_empty = random_between(0, 7);
    for (; *pattern; pattern++) {
        int value = *pattern == 'Z'                      ? maybe_empty
                    : *pattern == '@'                    ? random_between(0, 2)
                    : *pattern >= 'A' && *pattern <= 'C' ? lengths[*pattern - 'A']
                                                         : -1;
        *text++ = (char)(value < 0 ? *pattern : '0' + value);
    }
    *text = '\0';
}

BACKEND_LOOP_TEST(random_shapes_on_random_views, COUNT(patterns)) {
    int count = 0;
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++) {
            char name[64], text[64];
            (void)snprintf(name, sizeof name, " %s ", function->name);
            if (!strstr(patterns[row].names, name)) continue;
            struct function only[2] = {*function};
            only[0].cases = text;
            for (int i = 0; i < 8; i++) {
                fill_pattern(patterns[row].text, text);
                count += each_trial(&(struct module){module->name, only}, COMPUTING, check_trial);
            }
        }
    ck_assert_int_gt(count, 0);
    fail_if_reported();
}

typedef ivyc_tensor *convolution(const ivyc_tensor *, const ivyc_tensor *,
                                 const ivyc_conv_options *);

static ivyc_tensor *small_integers(ivyc_ints shape) {
    return random_view(ivyc_floor(random_tensor(shape, -4, 5, IVYC_FLOAT64)));
}

static double inner(const ivyc_tensor *a, const ivyc_tensor *b) {
    ASSERT_SHAPE(a, ivyc_shape(b));
    return ivyc_item(ivyc_reduce_sum(ivyc_mul(a, b), IVYC_ALL_AXES, false));
}

/* [k..., in / groups, out] as [k..., out / groups, in]. */
static ivyc_tensor *with_channels_exchanged(const ivyc_tensor *filters, int groups) {
    ivyc_tensor *pieces[3];
    ASSERT_OK(ivyc_split(filters, IVYC_RANK0, -1, pieces, groups));
    return ivyc_swapaxes(ivyc_concatenate(pieces, groups, -2), -1, -2);
}

BACKEND_LOOP_TEST(a_transpose_is_the_adjoint, 3) {
    convolution *const forward[] = {ivyc_conv1d, ivyc_conv2d, ivyc_conv3d};
    convolution *const back[] = {ivyc_conv1d_transpose, ivyc_conv2d_transpose,
                                 ivyc_conv3d_transpose};
    for (int rank = row + 1, round = 0; round < 60; round++) {
        int64_t shape[5], sizes[5], strides[3], dilations[3], pads[6];
        int groups = random_between(1, 3), first = random_between(0, 1);
        ivyc_padding padding = (ivyc_padding)random_between(IVYC_VALID, IVYC_EXPLICIT);
        int64_t *lengths = shape + 1 + first;
        for (int i = 0; i < 2 * rank; i++) pads[i] = random_between(0, 3);
        for (int i = 0; i < rank; i++) {
            sizes[i] = random_between(1, 3);
            strides[i] = random_between(1, 3);
            dilations[i] = random_between(1, 2);
            lengths[i] = random_between(1, 4);
            if (padding != IVYC_SAME) lengths[i] += (sizes[i] - 1) * dilations[i];
        }
        shape[0] = random_between(1, 2);
        sizes[rank] = random_between(1, 3);
        sizes[rank + 1] = (int64_t)groups * random_between(1, 3);
        shape[first ? 1 : rank + 1] = groups * sizes[rank];
        ivyc_conv_options options =
            *IVYC_CONV(.strides = {strides, rank}, .dilations = {dilations, rank},
                       .pads = {pads, padding == IVYC_EXPLICIT ? 2 * rank : 0}, .groups = groups,
                       .padding = padding, .data_format = (ivyc_data_format)first);
        ivyc_tensor *u = small_integers((ivyc_ints){shape, rank + 2});
        ivyc_tensor *filters = small_integers((ivyc_ints){sizes, rank + 2});
        ivyc_tensor *y = forward[row](u, filters, &options);
        ASSERT_FINE(y ? NULL : ivyc_last_error());
        ivyc_tensor *v = small_integers(ivyc_shape(y));
        options.output_shape = (ivyc_ints){lengths, rank};
        ivyc_tensor *z = back[row](v, with_channels_exchanged(filters, groups), &options);
        ck_assert_double_eq(inner(y, v), inner(z, u));
    }
}
