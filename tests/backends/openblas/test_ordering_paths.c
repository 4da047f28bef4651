/* openblas's ordering, indexing and random slots give ref's bits, on each side of each threshold,
 * with each set of loops and with several threads. */
#include "tests/support.h"

#include <stdlib.h>

enum { SETUPS = 4 };

static const char *const setups[SETUPS][2] = {
    {"baseline", "2"}, {"avx2", "1"}, {"avx2", "5"}, {"avx512", "2"}};

#define SETUP_TEST(name, rows) LONG_TEST(name, (rows)*SETUPS, is_emulated(setups[row % SETUPS][0]))

static void set_up(int row) {
    use_cpu_level(setups[row][0]);
    setenv("IVYC_NUM_THREADS", setups[row][1], 1);
    ASSERT_OK(ivyc_set_backend("openblas"));
}

static const ivyc_dtype types[] = {IVYC_FLOAT32, IVYC_FLOAT64, IVYC_INT32,
                                   IVYC_INT64,   IVYC_UINT8,   IVYC_BOOL};
static const int64_t lengths[] = {1,  2,   7,   8,   9,   12,  13,  16,   17,   63,  64,
                                  65, 127, 128, 129, 257, 258, 300, 1024, 1025, 3001};

enum pattern { SPREAD, TIED, SPECIAL, NEGATIVE, RISING, FALLING, CLUSTERED, EQUAL, PATTERNS };

static double element(enum pattern pattern, int64_t i) {
    static const double specials[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1e-42, -1e-42};
    switch (pattern) {
    case SPREAD: return ldexp(random_real(-1, 1), random_between(-8, 64));
    case TIED: return random_between(-2, 2) * (random_bits() % 2 ? 1.0 : -1.0);
    case SPECIAL:
        return random_bits() % 16 ? random_real(-300, 300) : specials[random_between(0, 7)];
    case NEGATIVE:
        return random_bits() % 500 ? random_real(-300, -1) : specials[random_between(0, 3)];
    case RISING: return (double)i;
    case FALLING: return (double)-i;
    case CLUSTERED: return random_bits() % 64 ? random_real(100, 101) : random_real(-1e18, 1e18);
    default: return 3;
    }
}

static ivyc_tensor *patterned(enum pattern pattern, int64_t rows, int64_t n, ivyc_dtype dtype) {
    double *values = malloc((size_t)(rows * n) * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < rows * n; i++) values[i] = element(pattern, i);
    ivyc_tensor *x = tensor_of(IVYC_FLOAT64, IVYC_INTS(rows, n), values, rows * n);
    free(values);
    return ivyc_cast(x, dtype);
}

static ivyc_tensor *on_ref(const ivyc_tensor *x) { return ivyc_to_backend(x, "ref"); }

static void compare_orders(const ivyc_tensor *x, int axis) {
    const ivyc_tensor *same = on_ref(x);
    ASSERT_SAME_BITS(ivyc_sort(x, axis), ivyc_sort(same, axis));
    ASSERT_SAME_BITS(ivyc_argsort(x, axis), ivyc_argsort(same, axis));
    ASSERT_SAME_BITS(ivyc_argmax(x, axis), ivyc_argmax(same, axis));
    ASSERT_SAME_BITS(ivyc_argmin(x, axis), ivyc_argmin(same, axis));
    int n = (int)ivyc_dim(x, axis);
    ivyc_tensor *all[2], *some[2];
    ASSERT_OK(ivyc_top_k(same, n, axis, &all[0], &all[1]));
    int counts[] = {1, n < 2 ? 0 : 2, random_between(0, n / 4), n};
    for (int i = 0; i < COUNT(counts); i++) {
        ASSERT_OK(ivyc_top_k(x, counts[i], axis, &some[0], &some[1]));
        const ivyc_tensor *first = ivyc_arange(0, counts[i], 1, IVYC_INT64);
        for (int j = 0; j < 2; j++)
            ASSERT_SAME_BITS(some[j], ivyc_gather(all[j], on_ref(first), axis));
    }
}

SETUP_TEST(short_lines_are_ordered_as_by_ref, COUNT(types)) {
    set_up(row % SETUPS);
    for (int i = 0; i < COUNT(lengths); i++) {
        for (int pattern = 0; pattern < PATTERNS; pattern++) {
            ivyc_tensor *x = patterned(pattern, 2, lengths[i], types[row / SETUPS]);
            compare_orders(x, 1);
            if ((i + pattern) % 3 == 0)
                compare_orders(ivyc_flip(ivyc_swapaxes(x, 0, 1), IVYC_INTS(0)), 0);
        }
    }
}

SETUP_TEST(long_lines_are_ordered_as_by_ref, COUNT(types)) {
    set_up(row % SETUPS);
    compare_orders(patterned(SPREAD, 1, 16384, types[row / SETUPS]), 1);
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        compare_orders(
            patterned(pattern, 1, pattern == CLUSTERED ? 25000 : 16385, types[row / SETUPS]), 1);
}

SETUP_TEST(many_lines_are_ordered_as_by_ref, 1) {
    set_up(row);
    ivyc_tensor *x =
        ivyc_reshape(patterned(SPECIAL, 1, 61061, IVYC_FLOAT32), IVYC_INTS(77, 13, 61));
    for (int axis = 0; axis < 3; axis++) compare_orders(ivyc_swapaxes(x, 0, 1), axis);
    compare_orders(ivyc_broadcast_to(VECTOR(2, 1), IVYC_INTS(300, 2)), 0);
}

SETUP_TEST(true_places_are_those_of_ref, 1) {
    static const double shares[] = {0, 0.02, 0.5, 1};
    set_up(row);
    for (int i = 0; i < COUNT(lengths) * COUNT(shares); i++) {
        ivyc_tensor *x = ivyc_less(
            random_tensor(IVYC_INTS(2, 3, lengths[i / COUNT(shares)]), 0, 1, IVYC_FLOAT64),
            ivyc_scalar(shares[i % COUNT(shares)]));
        ivyc_tensor *forms[] = {x, ivyc_reshape(x, IVYC_INTS(-1)), ivyc_swapaxes(x, 0, 2)};
        for (int j = 0; j < COUNT(forms); j++)
            ASSERT_SAME_BITS(ivyc_indices_where(forms[j]), ivyc_indices_where(on_ref(forms[j])));
    }
}

static ivyc_tensor *indices_into(int64_t length, ivyc_ints shape) {
    return ivyc_cast(random_tensor(shape, (double)-length, (double)length - 0.5, IVYC_FLOAT64),
                     IVYC_INT64);
}

SETUP_TEST(elements_are_gathered_and_scattered_as_by_ref, 1) {
    static const int64_t counts[] = {1, 5, 128, 129, 130003};
    set_up(row);
    for (int i = 0; i < COUNT(counts) * COUNT(types); i++) {
        int64_t count = counts[i / COUNT(types)], length = count / 3 + 1;
        ivyc_tensor *indices = indices_into(length, IVYC_INTS(count));
        ivyc_tensor *x =
            ivyc_reshape(patterned(SPREAD, 1, count, types[i % COUNT(types)]), IVYC_INTS(-1));
        if (i % 4 == 3) x = ivyc_flip(x, IVYC_INTS(0));
        ASSERT_SAME_BITS(ivyc_gather(x, indices, 0), ivyc_gather(on_ref(x), on_ref(indices), 0));
        ivyc_tensor *halves = ivyc_cast(x, IVYC_FLOAT16);
        ASSERT_SAME_BITS(ivyc_gather(halves, indices, 0),
                         ivyc_gather(on_ref(halves), on_ref(indices), 0));
        ivyc_combine combine = count > 128 ? IVYC_SUM : IVYC_REPLACE;
        ASSERT_SAME_BITS(ivyc_scatter_flat(indices, x, length, combine),
                         ivyc_scatter_flat(on_ref(indices), on_ref(x), length, combine));
    }
}

SETUP_TEST(an_index_out_of_range_is_named_by_any_thread, 1) {
    static const int64_t faults[] = {9, -10, INT64_MAX, INT64_MIN};
    enum { MANY = 130000 };
    set_up(row);
    for (int i = 0; i < COUNT(faults); i++) {
        ivyc_tensor *parts[] = {indices_into(9, IVYC_INTS(MANY)),
                                ivyc_array(&faults[i], sizeof faults[i], IVYC_INTS(1), IVYC_INT64)};
        ivyc_tensor *indices = ivyc_concatenate(parts, 2, 0);
        ASSERT_NULL(ivyc_gather(counting(IVYC_INTS(9), IVYC_FLOAT32), indices, 0), IVYC_ERROR_INDEX,
                    "out of range for an axis of length 9");
        ASSERT_NULL(ivyc_one_hot(indices, 9), IVYC_ERROR_INDEX,
                    "out of range for an axis of length 9");
        ASSERT_NULL(
            ivyc_scatter_flat(indices, ivyc_ones(IVYC_INTS(MANY + 1), IVYC_FLOAT32), 9, IVYC_SUM),
            IVYC_ERROR_INDEX, "out of range for an axis of length 9");
    }
}

enum { DRAWS = 8 };

/* The position carries into its high word, and then wraps, within a batch of blocks. */
static ivyc_tensor *drawn(const char *backend, int kind, int64_t n) {
    ASSERT_OK(ivyc_set_backend(backend));
    ivyc_set_random_state((ivyc_random_state){0xFEDCBA9876543210U, 0x8123456789ABCDEFU,
                                              n % 2 ? UINT32_MAX - 5 : UINT64_MAX - 5});
    switch (kind) {
    case 0: return ivyc_random_uniform(-3, 7, IVYC_INTS(n), IVYC_FLOAT32);
    case 1: return ivyc_random_uniform(-3, 7, IVYC_INTS(n), IVYC_FLOAT64);
    case 2: return ivyc_randint(-5, 100, IVYC_INTS(n), IVYC_INT64);
    case 3: return ivyc_randint(0, UINT32_MAX + n % 2, IVYC_INTS(n), IVYC_INT64);
    case 4: return ivyc_randint(INT64_MIN + 3, INT64_MAX / 3, IVYC_INTS(n), IVYC_INT64);
    case 5: return ivyc_shuffle(counting(IVYC_INTS(n), IVYC_INT32));
    case 6: return ivyc_dropout(counting(IVYC_INTS(n), IVYC_FLOAT32), 0.3, true);
    default:
        return ivyc_multinomial(F32(IVYC_INTS(2, 5), 0, 4, 0, 1, 3, 2, 1, 1, 4, 0), n / 2, true);
    }
}

SETUP_TEST(draws_are_those_of_ref, DRAWS) {
    static const int64_t counts[] = {1, 3, 12, 13, 24, 25, 48, 49, 96, 97, 193, 384, 385, 130001};
    set_up(row % SETUPS);
    for (int i = 0; i < COUNT(counts); i++)
        ASSERT_SAME_BITS(drawn("openblas", row / SETUPS, counts[i]),
                         drawn("ref", row / SETUPS, counts[i]));
}

SETUP_TEST(normal_draws_are_within_rounding_of_ref, 2) {
    ivyc_dtype dtype = types[row / SETUPS];
    static const int64_t counts[] = {1, 2, 3, 16, 17, 35, 130001};
    set_up(row % SETUPS);
    for (int i = 0; i < COUNT(counts); i++) {
        ivyc_tensor *draws[2];
        for (int j = 0; j < 2; j++) {
            ASSERT_OK(ivyc_set_backend(j ? "ref" : "openblas"));
            ivyc_seed((uint64_t)i);
            draws[j] = ivyc_random_normal(0.25, 0.5, IVYC_INTS(counts[i]), dtype);
        }
        double *expected = values_of(draws[1]);
        ASSERT_ARRAY(draws[0], dtype == IVYC_FLOAT32 ? 2e-6 : 4e-15, expected, counts[i]);
        free(expected);
    }
}

SETUP_TEST(hot_rows_are_those_of_ref, 1) {
    static const int64_t depths[] = {1, 7, 1000};
    set_up(row);
    for (int i = 0; i < COUNT(depths); i++) {
        ivyc_tensor *indices = indices_into(depths[i], IVYC_INTS(31, 23));
        ivyc_tensor *forms[] = {indices, ivyc_swapaxes(indices, 0, 1), indices_into(1, IVYC_RANK0)};
        for (int j = 0; j < COUNT(forms); j++)
            ASSERT_SAME_BITS(ivyc_one_hot(forms[j], depths[i]),
                             ivyc_one_hot(on_ref(forms[j]), depths[i]));
    }
}

SETUP_TEST(rows_are_gathered_and_scattered_as_by_ref, COUNT(types)) {
    static const int64_t widths[] = {1, 3, 37};
    set_up(row % SETUPS);
    for (int i = 0; i < 2 * COUNT(widths); i++) {
        int64_t width = widths[i / 2];
        ivyc_tensor *x = patterned(i % 2 ? SPECIAL : TIED, 200, width, types[row / SETUPS]);
        if (i % 2) x = ivyc_flip(x, IVYC_INTS(1));
        ivyc_tensor *many = indices_into(200, IVYC_INTS(9001));
        ASSERT_SAME_BITS(ivyc_gather(x, many, 0), ivyc_gather(on_ref(x), on_ref(many), 0));
        many = indices_into(width, IVYC_INTS(1801));
        ASSERT_SAME_BITS(ivyc_gather(x, many, 1), ivyc_gather(on_ref(x), on_ref(many), 1));
        ivyc_tensor *cells = indices_into(40, IVYC_INTS(200, 1));
        for (ivyc_combine combine = IVYC_SUM; combine <= IVYC_REPLACE; combine++) {
            /* Which of two NaNs a sum keeps is open. */
            if (combine == IVYC_SUM && i % 2) continue;
            ASSERT_SAME_BITS(
                ivyc_scatter_nd(cells, x, IVYC_INTS(45, width), combine),
                ivyc_scatter_nd(on_ref(cells), on_ref(x), IVYC_INTS(45, width), combine));
        }
    }
}
