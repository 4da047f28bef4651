#include "tests/transforms/subject.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SHIFT = 12, MANY_CALLS = 64 };

static ivyc_status run_adapter(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct subject *s = user;
    ivyc_tensor *stand_ins[MOST_OPERANDS], **real = s->arguments.tensors;
    for (int i = 0; i < s->arguments.num_tensors; i++) stand_ins[i] = real[i];
    for (int i = 0; i < s->f.num_inputs - 1; i++) stand_ins[s->places[i]] = in[i];
    s->arguments.tensors = stand_ins;
    int count = s->trial.function->run(&s->arguments, out);
    s->arguments.tensors = real;
    s->f.num_outputs = count < 0 ? s->f.num_outputs : count;
    return count < 0 ? ivyc_last_status() : IVYC_OK;
}

/* An operand's values depend on its place, so tensors put before the case give new values within
 * the same ranges. Edge values do not, and are rolled. */
static void make_example(struct subject *s, int example, int shift) {
    char text[256];
    struct arguments shifted;
    (void)snprintf(text, sizeof text, "%d*x[0] %.*s", shift, (int)strcspn(s->trial.text, "|"),
                   s->trial.text);
    if (arguments_build(&shifted, text, s->trial.dtype, DENSE, 0) != IVYC_OK)
        ck_abort_msg("%s", ivyc_last_error());
    int last = s->f.num_inputs - 1;
    for (int i = 0; i < last; i++) {
        ivyc_tensor *x = s->arguments.tensors[s->places[i]];
        if (!is_scalar(x))
            x = ivyc_roll(shifted.tensors[shift + s->places[i]],
                          IVYC_INTS(shifted.smooth ? 0 : example), IVYC_ALL_AXES);
        s->examples[i][example] = x;
    }
    s->examples[last][example] = ivyc_full(IVYC_RANK0, ivyc_scalar_int(example), IVYC_INT64);
    arguments_free(&shifted);
}

static bool all_finite(ivyc_tensor *const *xs, int count) {
    for (int i = 0; i < count; i++)
        if (is_float_tensor(xs[i]) &&
            ivyc_item(ivyc_reduce_all(ivyc_isfinite(xs[i]), IVYC_ALL_AXES, false)) == 0)
            return false;
    return true;
}

/* Even a draw of no numbers counts, so the stream cannot tell which functions draw. */
static void survey(struct subject *s) {
    const char *name = s->trial.function->name;
    s->draws = strcmp(s->trial.module, "random") == 0 || strcmp(name, "dropout") == 0 ||
               strcmp(name, "random_crop") == 0 || strcmp(name, "vmap") == 0;
    s->is_differentiable =
        s->trial.dtype == IVYC_FLOAT64 && !(s->trial.function->traits & NO_GRADIENT);
    for (int example = s->num_examples - 1; example >= 0; example--) {
        ivyc_tensor *inputs[MOST_OPERANDS] = {NULL};
        for (int i = 0; i < s->f.num_inputs; i++) inputs[i] = s->examples[i][example];
        if (run_adapter(inputs, s->results, s) != IVYC_OK)
            ck_abort_msg("%s: %s", s->trial.key, ivyc_last_error());
        s->is_differentiable = s->is_differentiable && all_finite(inputs, s->f.num_inputs) &&
                               all_finite(s->results, s->f.num_outputs);
    }
}

bool subject_open(struct subject *s, const struct trial *trial) {
    if (trial->function->traits & EAGER_ONLY) return false;
    *s = (struct subject){.trial = *trial,
                          .f = {.fn = run_adapter, .user = s},
                          .num_examples = random_between(2, MOST_EXAMPLES)};
    struct arguments *a = &s->arguments;
    if (arguments_build(a, trial->text, trial->dtype, DENSE, 0) != IVYC_OK)
        ck_abort_msg("%s", ivyc_last_error());
    if (a->num_tensors >= MOST_OPERANDS) ck_abort_msg("%s has too many operands", trial->key);
    for (int place = 0; place < a->num_tensors; place++) {
        ivyc_tensor *x = a->tensors[place];
        if (x == IVYC_NONE) continue;
        if (is_variable(x)) {
            s->initial_values[s->num_variables] = ivyc_constant(x);
            s->variables[s->num_variables++] = x;
        } else {
            s->tensors |= (unsigned)!is_scalar(x) << s->f.num_inputs;
            s->places[s->f.num_inputs++] = place;
        }
    }
    s->f.num_inputs++;
    int first_shift = random_between(0, MOST_SHIFT);
    for (int example = 0; example < s->num_examples; example++)
        make_example(s, example, first_shift + example);
    survey(s);
    if (s->f.num_outputs + s->num_variables > 0) return true;
    subject_close(s);
    return false;
}

void subject_close(struct subject *s) { arguments_free(&s->arguments); }

unsigned number_bit(const struct subject *s) { return 1U << (s->f.num_inputs - 1); }

/* Half of the time, the examples are interleaved in memory. */
static ivyc_tensor *batch_of(ivyc_tensor *const *xs, int count) {
    int rank = ivyc_get_num_dims(xs[0]);
    if (random_between(0, 1)) return ivyc_stack(xs, count, 0);
    int64_t axes[LONGEST_LIST] = {rank};
    for (int axis = 0; axis < rank; axis++) axes[axis + 1] = axis;
    return ivyc_transpose(ivyc_stack(xs, count, -1), (ivyc_ints){axes, rank + 1});
}

void make_inputs(const struct subject *s, unsigned outer, unsigned inner, ivyc_tensor **inputs) {
    for (int i = 0; i < s->f.num_inputs; i++) {
        inputs[i] = (outer | inner) >> i & 1 ? batch_of(s->examples[i], s->num_examples)
                                             : s->examples[i][0];
        if (!((outer & inner) >> i & 1)) continue;
        ivyc_tensor *rows[MOST_EXAMPLES] = {NULL};
        for (int row = 0; row < s->num_examples; row++)
            rows[row] = ivyc_roll(inputs[i], IVYC_INTS(row), IVYC_INTS(0));
        inputs[i] = batch_of(rows, s->num_examples);
    }
}

struct tolerance tolerance_for(const struct subject *s, const ivyc_tensor *expected,
                               bool is_one_call) {
    if (is_one_call && s->trial.function->traits & EXACT)
        return (struct tolerance){.signed_zeros = true};
    bool is_narrow = ivyc_get_dtype(expected) == IVYC_FLOAT32;
    for (int i = 0; i < s->f.num_inputs; i++)
        is_narrow |= ivyc_get_dtype(s->examples[i][0]) == IVYC_FLOAT32;
    for (int i = 0; i < s->f.num_outputs; i++)
        is_narrow |= ivyc_get_dtype(s->results[i]) == IVYC_FLOAT32;
    struct tolerance within = rounding_tolerance(is_narrow ? IVYC_FLOAT32 : IVYC_FLOAT64);
    if (!is_one_call) within.relative = within.absolute *= MANY_CALLS;
    return within;
}

ivyc_status call_directly(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    ivyc_status status = f.fn(inputs, outputs, f.user);
    for (int i = 0; i < f.num_outputs && status == IVYC_OK; i++)
        if (!outputs[i]) status = ivyc_last_status();
    return status;
}

ivyc_status call_afresh(const struct subject *s, ivyc_function f, ivyc_tensor *const *inputs,
                        ivyc_tensor **outputs) {
    for (int i = 0; i < s->num_variables; i++)
        if (ivyc_assign(s->variables[i], s->initial_values[i]) != IVYC_OK)
            return ivyc_last_status();
    ivyc_status status = call_directly(f, inputs, outputs);
    for (int i = 0; i < s->num_variables; i++)
        outputs[f.num_outputs + i] = ivyc_stop_gradient(s->variables[i]);
    return status;
}
