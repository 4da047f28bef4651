/* Sharded models. */
#include "tests/files/samples.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_SHARD "model-00001-of-00002"

static const char *whole_index(void) { return fixture("model.safetensors.index", "json"); }

BACKEND_TEST(the_shards_are_one_archive) {
    ivyc_archive *archive = ivyc_open_safetensors(whole_index());
    ck_assert_int_eq(ivyc_archive_count(archive), 3);
    ck_assert_str_eq(ivyc_archive_name(archive, 0), "a.weight");
    ASSERT_SAME_BITS(ivyc_archive_load(archive, "a.weight"), sample(IVYC_FLOAT16));
    ASSERT_SAME_BITS(ivyc_archive_load(archive, "z.steps"), sample(IVYC_INT64));
    ck_assert_str_eq(ivyc_archive_metadata(archive, "total_size"), "84");
    ck_assert_str_eq(ivyc_archive_metadata(archive, "format"), "pt");
    ck_assert_ptr_null(ivyc_archive_metadata(archive, "absent"));
    ASSERT_NULL(ivyc_archive_load(archive, "c"), IVYC_ERROR_ARGUMENT,
                "index.json: no tensor is named 'c'");
    ivyc_archive_close(archive);
}

BACKEND_TEST(a_collection_is_made_and_loaded_from_them) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_params *whole = ivyc_params_from_file(whole_index());
    ivyc_scope_end(scope);
    ck_assert_int_eq(ivyc_params_count(whole), 3);
    ck_assert_str_eq(ivyc_params_name(whole, -1), "z.steps");
    ASSERT_SAME_BITS(ivyc_params_get(whole, "a.weight"), sample(IVYC_FLOAT16));
    ck_assert_str_eq(ivyc_get_backend(ivyc_params_get(whole, "a.weight")), test_backend);
    ivyc_params_free(whole);

    ivyc_params *part = ivyc_params_new();
    ivyc_tensor *weight =
        ivyc_params_add(part, "a.weight", ivyc_zeros(IVYC_INTS(2, 3), IVYC_FLOAT32));
    ASSERT_OK(ivyc_params_load(part, whole_index()));
    ASSERT_SAME_BITS(weight, sample(IVYC_FLOAT32));
    ivyc_params_free(part);
}

static void copy_first_shard(const char *name) {
    const char *original = fixture(FIRST_SHARD, "safetensors");
    write_bytes(scratch_path(name), read_text(original), size_of_file(original));
}

/* Writes model/index.json, with " for each '. */
static const char *index_holding(const char *text) {
    char bytes[PATH_MAX + 256];
    size_t size = 0;
    for (; *text; text++) bytes[size++] = (char)(*text == '\'' ? '"' : *text);
    (void)mkdir(scratch_path("model"), 0777);
    const char *path = scratch_path("model/index.json");
    write_bytes(path, bytes, size);
    return path;
}

#define INDEX(shard) "{'weight_map': {'b.weight': " shard "}}"

static void assert_loads(const char *path) {
    ASSERT_SAME_BITS(ivyc_load_safetensors(path, "b.weight"), sample(IVYC_FLOAT32));
}

TEST(the_links_of_a_hugging_face_cache_are_followed) {
    ck_assert_int_eq(mkdir(scratch_path("blobs"), 0777), 0);
    copy_first_shard("blobs/1f0c");
    const char *index = index_holding(INDEX("'shard.safetensors'"));
    ck_assert_int_eq(rename(index, scratch_path("blobs/9be2")), 0);
    ck_assert_int_eq(symlink("../blobs/9be2", index), 0);
    ck_assert_int_eq(symlink("../blobs/1f0c", scratch_path("model/shard.safetensors")), 0);
    assert_loads(index);
}

TEST(an_index_may_be_written_as_windows_does_and_name_subfolders) {
    const char *index = index_holding("\xEF\xBB\xBF{\r\n'metadata': null,\r\n'weight_map': "
                                      "{'b.weight': './a..b/..c'}}\r\n");
    ck_assert_int_eq(mkdir(scratch_path("model/a..b"), 0777), 0);
    copy_first_shard("model/a..b/..c");
    assert_loads(index);
    ck_assert_int_eq(chdir(scratch_path("model")), 0);
    assert_loads("index.json");
}

static const struct {
    const char *index, *message;
} bad_indices[] = {
    {INDEX("'../outside'"), "the shard '../outside' is not a path inside the index's folder"},
    {INDEX("'.//../outside'"), "not a path inside"},
    {INDEX("'..'"), "not a path inside"},
    {INDEX("''"), "not a path inside"},
    {INDEX("'shard\\u0000.bin'"), "the shard of tensor 'b.weight' is not a file's name"},
    {INDEX("1"), "is not a file's name"},
    {INDEX("'absent'"), "model/absent: No such file or directory ("},
    {INDEX("'absent'"), "index.json lists it as a shard)"},
    {INDEX("'index.json'"), "this is JSON"},
    {"{'weight_map': {'c': 'shard'}}", "it puts tensor 'c' in shard, which has no such tensor"},
    {"{'weight_map': {'b.weight': 'shard', 'b.weight': 'shard'}}", "duplicate"},
    {"{'model_type': 'llama'}", "it has no \"weight_map\" object"},
    {"{'weight_map': {\n\n,}}", "bad JSON at line 3"},
};

LOOP_TEST(a_bad_index_is_refused, COUNT(bad_indices)) {
    const char *index = index_holding(bad_indices[row].index);
    copy_first_shard("outside");
    copy_first_shard("model/shard");
    ASSERT_NULL(ivyc_open_safetensors(index), IVYC_ERROR_IO, bad_indices[row].message);
}

TEST(an_absolute_path_is_refused) {
    char text[PATH_MAX + 64];
    copy_first_shard("outside");
    (void)snprintf(text, sizeof text, INDEX("'%s'"), scratch_path("outside"));
    ASSERT_NULL(ivyc_open_safetensors(index_holding(text)), IVYC_ERROR_IO, "not a path inside");
}

TEST(utf_16_is_named) {
    const char *path = scratch_path("index.json");
    write_bytes(path, "\xFF\xFE{\0 \0 \0}\0", 10);
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_IO, "save it as UTF-8");
}
