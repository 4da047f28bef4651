/* The gradient of many small reads from one table is right, and its work is in line with theirs. */
#include "tests/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 32, MOST_READS = 256 };

/* Each form makes `count` tensors from elements of x [rows, COLUMNS], and only moves them. */
typedef void form(ivyc_tensor *x, int count, ivyc_tensor **reads);

static int rows_of(const ivyc_tensor *x) { return (int)ivyc_dim(x, 0); }

/* Some rows come several times, and some never. */
static int row_for(const ivyc_tensor *x, int i) { return i * i % rows_of(x); }

static ivyc_tensor *one_index(int i) { return VECTOR_OF(IVYC_INT64, i); }

#define EACH_READ(name, read)                                                                      \
    static void name(ivyc_tensor *x, int count, ivyc_tensor **reads) {                             \
        for (int i = 0; i < count; i++) reads[i] = (read);                                         \
    }
EACH_READ(gathers, ivyc_gather(x, VECTOR_OF(IVYC_INT64, row_for(x, i), -1), 0))
EACH_READ(flat_gathers, ivyc_gather_flat(x, one_index(row_for(x, i) * COLUMNS + i % 3)))
EACH_READ(gathers_from_a_transpose,
          ivyc_gather(ivyc_transpose(x, IVYC_ALL_AXES), one_index(row_for(x, i)), 1))
EACH_READ(gathers_from_a_needless_cast,
          ivyc_gather(ivyc_cast(x, IVYC_FLOAT32), one_index(row_for(x, i)), 0))
EACH_READ(mixed_reads, i % 3 == 0   ? ivyc_slice(x, "%d", row_for(x, i))
                       : i % 3 == 1 ? ivyc_gather_nd(x, VECTOR_OF(IVYC_INT64, row_for(x, i), -2))
                                    : ivyc_gather_nd(x, one_index(row_for(x, i))))
EACH_READ(slices_of_a_reshape,
          ivyc_slice(ivyc_reshape(x, IVYC_INTS(-1, 2, COLUMNS / 2)), "%d, 1", row_for(x, i)))
EACH_READ(slices_of_tails, ivyc_slice(ivyc_slice(x, "%d:, ::-1", row_for(x, i)), "0, 1::2"))

static void peeled_rows(ivyc_tensor *x, int count, ivyc_tensor **reads) {
    for (int i = 0; i < count; i++, x = ivyc_slice(x, "1:")) reads[i] = ivyc_slice(x, "0");
}

/* The indices are a result of the same step as the values, which the tape drops. */
static void largest_of_rows(ivyc_tensor *x, int count, ivyc_tensor **reads) {
    for (int i = 0; i < count; i++) {
        ivyc_tensor *places;
        ASSERT_OK(ivyc_top_k(ivyc_slice(x, "%d", row_for(x, i)), 2, 0, &reads[i], &places));
        if (i % 2) reads[i] = ivyc_gather_flat(x, places);
    }
}

static void chain_of_updates(ivyc_tensor *x, int count, ivyc_tensor **reads) {
    ivyc_tensor *y = x;
    for (int i = 0; i < count - 1; i++) {
        reads[i] = ivyc_slice(x, "%d", row_for(x, i));
        y = ivyc_set_slice(y, reads[i], "%d", i * 7 % rows_of(x));
    }
    reads[count - 1] = y;
}

static form *const forms[] = {
    gathers,         flat_gathers,    gathers_from_a_transpose, gathers_from_a_needless_cast,
    mixed_reads,     slices_of_tails, slices_of_a_reshape,      peeled_rows,
    largest_of_rows, chain_of_updates};

struct trial {
    form *form;
    int count, order;
};

static int64_t elements_written;

static int weight_of(int read) { return 1 + read % 3; }

static ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

/* An eager update copies its tensor, so the count of work starts when this returns. */
static ivyc_tensor *half_weighted_squares(ivyc_tensor *const *xs, void *user) {
    const struct trial *trial = user;
    ivyc_tensor *reads[MOST_READS], *loss = ivyc_scalar(0);
    trial->form(xs[0], trial->count, reads);
    for (int i = 0; i < trial->count; i++)
        loss = ivyc_add(loss,
                        ivyc_mul(sum_of(ivyc_square(reads[i])), ivyc_scalar(weight_of(i) / 2.0)));
    elements_written = 0;
    return loss;
}

static ivyc_tensor *sum_of_gradient(ivyc_tensor *const *xs, void *trial) {
    ivyc_tensor *gradient;
    ASSERT_OK(ivyc_execute_with_gradients(half_weighted_squares, trial, xs, 1, NULL, &gradient));
    return sum_of(gradient);
}

static ivyc_status derivative(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct trial *trial = user;
    return ivyc_execute_with_gradients(trial->order == 1 ? half_weighted_squares : sum_of_gradient,
                                       user, in, 1, NULL, out);
}

/* Each element of x holds its own place, so the values that are read say where they came from. */
static void check_derivative(struct trial trial, int rows, bool compiled) {
    ivyc_tensor *x = counting(IVYC_INTS(rows, COLUMNS), IVYC_FLOAT32), *reads[MOST_READS], *found;
    double *expected = calloc((size_t)rows * COLUMNS, sizeof *expected);
    ck_assert_ptr_nonnull(expected);
    trial.form(x, trial.count, reads);
    for (int i = 0; i < trial.count; i++) {
        double *places = values_of(reads[i]);
        for (int64_t k = 0; k < ivyc_size(reads[i]); k++)
            expected[(int)places[k]] += weight_of(i) * (trial.order == 1 ? places[k] : 1);
        free(places);
    }
    ivyc_compiled *fn = ivyc_compile_fn(derivative, &trial, 1, 1);
    ivyc_compiled_set_eager(fn, !compiled);
    ASSERT_OK(ivyc_call(fn, &x, &found));
    ASSERT_ARRAY(found, 0, expected, (int64_t)rows * COLUMNS);
    ivyc_compiled_free(fn);
    free(expected);
}

/* Four times the reads, from a table four times as long, would take 16 times the work if each made
 * a gradient of the whole. */
LOOP_TEST(the_work_is_linear, COUNT(forms)) {
    char text[4096];
    (void)snprintf(text, sizeof text, "%s/tests/limits/.libs", build_folder);
    setenv("IVYC_BACKEND_PATH", text, 1);
    (void)snprintf(text, sizeof text, "counter:%p", (void *)&elements_written);
    ASSERT_OK(ivyc_set_backend(text));
    for (int way = 0; way < 4; way++) {
        int64_t work[2];
        for (int large = 0; large < 2; large++) {
            int n = large ? MOST_READS : MOST_READS / 4;
            check_derivative((struct trial){forms[row], n, 1 + way % 2}, n, way / 2);
            work[large] = elements_written;
        }
        ck_assert_int_gt(work[0], 0);
        ck_assert_msg(work[1] < 5 * work[0], "way %d wrote %g and then %g elements", way,
                      (double)work[0], (double)work[1]);
    }
}

static void all_forms(ivyc_tensor *x, int count, ivyc_tensor **reads) {
    int each = count / COUNT(forms);
    for (int i = 0; i < COUNT(forms); i++, reads += each) forms[i](x, each, reads);
}

BACKEND_LOOP_TEST(the_values_are_right, 4) {
    check_derivative((struct trial){all_forms, 3 * COUNT(forms), 1 + row % 2}, 40, row / 2);
}

static uint64_t choices[MOST_READS];

static ivyc_tensor *random_move(ivyc_tensor *x, uint64_t choice) {
    if (ivyc_get_num_dims(x) == 0) return ivyc_expand_dims(x, 0);
    int place = (int)(choice / 16 % (uint64_t)rows_of(x));
    switch (choice % 12) {
    case 0: return ivyc_transpose(x, IVYC_ALL_AXES);
    case 1: return ivyc_flip(x, IVYC_INTS(-1));
    case 2: return ivyc_slice(x, "%d:", place / 4);
    case 3: return ivyc_slice(x, "::-2");
    case 4: return ivyc_slice(x, "%d", place);
    case 5: return ivyc_slice(x, "%d::-9", place);
    case 6: return ivyc_reshape(x, IVYC_INTS(-1));
    case 7: return ivyc_gather(x, VECTOR_OF(IVYC_INT64, place, 0, place), 0);
    case 8: return ivyc_gather(x, one_index(-1), -1);
    case 9: return ivyc_set_slice(x, ivyc_slice(x, "0"), "%d", place);
    case 10:
        return ivyc_get_num_dims(x) == 2
                   ? ivyc_broadcast_to(x, IVYC_INTS(2, ivyc_dim(x, 0), ivyc_dim(x, 1)))
                   : ivyc_cast(x, IVYC_FLOAT32);
    default: return ivyc_slice(x, "..., ::3");
    }
}

/* Each read is a move of x or of an earlier read. */
static void random_reads(ivyc_tensor *x, int count, ivyc_tensor **reads) {
    for (int i = 0; i < count; i++) {
        int from = (int)((choices[i] >> 40) % (uint64_t)(i + 1));
        reads[i] = random_move(from == i ? x : reads[from], choices[i]);
    }
}

TEST(random_chains_of_reads_have_the_right_gradients) {
    ASSERT_OK(ivyc_set_backend("ref"));
    enum { READS = 24 };
    for (int turn = 0; turn < 60; turn++) {
        ivyc_scope scope = ivyc_scope_begin();
        for (int i = 0; i < READS; i++) choices[i] = random_bits();
        check_derivative((struct trial){random_reads, READS, 1 + turn % 2}, 80, turn / 2 % 2);
        ivyc_scope_end(scope);
    }
}

enum { REPEATS = 1000 };

static ivyc_tensor *tenths_of_one_element(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *reads[REPEATS], *index = one_index(5);
    for (int i = 0; i < REPEATS; i++) reads[i] = ivyc_gather(xs[0], index, 0);
    return sum_of(ivyc_mul(ivyc_concatenate(reads, REPEATS, 0), ivyc_scalar(0.1)));
}

/* Adding 0.1 a thousand times in float32 gives 99.999. */
BACKEND_TEST(many_gathers_of_one_element_keep_their_digits) {
    ivyc_tensor *x = ivyc_zeros(IVYC_INTS(2048), IVYC_FLOAT32), *gradient;
    ASSERT_OK(ivyc_execute_with_gradients(tenths_of_one_element, NULL, &x, 1, NULL, &gradient));
    ASSERT_CLOSE(ivyc_slice(gradient, "4:7"), 2e-7, 0, 100, 0);
}
