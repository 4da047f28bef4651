/* Each limit of docs/limits.md that refuses: work at the limit succeeds, and work past it fails
 * with a message that gives the limit, in 1 GiB of memory. */
#include "tests/limits/helpers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TEST(rank_and_size) {
    use_ref_under_cap();
    int64_t ones[17];
    for (int i = 0; i < COUNT(ones); i++) ones[i] = 1;
    ASSERT_VALUES(ivyc_ones((ivyc_ints){ones, 16}, IVYC_FLOAT32), 1);
    ASSERT_NULL(ivyc_ones((ivyc_ints){ones, 17}, IVYC_FLOAT32), IVYC_ERROR_SHAPE, "limit of 16");

    const int64_t most = (INT64_C(1) << 60) - 1;
    ivyc_tensor *largest = ivyc_broadcast_to(VECTOR(7), IVYC_INTS(most));
    ASSERT_VALUES(ivyc_slice(largest, "-2:"), 7, 7);
    ASSERT_NULL(ivyc_broadcast_to(VECTOR(7), IVYC_INTS(most + 1)), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_neg(largest), IVYC_ERROR_MEMORY, "out of memory");
}

TEST(slice_text) {
    use_ref_under_cap();
    ivyc_tensor *x = VECTOR(4, 5);
    ASSERT_VALUES(ivyc_slice(x, "%2047d", 1), 5);
    ASSERT_NULL(ivyc_slice(x, "%2048d", 1), IVYC_ERROR_ARGUMENT, "longer than 2047");
}

TEST(einsum_terms) {
    use_ref_under_cap();
    ivyc_tensor *x = F32(IVYC_INTS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2), 4, 5);
    ASSERT_VALUES(ivyc_einsum("abcdefghijklmnop->", &x, 1), 9);
    ASSERT_NULL(ivyc_einsum("abcdefghijklmnopq->", &x, 1), IVYC_ERROR_ARGUMENT, "than 16 letters");
}

/* A version 2.0 file of the one byte 7. */
static const char *npy_with_header_of(int length) {
    const char *path = scratch_path("x.npy");
    FILE *file = fopen(path, "wb");
    ck_assert(file);
    (void)fprintf(file, "\x93NUMPY\2%c%c%c%c%c%-*s\7", 0, length & 255, length >> 8 & 255,
                  length >> 16, 0, length, "{'descr': '|u1', 'fortran_order': False, 'shape': ()}");
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

TEST(npy_header) {
    use_ref_under_cap();
    ASSERT_VALUES(ivyc_load_npy(npy_with_header_of(1 << 20)), 7);
    ASSERT_NULL(ivyc_load_npy(npy_with_header_of((1 << 20) + 1)), IVYC_ERROR_IO,
                "limit of 1048576");
}

struct nesting {
    int levels_left, deepest;
    ivyc_compiled *inner; /* calls back to nest_gradient, or is NULL */
};

static ivyc_tensor *nest_gradient(ivyc_tensor *const *xs, void *user) {
    struct nesting *nesting = user;
    nesting->deepest++;
    if (--nesting->levels_left == 0) return ivyc_square(xs[0]);
    ivyc_tensor *x = ivyc_stop_gradient(xs[0]), *value, *slope;
    ivyc_status status =
        nesting->inner ? ivyc_call(nesting->inner, &x, &value)
                       : ivyc_execute_with_gradients(nest_gradient, user, &x, 1, &value, &slope);
    return status == IVYC_OK ? ivyc_add(value, xs[0]) : NULL;
}

static ivyc_status nest_trace(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *slope;
    ((struct nesting *)user)->deepest++;
    return ivyc_execute_with_gradients(nest_gradient, user, in, 1, out, &slope);
}

TEST(nested_gradients) {
    use_ref_under_cap();
    ivyc_tensor *x = VECTOR(3), *value, *slope;
    struct nesting nesting = {.levels_left = 65};
    ASSERT_FAILS(ivyc_execute_with_gradients(nest_gradient, &nesting, &x, 1, &value, &slope),
                 IVYC_ERROR_ARGUMENT, "limit of 64 deep");
    nesting.levels_left = 64;
    ASSERT_OK(ivyc_execute_with_gradients(nest_gradient, &nesting, &x, 1, &value, &slope));
    ASSERT_VALUES(value, 9 + 63 * 3);
}

TEST(a_compiled_function_that_calls_itself_for_ever) {
    use_ref_under_cap();
    ivyc_tensor *x = VECTOR(3), *y;
    struct nesting nesting = {.levels_left = -1};
    nesting.inner = ivyc_compile_fn(nest_trace, &nesting, 1, 1);
    ASSERT_FAILS(ivyc_call(nesting.inner, &x, &y), IVYC_ERROR_ARGUMENT, "limit of 64 deep");
    ck_assert_int_eq(nesting.deepest, 64);
    nesting.levels_left = 32;
    ASSERT_OK(ivyc_call(nesting.inner, &x, &y));
    ASSERT_VALUES(y, 9 + 31 * 3);
    ivyc_compiled_free(nesting.inner);
}

/* Each callback starts itself `branches` times, whatever the errors, until no level is left. */
struct recursion {
    int levels_left, branches;
    ivyc_compiled *eager;
    ivyc_batches *batches;
    ivyc_status status;
};

static ivyc_status recurse_eagerly(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct recursion *recursion = user;
    out[0] = in[0];
    if (recursion->levels_left-- == 0) return IVYC_OK;
    for (int i = 0; i < recursion->branches; i++)
        recursion->status = ivyc_call(recursion->eager, in, out);
    out[0] = ivyc_add(out[0], in[0]);
    return recursion->status;
}

static ivyc_status recurse_in_batches(int64_t epoch, int64_t index, ivyc_tensor **batch,
                                      void *user) {
    (void)epoch, (void)index;
    struct recursion *recursion = user;
    for (int i = 0; i < recursion->branches; i++)
        if (ivyc_next_batch(recursion->batches, batch)) return IVYC_OK;
    return ivyc_batches_status(recursion->batches);
}

static void recurse_in_listing(const char *name, const char *path, void *user) {
    (void)name, (void)path;
    ivyc_status status = ivyc_find_backends(recurse_in_listing, user);
    if (status != IVYC_OK) ((struct recursion *)user)->status = status;
}

static void *recurse_without_end(void *user) {
    const char *message = "callbacks are nested over the limit";
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = VECTOR(3), *y;
    struct recursion recursion = {.levels_left = -1, .branches = *(int *)user};
    recursion.eager = ivyc_compile_fn(recurse_eagerly, &recursion, 1, 1);
    recursion.batches = ivyc_batches_from_generator(recurse_in_batches, &recursion, 1);
    ivyc_compiled_set_eager(recursion.eager, true);

    ASSERT_FAILS(ivyc_call(recursion.eager, &x, &y), IVYC_ERROR_ARGUMENT, message);
    ivyc_clear_error();
    ck_assert(!ivyc_next_batch(recursion.batches, &y));
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, message);
    ck_assert_int_eq(ivyc_batches_status(recursion.batches), IVYC_ERROR_ARGUMENT);
    ivyc_clear_error();
    recursion.status = IVYC_OK;
    recurse_in_listing(NULL, NULL, &recursion);
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, message);
    ck_assert_int_eq(recursion.status, IVYC_ERROR_ARGUMENT);

    /* Recursion that ends may go deeper than traces do. */
    recursion.levels_left = 100;
    recursion.branches = 1;
    ASSERT_OK(ivyc_call(recursion.eager, &x, &y));
    ASSERT_VALUES(y, 3 * 101);
    ivyc_compiled_free(recursion.eager);
    ivyc_batches_free(recursion.batches);
    ivyc_scope_end(scope);
    return NULL;
}

/* Row 0 is on the main thread. Row 1 has a small stack, and callbacks that call themselves twice.
 */
LOOP_TEST(callbacks_that_call_themselves_for_ever, 2) {
    use_ref_under_cap();
    int branches = row + 1;
    if (row == 0) {
        recurse_without_end(&branches);
        return;
    }
    pthread_attr_t small;
    pthread_t thread;
    ck_assert_int_eq(pthread_attr_init(&small), 0);
    ck_assert_int_eq(pthread_attr_setstacksize(&small, (SANITIZED ? 2048 : 256) << 10), 0);
    ck_assert_int_eq(pthread_create(&thread, &small, recurse_without_end, &branches), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&small);
}

/* Negates its input as many times as it may, up to *user, and leaves that count there. */
static ivyc_tensor *run_away(ivyc_tensor *const *xs, void *user) {
    int most = *(int *)user, *done = user;
    ivyc_tensor *y = xs[0];
    for (*done = 0; *done < most; ++*done) {
        ivyc_tensor *next = ivyc_neg(y);
        if (y != xs[0]) ivyc_free(y);
        if (!(y = next)) break;
    }
    return y;
}

static ivyc_status trace_run_away(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = run_away(in, user);
    return IVYC_OK;
}

/* Row 0 is a gradient and row 1 a trace. Under a sanitizer each would take gigabytes. */
LOOP_TEST(a_graph_that_never_ends, SANITIZED ? 0 : 2) {
    use_ref_under_cap();
    int count = INT32_MAX;
    ivyc_tensor *x = VECTOR(3), *value, *slope;
    ivyc_compiled *fn = ivyc_compile_fn(trace_run_away, &count, 1, 1);
    int64_t before = bytes_in_use();
    ASSERT_FAILS(row ? ivyc_call(fn, &x, &value)
                     : ivyc_execute_with_gradients(run_away, &count, &x, 1, &value, &slope),
                 IVYC_ERROR_MEMORY, "limit of 2097152 operations");
    ck_assert_int_eq(count, 2097152);
    ck_assert_int_le(bytes_in_use() - before, 1 << 16);
    count = 3;
    ASSERT_OK(row ? ivyc_call(fn, &x, &value)
                  : ivyc_execute_with_gradients(run_away, &count, &x, 1, &value, &slope));
    ASSERT_VALUES(value, -3);
    ivyc_compiled_free(fn);
}

static ivyc_tensor *keep_every_step(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *y = xs[0];
    while (y) y = ivyc_neg(y);
    return y;
}

LOOP_TEST(memory_that_runs_out_before_the_limit, SANITIZED ? 0 : 1) {
    use_ref_under_cap();
    /* Address space that is never touched leaves little to fill. */
    void *volatile ballast = malloc(900 << 20);
    ck_assert(ballast);
    ivyc_tensor *x = VECTOR(3), *slope;
    ASSERT_FAILS(ivyc_execute_with_gradients(keep_every_step, NULL, &x, 1, NULL, &slope),
                 IVYC_ERROR_MEMORY, "out of memory");
    ASSERT_VALUES(ivyc_neg(x), -3);
    free(ballast);
}
