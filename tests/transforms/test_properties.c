/* Each transform, applied to every case of every function, against the same work done without it.
 * A row is a module on a backend. */
#include "tests/transforms/wrappers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEED = 11, LARGEST_JACOBIAN = 1024, BAD_INDEX = 100 };

/* The arguments are the inner function, and then any inputs that have a batch. */
#define WRAP(...) (&(struct wrapper){.subject = s, .inner = __VA_ARGS__})

static void (*property)(const struct subject *s);
static int rarity, num_comparisons;

static void visit(const struct trial *trial) {
    struct subject s;
    if (random_between(1, rarity) > 1 || !subject_open(&s, trial)) return;
    property(&s);
    subject_close(&s);
}

/* Takes one trial in `one_in`. test_compiled_cases.c has the kernels. */
static void check_module(int module, unsigned types, int one_in,
                         void (*check)(const struct subject *s)) {
    setenv("IVYC_CC", "/no/compiler", 1);
    ASSERT_OK(ivyc_set_backend(test_backend));
    property = check;
    rarity = one_in;
    ck_assert_int_gt(each_trial(&modules[module], types, visit), 0);
    fail_if_reported();
}

/* The backends share the rules. So ref takes every case in every type, and openblas every case in
 * floats. The device plugin takes a sample, and so does the GPU, in the last test. A
 * sanitizer's build takes a sample everywhere. */
static void check_row(int row, unsigned types, void (*check)(const struct subject *s)) {
    test_backend = test_backends[row % num_test_backends];
    bool on_ref = strcmp(test_backend, "ref") == 0;
    if (is_on_gpu()) return;
    check_module(row / num_test_backends, on_ref ? types : types & FLOATS,
                 (strcmp(test_backend, "device") == 0 ? 6 : 1) * (SANITIZED ? 7 : 1), check);
    if (on_ref && types == STORED && !SANITIZED) ck_assert_int_gt(num_comparisons, 0);
}

#define PROPERTY_TEST(name, types, check)                                                          \
    LOOP_TEST(name, count_modules() * num_test_backends) { check_row(row, types, check); }

/* A set that is never empty, since the example's number stands in for the operands. */
static unsigned or_number(const struct subject *s, unsigned set) {
    return set ? set : number_bit(s);
}

static unsigned random_set(const struct subject *s) {
    unsigned set = (unsigned)random_bits() & s->tensors;
    return or_number(s, set ? set : s->tensors);
}

/* Both functions must give the same outputs, and leave the variables and the stream alike. */
static void compare_on(const struct subject *s, const char *how, ivyc_tensor *const *inputs,
                       ivyc_function f, ivyc_function reference, bool is_one_call) {
    ivyc_tensor *got[MOST_VALUES], *wanted[MOST_VALUES];
    ivyc_random_state streams[2];
    ivyc_seed(SEED);
    if (call_afresh(s, reference, inputs, wanted) || ivyc_get_random_state(&streams[0]))
        ck_abort_msg("%s: the reference for %s fails: %s", s->trial.key, how, ivyc_last_error());
    ivyc_seed(SEED);
    if (call_afresh(s, f, inputs, got) || ivyc_get_random_state(&streams[1])) {
        report(&s->trial, how, 0, ivyc_last_error());
        return;
    }
    for (int i = 0; i < f.num_outputs + s->num_variables; i++)
        report(&s->trial, how, i,
               difference(got[i], wanted[i], tolerance_for(s, wanted[i], is_one_call)));
    if (streams[0].position != streams[1].position)
        report(&s->trial, how, 0, "the stream of random numbers ends elsewhere");
    num_comparisons++;
}

static void compare(const struct subject *s, const char *what, unsigned outer, unsigned inner,
                    ivyc_function f, ivyc_function reference, bool is_one_call) {
    char how[128];
    ivyc_tensor *inputs[MOST_OPERANDS];
    (void)snprintf(how, sizeof how, "%s of inputs %#x and %#x, output", what, outer, inner);
    ivyc_scope scope = ivyc_scope_begin();
    make_inputs(s, outer, inner, inputs);
    compare_on(s, how, inputs, f, reference, is_one_call);
    ivyc_scope_end(scope);
}

static void check_refusal_to_assign(const struct subject *s) {
    ivyc_tensor *inputs[MOST_OPERANDS], *outputs[MOST_VALUES];
    make_inputs(s, number_bit(s), 0, inputs);
    if (call_afresh(s, vmapped(WRAP(s->f, number_bit(s))), inputs, outputs) != IVYC_ERROR_ARGUMENT)
        report(&s->trial, "vmap", 0, "it may not assign");
    for (int i = 0; i < s->num_variables; i++)
        report(&s->trial, "after a refusal, variable", i,
               bits_problem(s->variables[i], s->initial_values[i]));
}

static void check_mapped(const struct subject *s, unsigned set) {
    struct wrapper *w = WRAP(s->f, set);
    compare(s, "vmap", set, 0, vmapped(w), looped(w), true);
}

static void check_vmap(const struct subject *s) {
    if (s->num_variables > 0) {
        check_refusal_to_assign(s);
    } else if (s->trial.dtype != IVYC_FLOAT32) {
        check_mapped(s, random_set(s));
    } else {
        for (unsigned set = 0; set <= s->tensors; set++)
            if (!(set & ~s->tensors)) check_mapped(s, or_number(s, set));
    }
}

PROPERTY_TEST(vmap_equals_a_loop, STORED, check_vmap)

static void check_short_batches(const struct subject *s) {
    if (s->num_variables > 0) return;
    unsigned set = random_set(s);
    struct wrapper *w = WRAP(s->f, set);
    ivyc_tensor *whole[MOST_OPERANDS], *part[MOST_OPERANDS], *got[MOST_VALUES], *all[MOST_VALUES];
    make_inputs(s, set, 0, whole);
    ivyc_seed(SEED);
    ASSERT_OK(call_directly(looped(w), whole, all));
    for (int size = 0; size <= 1; size++) {
        for (int i = 0; i < s->f.num_inputs; i++)
            part[i] = set >> i & 1 ? ivyc_slice(whole[i], ":%d", size) : whole[i];
        ivyc_seed(SEED);
        bool ran = call_directly(vmapped(w), part, got) == IVYC_OK;
        for (int i = 0; i < s->f.num_outputs; i++)
            report(&s->trial, size ? "one example, output" : "no example, output", i,
                   ran ? difference(got[i], ivyc_slice(all[i], ":%d", size),
                                    tolerance_for(s, all[i], true))
                       : ivyc_last_error());
    }
}

PROPERTY_TEST(a_batch_may_have_one_example_or_none, TYPE(FLOAT32), check_short_batches)

static void check_nested_vmaps(const struct subject *s) {
    if (s->num_variables > 0) return;
    unsigned outer = random_set(s), inner = random_set(s);
    struct wrapper *w = WRAP(s->f, inner);
    compare(s, "vmap of vmap", outer, inner, vmapped(WRAP(vmapped(w), outer)),
            looped(WRAP(looped(w), outer)), true);
}

PROPERTY_TEST(nested_vmaps_equal_nested_loops, TYPE(FLOAT32), check_nested_vmaps)

static void check_vmap_with_derivatives(const struct subject *s) {
    if (!s->is_differentiable || s->num_variables > 0) return;
    unsigned set = random_set(s);
    struct wrapper *w = WRAP(s->f, set), *gradients = WRAP(with_gradients(w), set),
                   *tangents = WRAP(with_tangents(w), set);
    compare(s, "vmap of gradients", set, 0, vmapped(gradients), looped(gradients), false);
    compare(s, "vmap of jvp", set, 0, vmapped(tangents), looped(tangents), false);
    compare(s, "gradients of vmap", set, 0, with_gradients(WRAP(vmapped(w))),
            with_gradients(WRAP(looped(w))), false);
}

PROPERTY_TEST(vmap_equals_a_loop_around_and_inside_derivatives, TYPE(FLOAT64),
              check_vmap_with_derivatives)

static void check_scan(const struct subject *s) {
    unsigned set = random_set(s), outer = random_set(s);
    struct wrapper *w = WRAP(s->f, set);
    w->reverse = random_between(0, 1);
    w->checkpoint_every = random_between(0, 2);
    compare(s, "scan", set, 0, scanned(w), unrolled(w), !s->is_differentiable);
    if (!s->is_differentiable) return;
    compare(s, "gradients of scan", set, 0, with_gradients(WRAP(scanned(w))),
            with_gradients(WRAP(unrolled(w))), false);
    if (s->num_variables > 0) return;
    compare(s, "jvp of scan", set, 0, with_tangents(WRAP(scanned(w))),
            with_tangents(WRAP(unrolled(w))), false);
    compare(s, "vmap of scan", outer, set, vmapped(WRAP(scanned(w), outer)),
            looped(WRAP(unrolled(w), outer)), false);
}

PROPERTY_TEST(scan_equals_its_unrolled_form, STORED, check_scan)

/* The skipped example gets NaN for each float, and an index out of range for each integer. */
static void check_skipping(const struct subject *s) {
    if (s->num_variables > 0 || s->draws || is_scalar(s->results[0])) return;
    unsigned spoiled = random_set(s) & s->tensors, set = spoiled | number_bit(s);
    ivyc_tensor *inputs[MOST_OPERANDS];
    make_inputs(s, set, 0, inputs);
    for (int i = 0; i < s->f.num_inputs; i++)
        if (spoiled >> i & 1)
            inputs[i] = ivyc_set_slice(
                inputs[i], is_float_tensor(inputs[i]) ? ivyc_scalar(NAN) : ivyc_scalar(BAD_INDEX),
                "%d", SKIPPED_EXAMPLE);
    struct wrapper *w = WRAP(s->f);
    ivyc_function f = vmapped(WRAP(skipping_by_cond(w), set)),
                  reference = looped(WRAP(skipping_in_c(w), set));
    compare_on(s, "vmap of cond, output", inputs, f, reference, true);
    if (s->is_differentiable)
        compare_on(s, "gradients of vmap of cond, output", inputs, with_gradients(WRAP(f)),
                   with_gradients(WRAP(reference)), false);
}

PROPERTY_TEST(an_example_that_skips_a_function_has_no_effect, TYPE(FLOAT64), check_skipping)

/* A random tangent or cotangent for each tensor. */
static void make_directions(ivyc_tensor *const *xs, int count, ivyc_tensor **directions) {
    for (int i = 0; i < count; i++)
        directions[i] =
            is_float_tensor(xs[i])
                ? ivyc_to_backend(random_tensor(ivyc_shape(xs[i]), -1, 1, ivyc_get_dtype(xs[i])),
                                  ivyc_get_backend(xs[i]))
                : IVYC_NONE;
}

static ivyc_tensor *inner_product(ivyc_tensor *const *as, ivyc_tensor *const *bs, int count) {
    ivyc_tensor *total = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64);
    for (int i = 0; i < count; i++) {
        if (as[i] == IVYC_NONE) continue;
        ivyc_tensor *terms = ivyc_mul(ivyc_cast(as[i], IVYC_FLOAT64), bs[i]);
        total = ivyc_add(
            total, ivyc_to_backend(ivyc_reduce_sum(terms, IVYC_ALL_AXES, false), test_backend));
    }
    return total;
}

/* Directions v for the inputs and u for the outputs. */
struct directions {
    const struct subject *subject;
    ivyc_tensor *inputs[MOST_OPERANDS], *v[MOST_OPERANDS], *u[MOST_RESULTS];
};

/* u . f(inputs + t v), whose slope at 0 is what each mode must give. */
static ivyc_tensor *along_line(ivyc_tensor *const *t, void *user) {
    const struct directions *d = user;
    ivyc_function f = d->subject->f;
    ivyc_tensor *moved[MOST_OPERANDS], *outputs[MOST_RESULTS];
    for (int i = 0; i < f.num_inputs; i++)
        moved[i] =
            d->v[i] == IVYC_NONE ? d->inputs[i] : ivyc_add(d->inputs[i], ivyc_mul(d->v[i], t[0]));
    return call_directly(f, moved, outputs) ? NULL : inner_product(d->u, outputs, f.num_outputs);
}

static ivyc_tensor *by_jvp(const struct directions *d, ivyc_tensor **outputs) {
    ivyc_function f = d->subject->f;
    ivyc_tensor *rates[MOST_RESULTS];
    return ivyc_jvp(f, d->inputs, d->v, outputs, rates) ? NULL
                                                        : inner_product(d->u, rates, f.num_outputs);
}

static ivyc_tensor *by_vjp(const struct directions *d, ivyc_tensor **outputs) {
    ivyc_function f = d->subject->f;
    ivyc_tensor *grads[MOST_OPERANDS];
    return ivyc_vjp(f, d->inputs, d->u, outputs, grads) ? NULL
                                                        : inner_product(d->v, grads, f.num_inputs);
}

static ivyc_tensor *by_jacobian(const struct directions *d, ivyc_tensor **outputs) {
    ivyc_function f = d->subject->f;
    int64_t by[MOST_OPERANDS];
    int count = 0;
    for (int i = 0; i < f.num_inputs; i++)
        if (d->v[i] != IVYC_NONE) by[count++] = i;
    ivyc_tensor *blocks[MOST_RESULTS * MOST_OPERANDS],
        *outer[MOST_RESULTS * MOST_OPERANDS] = {NULL};
    if (ivyc_jacobian(f, d->inputs, (ivyc_ints){by, count}, outputs, blocks)) return NULL;
    for (int block = 0; block < f.num_outputs * count; block++) {
        ivyc_tensor *u = d->u[block / count], *v = d->v[by[block % count]];
        for (int axis = 0; u != IVYC_NONE && axis < ivyc_get_num_dims(v); axis++)
            u = ivyc_expand_dims(u, -1);
        outer[block] = u == IVYC_NONE ? u : ivyc_mul(ivyc_to_backend(u, test_backend), v);
        if (u == IVYC_NONE) continue;
        report(&d->subject->trial, "Jacobian block", block,
               shape_problem(blocks[block], ivyc_shape(outer[block])));
        blocks[block] = ivyc_to_backend(blocks[block], test_backend);
    }
    return inner_product(outer, blocks, f.num_outputs * count);
}

static void check_mode(const struct directions *d, const char *name, const ivyc_tensor *slope,
                       ivyc_tensor *(*mode)(const struct directions *, ivyc_tensor **)) {
    const struct subject *s = d->subject;
    ivyc_tensor *got[MOST_RESULTS], *wanted[MOST_RESULTS];
    ivyc_seed(SEED);
    ASSERT_OK(call_directly(s->f, d->inputs, wanted));
    ivyc_seed(SEED);
    ivyc_tensor *product = mode(d, got);
    report(&s->trial, name, -1, difference(product, slope, tolerance_for(s, slope, false)));
    for (int i = 0; product && i < s->f.num_outputs; i++)
        report(&s->trial, name, i,
               difference(got[i], wanted[i], tolerance_for(s, wanted[i], true)));
}

static int64_t count_elements(ivyc_tensor *const *xs, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) total += ivyc_size(xs[i]);
    return total;
}

static void check_modes(const struct subject *s) {
    if (!s->is_differentiable || s->num_variables > 0) return;
    struct directions d = {.subject = s};
    ivyc_tensor *t = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64), *slope;
    make_inputs(s, 0, 0, d.inputs);
    make_directions(d.inputs, s->f.num_inputs, d.v);
    make_directions(s->results, s->f.num_outputs, d.u);
    ivyc_seed(SEED);
    ASSERT_OK(ivyc_execute_with_gradients(along_line, &d, &t, 1, NULL, &slope));
    check_mode(&d, "jvp, output", slope, by_jvp);
    check_mode(&d, "vjp, output", slope, by_vjp);
    if (count_elements(d.inputs, s->f.num_inputs) <= LARGEST_JACOBIAN)
        check_mode(&d, "jacobian, output", slope, by_jacobian);
}

PROPERTY_TEST(jvp_and_vjp_are_adjoint_and_match_the_jacobian, TYPE(FLOAT64), check_modes)

#ifdef WITH_OPENCL
static void check_any(const struct subject *s) {
    static void (*const checks[])(const struct subject *) = {
        check_vmap, check_vmap_with_derivatives, check_scan, check_skipping, check_modes};
    checks[random_between(0, COUNT(checks) - 1)](s);
}

LONG_TEST(the_properties_hold_on_a_gpu, 1, true) {
    test_backend = "opencl";
    for (int module = 0; module < count_modules(); module++)
        check_module(module, TYPE(FLOAT64), getenv("ALL_COMPILED") ? 1 : 16, check_any);
    ck_assert_int_gt(num_comparisons, 0);
}
#endif
