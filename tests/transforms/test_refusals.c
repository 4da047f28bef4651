/* Bad input. Each refusal names the transform, the input at fault and the cause, whether the call
 * is eager or traced. It changes no variable, and leaks nothing, even when memory is short too. */
#include "tests/faults/sweep.h"
#include "tests/transforms/helpers.h"

#define SHAPE IVYC_ERROR_SHAPE
#define DTYPE IVYC_ERROR_DTYPE
#define ARGUMENT IVYC_ERROR_ARGUMENT
#define UNSUPPORTED IVYC_ERROR_UNSUPPORTED

/* The operands of every refusal. */
#define TRIPLE in[0]   /* (3) */
#define PAIR in[1]     /* (2) */
#define ROWS in[2]     /* (4, 3) */
#define SINGLE in[3]   /* () */
#define INTEGERS in[4] /* (3), int64 */
#define YES in[5]      /* (), bool */
enum { OPERANDS = 6, MOST_RESULTS = 8 };

static ivyc_tensor *variable;

struct attempt {
    ivyc_fn call;
    ivyc_tensor *operands[OPERANDS];
};

static ivyc_status make_call(ivyc_tensor *const *in, UNUSED ivyc_tensor **out, void *attempt) {
    ivyc_tensor *results[MOST_RESULTS];
    return ((struct attempt *)attempt)->call(in, results, NULL);
}

static ivyc_status act(void *attempt) {
    return make_call(((struct attempt *)attempt)->operands, NULL, attempt);
}

static void observe(UNUSED void *attempt, UNUSED bool acted) { see(variable); }

static void check_refusal(ivyc_fn call, ivyc_status status, const char *const *texts) {
    test_backend = "ref";
    use_backend(UNPOOLED);
    struct attempt attempt = {call,
                              {REALS(1, 2, 3), REALS(4, 5), counting(IVYC_INTS(4, 3), IVYC_FLOAT64),
                               NUMBER(6), INDICES(0, 1, 2), TRUTH(1)}};
    variable = ivyc_variable(REALS(7, 8, 9));
    for (enum way way = DIRECTLY; way <= COMPILED; way++) {
        ASSERT_FAILS(
            run(way, IVYC_FUNCTION(make_call, &attempt, OPERANDS, 0), attempt.operands, NULL),
            status, "");
        for (const char *const *text = texts; *text; text++) ASSERT_ERROR(status, *text);
        ASSERT_VALUES(variable, 7, 8, 9);
    }
    ASSERT_FINE(sweep(&(struct scenario){"the refusal", .act = act, .observe = observe,
                                         .user = &attempt, .refusal = status}));
    ivyc_free(variable);
}

/* The last arguments are parts of the message. */
#define REFUSAL(name, call, status, ...)                                                           \
    CALLBACK(name##_call) { return call; }                                                         \
    TEST(name) { check_refusal(name##_call, status, (const char *const[]){__VA_ARGS__, NULL}); }

static ivyc_tensor *after_assigning(ivyc_tensor *x) {
    return ivyc_assign(variable, ivyc_neg(variable)) == IVYC_OK ? x : NULL;
}

static ivyc_tensor *after_reading(ivyc_tensor *x) { return isnan(ivyc_item(sum_of(x))) ? NULL : x; }

static ivyc_tensor *drawn_like(const ivyc_tensor *x) {
    return ivyc_random_uniform(0, 1, ivyc_shape(x), IVYC_FLOAT64);
}

/* clang-format off */
FORMULA(same, in[0])
FORMULA(both, in[0], in[1])
FORMULA(repeated, in[0], in[0])
FORMULA(total, sum_of(in[0]))
FORMULA(truth, is_below(sum_of(in[0]), 99))
FORMULA(truths, is_below(in[0], 99))
FORMULA(place_of_largest, ivyc_argmax(in[0], 0))
FORMULA(second_shortened, after_assigning(in[0]), ivyc_slice(in[1], "1:"))
FORMULA(second_narrowed, after_assigning(in[0]), ivyc_cast(in[1], IVYC_FLOAT32))
FORMULA(second_absent, in[0], IVYC_NONE)
FORMULA(assigning, after_assigning(in[0]))
FORMULA(assigning_total, after_assigning(sum_of(in[0])))
FORMULA(assigning_truth, after_assigning(is_below(sum_of(in[0]), 99)))
FORMULA(reading, after_reading(in[0]))
FORMULA(drawing, drawn_like(in[0]))
FORMULA(drawing_truth, is_below(sum_of(drawn_like(in[0])), 99))
FORMULA(times_user, ivyc_mul(in[0], user))
FORMULA(cotangent, in[2])
FORMULA(cotangent_times_user, ivyc_mul(in[2], user))
FORMULA(cotangent_squared, ivyc_square(in[2]))
FORMULA(cotangent_shortened, ivyc_slice(in[2], "1:"))
FORMULA(cotangent_narrowed, ivyc_cast(in[2], IVYC_FLOAT32))
FORMULA(doubled, times(in[0], 2))
/* clang-format on */

CALLBACK(forgetting) {
    out[0] = in[0];
    return IVYC_OK;
}

#define SAME FN(same, 1, 1)
#define BOTH FN(both, 2, 2)
#define TWO IVYC_LIST(TRIPLE, PAIR)
#define ONE IVYC_LIST(TRIPLE)
#define TWICE IVYC_SCAN(.length = 2)

/* clang-format off */
REFUSAL(no_callback, ivyc_recompute(FN(NULL, 1, 1), ONE, out), ARGUMENT, "recompute: ", "callback", "NULL")
REFUSAL(a_negative_count, ivyc_vmap(FN(same, -1, 1), ONE, IVYC_INTS(0), out), ARGUMENT, "vmap: ", "-1 inputs")
REFUSAL(no_inputs, ivyc_vjp(SAME, NULL, in, out, NULL), ARGUMENT, "vjp: ", "`inputs` is NULL")
REFUSAL(an_absent_input, ivyc_scan(BOTH, IVYC_LIST(TRIPLE, IVYC_NONE), 2, out, TWICE), ARGUMENT,
        "scan: ", "inputs[1] is IVYC_NONE")
REFUSAL(an_absent_output, ivyc_vmap(FN(second_absent, 1, 2), ONE, IVYC_INTS(0), out), ARGUMENT,
        "vmap: ", "output 1", "IVYC_NONE")
REFUSAL(an_output_left_unset, ivyc_recompute(FN(forgetting, 1, 2), ONE, out), ARGUMENT, "recompute: ", "output 1")

REFUSAL(a_cotangent_of_another_shape, ivyc_vjp(BOTH, TWO, IVYC_LIST(TRIPLE, TRIPLE), out, out + 2), SHAPE,
        "vjp: ", "cotangent", " 1 ", "(3)", "(2)")
REFUSAL(a_cotangent_of_an_integer, ivyc_vjp(FN(place_of_largest, 1, 1), ONE, IVYC_LIST(SINGLE), out, out + 1),
        DTYPE, "vjp: ", "output 0 is int64", "IVYC_NONE")
REFUSAL(a_bad_cotangent_after_an_assignment, ivyc_vjp(FN(assigning, 1, 1), ONE, IVYC_LIST(PAIR), out, out + 1),
        SHAPE, "vjp: ", "cotangent", "(2)")
REFUSAL(no_cotangents, ivyc_vjp(SAME, ONE, NULL, out, out + 1), ARGUMENT, "vjp: ", "`cotangents` is NULL")
REFUSAL(a_tangent_of_another_shape, ivyc_jvp(BOTH, TWO, IVYC_LIST(TRIPLE, TRIPLE), out, out + 2), SHAPE,
        "jvp: ", "tangent", " 1 ", "(3)", "(2)")
REFUSAL(a_tangent_of_another_type, ivyc_jvp(SAME, ONE, IVYC_LIST(INTEGERS), out, out + 1), DTYPE,
        "jvp: ", "tangent", " 0 ", "int64", "float64")
REFUSAL(a_tangent_of_an_integer, ivyc_jvp(BOTH, IVYC_LIST(TRIPLE, INTEGERS), IVYC_LIST(TRIPLE, TRIPLE), out, out + 2),
        DTYPE, "jvp: ", "input 1 is int64", "IVYC_NONE")

REFUSAL(by_too_large, ivyc_jacobian(BOTH, TWO, IVYC_INTS(0, 2), NULL, out), ARGUMENT,
        "jacobian: ", "by[1] is 2", "2 inputs")
REFUSAL(by_negative, ivyc_hessian(FN(total, 2, 1), TWO, IVYC_INTS(-3), NULL, NULL, out), ARGUMENT,
        "hessian: ", "by[0] is -3")
REFUSAL(by_beyond_32_bits, ivyc_jacobian(BOTH, TWO, IVYC_INTS(INT64_C(1) << 32), NULL, out), ARGUMENT,
        "by[0] is 4294967296")
REFUSAL(by_repeated, ivyc_jacobian(BOTH, TWO, IVYC_INTS(1, 1), NULL, out), ARGUMENT, "jacobian: ", "input 1 twice")
REFUSAL(by_all_axes, ivyc_jacobian(BOTH, TWO, IVYC_ALL_AXES, NULL, out), ARGUMENT, "jacobian: ", "`by`")
REFUSAL(by_an_integer, ivyc_jacobian(BOTH, IVYC_LIST(TRIPLE, INTEGERS), IVYC_INTS(1), NULL, out), DTYPE,
        "jacobian: ", "input 1", "int64")
REFUSAL(a_hessian_of_two_outputs, ivyc_hessian(BOTH, TWO, IVYC_INTS(0), NULL, NULL, out), ARGUMENT,
        "hessian: ", "2 outputs")
REFUSAL(a_hessian_of_a_vector, ivyc_hessian(SAME, ONE, IVYC_INTS(0), NULL, NULL, out), SHAPE,
        "hessian: ", "(3)", "one element")
REFUSAL(a_hessian_of_an_integer, ivyc_hessian(FN(place_of_largest, 1, 1), ONE, IVYC_INTS(0), NULL, NULL, out),
        DTYPE, "hessian: ", "int64")

REFUSAL(batches_of_unequal_length, ivyc_vmap(FN(both, 3, 2), IVYC_LIST(PAIR, TRIPLE, ROWS), IVYC_INTS(1, 2), out),
        SHAPE, "vmap: ", "input 1 has shape (3)", "input 2 has shape (4, 3)")
REFUSAL(a_batch_with_no_axis, ivyc_vmap(BOTH, IVYC_LIST(TRIPLE, SINGLE), IVYC_INTS(0, 1), out), SHAPE,
        "vmap: ", "input 1", "rank 0")
REFUSAL(mapped_too_large, ivyc_vmap(BOTH, TWO, IVYC_INTS(2), out), ARGUMENT, "vmap: ", "mapped[0] is 2")
REFUSAL(mapped_repeated, ivyc_vmap(BOTH, TWO, IVYC_INTS(0, 0), out), ARGUMENT, "vmap: ", "input 0 twice")
REFUSAL(mapped_empty, ivyc_vmap(BOTH, TWO, IVYC_RANK0, out), ARGUMENT, "vmap: ", "`mapped` is empty")

REFUSAL(a_scan_that_changes_a_shape, ivyc_scan(FN(second_shortened, 2, 2), TWO, 2, out, TWICE), SHAPE,
        "scan: ", "carried", " 1 ", "(2)", "(1)")
REFUSAL(a_scan_that_changes_a_type, ivyc_scan(FN(second_narrowed, 2, 2), TWO, 2, out, TWICE), DTYPE,
        "scan: ", "carried", " 1 ", "float64", "float32")
REFUSAL(a_scan_of_no_steps_that_changes_a_shape,
        ivyc_scan(FN(second_shortened, 2, 2), TWO, 2, out, IVYC_SCAN(.length = 0)), SHAPE, "scan: ", " 1 ", "(1)")
REFUSAL(slices_of_unequal_length, ivyc_scan(FN(both, 3, 2), IVYC_LIST(PAIR, TRIPLE, ROWS), 1, out, NULL), SHAPE,
        "scan: ", "input 1 has shape (3)", "input 2 has shape (4, 3)")
REFUSAL(slices_unlike_the_length, ivyc_scan(BOTH, IVYC_LIST(PAIR, ROWS), 1, out, TWICE), SHAPE,
        "scan: ", "input 1 has shape (4, 3)", "`length` is 2")
REFUSAL(a_slice_with_no_axis, ivyc_scan(BOTH, IVYC_LIST(PAIR, SINGLE), 1, out, NULL), SHAPE,
        "scan: ", "input 1", "rank 0")
REFUSAL(no_length, ivyc_scan(BOTH, TWO, 2, out, NULL), ARGUMENT, "scan: ", "`length`")
REFUSAL(a_negative_length, ivyc_scan(BOTH, TWO, 2, out, IVYC_SCAN(.length = -2)), ARGUMENT, "scan: ", "`length` is -2")
REFUSAL(a_negative_spacing, ivyc_scan(BOTH, TWO, 1, out, IVYC_SCAN(.checkpoint_every = -1)), ARGUMENT,
        "scan: ", "`checkpoint_every` is -1")
REFUSAL(options_with_no_size, ivyc_scan(BOTH, TWO, 1, out, &(ivyc_scan_options){0}), ARGUMENT, "scan: ", "size")
REFUSAL(too_many_carried, ivyc_scan(FN(same, 2, 1), TWO, 2, out, TWICE), ARGUMENT, "scan: ", "num_carried is 2", "1 output")
REFUSAL(too_few_carried, ivyc_scan(BOTH, TWO, -1, out, TWICE), ARGUMENT, "scan: ", "num_carried is -1")

REFUSAL(a_loop_that_changes_a_shape, ivyc_while_loop(FN(truth, 2, 1), FN(second_shortened, 2, 2), TWO, 9, out), SHAPE,
        "while_loop: ", "carried", " 1 ", "(2)", "(1)")
REFUSAL(a_loop_that_changes_a_type, ivyc_while_loop(FN(truth, 2, 1), FN(second_narrowed, 2, 2), TWO, 9, out), DTYPE,
        "while_loop: ", "carried", " 1 ", "float64", "float32")
REFUSAL(a_body_that_drops_a_value, ivyc_while_loop(FN(truth, 2, 1), FN(same, 2, 1), TWO, 9, out), ARGUMENT,
        "while_loop: ", "2 inputs and 1 output")
REFUSAL(a_test_of_other_inputs, ivyc_while_loop(FN(truth, 1, 1), BOTH, TWO, 9, out), ARGUMENT,
        "while_loop: ", "the test has 1 input")
REFUSAL(a_test_of_many_answers, ivyc_while_loop(FN(truths, 1, 1), FN(assigning, 1, 1), ONE, 9, out), SHAPE,
        "while_loop: ", "test", "(3)", "one element")
REFUSAL(a_negative_limit, ivyc_while_loop(FN(truth, 1, 1), SAME, ONE, -1, out), ARGUMENT, "while_loop: ", "most_steps is -1")

REFUSAL(branches_of_other_shapes, ivyc_cond(YES, FN(second_shortened, 2, 2), BOTH, TWO, out), SHAPE,
        "cond: ", "output 1", "(1)", "(2)", "if_true", "if_false")
REFUSAL(branches_of_other_types, ivyc_cond(YES, BOTH, FN(second_narrowed, 2, 2), TWO, out), DTYPE,
        "cond: ", "output 1", "float64", "float32")
REFUSAL(branches_of_other_counts, ivyc_cond(YES, BOTH, FN(same, 2, 1), TWO, out), ARGUMENT,
        "cond: ", "2 outputs", "if_false")
REFUSAL(a_condition_of_many_answers, ivyc_cond(is_below(TRIPLE, 2), SAME, SAME, ONE, out), SHAPE,
        "cond: ", "condition", "(3)", "one element")

REFUSAL(a_draw_in_a_loop, ivyc_while_loop(FN(truth, 1, 1), FN(drawing, 1, 1), ONE, 9, out), ARGUMENT, "random", "while_loop")
REFUSAL(a_draw_in_a_test, ivyc_while_loop(FN(drawing_truth, 1, 1), SAME, ONE, 9, out), ARGUMENT, "random", "while_loop")
REFUSAL(a_draw_in_the_other_branch, ivyc_cond(YES, SAME, FN(drawing, 1, 1), ONE, out), ARGUMENT, "random", "cond")

REFUSAL(assigning_in_vmap, ivyc_vmap(FN(assigning, 1, 1), ONE, IVYC_INTS(0), out), ARGUMENT, "variable of shape (3)", "vmap")
REFUSAL(assigning_in_jvp, ivyc_jvp(FN(assigning, 1, 1), ONE, ONE, out, out + 1), ARGUMENT, "variable of shape (3)", "jvp")
REFUSAL(assigning_in_jacobian, ivyc_jacobian(FN(assigning_total, 1, 1), ONE, IVYC_INTS(0), NULL, out), ARGUMENT,
        "variable of shape (3)", "jacobian")
REFUSAL(assigning_in_hessian, ivyc_hessian(FN(assigning_total, 1, 1), ONE, IVYC_INTS(0), NULL, NULL, out), ARGUMENT,
        "variable of shape (3)", "hessian")
REFUSAL(assigning_in_recompute, ivyc_recompute(FN(assigning, 1, 1), ONE, out), ARGUMENT, "variable of shape (3)", "recompute")
REFUSAL(assigning_in_a_test, ivyc_while_loop(FN(assigning_truth, 1, 1), SAME, ONE, 9, out), ARGUMENT,
        "variable of shape (3)", "test")
REFUSAL(assigning_in_forward, ivyc_custom_gradient(FN(assigning, 1, 1), FN(cotangent, 3, 1), ONE, out), ARGUMENT,
        "variable of shape (3)", "custom")
REFUSAL(assigning_in_external, ivyc_external(FN(assigning, 1, 1), ONE, ONE, out), ARGUMENT, "variable", "external")

REFUSAL(reading_in_vmap, ivyc_vmap(FN(reading, 1, 1), ONE, IVYC_INTS(0), out), ARGUMENT, "value", "ivyc_external")
REFUSAL(reading_in_a_body, ivyc_scan(FN(reading, 1, 1), ONE, 1, out, TWICE), ARGUMENT, "value", "ivyc_external")

REFUSAL(a_rule_of_other_counts, ivyc_custom_gradient(SAME, FN(same, 2, 1), ONE, out), ARGUMENT,
        "custom_gradient: ", "backward has 2 inputs", "must have 3")
REFUSAL(an_external_output_of_another_shape, ivyc_external(BOTH, TWO, IVYC_LIST(TRIPLE, ROWS), out), SHAPE,
        "external", "output 1", "(2)", "(4, 3)")
REFUSAL(an_external_output_of_another_type, ivyc_external(SAME, ONE, IVYC_LIST(INTEGERS), out), DTYPE,
        "external", "output 0", "float64", "int64")
REFUSAL(an_external_output_left_unset, ivyc_external(FN(forgetting, 2, 2), TWO, TWO, out), ARGUMENT, "left output 1 NULL")
REFUSAL(no_likenesses, ivyc_external(SAME, ONE, NULL, out), ARGUMENT, "external: ", "`like` is NULL")
/* clang-format on */

/* These go wrong only inside another transform. */
CALLBACK(scan_of_user) { return ivyc_scan(*(ivyc_function *)user, in, 1, out, TWICE); }
CALLBACK(with_rule) { return ivyc_custom_gradient(SAME, *(ivyc_function *)user, in, out); }
CALLBACK(outside) { return ivyc_external(SAME, in, in, out); }

CALLBACK(capturing_forward) {
    return ivyc_custom_gradient(IVYC_FUNCTION(times_user, in[0], 1, 1), FN(cotangent, 3, 1), in,
                                out);
}

CALLBACK(cotangent_in_a_loop) {
    return ivyc_while_loop(FN(truth, 1, 1), FN(doubled, 1, 1), &in[2], 3, out);
}

CALLBACK(seeding) {
    ivyc_seed(1);
    return drawing(in, out, NULL);
}

static ivyc_tensor *of_rank(const ivyc_tensor *x, int rank) {
    while (x && ivyc_get_num_dims(x) < rank) x = ivyc_expand_dims(x, 0);
    return (ivyc_tensor *)x;
}

FORMULA(of_rank_16, of_rank(in[0], 16))

static ivyc_tensor *total_of_assigning_scan(ivyc_tensor *const *xs, UNUSED void *user) {
    ivyc_tensor *y;
    return scan_of_user(xs, &y, &FN(assigning, 1, 1)) == IVYC_OK ? sum_of(y) : NULL;
}

#define SCAN_OF(callback) IVYC_FUNCTION(scan_of_user, &FN(callback, 1, 1), 1, 1)
#define RULED_BY(callback, user)                                                                   \
    IVYC_FUNCTION(with_rule, &IVYC_FUNCTION(callback, user, 3, 1), 1, 1)
#define REVERSE(f) ivyc_vjp(f, ONE, ONE, out, out + 1)
#define FORWARD(f) ivyc_jvp(f, ONE, ONE, out, out + 1)

/* clang-format off */
REFUSAL(a_draw_in_a_scan_in_a_branch, ivyc_cond(YES, SCAN_OF(drawing), SAME, ONE, out), ARGUMENT, "random", "cond")
REFUSAL(assigning_in_a_scan_in_vmap, ivyc_vmap(SCAN_OF(assigning), ONE, IVYC_INTS(0), out), ARGUMENT,
        "variable of shape (3)", "vmap")
REFUSAL(seeding_in_a_body, ivyc_scan(FN(seeding, 1, 1), ONE, 1, out, TWICE), ARGUMENT, "random state", "scan")
REFUSAL(a_batch_over_the_highest_rank, ivyc_vmap(FN(of_rank_16, 1, 1), ONE, IVYC_INTS(0), out), SHAPE, "vmap: ", "16")
REFUSAL(a_stack_over_the_highest_rank, ivyc_scan(FN(of_rank_16, 1, 1), ONE, 0, out, NULL), SHAPE, "scan: ", "16")
REFUSAL(a_jacobian_over_the_highest_rank, ivyc_jacobian(SAME, IVYC_LIST(of_rank(TRIPLE, 9)), IVYC_INTS(0), NULL, out),
        SHAPE, "jacobian: ", "16")
REFUSAL(a_stack_too_large, ivyc_scan(FN(repeated, 1, 2), ONE, 1, out, IVYC_SCAN(.length = INT64_MAX)), SHAPE, "scan: ")
REFUSAL(a_gradient_by_a_variable_that_a_body_assigns,
        ivyc_execute_with_gradients(total_of_assigning_scan, NULL, &variable, 1, NULL, out), ARGUMENT,
        "variable", "while its gradient is being taken")
REFUSAL(a_gradient_of_external, REVERSE(FN(outside, 1, 1)), UNSUPPORTED, "external", "ivyc_custom_gradient")
REFUSAL(a_tangent_of_external, FORWARD(FN(outside, 1, 1)), UNSUPPORTED, "external", "ivyc_custom_gradient")
REFUSAL(a_gradient_of_external_in_a_scan, REVERSE(SCAN_OF(outside)), UNSUPPORTED, "external", "ivyc_custom_gradient")
REFUSAL(a_gradient_by_a_capture, REVERSE(FN(capturing_forward, 1, 1)), ARGUMENT, "`forward` captures", "(3)")
REFUSAL(a_tangent_of_a_capture, FORWARD(FN(capturing_forward, 1, 1)), ARGUMENT, "`forward` captures", "(3)")
REFUSAL(a_rule_that_captures, REVERSE(RULED_BY(cotangent_times_user, variable)), ARGUMENT, "`backward` captures", "ivyc_constant")
REFUSAL(a_rule_that_assigns, REVERSE(RULED_BY(assigning, NULL)), ARGUMENT, "variable of shape (3)", "backward")
REFUSAL(a_rule_of_another_shape, REVERSE(RULED_BY(cotangent_shortened, NULL)), SHAPE, "backward", " 0 ", "(2)", "(3)")
REFUSAL(a_rule_of_another_type, REVERSE(RULED_BY(cotangent_narrowed, NULL)), DTYPE, "backward", " 0 ", "float32", "float64")
REFUSAL(a_tangent_by_a_rule_that_is_not_linear, FORWARD(RULED_BY(cotangent_squared, NULL)), UNSUPPORTED, "jvp: ", "linear")
REFUSAL(a_tangent_by_a_rule_that_loops, FORWARD(RULED_BY(cotangent_in_a_loop, NULL)), UNSUPPORTED, "jvp: ", "while_loop")
/* clang-format on */
