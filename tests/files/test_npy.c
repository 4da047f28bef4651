#include "tests/files/samples.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static ivyc_tensor *load_fixture(const char *name) { return ivyc_load_npy(fixture(name, "npy")); }

static ivyc_tensor *saved_and_loaded(const ivyc_tensor *x) {
    const char *path = scratch_path("saved.npy");
    ASSERT_OK(ivyc_save_npy(path, x));
    return ivyc_load_npy(path);
}

static void assert_saves_as_fixture(const ivyc_tensor *x, const char *name) {
    const char *path = scratch_path("saved.npy"), *expected = fixture(name, "npy");
    ASSERT_OK(ivyc_save_npy(path, x));
    ck_assert_uint_eq(size_of_file(path), size_of_file(expected));
    ck_assert_mem_eq(read_text(path), read_text(expected), size_of_file(expected));
}

/* A version 1.0 file with this header, and the data 0, 1, 2, ... */
static ivyc_tensor *load_with_header(const char *header, int data_bytes) {
    char bytes[512];
    int size =
        snprintf(bytes, sizeof bytes, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    for (int i = 0; i < data_bytes; i++) bytes[size++] = (char)i;
    const char *path = scratch_path("made.npy");
    write_bytes(path, bytes, (size_t)size);
    return ivyc_load_npy(path);
}

BACKEND_LOOP_TEST(each_type_matches_numpy_both_ways, NUM_DTYPES) {
    ivyc_dtype dtype = IVYC_BOOL + row;
    if (dtype == IVYC_BFLOAT16) {
        ASSERT_FAILS(ivyc_save_npy(scratch_path("x.npy"), sample(dtype)), IVYC_ERROR_DTYPE,
                     "x.npy: bfloat16 has no .npy form");
        return;
    }
    ivyc_tensor *x = load_fixture(ivyc_dtype_name(dtype));
    ASSERT_SAME_BITS(x, sample(dtype));
    ck_assert_str_eq(ivyc_get_backend(x), test_backend);
    assert_saves_as_fixture(x, ivyc_dtype_name(dtype));
}

BACKEND_TEST(versions_and_byte_orders) {
    ASSERT_SAME_BITS(load_fixture("version_2"), sample(IVYC_FLOAT32));
    ASSERT_SAME_BITS(load_fixture("version_3"), sample(IVYC_FLOAT32));
    ASSERT_SAME_BITS(load_fixture("big_endian_int16"), sample(IVYC_INT16));
    ASSERT_SAME_BITS(load_fixture("big_endian_float32"), sample(IVYC_FLOAT32));
    ASSERT_SAME_BITS(load_fixture("big_endian_float64"), sample(IVYC_FLOAT64));
}

BACKEND_TEST(fortran_order) {
    ivyc_tensor *x = load_fixture("fortran"), *expected = counting(IVYC_INTS(2, 3, 4), IVYC_INT32);
    ASSERT_SAME_BITS(x, expected);
    ASSERT_SAME_BITS(ivyc_add(x, expected), ivyc_add(expected, expected));
    ASSERT_SAME_BITS(saved_and_loaded(x), expected);
}

BACKEND_TEST(rank_0_rank_1_and_empty) {
    ASSERT_SAME_BITS(load_fixture("rank_0"), F64(IVYC_RANK0, 0.1));
    ASSERT_SAME_BITS(load_fixture("vector"), VECTOR_OF(IVYC_INT64, 0, 1, 2));
    ASSERT_SHAPE(load_fixture("empty"), IVYC_INTS(2, 0, 3));
    assert_saves_as_fixture(F64(IVYC_RANK0, 0.1), "rank_0");
    assert_saves_as_fixture(VECTOR_OF(IVYC_INT64, 0, 1, 2), "vector");
    assert_saves_as_fixture(ivyc_zeros(IVYC_INTS(2, 0, 3), IVYC_FLOAT32), "empty");
}

TEST(scalars_keep_their_width) {
    assert_saves_as_fixture(ivyc_scalar(0.1), "rank_0");
    ASSERT_SAME_BITS(saved_and_loaded(ivyc_scalar_int(-7)), TENSOR(IVYC_INT64, IVYC_RANK0, -7));
}

BACKEND_TEST(views_save_their_own_values) {
    ivyc_tensor *x = counting(IVYC_INTS(3, 4), IVYC_INT16);
    ivyc_tensor *views[] = {
        ivyc_slice(x, "1:"),
        ivyc_slice(x, "::-1, 1::2"),
        ivyc_transpose(x, IVYC_INTS(1, 0)),
        ivyc_broadcast_to(x, IVYC_INTS(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 4)),
    };
    for (int i = 0; i < COUNT(views); i++) ASSERT_SAME_BITS(saved_and_loaded(views[i]), views[i]);
}

BACKEND_TEST(a_tensor_of_several_pieces) {
    ivyc_tensor *x = ivyc_slice(counting(IVYC_INTS(1100000), IVYC_FLOAT64), "3:");
    ASSERT_SAME_BITS(saved_and_loaded(x), x);
}

BACKEND_TEST(bools_become_0_or_1) {
    ivyc_tensor *x = load_with_header("{'descr':'|b1','fortran_order':False,'shape':(4,)}", 4);
    ASSERT_SAME_BITS(x, VECTOR_OF(IVYC_BOOL, 0, 1, 1, 1));
}

static const char *const spellings[] = {
    "{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }   \n",
    "{'shape': (2, 3,), 'descr': '<u1', 'fortran_order': False}",
    " { \"fortran_order\" : False ,\n\t\"shape\" : ( 2 , 3 ) , \"descr\" : \"u1\" }\r\n",
};

LOOP_TEST(other_writers_headers, COUNT(spellings)) {
    ASSERT_SAME_BITS(load_with_header(spellings[row], 6), counting(IVYC_INTS(2, 3), IVYC_UINT8));
}

static const struct {
    const char *name, *message;
} foreign[] = {
    {"object", "object.npy: an array of Python objects"},
    {"bytes", "bytes.npy: an array of strings"},
    {"unicode", "unicode.npy: an array of strings"},
    {"complex", "complex.npy: an array of complex numbers ('<c8')"},
    {"long_double", "long_double.npy: an array of long doubles"},
    {"date", "date.npy: an array of dates"},
    {"structured", "structured.npy: a structured array"},
};

LOOP_TEST(other_types_are_named, COUNT(foreign)) {
    ASSERT_NULL(load_fixture(foreign[row].name), IVYC_ERROR_DTYPE, foreign[row].message);
}

#define WITH_SHAPE(shape) "{'descr': '<i2', 'fortran_order': False, 'shape': " shape "}"

/* Each is followed by six bytes. */
static const struct {
    const char *header;
    ivyc_status status;
    const char *message;
} malformed[] = {
    {WITH_SHAPE("(4,)"), IVYC_ERROR_IO, "truncated: shape (4) of int16 takes 8 bytes, but 6"},
    {WITH_SHAPE("(2,)"), IVYC_ERROR_IO, "trailing bytes"},
    {WITH_SHAPE("(1000000000000,)"), IVYC_ERROR_IO, "truncated"},
    {WITH_SHAPE("(4294967296, 4294967296)"), IVYC_ERROR_IO, "made.npy: the size of shape"},
    {WITH_SHAPE("(18446744073709551619,)"), IVYC_ERROR_IO, "a length in the shape overflows"},
    {WITH_SHAPE("(-3,)"), IVYC_ERROR_IO, "expected a non-negative length at byte 51"},
    {WITH_SHAPE("(3)"), IVYC_ERROR_IO, "expected a comma"},
    {WITH_SHAPE("(1, 3.0)"), IVYC_ERROR_IO, "expected a comma"},
    {WITH_SHAPE("[3]"), IVYC_ERROR_IO, "expected a tuple"},
    {WITH_SHAPE("(3,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), IVYC_ERROR_SHAPE, "over the limit of 16"},
    {WITH_SHAPE("(3,), 'shape': (1,)"), IVYC_ERROR_IO, "'shape' twice"},
    {WITH_SHAPE("(3,), 'extra': 1"), IVYC_ERROR_IO, "unknown key 'extra'"},
    {WITH_SHAPE("(3,)") "x", IVYC_ERROR_IO, "expected only spaces"},
    {"{'descr': '<i2', 'shape': (3,)}", IVYC_ERROR_IO, "no 'fortran_order'"},
    {"{'fortran_order': 0}", IVYC_ERROR_IO, "expected True or False"},
    {"{'descr': '<i3'}", IVYC_ERROR_DTYPE, "an unknown type ('<i3')"},
    {"{'descr': ''}", IVYC_ERROR_DTYPE, "an unknown type ('')"},
    {"{'descr' '<i2'}", IVYC_ERROR_IO, "expected a colon"},
    {"{'descr", IVYC_ERROR_IO, "expected a string that ends"},
    {"", IVYC_ERROR_IO, "expected a dict"},
};

LOOP_TEST(malformed_headers, COUNT(malformed)) {
    ASSERT_NULL(load_with_header(malformed[row].header, 6), malformed[row].status,
                malformed[row].message);
}

TEST(other_formats) {
    ASSERT_NULL(ivyc_load_npy(fixture("zipped", "npz")), IVYC_ERROR_IO, "such as .npz");
    ASSERT_NULL(ivyc_load_npy(fixture("all", "safetensors")), IVYC_ERROR_IO, "not a .npy file");
    const char *path = scratch_path("future.npy");
    write_bytes(path, "\x93NUMPY\4\0\0\0\0\0", 12);
    ASSERT_NULL(ivyc_load_npy(path), IVYC_ERROR_IO, "version 4.0");
}

TEST(a_20_byte_file_that_claims_a_gibibyte_header) {
    const char *path = scratch_path("boast.npy");
    write_bytes(path, "\x93NUMPY\2\0\0\0\0\x40{'descr'", 20);
    ASSERT_NULL(ivyc_load_npy(path), IVYC_ERROR_IO,
                "a header of 1073741824 bytes, but the whole file has 20");
}

TEST(a_header_over_the_limit) {
    const char *path = scratch_path("long.npy");
    write_bytes(path, "\x93NUMPY\2\0\1\0\x10\0", 12);
    ck_assert_int_eq(truncate(path, 2 << 20), 0);
    ASSERT_NULL(ivyc_load_npy(path), IVYC_ERROR_IO, "over the limit of 1048576");
}

TEST(damage_at_every_byte) { assert_survives_damage(fixture("version_2", "npy"), ivyc_load_npy); }

TEST(bad_paths_and_arguments) {
    const char *pipe = scratch_path("pipe");
    ck_assert_int_eq(mkfifo(pipe, 0600), 0);
    ASSERT_NULL(ivyc_load_npy(pipe), IVYC_ERROR_IO, "pipe: it is not a regular file");
    ASSERT_NULL(ivyc_load_npy(scratch_path("")), IVYC_ERROR_IO, "not a regular file");
    ASSERT_NULL(ivyc_load_npy(NULL), IVYC_ERROR_ARGUMENT, "load_npy: the path is NULL");
    ASSERT_FAILS(ivyc_save_npy(NULL, VECTOR(1)), IVYC_ERROR_ARGUMENT, "the path is NULL");
    ASSERT_FAILS(ivyc_save_npy(scratch_path("no/x"), VECTOR(1)), IVYC_ERROR_IO, "no/x: No such");
    ASSERT_FAILS(ivyc_save_npy(scratch_path("x"), load_fixture("absent")), IVYC_ERROR_IO,
                 "absent.npy: No such");
}

static ivyc_status add_a_file(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_add(inputs[0], load_fixture("fortran"));
    return IVYC_OK;
}

BACKEND_TEST(a_load_in_a_trace_is_a_constant) {
    ivyc_tensor *x = counting(IVYC_INTS(2, 3, 4), IVYC_INT32), *sum;
    ASSERT_OK(call_compiled(add_a_file, NULL, x, &sum));
    ASSERT_SAME_BITS(sum, ivyc_add(x, x));
}
