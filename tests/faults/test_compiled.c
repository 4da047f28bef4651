/* Tracing, building and calling compiled functions, short of memory. A function that cannot get
 * its kernels may replay, so the arithmetic here is exact either way. */
#include "tests/faults/sweep.h"

#include <stdlib.h>
#include <string.h>

struct program {
    ivyc_fn callback;
    int64_t rows, columns;
    ivyc_compiled *fn;
    ivyc_tensor *inputs[2], *outputs[2], *variables[2];
};

static ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

static ivyc_status outcome(ivyc_tensor *const *outputs) {
    return outputs[0] && outputs[1] ? IVYC_OK : ivyc_last_status();
}

static ivyc_tensor *squared_product(ivyc_tensor *const *xs, void *x) {
    return sum_of(ivyc_square(ivyc_relu(ivyc_matmul(x, ivyc_transpose(xs[0], IVYC_ALL_AXES)))));
}

/* The gather may fail, so what is written before it must be kept for undoing. */
static ivyc_status training_step(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor **variables = ((struct program *)user)->variables, *slope;
    if (ivyc_assign_slice(variables[1], ivyc_slice(in[0], "0"), "1") != IVYC_OK ||
        ivyc_execute_with_gradients(squared_product, ivyc_gather(variables[1], in[1], 0), variables,
                                    1, out, &slope) != IVYC_OK)
        return ivyc_last_status();
    out[1] = ivyc_randint(0, 9, IVYC_INTS(3), IVYC_INT32);
    if (!out[1]) return ivyc_last_status();
    return ivyc_gradient_descent_update(variables, &slope, 1, ivyc_scalar(0.5));
}

/* A slot that needs scratch memory, between kernels that are worth tiling. */
static ivyc_status implicit_stencil(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor **variables = ((struct program *)user)->variables;
    ivyc_tensor *sums = ivyc_add(ivyc_slice(in[0], "1:"), ivyc_slice(in[0], ":-1"));
    ivyc_tensor *zeros = ivyc_sub(sums, sums);
    ivyc_tensor *solved =
        ivyc_solve_tridiagonal(zeros, ivyc_add(zeros, ivyc_scalar(2)), zeros, sums);
    out[0] = ivyc_add(ivyc_slice(solved, "1:"), ivyc_slice(solved, ":-1"));
    out[1] = in[1];
    return ivyc_assign_slice(variables[0], out[0], "1:-1") == IVYC_OK ? outcome(out)
                                                                      : ivyc_last_status();
}

/* Passes that need buffers follow an update in place, which cannot be undone. */
static ivyc_status update_then_passes(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor **variables = ((struct program *)user)->variables;
    if (ivyc_assign(variables[0], ivyc_add(variables[0], in[0])) != IVYC_OK)
        return ivyc_last_status();
    out[0] = ivyc_flip(variables[0], IVYC_INTS(0));
    for (int i = 0; i < 3; i++)
        out[0] = ivyc_sub(out[0], ivyc_reduce_max(out[0], IVYC_INTS(i % 2), true));
    out[1] = in[1];
    return outcome(out);
}

static ivyc_tensor *small_reads(ivyc_tensor *const *xs, void *indices) {
    ivyc_tensor *x = ivyc_set_slice(xs[0], ivyc_slice(xs[0], "2"), "1");
    return sum_of(ivyc_mul(ivyc_gather_flat(x, indices), ivyc_gather_flat(x, indices)));
}

/* The gathers are scattered together, and the strided constant needs a copy that plans share. */
static ivyc_status lookups(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *constant = ivyc_constant(((struct program *)user)->inputs[0]);
    out[1] = ivyc_flip(constant, IVYC_INTS(1));
    return out[1] ? ivyc_execute_with_gradients(small_reads, in[1], in, 1, NULL, out)
                  : ivyc_last_status();
}

static void make_operands(struct program *program) {
    ivyc_ints shape = IVYC_INTS(program->rows, program->columns);
    program->inputs[0] = ivyc_randint(-3, 4, shape, IVYC_FLOAT64);
    program->inputs[1] = VECTOR_OF(IVYC_INT64, 1, 0);
    for (int i = 0; i < 2; i++)
        program->variables[i] = ivyc_variable(ivyc_add(program->inputs[0], ivyc_scalar(i + 1)));
}

static void prepare(void *user) {
    struct program *program = user;
    make_operands(program);
    program->fn = ivyc_compile_fn(program->callback, program, 2, 2);
}

static ivyc_status call(void *user) {
    struct program *program = user;
    return ivyc_call(program->fn, program->inputs, program->outputs);
}

static ivyc_tensor *called(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    return call(user) == IVYC_OK ? sum_of(((struct program *)user)->outputs[0]) : NULL;
}

/* What an undisturbed run generates, or NULL. */
static char *usual_source;

static void observe(void *user, bool acted) {
    const struct program *program = user;
    for (int i = 0; i < 2; i++) {
        see(program->variables[i]);
        if (acted) see(program->outputs[i]);
    }
    if (!acted) return;
    const char *source = ivyc_compiled_source(program->fn),
               *fallback = ivyc_compiled_fallback(program->fn);
    if (usual_source && source && strcmp(source, usual_source) != 0)
        ck_abort_msg("the kernels' source is damaged");
    if (usual_source && fallback && !strstr(fallback, "memory") && !strstr(fallback, "cannot load"))
        ck_abort_msg("it replays because %s", fallback);
}

static void free_variables(void *user) {
    struct program *program = user;
    for (int i = 0; i < 2; i++) ivyc_free(program->variables[i]);
}

static void tidy(void *user) {
    ivyc_compiled_free(((struct program *)user)->fn);
    free_variables(user);
}

static void note_usual_source(struct program *program) {
    prepare(program);
    ASSERT_OK(call(program));
    if (strcmp(test_backend, "openblas") == 0) {
        ASSERT_FINE(ivyc_compiled_fallback(program->fn));
        usual_source = strdup(ivyc_compiled_source(program->fn));
    }
    tidy(program);
}

static const struct program programs[] = {
    {training_step, 3, .columns = 4},
    {implicit_stencil, 5, .columns = 4},
    {update_then_passes, 3, .columns = 4},
    {lookups, 32, .columns = 32},
};

SWEEP_TEST(a_first_call_survives, COUNT(programs)) {
    use_backend(UNPOOLED);
    struct program program = programs[row];
    note_usual_source(&program);
    ASSERT_SURVIVES("a first call", prepare, call, observe, tidy, &program, .uses_system = true);
}

/* The same variables serve every attempt, since the plan is made for them. */
static void restore_variables(void *user) {
    struct program *program = user;
    for (int i = 0; i < 2; i++)
        ASSERT_OK(
            ivyc_assign(program->variables[i], ivyc_add(program->inputs[0], ivyc_scalar(i + 1))));
}

static void share_variables_with_the_input(void *user) {
    struct program *program = user;
    for (int i = 0; i < 2; i++) ASSERT_OK(ivyc_assign(program->variables[i], program->inputs[0]));
}

static const struct program planned_programs[] = {
    {training_step, 3, .columns = 4},
    {update_then_passes, 3, .columns = 4},
    {implicit_stencil, 2048, .columns = 64},
};

SWEEP_TEST(a_later_call_survives, 2 * COUNT(planned_programs)) {
    struct program program = planned_programs[row / 2];
    if (strcmp(test_backend, "openblas") != 0) program.rows = 3;
    use_backend(UNPOOLED);
    prepare(&program);
    ASSERT_OK(call(&program));
    ASSERT_SURVIVES("a later call", row % 2 ? restore_variables : share_variables_with_the_input,
                    call, observe, share_variables_with_the_input, .user = &program);
    tidy(&program);
}

static ivyc_status product(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = ivyc_mul(in[0], ((struct program *)user)->variables[0]);
    out[1] = in[1];
    return outcome(out);
}

static ivyc_status differentiate(void *user) {
    struct program *program = user;
    return ivyc_execute_with_gradients(called, program, program->variables, 1, &program->outputs[0],
                                       &program->outputs[1]);
}

SWEEP_TEST(a_call_inside_a_gradient_survives, 1) {
    use_backend(UNPOOLED);
    struct program program = {product, 2, .columns = 3};
    ASSERT_SURVIVES("a call inside a gradient", prepare, differentiate, observe, tidy,
                    .user = &program);
}
