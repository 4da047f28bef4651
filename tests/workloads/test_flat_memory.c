/* Long training on the default backend takes no more memory than short. */
#include "examples/regression_model.h"
#include "tests/support.h"

#include <malloc.h>
#include <sys/resource.h>

/* The allowance is a quarter of a byte for each step. */
enum { WARM_STEPS = 1000, STEPS = 1000000, ALLOWED_BYTES = STEPS / 4 };

static long peak_resident_bytes(void) {
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss * 1024;
}

static long heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* Each assertion writes to a file, so the loop has none. */
static ivyc_status train(struct regression *model, ivyc_tensor *const *batch, int steps) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < steps && status == IVYC_OK; i++) {
        ivyc_tensor *loss;
        status = regression_train(model, batch, &loss);
        ivyc_scope_clear(scope, NULL, 0);
    }
    ivyc_scope_end(scope);
    return status;
}

/* Row 1 is compiled. A sanitizer holds on to freed memory, and looks for leaks itself. */
LOOP_TEST(memory_stays_flat_over_a_million_steps, 2) {
    struct regression model;
    ivyc_tensor *batch[2];
    ASSERT_OK(regression_draw(8, 0.01, batch));
    ASSERT_OK(regression_init(&model, row));
    ASSERT_OK(train(&model, batch, WARM_STEPS));
    if (!SANITIZED) {
        long heap = heap_bytes(), resident = peak_resident_bytes();
        ASSERT_OK(train(&model, batch, STEPS));
        ck_assert_int_le(heap_bytes() - heap, ALLOWED_BYTES);
        /* Linux counts pages in batches, so this figure is coarser. */
        ck_assert_int_le(peak_resident_bytes() - resident, 4L * ALLOWED_BYTES);
    }
    regression_free(&model);
}
