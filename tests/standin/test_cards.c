/* Choosing among the stand-in's cards, filling one, and sharing one between threads. */
#include "tests/standin/compare.h"

#include <pthread.h>
#include <stdlib.h>

enum { SIDE = 12 };

/* Each gives ones from a matrix of zeros, through another library. NULL on failure. */
enum library { CUBLAS, CUDNN, CUSOLVER, NUM_LIBRARIES };
static ivyc_tensor *use_library(enum library library, const ivyc_tensor *zeros) {
    ivyc_tensor *image = ivyc_reshape(zeros, IVYC_INTS(1, SIDE, SIDE));
    ivyc_tensor *result = library == CUBLAS  ? ivyc_matmul(zeros, zeros)
                          : library == CUDNN ? ivyc_conv1d(image, image, NULL)
                                             : ivyc_det(zeros);
    return ivyc_add(ivyc_slice(ivyc_reshape(result, IVYC_INTS(-1)), "0"), ivyc_scalar(1));
}

static ivyc_tensor *zero_matrix(void) { return ivyc_zeros(IVYC_INTS(SIDE, SIDE), IVYC_FLOAT32); }

TEST(two_cards_work_side_by_side) {
    setenv("STANDIN_CARDS", "2", 1);
    ASSERT_OK(ivyc_set_backend("cuda:1"));
    ivyc_tensor *second = zero_matrix(), *first = ivyc_to_backend(second, "cuda");
    ck_assert_str_eq(ivyc_get_device(second), "cuda:1");
    ck_assert_str_eq(ivyc_get_device(first), "cuda:0");
    for (enum library library = CUBLAS; library < NUM_LIBRARIES; library++) {
        ivyc_tensor *on_second = use_library(library, second);
        ASSERT_VALUES(use_library(library, first), 1);
        ASSERT_VALUES(on_second, 1);
    }
    ivyc_pool_trim();
    ASSERT_NULL(ivyc_add(first, second), IVYC_ERROR_BACKEND, "two backends");
    ASSERT_FAILS(ivyc_set_backend("cuda:2"), IVYC_ERROR_BACKEND, "there is no card 2");
}

LOOP_TEST(a_card_that_nvrtc_does_not_know_gets_ptx, 2) {
    setenv("STANDIN_CAPABILITY", row ? "130" : "80", 1);
    setenv("IVYC_CACHE_DIR", scratch_path("cache"), 1);
    ASSERT_OK(ivyc_set_backend("cuda"));
    ASSERT_VALUES(use_library(CUBLAS, zero_matrix()), 1);
    ck_assert_int_eq(standin_calls(row ? "nvrtcGetCUBIN" : "nvrtcGetPTX"), 0);
    ASSERT_CALLED(row ? "nvrtcGetPTX" : "nvrtcGetCUBIN");
}

static void fill_card(void) {
    for (int64_t cells = 1 << 20; cells >= 1 << 16; cells /= 4) {
        while (ivyc_ones(IVYC_INTS(cells), IVYC_FLOAT32)) continue;
        ASSERT_ERROR(IVYC_ERROR_MEMORY, "memory");
    }
}

/* What is freed stays in the pool, so a library can start only if the backend trims that. */
LOOP_TEST(a_full_card_is_an_error_that_passes, NUM_LIBRARIES) {
    setenv("STANDIN_MEMORY_MIB", "64", 1);
    ASSERT_OK(ivyc_set_backend("cuda"));
    ivyc_tensor *zeros = zero_matrix();
    ivyc_scope scope = ivyc_scope_begin();
    fill_card();
    ASSERT_NULL(use_library(row, zeros), IVYC_ERROR_MEMORY, "memory");
    ivyc_scope_end(scope);
    ASSERT_VALUES(use_library(row, zeros), 1);
    ASSERT_OK(ivyc_synchronize());
}

TEST(memory_may_be_freed_while_its_work_is_queued) {
    ASSERT_OK(ivyc_set_backend("cuda"));
    ivyc_tensor *zeros = zero_matrix(), *product = ivyc_matmul(zeros, zeros);
    ivyc_free(zeros);
    ivyc_pool_trim();
    ASSERT_CALLED("cuMemFree");
    ASSERT_SAME_BITS(product, zero_matrix());
}

TEST(uploads_outlast_their_sources) {
    enum { UPLOADS = 12 };
    ivyc_tensor *sources[UPLOADS], *copies[UPLOADS];
    for (int i = 0; i < UPLOADS; i++) {
        sources[i] = noise(IVYC_INTS(i < UPLOADS - 1 ? 200001 : 400001), IVYC_FLOAT32);
        ivyc_tensor *passing = ivyc_mul(sources[i], ivyc_scalar(1));
        copies[i] = on_standin(passing);
        ivyc_free(passing);
    }
    for (int i = 0; i < UPLOADS; i++) ASSERT_SAME_BITS(copies[i], sources[i]);
}

static void *use_every_library(void *zeros) {
    bool right = true;
    for (int i = 0; i < 10 * NUM_LIBRARIES; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        right &= ivyc_item(use_library(i % NUM_LIBRARIES, zeros)) == 1;
        ivyc_scope_end(scope);
        ivyc_pool_trim();
    }
    return right ? zeros : NULL;
}

TEST(threads_share_a_card) {
    ASSERT_OK(ivyc_set_backend("cuda"));
    ivyc_tensor *zeros = zero_matrix();
    pthread_t threads[3];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_every_library, zeros), 0);
    for (int i = 0; i < COUNT(threads); i++) {
        void *result;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_nonnull(result);
    }
}

static long count_waits(void) { return standin_calls("Synchronize"); }

/* Each upload goes to a buffer that the queued work before it has yet to read. Together they go
 * round the ring of stages. */
TEST(large_uploads_run_beside_the_queue) {
    enum { COUNT = 2500000, UPLOADS = 7 };
    ivyc_tensor *ramp = counting(IVYC_INTS(COUNT), IVYC_INT32), *total = on_standin(ramp);
    for (int i = 1; i < UPLOADS; i++) {
        long waits = count_waits();
        ivyc_tensor *batch = on_standin(ivyc_add(ramp, ivyc_scalar_int(i)));
        if (i < 4) ck_assert_int_eq(count_waits(), waits);
        total = ivyc_add(total, batch);
        ivyc_free(batch);
    }
    ck_assert_int_ge(standin_calls("cuMemcpyDtoDAsync"), 3L * UPLOADS);
    ivyc_tensor *wanted = ivyc_add(ivyc_mul(ramp, ivyc_scalar_int(UPLOADS)), ivyc_scalar_int(21));
    ASSERT_VALUES(
        ivyc_reduce_all(ivyc_equal(ivyc_to_backend(total, ivyc_get_backend(ramp)), wanted),
                        IVYC_ALL_AXES, false),
        1);
}
