/* Kernels over short rows, which run in bands, give the bits of eager calls. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>
#include <string.h>

enum { FIELD, COLUMN, ROW, PLANE, LEVELS, MASK, INPUTS, OUTPUTS = 3 };

struct problem {
    int skipped, stride, depth;
    ivyc_tensor *variable;
};

/* It reads rows with gaps, a strided level, and operands that follow only some of the axes. It
 * stores to neighbouring elements, to a dense result, and in place. */
static ivyc_status update(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct problem *problem = user;
    int skipped = problem->skipped, kept = (int)ivyc_dim(in[ROW], 0) - skipped;
    ivyc_tensor *part[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        part[i] = i == COLUMN   ? ivyc_square(in[i])
                  : i == LEVELS ? ivyc_slice(in[i], "..., :%d, %d", kept, problem->stride - 1)
                                : ivyc_slice(in[i], "..., %d:", skipped);
    ivyc_tensor *x = ivyc_where(part[MASK], part[FIELD], ivyc_neg(part[ROW]));
    for (int i = 0; i < problem->depth; i++)
        x = ivyc_div(part[COLUMN + i % 4], ivyc_add(ivyc_abs(x), ivyc_scalar(0.5)));
    ivyc_tensor *y = ivyc_add(ivyc_mul(x, part[LEVELS]), ivyc_sub(part[COLUMN], part[PLANE]));
    out[0] = ivyc_stack(IVYC_TENSORS(x, y), -1);
    out[1] = ivyc_sub(x, y);
    out[2] = ivyc_less(x, y);
    ivyc_tensor *old = ivyc_slice(problem->variable, "..., %d:", skipped);
    return ivyc_assign_slice(problem->variable, ivyc_add(old, y), "..., %d:", skipped);
}

static int num_seeds(void) {
    const char *text = getenv("GRAPH_SEEDS");
    return text ? (int)strtol(text, NULL, 10) : 9;
}

LONG_TEST(random_short_rows_match_eager_calls, num_seeds(), row > 2) {
    if (!is_emulated(cpu_levels[row % num_cpu_levels()]))
        use_cpu_level(cpu_levels[row % num_cpu_levels()]);
    use_openblas();
    struct problem problem = {0};
    int64_t planes = 1, rows = 1, n = 1;
    for (int turn = 0; turn <= row; turn++) {
        problem = (struct problem){random_between(0, 2), random_between(1, 5),
                                   random_between(0, 3) * 6, NULL};
        planes = random_between(1, 12), rows = random_between(2, 300), n = random_between(3, 45);
    }
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64;
    ivyc_ints field = IVYC_INTS(planes, rows, n);
    ivyc_tensor *in[INPUTS] = {
        [FIELD] = random_tensor(field, -2, 2, dtype),
        [COLUMN] = random_tensor(IVYC_INTS(planes, rows, 1), 1, 2, dtype),
        [ROW] = random_tensor(IVYC_INTS(n), 1, 2, dtype),
        [PLANE] = random_tensor(IVYC_INTS(planes, 1, n), 1, 2, dtype),
        [LEVELS] = random_tensor(IVYC_INTS(planes, rows, n, problem.stride), 1, 2, dtype),
        [MASK] = ivyc_less(random_tensor(field, -1, 1, dtype), ivyc_scalar(0))};
    ivyc_tensor *found[OUTPUTS], *expected[OUTPUTS], *start = random_tensor(field, -2, 2, dtype);
    struct problem eager = problem;
    eager.variable = ivyc_variable(start);
    problem.variable = ivyc_variable(start);
    ivyc_compiled *fn = ivyc_compile_fn(update, &problem, INPUTS, OUTPUTS);
    for (int call = 0; call < 2; call++) {
        ASSERT_RUNS(fn, in, found);
        ASSERT_OK(update(in, expected, &eager));
        for (int i = 0; i < OUTPUTS; i++) ASSERT_SAME_BITS(found[i], expected[i]);
        ASSERT_SAME_BITS(problem.variable, eager.variable);
    }
    ivyc_compiled_free(fn);
    ivyc_free(problem.variable);
    ivyc_free(eager.variable);
}

CALLBACK(rises) {
    ivyc_tensor *x = ivyc_sub(ivyc_slice(in[0], "..., 1:"), ivyc_slice(in[0], "..., :-1"));
    for (int i = 0; i < 12; i++) x = ivyc_div(ivyc_scalar(2), x);
    out[0] = x;
}

/* The points between rows are computed too, and here they divide by zero. */
TEST(what_lies_between_rows_reaches_no_result) {
    use_openblas();
    ivyc_tensor *steps = ivyc_mul(counting(IVYC_INTS(500, 1), IVYC_FLOAT64), ivyc_scalar(25));
    ivyc_tensor *x = ivyc_add(steps, counting(IVYC_INTS(26), IVYC_FLOAT64)), *y;
    x = ivyc_reshape(x, IVYC_INTS(5, 100, 26));
    ivyc_compiled *fn = ivyc_compile_fn(rises, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &y);
    ASSERT_SAME_BITS(y, ivyc_ones(IVYC_INTS(5, 100, 25), IVYC_FLOAT64));
    ck_assert_ptr_nonnull(strstr(ivyc_compiled_source(fn), "height"));
    ivyc_compiled_free(fn);
}
