/* Batches from tensors and from generators. */
#include "tests/support.h"

#include <stdlib.h>

/* Example i is the number i. */
static ivyc_batches *numbers(int64_t examples, int64_t size, const ivyc_batch_options *options) {
    ivyc_tensor *all = counting(IVYC_INTS(examples), IVYC_INT64);
    ivyc_batches *batches = ivyc_batches_from_tensors(&all, 1, size, options);
    ivyc_free(all);
    return batches;
}

static ivyc_tensor *next(ivyc_batches *batches) {
    ivyc_tensor *batch[1];
    return ivyc_next_batch(batches, batch) ? batch[0] : NULL;
}

static void assert_ended(ivyc_batches *batches) {
    ivyc_clear_error();
    ck_assert_ptr_null(next(batches));
    ASSERT_OK(ivyc_batches_status(batches));
    ASSERT_OK(ivyc_last_status());
}

static ivyc_tensor *rest_of_epoch(ivyc_batches *batches) {
    ivyc_tensor *pair[] = {ivyc_zeros(IVYC_INTS(0), IVYC_INT64), NULL};
    while (ivyc_next_batch(batches, &pair[1])) pair[0] = ivyc_concatenate(pair, 2, 0);
    ASSERT_OK(ivyc_batches_status(batches));
    ASSERT_OK(ivyc_next_epoch(batches));
    return pair[0];
}

static bool differ(const ivyc_tensor *a, const ivyc_tensor *b) { return bits_problem(a, b); }

BACKEND_TEST(an_epoch_ends_cleanly_and_stays_ended) {
    ivyc_batches *batches = numbers(5, 2, NULL);
    ck_assert_int_eq(ivyc_batches_per_epoch(batches), 3);
    for (int epoch = 0; epoch < 2; epoch++) {
        ck_assert_int_eq(ivyc_batches_epoch(batches), epoch);
        ck_assert_int_eq(ivyc_batches_taken(batches), 0);
        ivyc_tensor *taken[] = {NULL, NULL, NULL};
        for (int i = 0; i < 3; i++) taken[i] = next(batches);
        ASSERT_VALUES(taken[0], 0, 1);
        ASSERT_VALUES(taken[1], 2, 3);
        ASSERT_VALUES(taken[2], 4);
        assert_ended(batches);
        assert_ended(batches);
        ck_assert_int_eq(ivyc_batches_taken(batches), 3);
        ASSERT_OK(ivyc_next_epoch(batches));
    }
    ivyc_batches_free(batches);
}

LOOP_TEST(a_short_last_batch_can_be_dropped, 6) {
    ivyc_batches *batches = numbers(row, 2, IVYC_BATCH(.shuffle = true, .drop_last = true));
    ck_assert_int_eq(ivyc_batches_per_epoch(batches), row / 2);
    ck_assert_int_eq(ivyc_size(rest_of_epoch(batches)), row - row % 2);
    ivyc_batches_free(batches);
}

BACKEND_TEST(shuffling_keeps_examples_whole) {
    ivyc_tensor *data[] = {counting(IVYC_INTS(20), IVYC_UINT8),
                           ivyc_swapaxes(counting(IVYC_INTS(3, 20), IVYC_FLOAT32), 0, 1)};
    ivyc_batches *batches = ivyc_batches_from_tensors(data, 2, 8, IVYC_BATCH(.shuffle = true));
    for (ivyc_tensor *batch[2]; ivyc_next_batch(batches, batch);)
        ASSERT_SAME_BITS(batch[1], ivyc_gather(data[1], batch[0], 0));
    ck_assert_int_eq(ivyc_batches_taken(batches), 3);
    ivyc_batches_free(batches);
}

/* Checkpoints depend on these orders, which a separate program in Python worked out. */
BACKEND_TEST(the_order_follows_from_the_seed_and_the_epoch) {
    ivyc_batches *batches = numbers(10, 4, IVYC_BATCH(.shuffle = true, .seed = 7));
    ivyc_seed(random_bits());
    ivyc_random_state before, after;
    ASSERT_OK(ivyc_get_random_state(&before));
    ASSERT_VALUES(rest_of_epoch(batches), 7, 2, 9, 1, 8, 0, 6, 4, 3, 5);
    ASSERT_VALUES(rest_of_epoch(batches), 9, 1, 6, 2, 4, 7, 3, 8, 0, 5);
    ASSERT_OK(ivyc_get_random_state(&after));
    ck_assert_mem_eq(&before, &after, sizeof before);
    ivyc_batches_free(batches);
}

TEST(a_seed_is_not_another_seeds_later_epoch) {
    ivyc_batches *first = numbers(50, 50, IVYC_BATCH(.shuffle = true, .seed = 0));
    ivyc_batches *second = numbers(50, 50, IVYC_BATCH(.shuffle = true, .seed = 1));
    ivyc_tensor *other = next(second);
    for (int epoch = 0; epoch < 3; epoch++) ck_assert(differ(rest_of_epoch(first), other));
    ivyc_batches_free(first);
    ivyc_batches_free(second);
}

TEST(every_order_is_as_likely) {
    enum { EPOCHS = 6000 };
    ivyc_batches *batches = numbers(3, 3, IVYC_BATCH(.shuffle = true));
    int seen[3][3] = {{0}};
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        int32_t order[3];
        ASSERT_OK(ivyc_to_host(rest_of_epoch(batches), order, sizeof order, IVYC_INT32));
        seen[order[0]][order[1]]++;
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) ck_assert_int_le(abs(seen[i][j] - (i != j) * EPOCHS / 6), 120);
    ivyc_batches_free(batches);
}

/* The rows give each length of a last batch, in order and shuffled. */
BACKEND_LOOP_TEST(shards_add_up_to_one_larger_batch, 12) {
    enum { SHARDS = 3, SIZE = 2 };
    int64_t examples = 6 + row / 2;
    bool shuffle = row % 2;
    ivyc_batches *whole = numbers(examples, (int64_t)SHARDS * SIZE, IVYC_BATCH(.shuffle = shuffle));
    ivyc_batches *shards[SHARDS];
    for (int i = 0; i < SHARDS; i++)
        shards[i] =
            numbers(examples, SIZE, IVYC_BATCH(.shuffle = shuffle, .shard = i, .shards = SHARDS));
    for (ivyc_tensor *expected, *parts[SHARDS]; ivyc_next_batch(whole, &expected);) {
        for (int i = 0; i < SHARDS; i++) parts[i] = next(shards[i]);
        ASSERT_SAME_BITS(ivyc_concatenate(parts, SHARDS, 0), expected);
        ck_assert_int_le(ivyc_size(parts[0]) - ivyc_size(parts[SHARDS - 1]), 1);
    }
    for (int i = 0; i < SHARDS; i++) {
        assert_ended(shards[i]);
        ck_assert_int_eq(ivyc_batches_per_epoch(shards[i]), ivyc_batches_taken(whole));
        ivyc_batches_free(shards[i]);
    }
    ivyc_batches_free(whole);
}

#ifdef HAVE_JANSSON
BACKEND_TEST(a_checkpoint_restores_the_place) {
    const char *path = scratch_path("checkpoint");
    ivyc_batches *unbroken = numbers(30, 4, IVYC_BATCH(.shuffle = true));
    ivyc_batches *resumed = numbers(30, 7, IVYC_BATCH(.shuffle = true));
    ASSERT_OK(ivyc_next_epoch(unbroken));
    ck_assert(next(unbroken) && next(resumed));
    ASSERT_OK(ivyc_save_checkpoint(path, (ivyc_params *[]){ivyc_batches_state(unbroken)}, 1));
    ASSERT_OK(ivyc_load_checkpoint(path, (ivyc_params *[]){ivyc_batches_state(resumed)}, 1));
    for (int epoch = 0; epoch < 2; epoch++)
        ASSERT_SAME_BITS(rest_of_epoch(resumed), rest_of_epoch(unbroken));
    ivyc_batches_free(unbroken);
    ivyc_batches_free(resumed);
}
#endif

TEST(the_state_is_ordinary_variables) {
    ivyc_batches *batches = numbers(5, 2, NULL);
    ivyc_tensor *position = ivyc_params_get(ivyc_batches_state(batches), "data.position");
    ivyc_tensor *three = ivyc_zeros_like(position);
    three = ivyc_add(three, ivyc_scalar_int(3));
    ASSERT_OK(ivyc_assign(position, three));
    ivyc_tensor *batch = next(batches);
    ASSERT_VALUES(batch, 3, 4);
    ASSERT_VALUES(position, 5);
    ASSERT_VALUES(three, 3);
    for (int outside = -1; outside <= 6; outside += 7) {
        ASSERT_OK(ivyc_assign(position, ivyc_scalar_int(outside)));
        ASSERT_NULL(next(batches), IVYC_ERROR_INDEX, "is not a place in this data");
        ck_assert_int_eq(ivyc_batches_status(batches), IVYC_ERROR_INDEX);
    }
    ivyc_batches_free(batches);
}

/* As after resuming with another batch size. A schedule divides the one count by the other. */
LOOP_TEST(no_place_counts_more_batches_than_an_epoch_has, 2) {
    ivyc_batches *batches = numbers(11, 4, IVYC_BATCH(.drop_last = row));
    ivyc_tensor *position = ivyc_params_get(ivyc_batches_state(batches), "data.position");
    for (int start = 0; start <= 11; start++) {
        ASSERT_OK(ivyc_assign(position, ivyc_scalar_int(start)));
        do ck_assert_int_le(ivyc_batches_taken(batches), ivyc_batches_per_epoch(batches));
        while (next(batches));
    }
    ivyc_batches_free(batches);
}

TEST(batches_keep_a_variables_first_values) {
    ivyc_tensor *variable = ivyc_variable(VECTOR(1, 2));
    ivyc_batches *batches = ivyc_batches_from_tensors(&variable, 1, 2, NULL);
    ASSERT_OK(ivyc_assign_slice(variable, ivyc_scalar(9), "0"));
    ivyc_free(variable);
    ivyc_tensor *batch = next(batches);
    ivyc_batches_free(batches);
    ASSERT_VALUES(batch, 1, 2);
}

TEST(bad_arguments_are_refused) {
    ivyc_tensor *uneven[] = {VECTOR(1, 2), VECTOR(1, 2, 3)}, *scalar = ivyc_scalar(1);
    ASSERT_NULL(ivyc_batches_from_tensors(uneven, 2, 1, NULL), IVYC_ERROR_SHAPE,
                "differ in the number of examples");
    ASSERT_NULL(ivyc_batches_from_tensors(&scalar, 1, 1, NULL), IVYC_ERROR_SHAPE, "rank 0");
    ASSERT_NULL(ivyc_batches_from_tensors(uneven, 0, 1, NULL), IVYC_ERROR_ARGUMENT, "at least 1");
    ASSERT_NULL(numbers(4, 0, NULL), IVYC_ERROR_ARGUMENT, "the batch size is 0");
    ASSERT_NULL(numbers(4, 1, IVYC_BATCH(.shard = 1)), IVYC_ERROR_ARGUMENT, "no shard 1 among 1");
    ASSERT_NULL(numbers(4, INT64_MAX, IVYC_BATCH(.shards = 2)), IVYC_ERROR_SHAPE, "");
    ASSERT_NULL(ivyc_batches_from_generator(NULL, NULL, 1), IVYC_ERROR_ARGUMENT, "is NULL");
    ASSERT_NULL(next(numbers(4, 0, NULL)), IVYC_ERROR_ARGUMENT, "the batch size is 0");
    ASSERT_FAILS(ivyc_batches_status(NULL), IVYC_ERROR_ARGUMENT, "the source of batches is NULL");
    ck_assert(ivyc_batches_epoch(NULL) == -1 && ivyc_batches_taken(NULL) == -1);
    ck_assert(ivyc_batches_per_epoch(NULL) == -1 && !ivyc_batches_state(NULL));
    ivyc_batches *batches = numbers(4, 1, NULL);
    ASSERT_NULL(ivyc_next_batch(batches, NULL), IVYC_ERROR_ARGUMENT, "the array for the batch");
    ivyc_batches_free(batches);
}

static ivyc_status take_inside(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs;
    return ivyc_next_batch(user, outputs) ? IVYC_OK : ivyc_batches_status(user);
}

TEST(a_compiled_function_cannot_take_a_batch) {
    ivyc_batches *batches = numbers(4, 1, NULL);
    ivyc_compiled *fn = ivyc_compile_fn(take_inside, batches, 0, 1);
    ivyc_tensor *batch;
    ASSERT_FAILS(ivyc_call(fn, NULL, &batch), IVYC_ERROR_ARGUMENT, "pass it as an input");
    ivyc_compiled_free(fn);
    ivyc_batches_free(batches);
}

enum fault { NO_FAULT, RETURNS_ERROR, IGNORES_ERROR, FORGETS_ONE };

/* Two batches an epoch, each of which holds its place twice, under one handle. */
static ivyc_status generate(int64_t epoch, int64_t index, ivyc_tensor **batch, void *user) {
    enum fault fault = *(enum fault *)user;
    if (index == 2) return IVYC_OK;
    if (fault == RETURNS_ERROR) return ivyc_fail(IVYC_ERROR_IO, "the tape has snapped");
    batch[0] = VECTOR((double)epoch, (double)index);
    if (fault == IGNORES_ERROR) batch[0] = ivyc_reshape(batch[0], IVYC_INTS(3));
    if (fault != FORGETS_ONE) batch[1] = batch[0];
    return IVYC_OK;
}

BACKEND_TEST(a_generator_is_told_its_place) {
    ivyc_batches *batches = ivyc_batches_from_generator(generate, &(enum fault){NO_FAULT}, 2);
    ivyc_tensor *batch[2];
    for (int epoch = 0; epoch < 2; epoch++) {
        for (int index = 0; ivyc_next_batch(batches, batch); index++) {
            ivyc_free(batch[0]);
            ASSERT_VALUES(batch[1], epoch, index);
        }
        ck_assert(!batch[0] && !batch[1]);
        ASSERT_OK(ivyc_batches_status(batches));
        ck_assert_int_eq(ivyc_batches_taken(batches), 2);
        ASSERT_OK(ivyc_next_epoch(batches));
    }
    ASSERT_NULL(ivyc_batches_per_epoch(batches) + 1, IVYC_ERROR_ARGUMENT, "only the generator");
    ivyc_batches_free(batches);
}

LOOP_TEST(a_generators_failure_is_not_the_end, 3) {
    static const struct {
        enum fault fault;
        ivyc_status status;
        const char *text;
    } rows[] = {{RETURNS_ERROR, IVYC_ERROR_IO, "the tape has snapped"},
                {IGNORES_ERROR, IVYC_ERROR_SHAPE, "reshape"},
                {FORGETS_ONE, IVYC_ERROR_ARGUMENT, "did not give tensor 1 of 2"}};
    enum fault fault = rows[row].fault;
    ivyc_batches *batches = ivyc_batches_from_generator(generate, &fault, 2);
    ivyc_tensor *batch[2];
    ASSERT_NULL(ivyc_next_batch(batches, batch), rows[row].status, rows[row].text);
    ck_assert(!batch[0] && !batch[1]);
    ck_assert_int_eq(ivyc_batches_status(batches), rows[row].status);
    fault = NO_FAULT;
    ck_assert(ivyc_next_batch(batches, batch));
    ASSERT_VALUES(batch[0], 0, 0);
    ASSERT_OK(ivyc_batches_status(batches));
    ivyc_batches_free(batches);
}

TEST(the_state_is_freed_only_with_its_batches) {
    ivyc_tensor *x = VECTOR(5, 6), *batch;
    ivyc_batches *batches = ivyc_batches_from_tensors(&x, 1, 1, NULL);
    ivyc_params_free(ivyc_batches_state(batches));
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "the collection is the state of a source of batches");
    ivyc_free(ivyc_params_get(ivyc_batches_state(batches), "data.position"));
    for (int i = 0; i < 2; i++) {
        ck_assert(ivyc_next_batch(batches, &batch));
        ASSERT_VALUES(batch, 5 + i);
    }
    ivyc_batches_free(batches);
}
