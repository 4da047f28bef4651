/* What every Check suite shares. A suite is a file of TESTs; main is here. Each test runs in a
 * process of its own, inside an open scope, with the test plugins on IVYC_BACKEND_PATH. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <check.h>
#include <ivyc/ivyc.h>
#include <math.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* ref, openblas and opencl where they are built, and the test plugin that has device memory. */
extern const char *const test_backends[];
extern const int num_test_backends;

/* The values of IVYC_CPU, and how many of them this CPU runs or emulates. */
extern const char *const cpu_levels[];
int num_cpu_levels(void);

/* Chooses the loops of the openblas backend, before a test loads it. On a CPU without AVX-512,
 * "avx512" is emulated if SIMDe was found. Any other level that the CPU lacks gives the widest
 * that it has. */
void use_cpu_level(const char *level);

/* "make check" does not build the emulation, so a test that uses it must be a LONG_TEST. */
bool is_emulated(const char *level);

/* The backend of the running BACKEND_TEST. */
extern const char *test_backend;
bool is_on_gpu(void);

/* Raises the limit of the stack. Unoptimised, PoCL keeps each variable of a long formula there, for
 * a whole group of threads. A BACKEND_TEST does this by itself. */
void make_room_for_pocl(void);

/* Absolute paths of the build tree and of the test plugins' shared objects. */
extern const char build_folder[], plugin_folder[];

/* TEST(name) { ... } runs once, and no backend is loaded until it asks for one. BACKEND_TEST runs
 * on each of test_backends. The LOOP forms run for each `row` from 0 to rows - 1. A failure is
 * reported as name:N, where N is row * (number of backends) + the backend's place. */
#define TEST(name) LOOP_TEST(name, 1)
#define LOOP_TEST(name, rows) DEFINE_TEST(name, rows, false, false)
#define BACKEND_TEST(name) BACKEND_LOOP_TEST(name, 1)
#define BACKEND_LOOP_TEST(name, rows) DEFINE_TEST(name, rows, true, false)

/* "make check" leaves the long tests to "make check-all". They are every BACKEND_TEST on opencl,
 * and the rows of a LONG_TEST for which `is_long`, an expression in `row`, is true. */
#define LONG_TEST(name, rows, is_long) DEFINE_TEST(name, rows, false, is_long)

/* Gives the whole suite "VARIABLE=VALUE", for the switches that libivyc reads as it loads. */
#define SUITE_SWITCH(setting) const char *const suite_switch = (setting)

/* Tensors from values in row-major order: F32(IVYC_INTS(2, 2), 1, 2, 3, 4), VECTOR(1, 2). */
#define TENSOR(dtype, shape, ...) tensor_of(dtype, shape, DOUBLES(__VA_ARGS__))
#define F32(shape, ...) TENSOR(IVYC_FLOAT32, shape, __VA_ARGS__)
#define F64(shape, ...) TENSOR(IVYC_FLOAT64, shape, __VA_ARGS__)
#define VECTOR_OF(dtype, ...)                                                                      \
    TENSOR(dtype, IVYC_INTS(COUNT(((const double[]){__VA_ARGS__}))), __VA_ARGS__)
#define VECTOR(...) VECTOR_OF(IVYC_FLOAT32, __VA_ARGS__)
ivyc_tensor *tensor_of(ivyc_dtype dtype, ivyc_ints shape, const double *values, int64_t count);

/* 0, 1, 2, ... in row-major order. */
ivyc_tensor *counting(ivyc_ints shape, ivyc_dtype dtype);

/* x's values in row-major order, to be freed. */
double *values_of(const ivyc_tensor *x);

/* Values are compared in row-major order. NaN matches NaN, and a tolerance is relative to the
 * expected value, or absolute where that is below 1. */
#define ASSERT_VALUES(x, ...) ASSERT_CLOSE(x, 0, __VA_ARGS__)
#define ASSERT_CLOSE(x, tolerance, ...)                                                            \
    ASSERT_FINE(values_problem(x, tolerance, DOUBLES(__VA_ARGS__)))
#define ASSERT_ARRAY(x, tolerance, values, count)                                                  \
    ASSERT_FINE(values_problem(x, tolerance, values, count))
#define ASSERT_SHAPE(x, shape) ASSERT_FINE(shape_problem(x, shape))
#define ASSERT_DTYPE(x, dtype) ASSERT_FINE(dtype_problem(x, dtype))
#define ASSERT_SAME_BITS(a, b) ASSERT_FINE(bits_problem(a, b))
#define ASSERT_OK(status) ASSERT_FINE((status) == IVYC_OK ? NULL : ivyc_last_error())

/* The call gives NULL, or the status, and records a message that holds the text. On a GPU it may
 * instead leave that to the next synchronisation. */
#define ASSERT_NULL(call, status, text)                                                            \
    ASSERT_FINE((ivyc_clear_error(), error_problem(!(call) || late_status(IVYC_OK), status, text)))
#define ASSERT_FAILS(call, status, text)                                                           \
    ASSERT_FINE((ivyc_clear_error(), error_problem(late_status(call) == (status), status, text)))
#define ASSERT_ERROR(status, text) ASSERT_FINE(error_problem(true, status, text))

/* A generator that is independent of libivyc's, and starts alike in every run of a test. */
uint64_t random_bits(void);
int random_between(int least, int most);
double random_real(double low, double high);
ivyc_tensor *random_tensor(ivyc_ints shape, double low, double high, ivyc_dtype dtype);

/* A path in a folder that is the running test's own, and goes when the suite ends. Like the text
 * of a file, it lasts until the test ends. */
const char *scratch_path(const char *name);
const char *read_text(const char *path);
void write_text(const char *path, const char *text);

/* The rest serves the macros above. A *_problem function gives NULL if all is well. */
#define DOUBLES(...) (const double[]){__VA_ARGS__}, COUNT(((const double[]){__VA_ARGS__}))

#define ASSERT_FINE(problem)                                                                       \
    do {                                                                                           \
        const char *found_problem = (problem);                                                     \
        ck_assert_msg(!found_problem, "[%s] %s", test_backend, found_problem);                     \
    } while (0)

#define DEFINE_TEST(name, rows, on_backends, is_long)                                              \
    static void name##_body(int row);                                                              \
    START_TEST(name) { run_test(name##_body, _i, on_backends); }                                   \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void) {                               \
        int backends = (on_backends) ? num_test_backends : 1;                                      \
        for (int row = 0; row < (rows); row++)                                                     \
            for (int place = 0, i = row * backends; place < backends; place++, i++)                \
                if (is_wanted((is_long) || ((on_backends) && is_slow_backend(place))))             \
                    tcase_add_loop_test(test_case(), name, i, i + 1);                              \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int row)

TCase *test_case(void);
bool is_wanted(bool is_long);
bool is_slow_backend(int place);
ivyc_status late_status(ivyc_status status);
void run_test(void (*body)(int row), int iteration, bool on_backends);
const char *values_problem(const ivyc_tensor *x, double tolerance, const double *expected,
                           int64_t count);
const char *shape_problem(const ivyc_tensor *x, ivyc_ints expected);
const char *dtype_problem(const ivyc_tensor *x, ivyc_dtype expected);
const char *bits_problem(const ivyc_tensor *a, const ivyc_tensor *b);
const char *error_problem(bool failed, ivyc_status status, const char *text);

#endif
