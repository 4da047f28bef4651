/* The sweep finds each kind of fault that it is there for, when one is planted. */
#include "tests/faults/sweep.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum plant {
    NO_FAULT,
    LEAKED_BLOCK,
    LEAKED_TENSOR,
    LEAKED_DESCRIPTOR,
    MISSING_CHECK,
    MISSING_RETRY_CHECK,
    EARLY_CHANGE,
    WRONG_STATUS,
    STICKY_FAILURE,
    PLANTS
};

static const char *const findings[PLANTS] = {
    [LEAKED_BLOCK] = "allocation 2: it leaked a block of 11 bytes",
    [LEAKED_TENSOR] = "it leaked a block",
    [LEAKED_DESCRIPTOR] = "it leaked a descriptor",
    [MISSING_CHECK] = "allocation 2: it gave wrong values",
    [MISSING_RETRY_CHECK] = "and the next: it gave wrong values",
    [EARLY_CHANGE] = "it failed, yet changed something",
    [WRONG_STATUS] = "it gave status",
    [STICKY_FAILURE] = "the next call gave status",
};

struct work {
    enum plant plant;
    ivyc_tensor *total;
    bool has_failed;
    void *volatile first, *volatile second;
};

static void prepare(void *user) {
    struct work *work = user;
    work->total = ivyc_variable(VECTOR(1, 2));
    work->has_failed = false;
}

static ivyc_status give_up(struct work *work) {
    work->has_failed = true;
    if (work->plant != LEAKED_BLOCK) free(work->first);
    if (work->plant == LEAKED_DESCRIPTOR) ck_assert_int_ge(dup(STDERR_FILENO), 0);
    return ivyc_fail(work->plant == WRONG_STATUS ? IVYC_ERROR_SHAPE : IVYC_ERROR_MEMORY,
                     "out of memory");
}

static ivyc_status add_to_total(struct work *work) {
    ivyc_tensor *larger = ivyc_add(work->total, ivyc_ones_like(work->total));
    if (!larger && work->plant == MISSING_RETRY_CHECK && strstr(ivyc_last_error(), " bytes"))
        return IVYC_OK;
    if (work->plant == EARLY_CHANGE && ivyc_assign(work->total, larger) != IVYC_OK)
        return ivyc_last_status();
    ivyc_status status = ivyc_assign(work->total, ivyc_neg(larger));
    if (status != IVYC_OK && work->plant == LEAKED_TENSOR) ivyc_keep(larger);
    return status;
}

static ivyc_status act(void *user) {
    struct work *work = user;
    if (work->has_failed && work->plant == STICKY_FAILURE) return IVYC_ERROR_MEMORY;
    if (!(work->first = malloc(11))) return give_up(work);
    work->second = malloc(13);
    if (!work->second && work->plant != MISSING_CHECK) return give_up(work);
    bool has_room = work->second != NULL;
    free(work->first);
    free(work->second);
    return has_room ? add_to_total(work) : IVYC_OK;
}

static void observe(void *user, bool acted) {
    (void)acted;
    see(((struct work *)user)->total);
}

static void tidy(void *user) { ivyc_free(((struct work *)user)->total); }

LOOP_TEST(a_planted_fault_is_found, PLANTS) {
    test_backend = "ref";
    use_backend(UNPOOLED);
    struct work work = {.plant = (enum plant)row};
    const char *found = sweep(
        &(struct scenario){"planted", prepare, act, observe, tidy, &work, .uses_system = true});
    if (row == NO_FAULT) {
        ASSERT_FINE(found);
        ck_assert_int_gt(sweep_errors, 0);
        ck_assert_int_gt(sweep_recoveries, 0);
    } else {
        ck_assert_msg(found && strstr(found, findings[row]), "it found: %s",
                      found ? found : "nothing");
    }
}
