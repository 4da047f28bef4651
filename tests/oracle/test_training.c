/* State that builds up over several steps, against PyTorch's. The arguments and settings are those
 * of generator/training.py. Rows 0 and 1 are eager, in float32 and float64; 2 and 3 are compiled.
 */
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"

#include <stdio.h>

static void start(struct arguments *a, struct record *record, int row, const char *name,
                  const char *text) {
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    char key[128];
    (void)snprintf(key, sizeof key, "%s %s %s", name, ivyc_dtype_name(dtype), text);
    find_record("runs", key, record);
    ASSERT_OK(arguments_build(a, text, dtype, DENSE, 0));
}

/* Calls `step` on each slice of the two series in turn. */
static void run_steps(ivyc_fn step, struct arguments *a, int row, int first, int second) {
    ivyc_compiled *compiled = ivyc_compile_fn(step, a, 2, 0);
    for (int i = 0; i < ivyc_dim(X(first), 0); i++) {
        ivyc_tensor *inputs[] = {ivyc_slice(X(first), "%d", i), ivyc_slice(X(second), "%d", i)};
        ASSERT_OK(row >= 2 ? ivyc_call(compiled, inputs, NULL) : step(inputs, NULL, a));
    }
    ck_assert_int_eq(ivyc_compiled_traces(compiled), row >= 2);
    ivyc_compiled_free(compiled);
}

static void finish(struct arguments *a, const struct record *record, const ivyc_tensor *result) {
    for (const struct entry *e = record->entries; e < record->entries + record->count; e++)
        ASSERT_FINE(difference(e->role == VARIABLE ? X(e->place) : result, entry_tensor(e),
                               rounding_tolerance(e->dtype)));
    arguments_free(a);
}

static ivyc_status adam_step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)outputs;
    struct arguments *a = user;
    return ivyc_adam_update(
        &X(0), inputs, &X(2), &X(3), 1, X(4), inputs[1],
        IVYC_ADAM(.beta1 = 0.8, .beta2 = 0.95, .epsilon = 1e-3, .weight_decay = 0.1));
}

BACKEND_LOOP_TEST(adam_with_a_changing_rate, 4) {
    struct arguments a;
    struct record record;
    start(&a, &record, row, "adam_steps",
          "v[19] x[8,19] v[19]:0:0 v[19]:0:0 v[]:0:0 x[8]:0.01:0.1");
    run_steps(adam_step, &a, row, 1, 5);
    finish(&a, &record, NULL);
}

static ivyc_tensor *normalised(struct arguments *a, const ivyc_tensor *x, bool training) {
    return ivyc_batch_norm(x, X(1), X(2), IVYC_NONE, IVYC_NONE, training,
                           IVYC_BATCH_NORM(.momentum = 0.3, .epsilon = 0.01, .channel_axis = 1));
}

static ivyc_status norm_step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)outputs;
    return normalised(user, inputs[0], true) ? IVYC_OK : ivyc_last_status();
}

BACKEND_LOOP_TEST(running_figures_and_then_inference, 4) {
    struct arguments a;
    struct record record;
    start(&a, &record, row, "batch_norm_steps", "x[4,5,3,2] v[3] v[3]:1:2");
    run_steps(norm_step, &a, row, 0, 0);
    finish(&a, &record, normalised(&a, ivyc_slice(a.tensors[0], "0"), false));
}
