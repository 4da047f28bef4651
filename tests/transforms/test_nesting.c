/* Transforms nest 64 deep. Work that doubled with each level would never finish here. */
#include "tests/transforms/helpers.h"

#include <stdlib.h>

enum { LIMIT = 64, DEEPEST_BATCH = 15 };
enum kind { SCAN, WHILE_LOOP, COND, RECOMPUTE, VJP, CUSTOM_GRADIENT, IN_TURN, KINDS, VMAP };

struct level {
    enum kind kind;
    int levels_left;
};

/* clang-format off */
FORMULA(is_below_1000, is_below(in[0], 1000))
FORMULA(negated, ivyc_neg(in[0]))
FORMULA(six_times_the_cotangent, times(in[2], 6))
/* clang-format on */

/* Squares its input at the bottom, and adds 1 at each level above. */
CALLBACK(descend) {
    const struct level *level = user;
    if (level->levels_left == 0) {
        out[0] = ivyc_square(in[0]);
        return IVYC_OK;
    }
    struct level next = {level->kind, level->levels_left - 1};
    ivyc_function f = IVYC_FUNCTION(descend, &next, 1, 1);
    ivyc_status status;
    switch (level->kind == IN_TURN ? (enum kind)(level->levels_left % (VJP + 1)) : level->kind) {
    case SCAN: status = ivyc_scan(f, in, 1, out, IVYC_SCAN(.length = 1)); break;
    case WHILE_LOOP: status = ivyc_while_loop(FN(is_below_1000, 1, 1), f, in, 1, out); break;
    case COND: status = ivyc_cond(is_below(in[0], 1000), f, FN(negated, 1, 1), in, out); break;
    case RECOMPUTE: status = ivyc_recompute(f, in, out); break;
    case VJP: status = ivyc_vjp(f, in, IVYC_LIST(IVYC_NONE), out, NULL); break;
    case CUSTOM_GRADIENT:
        status = ivyc_custom_gradient(f, FN(six_times_the_cotangent, 3, 1), in, out);
        break;
    default: status = ivyc_vmap(f, in, IVYC_INTS(0), out);
    }
    if (status == IVYC_OK) out[0] = plus(out[0], 1);
    return status;
}

#define NESTED(kind, levels) IVYC_FUNCTION(descend, (&(struct level){kind, levels}), 1, 1)

LOOP_TEST(the_limit_is_64_levels, KINDS) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *x = NUMBER(3), *y;
    ASSERT_FAILS(run(DIRECTLY, NESTED(row, LIMIT + 1), &x, &y), IVYC_ERROR_ARGUMENT,
                 "limit of 64 deep");
    ASSERT_OK(run(DIRECTLY, NESTED(row, LIMIT), &x, &y));
    ASSERT_VALUES(y, 9 + LIMIT);
}

/* The gradient and the compiled function are a level each. */
LOOP_TEST(a_gradient_passes_through_every_level, 2 * KINDS) {
    setenv("IVYC_CC", "/no/compiler", 1);
    enum way way = row % 2 ? COMPILED : DIRECTLY;
    int levels = LIMIT - 1 - (way == COMPILED);
    ivyc_tensor *out[2];
    ASSERT_OK(run(way, with_slopes(&NESTED(row / 2, levels)), IVYC_LIST(NUMBER(3)), out));
    ASSERT_VALUES(out[0], 9 + levels);
    ASSERT_VALUES(out[1], 6);
}

TEST(a_batch_passes_through_every_level) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *y;
    ASSERT_OK(run(DIRECTLY, batched(&NESTED(IN_TURN, LIMIT - 1)), IVYC_LIST(REALS(3, 4)), &y));
    ASSERT_VALUES(y, 9 + LIMIT - 1, 16 + LIMIT - 1);
}

TEST(each_axis_may_be_a_batch) {
    int64_t shape[DEEPEST_BATCH + 1];
    for (int axis = 0; axis <= DEEPEST_BATCH; axis++) shape[axis] = axis % 8 ? 1 : 2;
    ivyc_tensor *x = counting((ivyc_ints){shape, DEEPEST_BATCH + 1}, IVYC_FLOAT64), *y;
    ASSERT_OK(run(DIRECTLY, NESTED(VMAP, DEEPEST_BATCH + 1), &x, &y));
    ASSERT_SHAPE(y, ivyc_shape(x));
    ASSERT_VALUES(y, 16, 17, 20, 25);
}
