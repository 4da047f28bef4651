/* Transforms of many lengths and layouts against the sum that defines them. */
#include "tests/support.h"

#include <complex.h>
#include <dlfcn.h>
#include <float.h>
#include <stdlib.h>

/* Of each transform, this many entries are checked. */
enum { SAMPLES = 24, EPSILONS = 12 };

static long double complex entry_by_sum(const double *x, const int64_t shape[3], bool is_complex,
                                        int64_t outer, int64_t k, int64_t inner) {
    long double complex sum = 0;
    for (int64_t j = 0, n = shape[1]; j < n; j++) {
        int64_t at = (outer * n + j) * shape[2] + inner, turns = j * k % n;
        double angle = -2 * M_PI * (double)(2 * turns > n ? turns - n : turns) / (double)n;
        sum += (is_complex ? x[2 * at] + I * x[2 * at + 1] : x[at]) * (cos(angle) + I * sin(angle));
    }
    return sum;
}

static void check_lines(int64_t outer, int64_t n, int64_t inner, ivyc_dtype dtype,
                        bool is_complex) {
    ivyc_scope scope = ivyc_scope_begin();
    const int64_t shape[] = {outer, n, inner, 2};
    ivyc_tensor *x = random_tensor((ivyc_ints){shape, 3 + is_complex}, -1, 1, dtype);
    ivyc_tensor *y = (is_complex ? ivyc_fft : ivyc_rfft)(x, IVYC_INTS(1));
    int64_t bins = is_complex ? n : n / 2 + 1;
    ASSERT_SHAPE(y, IVYC_INTS(outer, bins, inner, 2));
    double *given = values_of(x), *got = values_of(y),
           tolerance = EPSILONS * (dtype == IVYC_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
    for (int sample = 0; sample < SAMPLES; sample++) {
        int64_t at = sample == 0 ? outer * bins * inner - 1
                                 : (int64_t)(random_bits() % (uint64_t)(outer * bins * inner));
        long double complex sum = entry_by_sum(given, shape, is_complex, at / inner / bins,
                                               at / inner % bins, at % inner);
        double error = (double)cabsl(got[2 * at] + I * got[2 * at + 1] - sum);
        ck_assert_msg(error <= tolerance * sqrt((double)n),
                      "[%s] %d by %d by %d, %s: entry %d is off by %g", test_backend, (int)outer,
                      (int)n, (int)inner, is_complex ? "complex" : "real", (int)at, error);
    }
    ivyc_tensor *back = is_complex ? ivyc_ifft(y, IVYC_INTS(1)) : ivyc_irfft(y, IVYC_INTS(1), n);
    ASSERT_ARRAY(back, 2 * tolerance, given, ivyc_size(x));
    free(given);
    free(got);
    ivyc_scope_end(scope);
}

static void check_lengths(int row) {
    static const int64_t longer[][3] = {{1, 256, 1},
                                        {3, 1000, 1},
                                        {1, 1024, 5},
                                        {2, 61 * INT64_C(59), 1},
                                        {1, 4099, 1},
                                        {1, 2 * INT64_C(1009), 2},
                                        {1, 17 * INT64_C(1024), 4},
                                        {20, 128, 1},
                                        {2, 90, 19}};
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64;
    for (int64_t n = 1; n <= 72; n += is_on_gpu() ? 11 : 1)
        check_lines(random_between(1, 5), n, random_between(1, 4), dtype, row / 2 % 2);
    for (int i = 0; i < (is_on_gpu() ? 2 : COUNT(longer)); i++)
        check_lines(longer[i][0], longer[i][1], longer[i][2], dtype, row / 2 % 2);
}

BACKEND_LOOP_TEST(transforms_match_their_definition, 4) { check_lengths(row); }

#ifdef WITH_OPENBLAS
LONG_TEST(and_so_they_do_with_each_instruction_set, 4 * num_cpu_levels(), true) {
    use_cpu_level(cpu_levels[row / 4]);
    ASSERT_OK(ivyc_set_backend(test_backend = "openblas"));
    check_lengths(row);
}
#endif

#ifdef FFTW_BACKEND
LONG_TEST(and_with_fftw, 4, true) {
    setenv("IVYC_BACKEND_PATH", FFTW_BACKEND, 1);
    ASSERT_OK(ivyc_set_backend(test_backend = "openblas"));
    ck_assert_ptr_nonnull(dlopen("libfftw3.so.3", RTLD_LAZY | RTLD_NOLOAD));
    check_lengths(row);
}
#endif

BACKEND_TEST(a_line_does_not_depend_on_its_neighbours) {
    ivyc_tensor *x = F32(IVYC_INTS(3, 4), 1e30, -3e29, 7, 1, 1, 2, 3, 4, NAN, 0, 0, 0);
    ivyc_tensor *y = ivyc_rfft(x, IVYC_INTS(1));
    ASSERT_VALUES(ivyc_slice(y, "1"), 10, 0, -2, 2, -2, 0);
    ASSERT_VALUES(ivyc_slice(ivyc_irfft(y, IVYC_INTS(1), 4), "1"), 1, 2, 3, 4);
}

BACKEND_TEST(imaginary_parts_that_a_real_signal_cannot_have_are_ignored) {
    ASSERT_VALUES(ivyc_irfft(F32(IVYC_INTS(3, 2), 10, NAN, -2, 2, -2, 1e30), IVYC_ALL_AXES, 4), 1,
                  2, 3, 4);
}
