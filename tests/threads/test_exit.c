/* A thread that exits leaves nothing behind. */
#include "tests/threads/footprint.h"
#include "tests/threads/team.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

struct wave {
    pthread_barrier_t all_alive;
    atomic_int deletions;
    int64_t length;
};

static void count_deletion(void *wave) { ((struct wave *)wave)->deletions++; }

static ivyc_tensor *sum_of_squares(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_square(xs[0]), IVYC_ALL_AXES, false);
}

/* Two open scopes, an open region, spare handles and buffers, a message and a team of threads. */
static void leave_a_mess(int number, void *shared) {
    static const float value = 3;
    struct wave *wave = shared;
    ivyc_region_begin("mess");
    ivyc_scope_begin();
    ivyc_tensor *x =
                    ivyc_wrap(&value, sizeof value, IVYC_RANK0, IVYC_FLOAT32, count_deletion, wave),
                *slope;
    ivyc_scope_begin();
    EXPECT(ivyc_execute_with_gradients(sum_of_squares, NULL, &x, 1, NULL, &slope) == IVYC_OK);
    EXPECT(ivyc_item(slope) == 6);
    EXPECT(total_of(ivyc_abs(ivyc_full(IVYC_INTS(wave->length), ivyc_scalar(-1), IVYC_FLOAT32))) ==
           (double)wave->length);
    EXPECT(!ivyc_slice(x, "0"));
    /* So that each wave needs the most of whatever is reused. */
    pthread_barrier_wait(&wave->all_alive);
    if (number % 2) pthread_exit(NULL);
}

static struct footprint after_waves(struct wave *wave, int count, int threads) {
    for (int i = 0; i < count; i++) run_team(leave_a_mess, wave);
    footprint_once_down_to(threads);
    ivyc_pool_trim();
    return footprint_once_down_to(threads);
}

/* LLVM's OpenMP keeps the members of a team for the next, where libgomp ends them. */
#ifdef __clang__
enum { KEPT_THREADS = TEAM };
#else
enum { KEPT_THREADS = 0 };
#endif

LOOP_TEST(threads_come_and_go_with_no_growth, 2 * num_host_backends()) {
    enum { FIRST_WAVES = 3, WAVES = SANITIZED ? 2 : 64, HALF_AN_ALLOCATION = 16 };
    keep_no_spares_for_threads();
    setenv("IVYC_BACKEND", test_backend = test_backends[row / 2], 1);
    setenv("IVYC_NUM_THREADS", "2", 1);
    if (row % 2) ASSERT_OK(ivyc_time_start(scratch_path("logs")));
    ASSERT_OK(ivyc_set_backend(NULL));
    struct wave wave = {.length = row / 2 ? 1 << 18 : 1 << 11};
    ck_assert_int_eq(pthread_barrier_init(&wave.all_alive, NULL, TEAM), 0);
    /* ThreadSanitizer starts a thread of its own with the first. */
    int threads = footprint_once_down_to(INT_MAX).threads + KEPT_THREADS + SANITIZED;

    struct footprint before = after_waves(&wave, FIRST_WAVES, threads),
                     after = after_waves(&wave, WAVES, threads);
    ck_assert_int_eq(wave.deletions, (intmax_t)(FIRST_WAVES + WAVES) * TEAM);
    ck_assert_int_le(after.threads, threads);
    ck_assert_int_eq(after.files, before.files);
    ck_assert_uint_lt(after.heap_bytes,
                      before.heap_bytes + (size_t)WAVES * TEAM * HALF_AN_ALLOCATION);
    ASSERT_OK(ivyc_time_stop());
}

static pthread_key_t hosts_key;

/* It runs after the library has cleaned up for the thread, since its key is the younger. */
static void work_at_exit(void *wave) {
    static const float value = 3;
    ivyc_scope_begin();
    ivyc_tensor *x =
        ivyc_wrap(&value, sizeof value, IVYC_RANK0, IVYC_FLOAT32, count_deletion, wave);
    EXPECT(ivyc_item(ivyc_neg(x)) == -3 && !ivyc_slice(x, "0"));
}

static void arrange_work_at_exit(int number, void *wave) {
    if (number % 2) work_at_exit(wave);
    EXPECT(pthread_setspecific(hosts_key, wave) == 0);
}

LOOP_TEST(the_hosts_own_destructors_may_call_the_library, 2) {
    if (row) ASSERT_OK(ivyc_time_start(scratch_path("logs")));
    ASSERT_VALUES(VECTOR(1), 1);
    ck_assert_int_eq(pthread_key_create(&hosts_key, work_at_exit), 0);
    struct wave wave = {0};
    run_team(arrange_work_at_exit, &wave);
    ck_assert_int_eq(wave.deletions, TEAM + TEAM / 2);
    ASSERT_OK(ivyc_time_stop());
}
