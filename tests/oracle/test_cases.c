/* Every case of every function against NumPy's and PyTorch's numbers. A row is a module. */
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"

#include <string.h>

static const char *const result_names[] = {
    [DENSE] = "dense result", [STRIDED] = "strided result", [SHIFTED] = "shifted result"};

static struct tolerance result_tolerance(const struct trial *trial, ivyc_dtype dtype) {
    bool is_math = strcmp(trial->module, "math") == 0;
    if (trial->function->traits & EXACT) return (struct tolerance){.signed_zeros = true};
    if (is_math) return (struct tolerance){.ulps = 4, .signed_zeros = true};
    if (strcmp(trial->module, "activations") == 0 && dtype == IVYC_FLOAT32)
        return (struct tolerance){.relative = 1e-5, .absolute = 1e-6};
    return rounding_tolerance(dtype);
}

static const char *result_problem(const struct trial *trial, const struct entry *entry,
                                  const ivyc_tensor *x) {
    ivyc_tensor *expected = entry_tensor(entry);
    if (entry->role == SCALAR_RESULT)
        return is_scalar(x) && ivyc_item(x) == ivyc_item(expected) ? NULL : "not that scalar";
    return difference(x, expected, result_tolerance(trial, entry->dtype));
}

static void check_results(const struct trial *trial, const struct record *record,
                          struct arguments *a, enum layout layout) {
    ivyc_tensor *results[MOST_RESULTS];
    int count = run_trial(trial, a, results), num_expected = 0;
    if (count < 0) {
        report(trial, result_names[layout], 0, ivyc_last_error());
        return;
    }
    for (const struct entry *e = record->entries; e < record->entries + record->count; e++) {
        if (e->role == VARIABLE)
            report(trial, "variable", e->place, result_problem(trial, e, a->tensors[e->place]));
        else if (e->role != GRADIENT && num_expected++ < count)
            report(trial, result_names[layout], e->place,
                   result_problem(trial, e, results[e->place]));
    }
    if (count != num_expected) report(trial, "result", count, "the number of results is wrong");
}

struct call {
    const struct trial *trial;
    struct arguments *arguments;
};

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    const struct call *call = user;
    ivyc_tensor *results[MOST_RESULTS], *total = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64);
    int count = run_trial(call->trial, call->arguments, results);
    for (int i = 0; i < count; i++)
        if (is_float_tensor(results[i])) total = ivyc_add(total, weighted_sum(results[i], i));
    return count < 0 ? NULL : total;
}

static void check_gradients(const struct trial *trial, const struct record *record,
                            struct arguments *a) {
    const struct entry *entries[MOST_ENTRIES];
    ivyc_tensor *xs[MOST_ENTRIES], *grads[MOST_ENTRIES];
    int count = 0;
    for (const struct entry *e = record->entries; e < record->entries + record->count; e++)
        if (e->role == GRADIENT) {
            entries[count] = e;
            xs[count++] = a->tensors[e->place];
        }
    if (count == 0) return;
    if (ivyc_execute_with_gradients(loss, &(struct call){trial, a}, xs, count, NULL, grads)) {
        report(trial, "gradient", 0, ivyc_last_error());
        return;
    }
    for (int i = 0; i < count; i++)
        report(
            trial, "gradient", entries[i]->place,
            difference(grads[i], entry_tensor(entries[i]), rounding_tolerance(entries[i]->dtype)));
}

static void check_trial(const struct trial *trial) {
    struct record record;
    find_record(trial->module, trial->key, &record);
    for (enum layout layout = DENSE; layout <= SHIFTED; layout++) {
        struct arguments a;
        if (arguments_build(&a, trial->text, trial->dtype, layout, 0) == IVYC_OK) {
            check_results(trial, &record, &a, layout);
            check_gradients(trial, &record, &a);
        } else {
            report(trial, "layout", (int)layout, ivyc_last_error());
        }
        arguments_free(&a);
    }
}

BACKEND_LOOP_TEST(results_and_gradients_match_the_oracle, count_modules()) {
    ck_assert_int_gt(each_trial(&modules[row], STORED, check_trial), 0);
    fail_if_reported();
}
