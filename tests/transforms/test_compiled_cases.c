/* Transforms of the case list give the same results compiled as eagerly. Several cases share each
 * compiled function. A row is a module. Kernels are built for a sample. With ALL_COMPILED=1 and
 * CK_TIMEOUT_MULTIPLIER=10 they are built for every case, and for a sample on a GPU. */
#include "tests/transforms/wrappers.h"

#include <stdlib.h>
#include <string.h>

enum { SEED = 11, MOST_JOBS = 8 };

enum form { VMAP, SCAN, VMAP_OF_COND, JVP, GRADIENTS_OF_VMAP, GRADIENTS_OF_SCAN, FORMS };
static const char *const form_names[FORMS] = {
    "vmap, output",
    "scan, output",
    "vmap of cond, output",
    "jvp, output",
    "gradients of vmap, output",
    "gradients of scan, output",
};

/* One form of one subject. */
struct job {
    struct subject subject;
    struct wrapper inner, outer;
    enum form form;
    ivyc_function f;
    int first_input, first_output;
};

static struct {
    struct job jobs[MOST_JOBS];
    ivyc_tensor *inputs[MOST_JOBS * MOST_OPERANDS];
    int num_jobs, num_inputs, num_outputs;
    bool needs_kernels;
} group;

static bool suits(enum form form, const struct subject *s) {
    if (form >= JVP && !s->is_differentiable) return false;
    if (form == VMAP_OF_COND && (s->draws || s->f.num_outputs == 0 || is_scalar(s->results[0])))
        return false;
    return s->num_variables == 0 || form == SCAN || form == GRADIENTS_OF_SCAN;
}

/* Gives the inputs that need a batch. */
static unsigned make_function(struct job *job) {
    const struct subject *s = &job->subject;
    unsigned set = (unsigned)random_bits() & s->tensors;
    set = (set ? set : s->tensors) | number_bit(s);
    job->inner = job->outer = (struct wrapper){s, s->f, set, .reverse = random_between(0, 1)};
    job->inner.checkpoint_every = random_between(0, 2);
    if (job->form == JVP) {
        job->f = with_tangents(&job->inner);
        return 0;
    }
    if (job->form == VMAP_OF_COND) job->outer.inner = skipping_by_cond(&job->inner);
    if (job->form == GRADIENTS_OF_VMAP) job->outer.inner = vmapped(&job->inner);
    if (job->form == GRADIENTS_OF_SCAN) job->outer.inner = scanned(&job->inner);
    job->f = job->form == SCAN ? scanned(&job->inner)
             : job->form < JVP ? vmapped(&job->outer)
                               : with_gradients(&job->outer);
    return set;
}

static void add_job(const struct trial *trial, enum form form) {
    struct job *job = &group.jobs[group.num_jobs];
    if (!subject_open(&job->subject, trial)) return;
    while (!suits(form, &job->subject)) form = (form + 1) % FORMS;
    job->form = form;
    job->first_input = group.num_inputs;
    job->first_output = group.num_outputs;
    make_inputs(&job->subject, make_function(job), 0, &group.inputs[job->first_input]);
    group.num_inputs += job->f.num_inputs;
    group.num_outputs += job->f.num_outputs + job->subject.num_variables;
    group.num_jobs++;
}

static ivyc_status run_jobs(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    for (const struct job *job = group.jobs; job < group.jobs + group.num_jobs; job++) {
        ivyc_status status =
            call_afresh(&job->subject, job->f, &in[job->first_input], &out[job->first_output]);
        if (status != IVYC_OK) return status;
    }
    return IVYC_OK;
}

/* The second call shows whether the first has spoiled the plan or the inputs. */
static void check_group(void) {
    ivyc_tensor *got[MOST_JOBS * MOST_VALUES], *wanted[MOST_JOBS * MOST_VALUES];
    ivyc_compiled *fn = ivyc_compile_fn(run_jobs, NULL, group.num_inputs, group.num_outputs);
    ivyc_seed(SEED);
    ASSERT_OK(run_jobs(group.inputs, wanted, NULL));
    for (int call = 0; call < 2; call++) {
        ivyc_seed(SEED);
        const char *problem = ivyc_call(fn, group.inputs, got) ? ivyc_last_error() : NULL;
        if (!problem && group.needs_kernels) problem = ivyc_compiled_fallback(fn);
        for (const struct job *job = group.jobs; job < group.jobs + group.num_jobs; job++) {
            const struct subject *s = &job->subject;
            report(&s->trial, form_names[job->form], -1, problem);
            for (int i = 0; !problem && i < job->f.num_outputs + s->num_variables; i++) {
                const ivyc_tensor *x = wanted[job->first_output + i];
                report(&s->trial, form_names[job->form], i,
                       difference(got[job->first_output + i], x,
                                  tolerance_for(s, x, job->form == VMAP)));
            }
        }
    }
    ivyc_compiled_free(fn);
    while (group.num_jobs > 0) subject_close(&group.jobs[--group.num_jobs].subject);
    group.num_inputs = group.num_outputs = 0;
}

static struct trial *trials;
static int num_trials;

static void collect(const struct trial *trial) {
    /* A function that uses two backends is replayed. */
    if (group.needs_kernels && strcmp(trial->function->name, "to_backend") == 0) return;
    if (!(trials = reallocarray(trials, (size_t)num_trials + 1, sizeof *trials))) abort();
    trials[num_trials++] = *trial;
}

/* Takes about one trial in `stride`, in `forms` of the forms. */
static void check_trials(int stride, int forms) {
    ivyc_scope scope = ivyc_scope_begin();
    for (int i = random_between(0, stride - 1); i < num_trials; i += stride)
        for (int first = random_between(0, FORMS - 1), j = 0; j < forms; j++) {
            add_job(&trials[i], (first + j) % FORMS);
            if (group.num_jobs < MOST_JOBS) continue;
            check_group();
            ivyc_scope_clear(scope, NULL, 0);
        }
    if (group.num_jobs > 0) check_group();
    ivyc_scope_end(scope);
    ck_assert_int_gt(num_trials, 0);
    free(trials);
    fail_if_reported();
}

/* With no compiler, openblas plans each function, and then replays it. */
LOOP_TEST(replays_match, count_modules() * num_test_backends) {
    test_backend = test_backends[row % num_test_backends];
    if (strcmp(test_backend, "ref") != 0 && strcmp(test_backend, "openblas") != 0) return;
    ASSERT_OK(ivyc_set_backend(test_backend));
    setenv("IVYC_CC", "/no/compiler", 1);
    each_trial(&modules[row / num_test_backends], TYPE(FLOAT64), collect);
    check_trials(SANITIZED ? 5 : 1, 2);
}

#ifdef WITH_OPENBLAS
static bool is_exhaustive(void) { return getenv("ALL_COMPILED") != NULL; }

static void check_kernels(const char *backend, unsigned types, int stride) {
    ASSERT_OK(ivyc_set_backend(test_backend = backend));
    group.needs_kernels = true;
    for (int module = 0; module < count_modules(); module++)
        each_trial(&modules[module], types, collect);
    check_trials(stride, 1);
}

LONG_TEST(kernels_match, 1, true) { check_kernels("openblas", FLOATS, is_exhaustive() ? 1 : 31); }

#ifdef WITH_OPENCL
LONG_TEST(kernels_match_on_a_gpu, is_exhaustive(), true) {
    check_kernels("opencl", TYPE(FLOAT64), 7);
}
#endif
#endif
