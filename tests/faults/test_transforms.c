/* The transforms, nested and with effects, short of memory. test_cases.c has each one alone. A
 * function that cannot get its kernels may replay, so the arithmetic here is exact either way. The
 * longer sweeps take a sample of the allocations, unless ALL_FAULTS=1. */
#include "tests/faults/sweep.h"
#include "tests/transforms/helpers.h"

/* clang-format off */
FORMULA(product, ivyc_mul(in[0], in[1]))
FORMULA(product_rule, ivyc_mul(in[3], in[1]), ivyc_mul(in[3], in[0]))
FORMULA(square_of_product, ivyc_square(sum_of(ivyc_mul(in[0], in[1]))))
FORMULA(with_noise, ivyc_add(in[0], ivyc_randint(0, 9, IVYC_RANK0, IVYC_INT32)))
FORMULA(is_small, is_below(in[0], 5))
FORMULA(times_user, ivyc_mul(in[0], user))
FORMULA(first, in[0])
/* clang-format on */

#define PRODUCT FN(product, 2, 1)

/* Each program takes two vectors of three, and gets a variable of three as `user`. */
CALLBACK(vjp) { return ivyc_vjp(PRODUCT, in, in, out, out + 1); }
CALLBACK(jvp) { return ivyc_jvp(PRODUCT, in, in, out, out + 1); }
CALLBACK(forward_jacobian) { return ivyc_jacobian(PRODUCT, in, IVYC_INTS(0), out, out + 1); }
CALLBACK(reverse_jacobian) { return ivyc_jacobian(PRODUCT, in, IVYC_INTS(0, 1), out, out + 1); }
CALLBACK(vmap) { return ivyc_vmap(FN(with_noise, 1, 1), in, IVYC_INTS(0), out); }
CALLBACK(recompute) { return ivyc_recompute(PRODUCT, in, out); }
CALLBACK(external) { return ivyc_external(PRODUCT, in, in, out); }
CALLBACK(custom) {
    return ivyc_custom_gradient(FN(external, 2, 1), FN(product_rule, 4, 2), in, out);
}

CALLBACK(hessian) {
    return ivyc_hessian(FN(square_of_product, 2, 1), in, IVYC_INTS(0), out, out + 1, out + 2);
}

CALLBACK(scan) { return ivyc_scan(PRODUCT, in, 1, out, IVYC_SCAN(.checkpoint_every = 2)); }

CALLBACK(tally) {
    out[0] = ivyc_mul(in[0], user);
    return ivyc_assign_dynamic_slice(user, in[1], ivyc_argmin(user, 0), 0);
}

CALLBACK(scan_that_assigns) {
    return ivyc_scan(IVYC_FUNCTION(tally, user, 2, 1), in, 1, out, NULL);
}

CALLBACK(cond_that_assigns) {
    return ivyc_cond(is_below(sum_of(in[0]), 99), IVYC_FUNCTION(tally, user, 2, 1), PRODUCT, in,
                     out);
}

CALLBACK(grow) {
    return ivyc_while_loop(FN(is_small, 1, 1), IVYC_FUNCTION(times_user, in[1], 1, 1), in, 4, out);
}

CALLBACK(choose) { return ivyc_cond(is_below(in[0], 5), PRODUCT, FN(first, 2, 1), in, out); }

CALLBACK(grow_first) {
    ivyc_tensor *factor = ivyc_slice(in[1], "0");
    return factor ? grow(IVYC_LIST(ivyc_slice(in[0], "0"), factor), out, NULL) : ivyc_last_status();
}

CALLBACK(jvp_of_scan) { return ivyc_jvp(FN(scan, 2, 1), in, in, out, out + 1); }

enum { BATCHED = 1, WITH_SLOPES = 2, MOST_OUTPUTS = 4 };

static const struct {
    const char *name;
    ivyc_fn callback;
    int num_outputs;
    unsigned wrappers;
    bool is_quick;
} programs[] = {
    {"vjp", vjp, 3, 0, true},
    {"jvp", jvp, 2, 0, true},
    {"a Jacobian in forward mode", forward_jacobian, 2, 0, false},
    {"a Jacobian in reverse mode", reverse_jacobian, 3, 0, false},
    {"hessian", hessian, 3, 0, false},
    {"vmap with draws", vmap, 1, 0, true},
    {"vmap of external", external, 1, BATCHED, true},
    {"a gradient of recompute", recompute, 1, WITH_SLOPES, true},
    {"a custom gradient", custom, 1, WITH_SLOPES, true},
    {"a scan that assigns", scan_that_assigns, 1, 0, true},
    {"a gradient of a cond that assigns", cond_that_assigns, 1, WITH_SLOPES, false},
    {"a gradient of a scan", scan, 1, WITH_SLOPES, false},
    {"jvp of a scan", jvp_of_scan, 2, 0, false},
    {"a gradient of while_loop", grow_first, 1, WITH_SLOPES, false},
    {"vmap of while_loop", grow, 1, BATCHED, true},
    {"a gradient of vmap of cond", choose, 1, BATCHED | WITH_SLOPES, false},
};

struct attempt {
    ivyc_function plain, mapped, f;
    ivyc_compiled *fn;
    ivyc_tensor *inputs[2], *outputs[MOST_OUTPUTS], *variable;
};

static void set_up(struct attempt *attempt, int program) {
    use_backend(UNPOOLED);
    *attempt = (struct attempt){.inputs = {REALS(1, 3, 8), REALS(2, 3, 4)}};
    attempt->variable = ivyc_variable(attempt->inputs[0]);
    attempt->plain = IVYC_FUNCTION(programs[program].callback, attempt->variable, 2,
                                   programs[program].num_outputs);
    unsigned wrappers = programs[program].wrappers;
    attempt->mapped = wrappers & BATCHED ? batched(&attempt->plain) : attempt->plain;
    attempt->f = wrappers & WITH_SLOPES ? with_slopes(&attempt->mapped) : attempt->mapped;
}

static void restore_variable(void *user) {
    struct attempt *attempt = user;
    if (ivyc_assign(attempt->variable, attempt->inputs[0])) ck_abort_msg("%s", ivyc_last_error());
}

static void observe(void *user, bool acted) {
    const struct attempt *attempt = user;
    see(attempt->variable);
    for (int i = 0; acted && i < attempt->f.num_outputs; i++) see(attempt->outputs[i]);
}

static ivyc_status call_eagerly(void *user) {
    struct attempt *attempt = user;
    return run(DIRECTLY, attempt->f, attempt->inputs, attempt->outputs);
}

static void make_function(void *user) {
    struct attempt *attempt = user;
    attempt->fn = ivyc_compile_fn(attempt->f.fn, attempt->f.user, 2, attempt->f.num_outputs);
}

static ivyc_status call(void *user) {
    struct attempt *attempt = user;
    return ivyc_call(attempt->fn, attempt->inputs, attempt->outputs);
}

static void free_function(void *user) {
    ivyc_compiled_free(((struct attempt *)user)->fn);
    restore_variable(user);
}

#ifdef WITH_OPENBLAS
#define COMPILING_BACKEND "openblas"
#else
#define COMPILING_BACKEND "ref"
#endif

LONG_TEST(an_eager_call_survives, COUNT(programs), !programs[row].is_quick) {
    struct attempt attempt;
    test_backend = "ref";
    set_up(&attempt, row);
    ASSERT_SURVIVES(programs[row].name, NULL, call_eagerly, observe, restore_variable, &attempt,
                    .stride = programs[row].is_quick ? 1 : 5);
    ivyc_free(attempt.variable);
}

LONG_TEST(a_first_call_survives, COUNT(programs), true) {
    struct attempt attempt;
    test_backend = COMPILING_BACKEND;
    set_up(&attempt, row);
    ASSERT_SURVIVES(programs[row].name, make_function, call, observe, free_function, &attempt,
                    .uses_system = true, .stride = programs[row].is_quick ? 11 : 41);
    ivyc_free(attempt.variable);
}

LONG_TEST(a_later_call_survives, COUNT(programs), true) {
    struct attempt attempt;
    test_backend = COMPILING_BACKEND;
    set_up(&attempt, row);
    make_function(&attempt);
    ASSERT_OK(call(&attempt));
    restore_variable(&attempt);
    ASSERT_SURVIVES(programs[row].name, NULL, call, observe, restore_variable, &attempt);
    free_function(&attempt);
    ivyc_free(attempt.variable);
}
