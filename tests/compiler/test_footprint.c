/* The memory of a compiled function does not grow with its passes, nor with its plans. */
#include "tests/limits/helpers.h"

#include <string.h>

static bool has_kernels(void) { return is_on_gpu() || strcmp(test_backend, "openblas") == 0; }

enum { SIDE = 128, ARRAY_BYTES = SIDE * SIDE * 4, PASSES = 12 };

enum pass { TURN, SHRINK, SUM, PRODUCT, PASS_KINDS };

struct solver {
    enum pass pass;
    bool counts;
    ivyc_tensor *time, *array, *column;
};

/* Each kind reads its operand in two orders, so the passes do not fuse into one. */
static ivyc_tensor *one_pass(const struct solver *solver, ivyc_tensor *x, ivyc_tensor **total) {
    if (solver->pass == SHRINK) x = ivyc_slice(x, "1:, 1:");
    if (solver->pass == PRODUCT) x = ivyc_add(x, ivyc_matmul(x, solver->column));
    if (solver->pass == SUM) *total = ivyc_add(*total, ivyc_reduce_max(x, IVYC_ALL_AXES, false));
    x = ivyc_floormod(x, ivyc_scalar(97));
    return ivyc_add(x, ivyc_transpose(x, IVYC_ALL_AXES));
}

/* With `counts`, both variables are overwritten before the passes that use them. */
static ivyc_status solve(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)in;
    const struct solver *solver = user;
    ivyc_tensor *time = ivyc_add(solver->time, ivyc_scalar(1)), *x = ivyc_add(solver->array, time);
    if (solver->counts) {
        ASSERT_OK(ivyc_assign(solver->time, time));
        ASSERT_OK(ivyc_assign(solver->array, x));
    }
    for (int i = 0; i < PASSES; i++) x = one_pass(solver, x, &time);
    out[0] = ivyc_add(x, time);
    return IVYC_OK;
}

/* What a call took for a while is in the pool afterwards. */
BACKEND_LOOP_TEST(passes_after_an_update_share_their_memory, PASS_KINDS) {
    if (!has_kernels()) return;
    ivyc_scope scope = ivyc_scope_begin();
    struct solver solver = {(enum pass)row, false, ivyc_variable(VECTOR(0)),
                            ivyc_variable(counting(IVYC_INTS(SIDE, SIDE), IVYC_FLOAT32)), NULL};
    ivyc_scope_end(scope);
    ivyc_tensor *expected, *found;
    solver.column = ivyc_constant(ivyc_ones(IVYC_INTS(SIDE, 1), IVYC_FLOAT32));
    ASSERT_OK(solve(NULL, &expected, &solver));
    size_t taken[2];
    for (int counts = 0; counts < 2; counts++) {
        solver.counts = counts;
        ivyc_compiled *fn = ivyc_compile_fn(solve, &solver, 0, 1);
        ivyc_pool_trim();
        ASSERT_OK(ivyc_call(fn, NULL, &found));
        taken[counts] = ivyc_pool_bytes();
        ASSERT_FINE(ivyc_compiled_fallback(fn));
        ASSERT_SAME_BITS(found, expected);
        ASSERT_VALUES(solver.time, counts);
        ivyc_compiled_free(fn);
    }
    ck_assert_uint_le(taken[1], taken[0] + 3 * (size_t)ARRAY_BYTES);
    ivyc_free(solver.time);
    ivyc_free(solver.array);
}

enum { WIDTH = 384, WEIGHT_BYTES = WIDTH * WIDTH * 4, PLANS = 4 };

enum view { TRANSPOSED, FLIPPED, STEPPED, CUT, CUT_AND_TRANSPOSED, BROADCAST, REGROUPED };

struct layer {
    enum view view;
    bool multiplies;
    ivyc_tensor *weight;
};

/* The last kinds differ with the input's length. The marking is done inside the callback, so the
 * views of it are constants as well. */
static ivyc_tensor *view_for(const struct layer *layer, int length) {
    ivyc_tensor *w = ivyc_constant(layer->weight);
    switch (layer->view) {
    case TRANSPOSED: return ivyc_transpose(w, IVYC_ALL_AXES);
    case FLIPPED: return ivyc_flip(w, IVYC_ALL_AXES);
    case STEPPED: return ivyc_slice(w, ":, ::2");
    case CUT: return ivyc_slice(w, "%s, %d:", layer->multiplies ? ":" : "::-1", length);
    case CUT_AND_TRANSPOSED: return ivyc_transpose(ivyc_slice(w, "%d:", length), IVYC_ALL_AXES);
    case BROADCAST: return ivyc_broadcast_to(ivyc_slice(w, "3"), IVYC_INTS(WIDTH + length, WIDTH));
    default: return ivyc_reshape(ivyc_slice(w, ":, 2:"), IVYC_INTS(WIDTH - 2, WIDTH));
    }
}

static ivyc_status apply_layer(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct layer *layer = user;
    ivyc_tensor *w = view_for(layer, (int)ivyc_dim(in[0], 0));
    out[0] = layer->multiplies ? ivyc_matmul(in[0], w) : ivyc_add(w, ivyc_slice(in[0], "0, 0"));
    return IVYC_OK;
}

static void check_layer(ivyc_compiled *fn, struct layer *layer, int length) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = ivyc_floor(random_tensor(IVYC_INTS(length, WIDTH), 0, 4, IVYC_FLOAT32)),
                *expected, *found;
    ASSERT_OK(apply_layer(&x, &expected, layer));
    ASSERT_OK(ivyc_call(fn, &x, &found));
    ASSERT_FINE(ivyc_compiled_fallback(fn));
    ASSERT_SAME_BITS(found, expected);
    ivyc_scope_end(scope);
}

static const struct layer layers[] = {{TRANSPOSED, true, NULL},
                                      {TRANSPOSED, false, NULL},
                                      {FLIPPED, true, NULL},
                                      {STEPPED, true, NULL},
                                      {CUT_AND_TRANSPOSED, true, NULL},
                                      {CUT_AND_TRANSPOSED, false, NULL},
                                      {CUT, true, NULL},
                                      {CUT, false, NULL},
                                      {BROADCAST, false, NULL},
                                      {REGROUPED, false, NULL}};

/* The first two plans may each make a copy. A GPU's driver takes more memory for each plan's
 * kernels than these weights do, so there only the values are checked. */
BACKEND_LOOP_TEST(plans_do_not_each_copy_a_strided_constant, COUNT(layers)) {
    if (!has_kernels()) return;
    struct layer layer = layers[row];
    layer.weight = ivyc_floor(random_tensor(IVYC_INTS(WIDTH, WIDTH), 0, 16, IVYC_FLOAT32));
    ivyc_compiled *fns[] = {ivyc_compile_fn(apply_layer, &layer, 1, 1),
                            ivyc_compile_fn(apply_layer, &layer, 1, 1)};
    for (int length = 1; length <= 2; length++) check_layer(fns[0], &layer, length);
    int64_t before = bytes_in_use();
    for (int plan = 0; plan < (is_on_gpu() ? 1 : PLANS); plan++)
        check_layer(fns[plan % 2], &layer, 3 + plan / 2);
    if (!is_on_gpu()) ck_assert_int_lt(bytes_in_use() - before, WEIGHT_BYTES / 2);

    ivyc_compiled_free(fns[0]);
    check_layer(fns[1], &layer, 3);
    ivyc_compiled_free(fns[1]);
}

static ivyc_status give_constant(ivyc_tensor *const *in, ivyc_tensor **out, void *constant) {
    (void)in;
    out[0] = constant;
    return IVYC_OK;
}

/* Views that differ in one respect only, and the same view after its variable has changed. */
BACKEND_TEST(only_equal_constants_share_a_copy) {
    static const char *const parts[] = {"::2, ::2", "1::2, ::2", "::2, :64", ":-2:2, ::2",
                                        "::2, ::2"};
    ivyc_tensor *weight = ivyc_variable(counting(IVYC_INTS(SIDE, SIDE), IVYC_FLOAT32)), *found;
    ivyc_compiled *fns[COUNT(parts)];
    for (int i = 0; i < COUNT(parts); i++) {
        if (i == COUNT(parts) - 1) ASSERT_OK(ivyc_assign_slice(weight, ivyc_scalar(-1), "0"));
        ivyc_tensor *constant = ivyc_constant(ivyc_slice(weight, "%s", parts[i]));
        fns[i] = ivyc_compile_fn(give_constant, constant, 0, 1);
        ASSERT_OK(ivyc_call(fns[i], NULL, &found));
        ASSERT_SAME_BITS(found, constant);
    }
    for (int i = 0; i < COUNT(parts); i++) ivyc_compiled_free(fns[i]);
    ivyc_free(weight);
}
