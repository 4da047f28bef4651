/* Kernels that transpose, which run in strips, give the bits of eager calls. */
#include "tests/compiler/helpers.h"

struct problem {
    ivyc_ints order;
    int depth; /* a deep body is cut into stages */
    ivyc_tensor *variable;
};

static ivyc_status transposed(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct problem *problem = user;
    ivyc_tensor *x = in[0];
    for (int i = 0; i < problem->depth; i++)
        x = ivyc_div(in[1], ivyc_add(ivyc_abs(x), ivyc_scalar(0.5)));
    out[0] = ivyc_transpose(ivyc_mul(x, in[1]), problem->order);
    out[1] = ivyc_less(x, in[0]);
    return ivyc_assign(problem->variable, ivyc_add(problem->variable, out[0]));
}

static const struct {
    int64_t shape[3], order[3];
} cases[] = {{{1, 1031, 67}, {0, 2, 1}}, {{37, 45, 26}, {2, 0, 1}}, {{26, 37, 45}, {1, 2, 0}},
             {{3, 1, 20011}, {2, 1, 0}}, {{41, 19, 53}, {2, 1, 0}}, {{5, 2003, 7}, {0, 2, 1}}};

LOOP_TEST(transposes_match_eager_calls, COUNT(cases)) {
    use_openblas();
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64;
    ivyc_ints shape = {cases[row].shape, 3}, order = {cases[row].order, 3};
    ivyc_tensor *in[] = {random_tensor(shape, -2, 2, dtype),
                         random_tensor(IVYC_INTS(shape.values[2]), 1, 2, dtype)};
    ivyc_tensor *start = ivyc_transpose(random_tensor(shape, -2, 2, dtype), order);
    for (int depth = 0; depth <= 12; depth += 12) {
        struct problem eager = {order, depth, ivyc_variable(start)},
                       compiled = {order, depth, ivyc_variable(start)};
        ivyc_compiled *fn = ivyc_compile_fn(transposed, &compiled, 2, 2);
        ivyc_tensor *found[2], *expected[2];
        ASSERT_RUNS(fn, in, found);
        ASSERT_OK(transposed(in, expected, &eager));
        for (int i = 0; i < 2; i++) ASSERT_SAME_BITS(found[i], expected[i]);
        ASSERT_SAME_BITS(compiled.variable, eager.variable);
        ivyc_compiled_free(fn);
        ivyc_free(eager.variable);
        ivyc_free(compiled.variable);
    }
}
