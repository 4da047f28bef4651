/* The conformance cases, short of memory. ALL_FAULTS=1 takes far more of them, for minutes. */
#include "tests/faults/allocator.h"
#include "tests/faults/sweep.h"
#include "tools/verify/plan.h"
#include "tools/verify/run.h"

#include <stdlib.h>
#include <string.h>

struct attempt {
    const struct check *check;
    struct check_run run;
    bool has_variables;
    int num_results;
};

static void build(struct attempt *attempt) {
    attempt->run = (struct check_run){.check = attempt->check, .backend = test_backend};
    if (build_arguments(&attempt->run) != IVYC_OK) ck_abort_msg("%s", ivyc_last_error());
}

/* Arguments that cannot change are built once, for all attempts. */
static void prepare(void *user) {
    struct attempt *attempt = user;
    if (attempt->has_variables) build(attempt);
}

static ivyc_status act(void *user) {
    struct attempt *attempt = user;
    switch (attempt->check->form) {
    case GRADIENTS: return run_gradients(&attempt->run);
    case COMPILED: return run_compiled(&attempt->run, attempt->num_results, 1);
    default: return run_eagerly(&attempt->run);
    }
}

static void observe(void *user, bool acted) {
    const struct check_run *run = &((struct attempt *)user)->run;
    for (int i = 0; i < run->num_tensors; i++)
        if (run->is_variable[i]) see(run->arguments.tensors[i]);
    for (int i = 0; acted && i < run->num_results; i++) {
        see(run->results[i]);
        if (is_variable(run->results[i])) ivyc_free(run->results[i]);
    }
}

static void tidy(void *user) {
    struct attempt *attempt = user;
    struct arguments *a = &attempt->run.arguments;
    ivyc_compiled_free(a->compiled);
    free(a->buffer);
    a->compiled = NULL;
    a->buffer = NULL;
    if (attempt->has_variables) arguments_free(a);
}

static int count_results(struct attempt *attempt) {
    ivyc_scope scope = ivyc_scope_begin();
    build(attempt);
    int count = run_eagerly(&attempt->run) == IVYC_OK ? attempt->run.num_results : 1;
    arguments_free(&attempt->run.arguments);
    ivyc_scope_end(scope);
    return count;
}

/* These allocate much. test_transforms.c has the transforms too, and the others do nearly all of it
 * inside functions that have cases of their own. */
static bool is_long(const struct check *check) {
    static const char *const names[] = {"transforms", "geometry", "matrix_exp", "lstsq", "slogdet"};
    for (int i = 0; i < COUNT(names) && check->module; i++)
        if (strcmp(check->module->name, names[i]) == 0 ||
            strcmp(check->function->name, names[i]) == 0)
            return true;
    return false;
}

static long total_errors;

static void sweep_check(const struct check *check, const char *name) {
    struct attempt attempt = {
        check, .has_variables = memchr(check->arguments, 'v', strcspn(check->arguments, "|'"))};
    /* An assignment inside the callback stands, whatever becomes of the gradient. */
    if (attempt.has_variables && check->form == GRADIENTS) return;
    if (check->form == COMPILED) attempt.num_results = count_results(&attempt);
    uint64_t before_arguments = mark_blocks();
    if (!attempt.has_variables) build(&attempt);
    uint64_t after_arguments = mark_blocks();
    ASSERT_FINE(
        sweep(&(struct scenario){name, prepare, act, observe, tidy, &attempt,
                                 .refusal = check->refusal, .stride = is_long(check) ? 19 : 1}));
    if (!attempt.has_variables) arguments_free(&attempt.run.arguments);
    ck_assert_msg(block_held(before_arguments, after_arguments) < 0, "%s holds on to an argument",
                  name);
    total_errors += sweep_errors;
}

static bool is_exhaustive(void) { return getenv("ALL_FAULTS") != NULL; }

static void start(void) {
    /* Functions are planned, and then replayed: a compiler for each would take too long. */
    setenv("IVYC_CC", "/no/compiler", 1);
    use_backend(UNPOOLED);
}

/* Each case gets one type and layout, and successive cases get different ones. Work grows as the
 * square of the allocations, so the longer forms get fewer cases. */
static bool is_sampled(const struct check *check) {
    int number = 0;
    for (const char *text = check->function->cases; text && text != check->arguments;
         text = next_case(text))
        number++;
    unsigned types = check->function->types;
    if (types & FLOATS) types &= FLOATS;
    int place = __builtin_popcount(types & ((1U << check->dtype) - 1));
    bool on_ref = strcmp(test_backend, "ref") == 0;
    if (check->form == VALUES && is_exhaustive()) return true;
    if (check->form != VALUES && strcmp(test_backend, "device") == 0) return false;
    if (check->form == COMPILED && (on_ref || !is_exhaustive())) return !on_ref;
    if (check->form == GRADIENTS && number != (on_ref ? 1 : 2) && !is_exhaustive()) return false;
    return types & 1U << check->dtype && place == number / 2 % __builtin_popcount(types) &&
           (check->form == COMPILED || check->layout == (number % 2 ? DENSE : STRIDED));
}

static void visit(const struct check *check, const char *name, void *module) {
    if (check->module == module && is_sampled(check)) sweep_check(check, name);
}

enum { MODULES = 13 };

SWEEP_TEST(every_case_survives, MODULES) {
    ck_assert_ptr_null(modules[MODULES].name);
    if (strcmp(test_backend, "device") == 0 && !is_exhaustive()) return;
    start();
    visit_checks(&(struct selection){.all_compiled = is_exhaustive()}, visit,
                 (void *)&modules[row]);
    ck_assert_int_gt(total_errors, 0);
}

/* Values that a call reads back in order to refuse them. */
static const struct {
    const char *function, *arguments;
    ivyc_status refusal;
} checked_values[] = {
    {"cross_entropy", "x[2,4] i[2]:-1:-1", IVYC_ERROR_INDEX},
    {"multinomial", "x[5]:-1:1 20 1", IVYC_ERROR_ARGUMENT},
};

static const struct function *function_named(const char *name) {
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            if (strcmp(function->name, name) == 0) return function;
    abort();
}

SWEEP_TEST(a_shortage_skips_no_check, COUNT(checked_values)) {
    start();
    sweep_check(&(struct check){.function = function_named(checked_values[row].function),
                                .arguments = checked_values[row].arguments,
                                .dtype = IVYC_FLOAT32,
                                .refusal = checked_values[row].refusal},
                checked_values[row].function);
}

/* Each is long enough for two threads, and for the slot's blocks and packing. */
static const struct {
    const char *function, *arguments;
} large_cases[] = {
    {"add", "x[300,400] x[300,400]"},
    {"reduce_sum", "x[300,2000] (0) 0"},
    {"reduce_var", "x[300,400] (1) 0"},
    {"matmul", "x[150,160] x[160,170]"},
    {"matmul", "x[8,64,64] x[8,64,64]"},
    {"sort", "x[8,1500] 1"},
    {"argsort", "x[20000] 0"},
    {"argsort", "x[8,1500] 1"},
    {"top_k", "x[16,3000] 9 1"},
    {"gather", "x[500,64] i[4000]:0:500 0"},
    {"scatter_flat", "i[60000]:0:999 x[60000] 999 0"},
    {"indices_where", "b[200,300]"},
    {"one_hot", "i[200,20]:0:200 200"},
    {"softmax", "x[300,400] -1"},
    {"layer_norm", "x[300,400] (-1) x[400] x[400] 1e-5"},
    {"batch_norm", "x[300,400] x[400] x[400]:1:2 x[400] x[400] 0 -1"},
    {"scaled_dot_product_attention", "x[4,96,32] x[4,96,32] x[4,96,32] none"},
    {"conv2d", "x[4,16,16,16] x[3,3,16,40] 1"},
    {"depthwise_conv2d", "x[2,24,24,32] x[5,5,32] 1"},
    {"max_pool", "x[8,32,32,32] (3) (1)"},
    {"resize", "x[64,64,3] 160 160 1"},
    {"bilinear_resample", "x[32,32,3] x[9000,2]:0:31"},
    {"cross", "x[30000,3] x[30000,3]"},
    {"inv", "w[4000,2,2]"},
    {"solve", "w[70,70] x[70,3]"},
    {"svd", "w[40,33]"},
    {"qr", "w[140,130]"},
    {"eigh", "p[40,40]"},
    {"solve_tridiagonal", "x[99,50]:-1:1 x[99,50]:3:5 x[99,50]:-1:1 x[99,50]"},
};

SWEEP_TEST(large_operands_survive, COUNT(large_cases)) {
    if (strcmp(test_backend, "openblas") != 0) return;
    start();
    struct check check = {.function = function_named(large_cases[row].function),
                          .arguments = large_cases[row].arguments,
                          .dtype = IVYC_FLOAT32};
    for (check.layout = DENSE; check.layout <= STRIDED; check.layout++)
        sweep_check(&check, check.function->name);
    check.layout = DENSE;
    check.form = GRADIENTS;
    if (is_exhaustive() ? !(check.function->traits & NO_GRADIENT)
                        : strstr(check.function->name, "conv") != NULL)
        sweep_check(&check, check.function->name);
    ck_assert_int_gt(total_errors, 0);
}
