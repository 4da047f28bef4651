/* The random stream and random_uniform. */
#include "tests/support.h"

#include <pthread.h>
#include <stdlib.h>

/* The philox4x32 vectors of 10 rounds that Random123 publishes in its kat_vectors. */
static const struct {
    ivyc_random_state state;
    uint32_t words[4];
} known_answers[] = {
    {{0, 0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
    {{UINT64_MAX, UINT64_MAX, UINT64_MAX}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
    {{0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88},
     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
};

static ivyc_tensor *draw(int64_t count, ivyc_dtype dtype) {
    return ivyc_random_uniform(0, 1, IVYC_INTS(count), dtype);
}

BACKEND_LOOP_TEST(the_generator_is_philox, COUNT(known_answers)) {
    const uint32_t *words = known_answers[row].words;
    double narrow[4], wide[2];
    for (size_t i = 0; i < 4; i++) narrow[i] = (words[i] >> 8) * 0x1p-24;
    for (size_t i = 0; i < 2; i++)
        wide[i] = (double)(((uint64_t)words[2 * i + 1] << 32 | words[2 * i]) >> 11) * 0x1p-53;
    ivyc_random_state state = known_answers[row].state;
    ivyc_set_random_state(state);
    ASSERT_ARRAY(draw(4, IVYC_FLOAT32), 0, narrow, 4);
    /* The same block again, from the middle of a long draw. */
    state.position -= 37;
    ivyc_set_random_state(state);
    ASSERT_ARRAY(ivyc_slice(draw(200, IVYC_FLOAT64), "74:76"), 0, wide, 2);
}

BACKEND_TEST(the_bits_are_those_of_ref) {
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *draws[2];
        for (int i = 0; i < 2; i++) {
            ASSERT_OK(ivyc_set_backend(i ? test_backend : "ref"));
            ivyc_seed(42);
            draw(7, dtype);
            draws[i] = ivyc_random_uniform(-0.3, 7.1, IVYC_INTS(13, 79), dtype);
        }
        ASSERT_SAME_BITS(draws[1], draws[0]);
    }
}

BACKEND_TEST(values_fill_the_range_evenly) {
    enum { DRAWS = 40000, BINS = 8 };
    int bins[BINS] = {0};
    ivyc_seed(1);
    double *values = values_of(ivyc_random_uniform(-3, 5, IVYC_INTS(DRAWS), IVYC_FLOAT32));
    for (int i = 0; i < DRAWS; i++) {
        if (!(values[i] >= -3 && values[i] < 5)) ck_abort_msg("drew %g", values[i]);
        bins[(int)(values[i] + 3)]++;
    }
    free(values);
    /* Five standard deviations. */
    for (int i = 0; i < BINS; i++) ck_assert_int_lt(abs(bins[i] - DRAWS / BINS), 330);
}

BACKEND_TEST(rounding_never_reaches_the_top) {
    ivyc_tensor *x = ivyc_random_uniform(1, 1 + 0x1p-22, IVYC_INTS(1000), IVYC_FLOAT32);
    ASSERT_VALUES(ivyc_reduce_min(x, IVYC_ALL_AXES, false), 1);
    ASSERT_VALUES(ivyc_reduce_max(x, IVYC_ALL_AXES, false), 1 + 0x1p-23);
}

BACKEND_TEST(a_place_is_saved_and_a_failed_draw_does_not_move_it) {
    ivyc_random_state state;
    ivyc_seed(3);
    draw(5, IVYC_FLOAT32);
    ASSERT_OK(ivyc_get_random_state(&state));
    ck_assert(state.seed == 3 && state.stream == 0 && state.position == 2);
    ASSERT_NULL(ivyc_random_uniform(2, 2, IVYC_INTS(3), IVYC_FLOAT32), IVYC_ERROR_ARGUMENT,
                "[2, 2)");
    ASSERT_NULL(ivyc_random_uniform(0, NAN, IVYC_INTS(3), IVYC_FLOAT64), IVYC_ERROR_ARGUMENT,
                "nan");
    ASSERT_NULL(draw(3, IVYC_INT32), IVYC_ERROR_DTYPE, "int32");
    ivyc_tensor *next = draw(9, IVYC_FLOAT32);
    ivyc_set_random_state(state);
    ASSERT_SAME_BITS(draw(9, IVYC_FLOAT32), next);
}

static void *save_state(void *state) { return ivyc_get_random_state(state) ? NULL : state; }

TEST(a_new_thread_takes_the_seed_and_a_stream_of_its_own) {
    ivyc_seed(11);
    for (uint64_t stream = 1; stream <= 2; stream++) {
        ivyc_random_state state = {0};
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, save_state, &state), 0);
        ck_assert_int_eq(pthread_join(thread, NULL), 0);
        ck_assert(state.seed == 11 && state.stream == stream && state.position == 0);
    }
}
