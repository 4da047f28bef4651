/* Stencils that are large enough to have their edges cut off, alone and in loops. Their values are
 * small whole numbers, so every way of computing them gives the same bits. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 3, MOST_TAPS = 5, STEPS = 3 };

enum boundary { PADDED, WRAPPED, KEPT, BOUNDARIES };

struct stencil {
    int rank, reach, num_taps;
    int64_t shape[MOST_AXES];
    int taps[MOST_TAPS][MOST_AXES]; /* from 0 to twice the reach */
    enum boundary boundary;
    ivyc_tensor *variable;
};

static ivyc_tensor *along(const ivyc_tensor *x, int axis, int64_t start, int64_t length) {
    return ivyc_slice(x, "%.*s%d:%d", 2 * axis, ":,:,", (int)start, (int)(start + length));
}

static ivyc_tensor *extended(const struct stencil *stencil, ivyc_tensor *x) {
    int64_t reach = stencil->reach, widths[] = {reach, reach, reach, reach, reach, reach};
    if (stencil->boundary == PADDED)
        return ivyc_zero_pad(x, (ivyc_ints){widths, 2 * stencil->rank});
    for (int axis = 0; axis < stencil->rank && stencil->boundary == WRAPPED; axis++)
        x = ivyc_concatenate(IVYC_TENSORS(along(x, axis, stencil->shape[axis] - reach, reach), x,
                                          along(x, axis, 0, reach)),
                             axis);
    return x;
}

static ivyc_tensor *applied(const struct stencil *stencil, ivyc_tensor *x) {
    ivyc_tensor *whole = extended(stencil, x), *sum = ivyc_scalar(0);
    int reach = stencil->reach;
    for (int k = 0; k < stencil->num_taps; k++) {
        ivyc_tensor *shifted = whole;
        for (int axis = 0; axis < stencil->rank; axis++)
            shifted =
                along(shifted, axis, stencil->taps[k][axis], ivyc_dim(whole, axis) - reach - reach);
        sum = k % 2 ? ivyc_sub(sum, shifted) : ivyc_add(sum, ivyc_add(shifted, shifted));
    }
    if (stencil->boundary != KEPT) return sum;
    if (stencil->rank == 1) return ivyc_set_slice(x, sum, "%d:%d", reach, -reach);
    if (stencil->rank == 2)
        return ivyc_set_slice(x, sum, "%d:%d, %d:%d", reach, -reach, reach, -reach);
    return ivyc_set_slice(x, sum, "1:-1, 1:-1, 1:-1");
}

struct medium {
    const struct stencil *stencil;
    ivyc_tensor *weights;
};

/* Carries a field and the one before it, and gives one of its rows. */
static ivyc_status advance(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct medium *medium = user;
    out[0] = ivyc_sub(ivyc_mul(medium->weights, applied(medium->stencil, in[0])), in[1]);
    out[1] = in[0];
    out[2] = ivyc_slice(out[0], "3");
    return IVYC_OK;
}

static ivyc_status simulate(ivyc_tensor *const *in, ivyc_tensor **out, void *stencil) {
    struct medium medium = {stencil, in[2]};
    return ivyc_scan(IVYC_FUNCTION(advance, &medium, 2, 3), in, 2, out,
                     IVYC_SCAN(.length = STEPS, .checkpoint_every = 2));
}

static ivyc_status run_all(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct stencil *stencil = user;
    ivyc_tensor *variable = stencil->variable;
    ASSERT_OK(ivyc_assign(variable, ivyc_add(variable, applied(stencil, in[0]))));
    return ivyc_vjp(IVYC_FUNCTION(simulate, user, 3, 3), in,
                    IVYC_LIST(in[1], IVYC_NONE, ivyc_scalar(1)), out, out + 3);
}

static struct stencil random_stencil(int row) {
    static const int64_t shapes[][MOST_AXES] = {
        {5003}, {67, 101}, {64, 128}, {17, 18, 50}, {700, 300}};
    static const int ranks[] = {1, 2, 2, 3, 2};
    struct stencil stencil = {.rank = ranks[row % COUNT(ranks)], .boundary = row % BOUNDARIES};
    for (int turn = 0; turn <= row; turn++) {
        stencil.reach = stencil.rank < 3 && random_between(0, 3) == 0 ? 2 : 1;
        stencil.num_taps = random_between(2, MOST_TAPS);
        for (int i = 0; i < MOST_TAPS * MOST_AXES; i++)
            stencil.taps[i / MOST_AXES][i % MOST_AXES] = random_between(0, 2 * stencil.reach);
    }
    for (int axis = 0; axis < stencil.rank; axis++)
        stencil.shape[axis] = shapes[row % COUNT(ranks)][axis];
    return stencil;
}

static int num_seeds(void) {
    const char *text = getenv("GRAPH_SEEDS");
    return text ? (int)strtol(text, NULL, 10) : 6;
}

LONG_TEST(random_stencils_match_eager_calls, num_seeds(), row > 1) {
    use_openblas();
    struct stencil stencil = random_stencil(row);
    ivyc_tensor *in[3], *copies[3], *found[6], *expected[6];
    for (int i = 0; i < COUNT(in); i++) {
        in[i] = ivyc_round(
            random_tensor((ivyc_ints){stencil.shape, stencil.rank}, -3, 3, IVYC_FLOAT64));
        copies[i] = ivyc_mul(in[i], ivyc_scalar(1));
    }
    stencil.variable = ivyc_variable(in[2]);
    ivyc_compiled *fn = ivyc_compile_fn(run_all, &stencil, 3, 6);
    ASSERT_RUNS(fn, in, found);
    ASSERT_SAME_BITS(stencil.variable, ivyc_add(in[2], applied(&stencil, in[0])));
    for (int i = 0; i < COUNT(in); i++) ASSERT_SAME_BITS(in[i], copies[i]);
    ASSERT_OK(run_all(in, expected, &stencil));
    for (int i = 0; i < COUNT(found); i++) ASSERT_SAME_BITS(found[i], expected[i]);
    ivyc_compiled_free(fn);
    ivyc_free(stencil.variable);
}

CALLBACK(neighbours) {
    ivyc_tensor *padded = ivyc_zero_pad(in[0], IVYC_INTS(0, 0, 1, 1));
    out[0] = ivyc_add(ivyc_slice(padded, ":, :-2"), ivyc_slice(padded, ":, 2:"));
}

/* The padded tensor would be in the pool afterwards. */
TEST(a_stencil_reads_through_a_pad) {
    use_openblas();
    ivyc_tensor *x = ivyc_ones(IVYC_INTS(4, 4096), IVYC_FLOAT32), *y;
    ivyc_compiled *fn = ivyc_compile_fn(neighbours, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &y);
    ivyc_pool_trim();
    ASSERT_RUNS(fn, &x, &y);
    ck_assert_uint_lt(ivyc_pool_bytes(), sizeof(float) * 4096);
    ASSERT_VALUES(ivyc_slice(y, "2, :3"), 1, 2, 2);
    ASSERT_VALUES(ivyc_slice(y, "3, -2:"), 2, 1);
    ivyc_compiled_free(fn);
}

CALLBACK(periodic_sum) {
    out[0] = in[0];
    for (int axis = 0; axis < 2; axis++)
        for (int shift = -1; shift <= 1; shift += 2)
            out[0] = ivyc_add(out[0], ivyc_roll(in[0], IVYC_INTS(shift), IVYC_INTS(axis)));
}

TEST(a_periodic_stencils_code_does_not_grow_with_its_grid) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(periodic_sum, NULL, 1, 1);
    size_t lengths[2];
    for (int i = 0; i < 2; i++) {
        int side = i ? 900 : 100;
        ivyc_tensor *x = random_tensor(IVYC_INTS(side, side), -1, 1, IVYC_FLOAT64), *found,
                    *expected;
        ASSERT_RUNS(fn, &x, &found);
        ASSERT_OK(periodic_sum(&x, &expected, NULL));
        ASSERT_SAME_BITS(found, expected);
        lengths[i] = strlen(ivyc_compiled_source(fn));
    }
    ck_assert_uint_lt(lengths[1], 2 * lengths[0]);
    ivyc_compiled_free(fn);
}
