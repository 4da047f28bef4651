/* .npz files. test_numpy_reads.sh gives NumPy what is saved. */
#include "tests/files/samples.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const written_by_numpy[] = {"stored", "compressed", "zip64"};

BACKEND_LOOP_TEST(loads_what_numpy_wrote, COUNT(written_by_numpy)) {
    ivyc_archive *archive = ivyc_open_npz(fixture(written_by_numpy[row], "npz"));
    ck_assert_int_eq(ivyc_archive_count(archive), NUM_DTYPES - 1 + 4);
    ck_assert_str_eq(ivyc_archive_name(archive, 0), "bool");
    ck_assert_ptr_null(ivyc_archive_metadata(archive, "note"));
    for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_UINT64; dtype++)
        if (dtype != IVYC_BFLOAT16)
            ASSERT_SAME_BITS(ivyc_archive_load(archive, ivyc_dtype_name(dtype)), sample(dtype));
    ASSERT_NULL(ivyc_archive_load(archive, "strings"), IVYC_ERROR_DTYPE,
                ".npz: tensor 'strings': an array of strings");
    ASSERT_NULL(ivyc_archive_load(archive, "x"), IVYC_ERROR_ARGUMENT, "no tensor is named 'x'");
    ASSERT_SHAPE(ivyc_archive_load(archive, "empty"), IVYC_INTS(2, 0, 3));
    ASSERT_SAME_BITS(ivyc_archive_load(archive, "rank 0"), F64(IVYC_RANK0, 0.1));
    ivyc_tensor *x = ivyc_archive_load(archive, "layer/0/caf\xC3\xA9.npy");
    ivyc_archive_close(archive);
    ASSERT_SAME_BITS(x, sample(IVYC_INT32));
    ck_assert_str_eq(ivyc_get_backend(x), test_backend);
}

static ivyc_tensor *load_x(const char *path) { return ivyc_load_npz(path, "x"); }

TEST(other_zip_archives) {
    ivyc_archive *archive = ivyc_open_archive(fixture("other_members", "npz"));
    ck_assert_int_eq(ivyc_archive_count(archive), 1);
    ASSERT_SAME_BITS(ivyc_archive_load(archive, "x"), sample(IVYC_UINT8));
    ivyc_archive_close(archive);
    ASSERT_NULL(load_x(fixture("none", "npz")), IVYC_ERROR_ARGUMENT, "no tensor is named");
    ASSERT_NULL(load_x(fixture("no_arrays", "npz")), IVYC_ERROR_IO, "has no .npy file");
    ASSERT_NULL(load_x(fixture("twice", "npz")), IVYC_ERROR_IO, "two tensors are named 'x'");
    ASSERT_NULL(load_x(fixture("bzip2", "npz")), IVYC_ERROR_IO, "compression method 12");
    ASSERT_NULL(load_x(fixture("all", "safetensors")), IVYC_ERROR_IO, "not a .npz file");
    ASSERT_NULL(load_x(fixture("int8", "npy")), IVYC_ERROR_IO, "ivyc_load_npy");
    ASSERT_NULL(load_x(NULL), IVYC_ERROR_ARGUMENT, "load_npz: the path is NULL");
}

/* A file of one member, in memory. */
struct zip_bytes {
    unsigned char bytes[512];
    size_t size;
};

static struct zip_bytes bytes_of_file(const char *path) {
    struct zip_bytes file = {.size = size_of_file(path)};
    ck_assert_uint_le(file.size, sizeof file.bytes);
    memcpy(file.bytes, read_text(path), file.size);
    return file;
}

static ivyc_tensor *load_bytes(const struct zip_bytes *file) {
    static const char *path;
    if (!path) path = scratch_path("damaged");
    write_bytes(path, file->bytes, file->size);
    return load_x(path);
}

/* Places in the member's record in the central directory. */
enum { FLAGS = 8, CRC = 16, PACKED_SIZE = 20, SIZE = 24 };

static const struct {
    const char *fixture;
    int field;
    uint32_t value;
    const char *message;
} lies[] = {
    {"small", CRC, 1, "tensor 'x': damaged: the data do not match their CRC"},
    {"small_deflated", CRC, 1, "tensor 'x': damaged: the data do not match their CRC"},
    {"small", SIZE, 135, "it claims 135 bytes, which its 134 cannot unpack to"},
    {"small_deflated", SIZE, 4000000000, "it claims 4000000000 bytes"},
    {"small_deflated", SIZE, 135, "takes 6 bytes, but 7 follow"},
    {"small_deflated", PACKED_SIZE, 4000000, "claim more than its"},
    {"small_deflated", PACKED_SIZE, 20, "tensor 'x'"},
    {"small", FLAGS, 1, "it is encrypted"},
};

static void set_field(struct zip_bytes *file, int field, uint32_t value) {
    unsigned char *record = memmem(file->bytes, file->size, "PK\1\2", 4);
    for (int i = 0; i < 4; i++) record[field + i] = (unsigned char)(value >> 8 * i);
}

LOOP_TEST(a_directory_that_lies_is_refused, COUNT(lies)) {
    struct zip_bytes file = bytes_of_file(fixture(lies[row].fixture, "npz"));
    set_field(&file, lies[row].field, lies[row].value);
    ASSERT_NULL(load_bytes(&file), IVYC_ERROR_IO, lies[row].message);
}

/* The directory and the .npy header agree, and only the data's end shows that both are wrong. */
LOOP_TEST(data_of_another_length_than_claimed_are_refused, 2) {
    struct zip_bytes file = bytes_of_file(fixture(row ? "longer" : "shorter", "npz"));
    set_field(&file, SIZE, 134);
    ASSERT_NULL(load_bytes(&file), IVYC_ERROR_IO,
                row ? "it has more than the 134 bytes" : "less than the 134 bytes");
}

LOOP_TEST(damage_never_gives_other_values, 2) {
    const struct zip_bytes whole = bytes_of_file(fixture(row ? "small_deflated" : "small", "npz"));
    for (size_t place = 0; place < whole.size; place++) {
        struct zip_bytes file = whole;
        file.size = place;
        ASSERT_NULL(load_bytes(&file), IVYC_ERROR_IO, "damaged: ");
        for (int turn = 0; turn < 4; turn++) {
            file = whole;
            file.bytes[place] ^= (unsigned char)(turn ? random_between(1, 255) : 1);
            ivyc_tensor *x = load_bytes(&file);
            if (x)
                ASSERT_SAME_BITS(x, sample(IVYC_UINT8));
            else
                ck_assert_msg(strstr(ivyc_last_error(), "damaged: "), "%s", ivyc_last_error());
        }
    }
}

static ivyc_status (*const savers[])(const char *, const char *const *, ivyc_tensor *const *,
                                     int) = {ivyc_save_npz, ivyc_save_npz_compressed};

BACKEND_LOOP_TEST(what_is_saved_loads, COUNT(savers)) {
    const char *path = scratch_path("saved");
    const char *names[] = {"a/b", "a.npy", "", "a\"\\\n%s", "caf\xC3\xA9", "empty", "large"};
    ivyc_tensor *x = sample(IVYC_INT16);
    /* The last takes two pieces, and deflates about as well as anything can. */
    ivyc_tensor *tensors[] = {x,
                              ivyc_slice(x, "1"),
                              ivyc_slice(x, "::-1, ::2"),
                              ivyc_scalar(0.1),
                              ivyc_to_backend(VECTOR(1, NAN), "ref"),
                              ivyc_slice(x, ":0"),
                              ivyc_zero_pad(VECTOR_OF(IVYC_FLOAT64, 5), IVYC_INTS(1 << 19, 0))};
    ASSERT_OK(savers[row](path, names, tensors, COUNT(tensors)));
    ck_assert(row ? size_of_file(path) < 10000 : size_of_file(path) > 4 << 20);
    for (int i = 0; i < COUNT(tensors); i++)
        ASSERT_SAME_BITS(ivyc_load_npz(path, names[i]), tensors[i]);
}

TEST(no_tensors_make_the_file_that_numpy_makes) {
    const char *path = scratch_path("saved");
    ASSERT_OK(ivyc_save_npz(path, NULL, NULL, 0));
    ck_assert_uint_eq(size_of_file(path), size_of_file(fixture("none", "npz")));
    ck_assert_mem_eq(read_text(path), read_text(fixture("none", "npz")), size_of_file(path));
}

TEST(bad_arguments_write_nothing) {
    static char too_long[65533];
    memset(too_long, 'a', sizeof too_long - 1);
    const struct {
        const char *name, *message;
    } bad_names[] = {{"a", "two tensors are named 'a'"},
                     {"caf\xE9", "name 1 is not UTF-8"},
                     {too_long, "name 1 has 65532 bytes, over the limit of 65531"},
                     {NULL, "name 1 is NULL"}};
    const char *path = scratch_path("saved"), *names[] = {"a", "b"};
    ivyc_tensor *tensors[] = {VECTOR(1), VECTOR(2), VECTOR_OF(IVYC_BFLOAT16, 3)};
    ASSERT_FAILS(ivyc_save_npz(path, names, tensors + 1, 2), IVYC_ERROR_DTYPE, "bfloat16 has no");
    ASSERT_FAILS(ivyc_save_npz(NULL, names, tensors, 2), IVYC_ERROR_ARGUMENT, "path is NULL");
    ASSERT_FAILS(ivyc_save_npz(path, NULL, tensors, 2), IVYC_ERROR_ARGUMENT, "names is NULL");
    ASSERT_FAILS(ivyc_save_npz(path, names, NULL, 2), IVYC_ERROR_ARGUMENT, "tensors is NULL");
    for (int i = 0; i < COUNT(bad_names); i++) {
        names[1] = bad_names[i].name;
        ASSERT_FAILS(ivyc_save_npz(path, names, tensors, 2), IVYC_ERROR_ARGUMENT,
                     bad_names[i].message);
    }
    ck_assert_int_ne(access(path, F_OK), 0);
}

TEST(an_open_archive_outlasts_a_save_to_its_path) {
    const char *path = scratch_path("saved"), *name = "x";
    ASSERT_OK(ivyc_save_npz(path, &name, (ivyc_tensor *[]){VECTOR(1)}, 1));
    ivyc_archive *archive = ivyc_open_npz(path);
    ASSERT_OK(ivyc_save_npz(path, &name, (ivyc_tensor *[]){VECTOR(2, 3)}, 1));
    ASSERT_VALUES(ivyc_archive_load(archive, name), 1);
    ivyc_archive_close(archive);
}

static void *count_good_loads(void *archive) {
    int *good = calloc(1, sizeof *good);
    for (int turn = 0; turn < 100; turn++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *x = ivyc_archive_load(archive, turn % 2 ? "int64" : "float32");
        *good += ivyc_item(ivyc_slice(x, "1, 2")) == 127;
        ivyc_scope_end(scope);
    }
    return good;
}

TEST(threads_load_from_one_archive) {
    ivyc_archive *archive = ivyc_open_npz(fixture("compressed", "npz"));
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, count_good_loads, archive), 0);
    for (int i = 0; i < COUNT(threads); i++) {
        void *good;
        ck_assert_int_eq(pthread_join(threads[i], &good), 0);
        ck_assert_int_eq(*(int *)good, 100);
        free(good);
    }
    ivyc_archive_close(archive);
}

BACKEND_TEST(a_collection_is_made_and_loaded_from_one) {
    const char *path = scratch_path("weights"), *names[] = {"w", "b"};
    ASSERT_OK(ivyc_save_npz(path, names, (ivyc_tensor *[]){VECTOR(1, 2), sample(IVYC_INT8)}, 2));
    ivyc_params *params = ivyc_params_from_file(path);
    ck_assert_int_eq(ivyc_params_count(params), 2);
    ASSERT_SAME_BITS(ivyc_params_list(params)[0], sample(IVYC_INT8));
    ASSERT_OK(ivyc_assign(ivyc_params_get(params, "w"), VECTOR(0, 0)));
    ASSERT_OK(ivyc_params_load(params, path));
    ASSERT_VALUES(ivyc_params_get(params, "w"), 1, 2);
    ivyc_params_free(params);
}
