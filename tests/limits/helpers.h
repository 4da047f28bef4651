/* What the suites of limits share. */
#ifndef TESTS_LIMITS_HELPERS_H
#define TESTS_LIMITS_HELPERS_H

#include "tests/support.h"

#include <malloc.h>
#include <sys/resource.h>

/* Caps the test's address space at 1 GiB and chooses ref. A sanitizer reserves terabytes, and so
 * goes without the cap. */
static inline void use_ref_under_cap(void) {
    if (!SANITIZED) ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}), 0);
    ASSERT_OK(ivyc_set_backend("ref"));
}

/* Not counting what the pool holds. Always 0 under a sanitizer, which has its own allocator. */
static inline int64_t bytes_in_use(void) {
    ivyc_pool_trim();
    struct mallinfo2 heap = mallinfo2();
    return SANITIZED ? 0 : (int64_t)(heap.uordblks + heap.hblkhd);
}

/* x negated this many times, or NULL at the first failure. */
static inline ivyc_tensor *negated(const ivyc_tensor *x, int64_t times) {
    ivyc_tensor *y = ivyc_neg(x);
    while (y && --times > 0) {
        ivyc_tensor *next = ivyc_neg(y);
        ivyc_free(y);
        y = next;
    }
    return y;
}

#endif
