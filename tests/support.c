#include "tests/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The build defines this. The default is for linters, which see one file at a time. */
#ifndef BUILD_FOLDER
#define BUILD_FOLDER "."
#endif

enum { TIMEOUT_SECONDS = 120, MOST_TEXTS = 256, EXIT_SKIPPED = 77 };

const char *const test_backends[] = {
    "ref",
#ifdef WITH_OPENBLAS
    "openblas",
#endif
#ifdef WITH_OPENCL
    "opencl",
#endif
    "device",
};
const int num_test_backends = COUNT(test_backends);
const char *test_backend = "default";
const char build_folder[] = BUILD_FOLDER;
const char plugin_folder[] = BUILD_FOLDER "/tests/plugins/.libs";

extern const char *const suite_switch __attribute__((weak));

/* clang's OpenMP runtime loses a few blocks whenever a team of threads grows. */
__attribute__((visibility("default"))) const char *
leak_suppressions(void) __asm__("__lsan_default_suppressions");
const char *leak_suppressions(void) { return "leak:libomp.so\n"; }

static TCase *wanted_tests;
static char suite_folder[PATH_MAX];
static uint64_t generator;
static char *texts[MOST_TEXTS];
static int num_texts;

static void *allocate(int64_t count, size_t item_size) {
    void *items = calloc((size_t)count + 1, item_size);
    if (!items) abort();
    return items;
}

static char *text_for_this_test(int64_t length) {
    ck_assert_int_lt(num_texts, MOST_TEXTS);
    return texts[num_texts++] = allocate(length, 1);
}

static int64_t product_of(ivyc_ints shape) {
    int64_t count = 1;
    for (int i = 0; i < shape.count; i++) count *= shape.values[i];
    return count;
}

ivyc_tensor *tensor_of(ivyc_dtype dtype, ivyc_ints shape, const double *values, int64_t count) {
    ivyc_tensor *wide = ivyc_array(values, (size_t)count * sizeof *values, shape, IVYC_FLOAT64);
    ivyc_tensor *x = ivyc_cast(wide, dtype);
    ivyc_free(wide);
    ASSERT_FINE(x ? NULL : ivyc_last_error());
    return x;
}

ivyc_tensor *counting(ivyc_ints shape, ivyc_dtype dtype) {
    int64_t count = product_of(shape);
    double *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = (double)i;
    ivyc_tensor *x = tensor_of(dtype, shape, values, count);
    free(values);
    return x;
}

double *values_of(const ivyc_tensor *x) {
    ASSERT_FINE(x ? NULL : ivyc_last_error());
    int64_t count = ivyc_size(x);
    double *values = allocate(count, sizeof *values);
    ASSERT_OK(ivyc_to_host(x, values, (size_t)count * sizeof *values, IVYC_FLOAT64));
    return values;
}

IVYC_PRINTF(1, 2) static const char *problem(const char *format, ...) {
    static char text[2048];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return text;
}

static bool is_close(double value, double expected, double tolerance) {
    if (isnan(expected)) return isnan(value);
    if (isinf(expected)) return value == expected;
    return fabs(value - expected) <= tolerance * fmax(1, fabs(expected));
}

const char *values_problem(const ivyc_tensor *x, double tolerance, const double *expected,
                           int64_t count) {
    if (!x) return ivyc_last_error();
    if (ivyc_size(x) != count)
        return problem("%" PRId64 " elements, not %" PRId64, ivyc_size(x), count);
    double *values = values_of(x);
    const char *found = NULL;
    for (int64_t i = 0; i < count && !found; i++)
        if (!is_close(values[i], expected[i], tolerance))
            found = problem("element %" PRId64 " is %.17g, not %.17g", i, values[i], expected[i]);
    free(values);
    return found;
}

const char *shape_problem(const ivyc_tensor *x, ivyc_ints expected) {
    if (!x) return ivyc_last_error();
    ivyc_ints shape = ivyc_shape(x);
    if (shape.count != expected.count)
        return problem("rank %d, not %d", shape.count, expected.count);
    for (int i = 0; i < shape.count; i++)
        if (shape.values[i] != expected.values[i])
            return problem("axis %d has length %" PRId64 ", not %" PRId64, i, shape.values[i],
                           expected.values[i]);
    return NULL;
}

const char *dtype_problem(const ivyc_tensor *x, ivyc_dtype expected) {
    if (!x) return ivyc_last_error();
    if (ivyc_get_dtype(x) == expected) return NULL;
    return problem("%s, not %s", ivyc_dtype_name(ivyc_get_dtype(x)), ivyc_dtype_name(expected));
}

const char *bits_problem(const ivyc_tensor *a, const ivyc_tensor *b) {
    if (!b) return ivyc_last_error();
    ivyc_dtype dtype = ivyc_get_dtype(b);
    const char *found = shape_problem(a, ivyc_shape(b));
    if (!found) found = dtype_problem(a, dtype);
    if (found) return found;
    size_t item = ivyc_dtype_size(dtype), bytes = (size_t)ivyc_size(b) * item;
    char *both = allocate((int64_t)bytes, 2);
    ASSERT_OK(ivyc_to_host(a, both, bytes, dtype));
    ASSERT_OK(ivyc_to_host(b, both + bytes, bytes, dtype));
    for (size_t i = 0; i < bytes && !found; i++)
        if (both[i] != both[bytes + i]) found = problem("the bits of element %zu differ", i / item);
    free(both);
    return found;
}

const char *error_problem(bool failed, ivyc_status status, const char *text) {
    /* A late error is under the name of the call that found it. */
    if (strstr(ivyc_last_error(), ": in an earlier ") && strstr(text, ": "))
        text = strstr(text, ": ") + 2;
    if (failed && ivyc_last_status() == status && strstr(ivyc_last_error(), text)) return NULL;
    return problem("expected status %d with \"%s\", but %s status %d with \"%s\"", (int)status,
                   text, failed ? "found" : "the result was otherwise, and left",
                   (int)ivyc_last_status(), ivyc_last_error());
}

bool is_on_gpu(void) { return strcmp(test_backend, "opencl") == 0; }

ivyc_status late_status(ivyc_status status) {
    return status == IVYC_OK && is_on_gpu() ? ivyc_synchronize() : status;
}

/* SplitMix64. */
uint64_t random_bits(void) {
    uint64_t bits = generator += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

int random_between(int least, int most) {
    return least + (int)(random_bits() % (uint64_t)(most - least + 1));
}

double random_real(double low, double high) {
    return low + (double)(random_bits() >> 11) * 0x1p-53 * (high - low);
}

ivyc_tensor *random_tensor(ivyc_ints shape, double low, double high, ivyc_dtype dtype) {
    int64_t count = product_of(shape);
    double *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = random_real(low, high);
    ivyc_tensor *x = tensor_of(dtype, shape, values, count);
    free(values);
    return x;
}

const char *scratch_path(const char *name) {
    char *path = text_for_this_test(PATH_MAX);
    int length = snprintf(path, PATH_MAX, "%s/%d", suite_folder, (int)getpid());
    ck_assert_int_lt(length + 1 + (int)strlen(name), PATH_MAX);
    (void)mkdir(path, 0700);
    (void)snprintf(path + length, (size_t)(PATH_MAX - length), "/%s", name);
    return path;
}

const char *read_text(const char *path) {
    struct stat facts;
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fstat(fileno(file), &facts) == 0, "cannot read %s", path);
    char *text = text_for_this_test(facts.st_size);
    ck_assert_int_eq(fread(text, 1, (size_t)facts.st_size, file), facts.st_size);
    ck_assert_int_eq(fclose(file), 0);
    return text;
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

bool is_slow_backend(int place) { return strcmp(test_backends[place], "opencl") == 0; }

/* TEST_SET is "quick" or "long" for only those tests. Otherwise a suite runs whole. */
bool is_wanted(bool is_long) {
    const char *set = getenv("TEST_SET");
    return !set || strcmp(set, is_long ? "quick" : "long") != 0;
}

TCase *test_case(void) {
    if (!wanted_tests) wanted_tests = tcase_create("all");
    return wanted_tests;
}

void make_room_for_pocl(void) {
    enum { STACK_BYTES = 64 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= STACK_BYTES) return;
    limit.rlim_cur = limit.rlim_max < STACK_BYTES ? limit.rlim_max : STACK_BYTES;
    ck_assert_int_eq(setrlimit(RLIMIT_STACK, &limit), 0);
}

void run_test(void (*body)(int row), int iteration, bool on_backends) {
    int row = on_backends ? iteration / num_test_backends : iteration;
    generator = (uint64_t)row;
    if (on_backends) {
        test_backend = test_backends[iteration % num_test_backends];
        if (strcmp(test_backend, "opencl") == 0) make_room_for_pocl();
        ASSERT_OK(ivyc_set_backend(test_backend));
    }
    ivyc_scope scope = ivyc_scope_begin();
    body(row);
    ivyc_scope_end(scope);
    while (num_texts > 0) free(texts[--num_texts]);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int main(int argc, char **argv) {
    (void)argc;
    if (!wanted_tests) return EXIT_SKIPPED;
    if (&suite_switch && !getenv(strndupa(suite_switch, strcspn(suite_switch, "=")))) {
        if (putenv((char *)suite_switch) == 0) execv(argv[0], argv);
        perror(argv[0]);
        return EXIT_FAILURE;
    }
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(suite_folder, sizeof suite_folder, "%s/ivyc-test-XXXXXX",
                   temporary && temporary[0] == '/' ? temporary : "/tmp");
    if (setenv("IVYC_BACKEND_PATH", plugin_folder, 1) != 0 || !mkdtemp(suite_folder)) {
        perror(suite_folder);
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create(basename(argv[0]));
    tcase_set_timeout(test_case(), TIMEOUT_SECONDS);
    suite_add_tcase(suite, test_case());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(suite_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const char *const cpu_levels[] = {"baseline", "avx2", "avx512"};

static int num_native_levels(void) {
#ifdef HAVE_X86_LOOPS
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2")) return __builtin_cpu_supports("avx512vl") ? 3 : 2;
#endif
    return 1;
}

int num_cpu_levels(void) {
#ifdef EMULATING_COMPILER
    return COUNT(cpu_levels);
#else
    return num_native_levels();
#endif
}

bool is_emulated(const char *level) {
    return strcmp(level, "avx512") == 0 && num_native_levels() < num_cpu_levels();
}

void use_cpu_level(const char *level) {
#ifdef HAVE_X86_LOOPS
    setenv("IVYC_CPU", level, 1);
#else
    (void)level;
#endif
#ifdef EMULATING_COMPILER
#define EMULATED_FOLDER BUILD_FOLDER "/tests/verify/avx512/.libs"
    if (!is_emulated(level)) return;
    ck_assert_msg(access(EMULATED_FOLDER "/libivyc_openblas.so", F_OK) == 0,
                  "this test needs the emulated backend, which make check-all builds");
    setenv("IVYC_BACKEND_PATH", EMULATED_FOLDER, 1);
    setenv("IVYC_CC", EMULATING_COMPILER, 1);
#endif
}
