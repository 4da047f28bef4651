#include "tests/export/jobs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_JOBS = 1024, MOST_OPERANDS = 24, MARGIN = 64, FILLER = 0xA5 };

static struct job {
    char label[64];
    ivyc_tensor *operands[MOST_OPERANDS];
    int num_inputs, count;
    double tolerance;
    ivyc_status status;
} jobs[MOST_JOBS];
static int num_jobs;

void add_job(const char *label, ivyc_function f, ivyc_tensor *const *inputs,
             ivyc_tensor *const *expected, double tolerance) {
    ck_assert(num_jobs < MOST_JOBS && f.num_inputs + f.num_outputs <= MOST_OPERANDS);
    char name[16];
    (void)snprintf(name, sizeof name, "F%d", num_jobs);
    struct job *job = &jobs[num_jobs++];
    *job = (struct job){
        .num_inputs = f.num_inputs, .count = f.num_inputs + f.num_outputs, .tolerance = tolerance};
    (void)snprintf(job->label, sizeof job->label, "%s", label);
    for (int i = 0; i < job->count; i++)
        job->operands[i] = i < f.num_inputs ? inputs[i] : expected[i - f.num_inputs];
    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    ck_assert_msg(ivyc_export(fn, inputs, scratch_path(""), name, NULL) == IVYC_OK, "%s: %s", label,
                  ivyc_last_error());
    ivyc_compiled_free(fn);
}

void add_eager_job(const char *label, ivyc_function f, ivyc_tensor *const *inputs,
                   double tolerance) {
    ivyc_tensor *expected[MOST_OPERANDS];
    ck_assert_msg(f.fn(inputs, expected, f.user) == IVYC_OK, "%s: %s", label, ivyc_last_error());
    add_job(label, f, inputs, expected, tolerance);
}

void expect_status(ivyc_tensor *const *inputs, ivyc_status status) {
    struct job *job = &jobs[num_jobs - 1];
    for (int i = 0; i < job->num_inputs; i++) job->operands[i] = inputs[i];
    job->status = status;
}

static void *build(void) {
    FILE *file = fopen(scratch_path("all.c"), "w");
    ck_assert_ptr_nonnull(file);
    for (int j = 0; j < num_jobs; j++) {
        fprintf(file, "#include \"F%d.c\"\nconst size_t bytes%d = F%d_WORKSPACE_BYTES;\n", j, j, j);
        fprintf(file, "int run%d(void **p) { return F%d(", j, j);
        for (int i = 0; i <= jobs[j].count; i++) fprintf(file, "%sp[%d]", i ? ", " : "", i);
        fputs("); }\n", file);
    }
    ck_assert_int_eq(fclose(file), 0);
    setenv("FOLDER", scratch_path(""), 1);
    ck_assert_int_eq(system("cd \"$FOLDER\" && ${EXPORT_CC:-cc -O1} -std=c99 -Wall -Wextra "
                            "-pedantic -Werror -shared -fPIC all.c -o all.so -lm"),
                     0);
    void *library = dlopen(scratch_path("all.so"), RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return library;
}

static void *symbol(void *library, const char *prefix, int j) {
    char name[32];
    (void)snprintf(name, sizeof name, "%s%d", prefix, j);
    return dlsym(library, name);
}

static void check_operand(const struct job *job, int i, const void *data, size_t bytes) {
    const ivyc_tensor *wanted = job->operands[i];
    double *values = values_of(wanted);
    const char *problem =
        values_problem(ivyc_array(data, bytes, ivyc_shape(wanted), ivyc_get_dtype(wanted)),
                       i < job->num_inputs ? 0 : job->tolerance, values, ivyc_size(wanted));
    ck_assert_msg(!problem, "%s, operand %d: %s", job->label, i, problem);
    free(values);
}

/* The inputs, and the bytes after each array and the workspace, must stay as they were. */
static void check_job(void *library, int j) {
    const struct job *job = &jobs[j];
    int count = job->count;
    void *data[MOST_OPERANDS + 1];
    size_t bytes[MOST_OPERANDS + 1];
    for (int i = 0; i <= count; i++) {
        const ivyc_tensor *x = i < count ? job->operands[i] : NULL;
        bytes[i] = x ? (size_t)ivyc_size(x) * ivyc_dtype_size(ivyc_get_dtype(x))
                     : *(const size_t *)symbol(library, "bytes", j);
        ck_assert_int_eq(posix_memalign(&data[i], 64, bytes[i] + MARGIN), 0);
        memset(data[i], FILLER, bytes[i] + MARGIN);
        if (x && i < job->num_inputs)
            ASSERT_OK(ivyc_to_host(x, data[i], bytes[i], ivyc_get_dtype(x)));
    }
    int status = ((int (*)(void **))symbol(library, "run", j))(data);
    ck_assert_msg(status == (int)job->status, "%s returned %d", job->label, status);
    for (int i = 0; i <= count; i++) {
        bool has_margin = true;
        for (int k = 0; k < MARGIN; k++) has_margin &= ((uint8_t *)data[i])[bytes[i] + k] == FILLER;
        ck_assert_msg(has_margin, "%s wrote past array %d", job->label, i);
        if (i < (status == 0 ? count : job->num_inputs)) check_operand(job, i, data[i], bytes[i]);
        free(data[i]);
    }
}

void check_jobs(void) {
    ck_assert_int_gt(num_jobs, 0);
    void *library = build();
    for (int j = 0; j < num_jobs; j++) check_job(library, j);
    dlclose(library);
    num_jobs = 0;
}
