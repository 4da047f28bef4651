#include "tests/files/samples.h"

#include <string.h>
#include <unistd.h>

static const char *all_types(void) { return fixture("all", "safetensors"); }

/* A file with this header, in which ' stands for ", and the data 0, 1, 2, ... */
static const char *file_with_header(const char *header, int data_bytes) {
    char bytes[512] = {(char)strlen(header)};
    size_t size = 8;
    for (; *header; header++) bytes[size++] = (char)(*header == '\'' ? '"' : *header);
    for (int i = 0; i < data_bytes; i++) bytes[size++] = (char)i;
    const char *path = scratch_path("made");
    write_bytes(path, bytes, size);
    return path;
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"

BACKEND_TEST(loads_what_the_formats_own_library_wrote) {
    ivyc_archive *archive = ivyc_open_safetensors(all_types());
    for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_UINT64; dtype++)
        ASSERT_SAME_BITS(ivyc_archive_load(archive, ivyc_dtype_name(dtype)), sample(dtype));
    ASSERT_SHAPE(ivyc_archive_load(archive, "empty"), IVYC_INTS(2, 0, 3));
    ivyc_tensor *x = ivyc_archive_load(archive, "rank 0");
    ivyc_archive_close(archive);
    ASSERT_SAME_BITS(x, F64(IVYC_RANK0, 0.1));
    ck_assert_str_eq(ivyc_get_backend(x), test_backend);
}

TEST(names_and_metadata) {
    ivyc_archive *archive = ivyc_open_safetensors(all_types());
    ck_assert_int_eq(ivyc_archive_count(archive), NUM_DTYPES + 4);
    ck_assert_str_eq(ivyc_archive_name(archive, 0), "bfloat16");
    ck_assert_str_eq(ivyc_archive_name(archive, -1), "uint8");
    ck_assert_str_eq(ivyc_archive_metadata(archive, "note"), "caf\xC3\xA9");
    ck_assert_ptr_null(ivyc_archive_metadata(archive, "absent"));
    ASSERT_OK(ivyc_last_status());
    ASSERT_NULL(ivyc_archive_name(archive, 17), IVYC_ERROR_INDEX, "index 17 is out of range");
    ASSERT_NULL(ivyc_archive_name(archive, -18), IVYC_ERROR_INDEX, "index -18 is out of range");
    ASSERT_NULL(ivyc_archive_metadata(archive, NULL), IVYC_ERROR_ARGUMENT, "the key is NULL");
    ivyc_archive_close(archive);
}

TEST(a_nul_in_metadata_is_kept) {
    ivyc_archive *archive = ivyc_open_safetensors(fixture("nul", "safetensors"));
    ASSERT_SAME_BITS(ivyc_archive_load(archive, "x"), sample(IVYC_UINT8));
    ck_assert_uint_eq(ivyc_archive_metadata_length(archive, "note"), 3);
    ck_assert_mem_eq(ivyc_archive_metadata(archive, "note"), "a\0b", 4);
    ck_assert_uint_eq(ivyc_archive_metadata_length(archive, "absent"), 0);
    ivyc_archive_close(archive);
}

TEST(a_nul_does_not_end_a_type) {
    ASSERT_NULL(
        ivyc_open_safetensors(file_with_header("{" ENTRY("a", "U8\\u0000x", "1", "0,1") "}", 1)),
        IVYC_ERROR_IO, "has no dtype");
}

TEST(a_file_of_another_kind_is_told_its_reader) {
    ASSERT_NULL(ivyc_open_safetensors(fixture("stored", "npz")), IVYC_ERROR_IO, "ivyc_open_npz");
    ASSERT_NULL(ivyc_open_archive(fixture("int8", "npy")), IVYC_ERROR_IO, "ivyc_load_npy");
    const char *path = scratch_path("model.safetensors");
    write_text(path, "version https://git-lfs.github.com/spec/v1\n");
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_IO, "git lfs pull");
}

TEST(a_safetensors_file_may_have_any_name) {
    const char *path = scratch_path("weights.json");
    ASSERT_OK(ivyc_save_safetensors(path, (const char *[]){"x"}, (ivyc_tensor *[]){VECTOR(4)}, 1));
    ASSERT_VALUES(ivyc_load_safetensors(path, "x"), 4);
}

TEST(a_collection_is_made_of_a_whole_file_or_not_at_all) {
    ASSERT_NULL(ivyc_params_from_file(all_types()), IVYC_ERROR_DTYPE, "'complex' is of C64");
    ASSERT_NULL(ivyc_params_from_file(NULL), IVYC_ERROR_ARGUMENT,
                "params_from_file: the path is NULL");
}

TEST(tensors_that_cannot_be_loaded) {
    ASSERT_NULL(ivyc_load_safetensors(all_types(), "complex"), IVYC_ERROR_DTYPE, "is of C64");
    ASSERT_NULL(ivyc_load_safetensors(all_types(), "float8"), IVYC_ERROR_DTYPE, "is of F8_E4M3");
    ASSERT_NULL(ivyc_load_safetensors(all_types(), "__metadata__"), IVYC_ERROR_ARGUMENT,
                "all.safetensors: no tensor is named '__metadata__'");
    ASSERT_NULL(ivyc_load_safetensors(all_types(), NULL), IVYC_ERROR_ARGUMENT, "name is NULL");
}

TEST(a_null_archive_keeps_the_error) {
    ASSERT_NULL(ivyc_archive_load(NULL, "a"), IVYC_ERROR_ARGUMENT, "the archive is NULL");
    ASSERT_NULL(ivyc_open_safetensors(NULL), IVYC_ERROR_ARGUMENT, "the path is NULL");
    ivyc_archive *archive = ivyc_open_safetensors(scratch_path("absent"));
    ck_assert_int_eq(ivyc_archive_count(archive), -1);
    ck_assert_ptr_null(ivyc_archive_name(archive, 0));
    ck_assert_ptr_null(ivyc_archive_load(archive, "a"));
    ck_assert_ptr_null(ivyc_archive_metadata(archive, "a"));
    ivyc_archive_close(archive);
    ASSERT_ERROR(IVYC_ERROR_IO, "open_safetensors: cannot read");
}

BACKEND_LOOP_TEST(what_is_saved_loads, NUM_DTYPES) {
    const char *path = scratch_path("saved");
    const char *names[] = {"007", "1e3", "", "a\"\\\n%s", "caf\xC3\xA9", "empty"};
    ivyc_tensor *x = sample(IVYC_BOOL + row);
    ivyc_tensor *tensors[] = {x,
                              ivyc_slice(x, "1"),
                              ivyc_slice(x, "::-1, ::2"),
                              ivyc_scalar(0.1),
                              ivyc_to_backend(VECTOR(1, NAN), "ref"),
                              ivyc_slice(x, ":0")};
    ASSERT_OK(ivyc_save_safetensors(path, names, tensors, COUNT(tensors)));
    for (int i = 0; i < COUNT(tensors); i++)
        ASSERT_SAME_BITS(ivyc_load_safetensors(path, names[i]), tensors[i]);
}

TEST(each_saved_tensor_is_aligned) {
    const char *path = scratch_path("saved"), *names[] = {"byte", "words"};
    ivyc_tensor *tensors[] = {VECTOR_OF(IVYC_UINT8, 7), VECTOR_OF(IVYC_INT16, 258)};
    ASSERT_OK(ivyc_save_safetensors(path, names, tensors, 2));
    static const char expected[] =
        "\x78\0\0\0\0\0\0\0"
        "{\"words\":{\"dtype\":\"I16\",\"shape\":[1],\"data_offsets\":[0,2]},"
        "\"byte\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[2,3]}}       \2\1\7";
    ck_assert_uint_eq(size_of_file(path), sizeof expected - 1);
    ck_assert_mem_eq(read_text(path), expected, sizeof expected - 1);
}

TEST(no_tensors) {
    const char *path = scratch_path("saved");
    ASSERT_OK(ivyc_save_safetensors(path, NULL, NULL, 0));
    ck_assert_uint_eq(size_of_file(path), 16);
    ivyc_archive *archive = ivyc_open_safetensors(path);
    ck_assert_int_eq(ivyc_archive_count(archive), 0);
    ck_assert_ptr_null(ivyc_archive_metadata(archive, "note"));
    ivyc_archive_close(archive);
}

static const struct {
    const char *name, *message;
} bad_names[] = {
    {"a", "two tensors are named 'a'"},
    {"__metadata__", "reserves the name"},
    {"caf\xE9", "name 1: Invalid UTF-8"},
    {NULL, "name 1 is NULL"},
};

LOOP_TEST(bad_names_write_nothing, COUNT(bad_names)) {
    const char *path = scratch_path("saved"), *names[] = {"a", bad_names[row].name};
    ivyc_tensor *tensors[] = {VECTOR(1), VECTOR(2)};
    ASSERT_FAILS(ivyc_save_safetensors(path, names, tensors, 2), IVYC_ERROR_ARGUMENT,
                 bad_names[row].message);
    ck_assert_int_ne(access(path, F_OK), 0);
}

TEST(bad_lists) {
    const char *path = scratch_path("saved"), *name = "a";
    ivyc_tensor *x = VECTOR(1);
    ASSERT_FAILS(ivyc_save_safetensors(NULL, &name, &x, 1), IVYC_ERROR_ARGUMENT, "path is NULL");
    ASSERT_FAILS(ivyc_save_safetensors(path, NULL, &x, 1), IVYC_ERROR_ARGUMENT, "names is NULL");
    ASSERT_FAILS(ivyc_save_safetensors(path, &name, NULL, 1), IVYC_ERROR_ARGUMENT, "is NULL");
    ASSERT_FAILS(ivyc_save_safetensors(path, &name, &x, -1), IVYC_ERROR_ARGUMENT, "is -1");
}

BACKEND_TEST(other_writers_headers) {
    const char *path =
        file_with_header("{" ENTRY("b", "BOOL", "3", "1,4") ",'__metadata__':null," ENTRY(
                             "none", "F32", "0", "1,1") "," ENTRY("a", "BOOL", "", "0,1") "} ",
                         4);
    ASSERT_SAME_BITS(ivyc_load_safetensors(path, "b"), VECTOR_OF(IVYC_BOOL, 1, 1, 1));
}

/* Each is followed by four bytes. */
static const struct {
    const char *header, *message;
} malformed[] = {
    {"{" ENTRY("a", "U8", "3", "0,3") "," ENTRY("b", "U8", "2", "2,4") "}", "'a' and 'b' overlap"},
    {"{" ENTRY("a", "U8", "1", "0,1") "," ENTRY("b", "U8", "1", "3,4") "}", "a gap of 2 bytes"},
    {"{" ENTRY("a", "U8", "2", "0,2") "," ENTRY("a", "U8", "2", "2,4") "}", "duplicate"},
    {"{" ENTRY("a", "U8", "2", "2,4") "}", "a gap of 2 bytes before tensor 'a'"},
    {"{" ENTRY("a", "U8", "2", "0,2") "}", "2 trailing bytes"},
    {"{" ENTRY("a", "U8", "1000000000000", "0,1000000000000") "}", "truncated: tensor 'a'"},
    {"{" ENTRY("a", "F32", "2", "0,4") "}", "4 bytes, which is not the size of (2) of F32"},
    {"{" ENTRY("a", "F4", "9", "0,4") "}", "not the size"},
    {"{" ENTRY("a", "F64", "288230376151711744", "0,0") "}", "not the size"},
    {"{" ENTRY("a", "U8", "4294967296,4294967296", "0,0") "}", "overflows"},
    {"{" ENTRY("a", "U8", "18446744073709551620", "0,4") "}", "bad JSON"},
    {"{" ENTRY("a", "U8", "-2,-2", "0,4") "}", "non-negative integers"},
    {"{" ENTRY("a", "U8", "4.0", "0,4") "}", "non-negative integers"},
    {"{" ENTRY("a", "U8", "4", "4,0") "}", "data_offsets"},
    {"{" ENTRY("a", "U8", "4", "-4,0") "}", "data_offsets"},
    {"{" ENTRY("a", "U8", "4", "0,4,4") "}", "data_offsets"},
    {"{" ENTRY("a\\u0000b", "U8", "4", "0,4") "}", "bad JSON"},
    {"{" ENTRY("\xFF", "U8", "4", "0,4") "}", "bad JSON"},
    {"{'a':{'dtype':'U8'}}", "has no shape"},
    {"{'a':1}", "has no dtype"},
    {"{'__metadata__':{'step':1}}", "'step' is not text"},
    {"{'__metadata__':[]}", "not a JSON object"},
    {"[]", "not a JSON object"},
    {"{}{}", "bad JSON"},
    {"", "bad JSON"},
};

LOOP_TEST(malformed_headers, COUNT(malformed)) {
    const char *path = file_with_header(malformed[row].header, 4);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_IO, malformed[row].message);
    ASSERT_ERROR(IVYC_ERROR_IO, path);
}

TEST(limits) {
    const char *path = file_with_header("{" ENTRY("a", "F128", "", "0,16") "}", 16);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_DTYPE, "unknown dtype 'F128'");
    file_with_header("{" ENTRY("a", "U8", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "0,1") "}", 1);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_SHAPE, "rank 17");
    write_bytes(path, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF{}", 10);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_IO, "the whole file has 10");
    write_bytes(path, "\0\0\0\x06\0\0\0\0", 8);
    ck_assert_int_eq(truncate(path, 0x07000000), 0);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_IO, "over the limit of 100000000");
}

static ivyc_tensor *load_a(const char *path) { return ivyc_load_safetensors(path, "a"); }

TEST(damage_at_every_byte) {
    assert_survives_damage(
        file_with_header("{" ENTRY("a", "I16", "1,2", "0,4") "," ENTRY("b", "U8", "", "4,5") "}",
                         5),
        load_a);
}

BACKEND_TEST(a_file_that_changes_while_open) {
    const char *path = scratch_path("saved"), *name = "a";
    ivyc_tensor *older = VECTOR(1, 2), *newer = VECTOR(3, 4);
    ASSERT_OK(ivyc_save_safetensors(path, &name, &older, 1));
    ivyc_archive *replaced = ivyc_open_safetensors(path);
    ASSERT_OK(ivyc_save_safetensors(path, &name, &newer, 1));
    ivyc_archive *cut = ivyc_open_safetensors(path);
    ck_assert_int_eq(truncate(path, (off_t)size_of_file(path) - 1), 0);
    ASSERT_SAME_BITS(ivyc_archive_load(replaced, name), older);
    ASSERT_NULL(ivyc_archive_load(cut, name), IVYC_ERROR_IO, "saved: truncated");
    ivyc_archive_close(replaced);
    ivyc_archive_close(cut);
}
