/* The buffer pool, and a loop's peak memory. Sanitizer builds bypass the pool. */
#include "tests/support.h"

#include <sys/resource.h>

#if SANITIZED
TEST(sanitizer_builds_pool_nothing) {
    ivyc_free(ivyc_zeros(IVYC_INTS(1 << 20), IVYC_UINT8));
    ck_assert_uint_eq(ivyc_pool_bytes(), 0);
}
#else
#define MIB ((size_t)1 << 20)

static ivyc_tensor *mebibytes(int64_t count) {
    return ivyc_add(ivyc_zeros(IVYC_INTS(count << 17), IVYC_FLOAT64), ivyc_scalar(1));
}

static void make_and_free(int64_t count) {
    ivyc_scope scope = ivyc_scope_begin();
    ck_assert_ptr_nonnull(mebibytes(count));
    ivyc_scope_end(scope);
}

BACKEND_TEST(the_pool_is_measured_reused_and_trimmed) {
    make_and_free(2);
    size_t held = ivyc_pool_bytes();
    ck_assert_uint_ge(held, 2 * MIB);
    make_and_free(2);
    ck_assert_uint_lt(ivyc_pool_bytes(), held + MIB);
    ivyc_pool_trim();
    ck_assert_uint_eq(ivyc_pool_bytes(), 0);
}

BACKEND_TEST(the_pool_keeps_under_its_cap) {
    ivyc_set_pool_limit(3 * MIB);
    for (int count = 1; count <= 5; count++) {
        make_and_free(count);
        ck_assert_uint_le(ivyc_pool_bytes(), 3 * MIB + MIB);
    }
    ivyc_set_pool_limit(0);
    ck_assert_uint_le(ivyc_pool_bytes(), MIB);
}

TEST(a_thread_holds_at_most_a_mebibyte_of_small_things) {
    ivyc_set_pool_limit(0);
    ivyc_scope scope = ivyc_scope_begin();
    for (int i = 0; i < 20000; i++) ivyc_add(ivyc_scalar(i), VECTOR(1, 2));
    ivyc_scope_end(scope);
    ck_assert_uint_le(ivyc_pool_bytes(), MIB);
}

/* The pool is the core's, so the default backend stands for all. Each temporary is a copy from the
 * host, which touches every page and is fast even on ref. */
TEST(sizes_that_keep_changing_do_not_fill_the_pool) {
    for (int64_t length = 1 << 14; length <= 1 << 20; length += length / 8)
        ivyc_free(ivyc_zeros(IVYC_INTS(length), IVYC_FLOAT32));
    ck_assert_uint_le(ivyc_pool_bytes(), 3 * (sizeof(float) << 20));
}

TEST(a_loop_that_clears_its_scope_has_bounded_memory) {
    enum { TEMPORARIES = 300, ELEMENTS = 8000000, LIMIT = 200000000 };
    static float source[ELEMENTS];
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *total = VECTOR(0);
    source[ELEMENTS - 1] = 1;
    for (int i = 0; i < TEMPORARIES; i++) {
        ivyc_tensor *big = ivyc_array(source, sizeof source, IVYC_INTS(ELEMENTS), IVYC_FLOAT32);
        total = ivyc_add(total, ivyc_slice(big, "-1"));
        ivyc_scope_clear(scope, &total, 1);
    }
    ASSERT_VALUES(total, TEMPORARIES);
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    ck_assert_int_lt(usage.ru_maxrss * 1024, LIMIT);
}
#endif

TEST(the_pool_is_bounded_only_in_bytes) {
    enum { BUFFERS = 3000, BYTES = 8192 };
    ivyc_scope scope = ivyc_scope_begin();
    static const char zeros[BYTES];
    for (int i = 0; i < BUFFERS; i++)
        ck_assert_ptr_nonnull(ivyc_array(zeros, BYTES, IVYC_INTS(BYTES), IVYC_UINT8));
    ivyc_scope_end(scope);
    size_t held = ivyc_pool_bytes();
    ivyc_set_pool_limit((size_t)10 * BYTES);
    ck_assert_uint_eq(held - ivyc_pool_bytes(), SANITIZED ? 0 : (size_t)(BUFFERS - 10) * BYTES);
}
