/* Shapes that the conformance cases are too small for: those that take several launches. */
#include "tests/backends/device/gpu.h"

#include <stdlib.h>
#include <string.h>

SUITE_SWITCH("IVYC_STRICT=1");

static void assert_near(const ivyc_tensor *got, const ivyc_tensor *wanted, double tolerance) {
    ASSERT_SHAPE(got, ivyc_shape(wanted));
    double *values = values_of(wanted);
    ASSERT_ARRAY(got, tolerance, values, ivyc_size(wanted));
    free(values);
}

/* Few distinct values, so that there are many ties, and sums are exact. */
static ivyc_tensor *whole_numbers(ivyc_ints shape, ivyc_dtype dtype) {
    return ivyc_cast(ivyc_floor(random_tensor(shape, -20, 20, IVYC_FLOAT64)), dtype);
}

static const int64_t shapes[][3] = {{1, 300007, 1}, {3, 20011, 5}, {2, 5000, 70}, {700, 33, 1},
                                    {1, 3, 140000}, {129, 257, 3}, {5, 64, 4},    {2, 4097, 1}};

static ivyc_ints shape_of(int row) { return (ivyc_ints){shapes[row], 3}; }

CALLBACK(three_folds) {
    out[0] = ivyc_reduce_sum(in[0], IVYC_INTS(1), false);
    out[1] = ivyc_reduce_max(in[0], IVYC_INTS(1), false);
    out[2] = ivyc_reduce_sum(in[0], IVYC_INTS(0, 2), false);
}

GPU_LOOP_TEST(folds_match_ref, COUNT(shapes)) {
    ivyc_dtype dtype = row % 3 == 0 ? IVYC_FLOAT32 : row % 3 == 1 ? IVYC_FLOAT64 : IVYC_INT32;
    ivyc_tensor *x = whole_numbers(shape_of(row), dtype), *wanted[3], *eager[3], *compiled[3];
    ASSERT_OK(three_folds((ivyc_tensor *[]){on_ref(x)}, wanted, NULL));
    ASSERT_OK(three_folds((ivyc_tensor *[]){ivyc_flip(x, IVYC_INTS(1))}, eager, NULL));
    eager[2] = ivyc_flip(eager[2], IVYC_INTS(0));
    run_once(three_folds, x, compiled, 3);
    for (int i = 0; i < 3; i++) {
        assert_near(eager[i], wanted[i], 0);
        assert_near(compiled[i], wanted[i], 0);
    }
}

GPU_LOOP_TEST(orderings_and_scans_match_ref, COUNT(shapes)) {
    ivyc_tensor *x = whole_numbers(shape_of(row), IVYC_FLOAT32), *near = on_ref(x);
    assert_near(ivyc_cumsum(x, 1), ivyc_cumsum(near, 1), 0);
    ASSERT_SAME_BITS(ivyc_argmin(x, 1), ivyc_argmin(near, 1));
    near = on_ref(x = ivyc_where(ivyc_equal(x, ivyc_scalar(7)), ivyc_scalar(NAN), x));
    ASSERT_SAME_BITS(ivyc_argmax(x, 1), ivyc_argmax(near, 1));
    ASSERT_SAME_BITS(ivyc_argsort(x, 1), ivyc_argsort(near, 1));
    ivyc_tensor *values, *places, *wanted_values, *wanted_places;
    ASSERT_OK(ivyc_top_k(x, 3, 1, &values, &places));
    ASSERT_OK(ivyc_top_k(near, 3, 1, &wanted_values, &wanted_places));
    ASSERT_SAME_BITS(places, wanted_places);
    assert_near(values, wanted_values, 0);
}

GPU_LOOP_TEST(scatters_with_many_collisions_match_ref, 4) {
    ivyc_tensor *cells = ivyc_randint(-300, 300, IVYC_INTS(5000, 1), IVYC_INT64),
                *updates = random_tensor(IVYC_INTS(5000, 3), -1, 1, IVYC_FLOAT32);
    ASSERT_SAME_BITS(ivyc_scatter_nd(cells, updates, IVYC_INTS(1000, 3), row),
                     ivyc_scatter_nd(on_ref(cells), on_ref(updates), IVYC_INTS(1000, 3), row));
}

/* Each of a and b as it is, transposed, with gaps, or shared by the batch. */
GPU_LOOP_TEST(products_match_ref_in_every_layout, 2) {
    ivyc_dtype dtype = row ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ivyc_tensor *store = whole_numbers(IVYC_INTS(2, 3, 40, 40), dtype), *a[5], *b[5];
    for (int i = 0; i < 2; i++) {
        ivyc_tensor **x = i ? b : a;
        int rows = i ? 17 : 9, columns = i ? 13 : 17;
        x[0] = ivyc_neg(ivyc_slice(store, ":, :, :%d, :%d", rows, columns));
        x[1] = ivyc_swapaxes(ivyc_slice(store, ":, :, 1:%d, 2:%d", columns + 1, rows + 2), 2, 3);
        x[2] = ivyc_slice(store, "::-1, :, :%d:2, :%d:2", 2 * rows, 2 * columns);
        x[3] = ivyc_slice(store, "1, 2, :%d, :%d", rows, columns);
        x[4] = ivyc_slice(x[0], ":, :1");
    }
    for (int i = 0; i < COUNT(a); i++)
        for (int j = 0; j < COUNT(b); j++)
            assert_near(ivyc_matmul(a[i], b[j]), ivyc_matmul(on_ref(a[i]), on_ref(b[j])), 0);
}

/* Every 16-bit pattern, and wide ones that lie near where narrower types round and overflow. */
GPU_LOOP_TEST(casts_match_ref, IVYC_UINT64 - IVYC_BOOL) {
    enum { VALUES = 1 << 16 };
    ivyc_dtype from = IVYC_UINT8 + row;
    size_t size = ivyc_dtype_size(from);
    char *bytes = malloc(VALUES * size);
    for (uint64_t i = 0; i < VALUES; i++) {
        uint64_t noise = i % 3 ? 0 : random_bits() >> random_between(16, 63),
                 bits = size <= 2 ? i
                                  : (i << 48 | noise | (i % 2) << random_between(20, 47)) >>
                                        (64 - 8 * size);
        /* ref rounds a long integer to a 16-bit float by way of a double, and so twice. */
        if (size == 8 && from != IVYC_FLOAT64) bits = (bits & ~UINT64_C(0xFFF)) >> i % 60;
        memcpy(bytes + i * size, &bits, size);
    }
    ivyc_tensor *x = ivyc_array(bytes, VALUES * size, IVYC_INTS(VALUES), from);
    free(bytes);
    for (ivyc_dtype to = IVYC_BOOL; to <= IVYC_UINT64; to++) {
        ivyc_tensor *got = on_ref(ivyc_cast(x, to)), *wanted = ivyc_cast(on_ref(x), to);
        if (to >= IVYC_FLOAT32 && to <= IVYC_BFLOAT16)
            assert_near(got, wanted, 0);
        else
            ASSERT_SAME_BITS(got, wanted);
    }
}

GPU_TEST(a_long_running_sum_neither_overflows_nor_forgets) {
    ivyc_tensor *x = ivyc_zeros(IVYC_INTS(1024), IVYC_FLOAT64);
    x = ivyc_set_slice(ivyc_set_slice(x, ivyc_scalar(-0x1.8p1023), "0"), ivyc_scalar(0x1p1023),
                       "32:34");
    ASSERT_VALUES(ivyc_slice(ivyc_cumsum(x, 0), "-1"), 0x1p1022);
    x = ivyc_set_slice(ivyc_zeros(IVYC_INTS(1024), IVYC_FLOAT32), ivyc_scalar(0x1p60), "0");
    x = ivyc_set_slice(x, VECTOR(-0x1p60, 1), "32:34");
    ASSERT_VALUES(ivyc_slice(ivyc_cumsum(x, 0), "63::320"), 1, 1, 1, 1);
}
