/* An input is a safetensors file. What opens has sorted names and tensors that fill the file, and
 * survives a save. */
#include "tests/fuzz/target.h"

#include <stdlib.h>
#include <string.h>

const char target_name[] = "safetensors";

enum { LENGTH_BYTES = 8 };

struct contents {
    const char **names;
    ivyc_tensor **tensors;
    int count;
};

/* A bool's byte is changed by the load, so only its count is given. */
static size_t bytes_found_in(const ivyc_tensor *x, const char *data, size_t size) {
    ivyc_dtype dtype = ivyc_get_dtype(x);
    size_t bytes = (size_t)ivyc_size(x) * ivyc_dtype_size(dtype);
    REQUIRE(bytes <= size);
    char *found = malloc(bytes + 1);
    REQUIRE(found && ivyc_to_host(x, found, bytes, dtype) == IVYC_OK);
    if (dtype != IVYC_BOOL && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        REQUIRE(memmem(data, size, found, bytes));
    free(found);
    return bytes;
}

/* Leaves out the tensors of types that libivyc lacks. */
static void load_all(const ivyc_archive *archive, const char *data, size_t size,
                     struct contents *loaded) {
    int count = ivyc_archive_count(archive);
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        const char *name = ivyc_archive_name(archive, i);
        REQUIRE(name && (i == 0 || strcmp(ivyc_archive_name(archive, i - 1), name) < 0));
        ivyc_tensor *x = ivyc_archive_load(archive, name);
        REQUIRE(x || ivyc_last_status() == IVYC_ERROR_DTYPE);
        if (!x) continue;
        bytes += bytes_found_in(x, data, size);
        loaded->names[loaded->count] = name;
        loaded->tensors[loaded->count++] = x;
    }
    REQUIRE(loaded->count == count ? bytes == size : bytes <= size);
}

static void require_round_trip(const struct contents *loaded) {
    REQUIRE(ivyc_save_safetensors(spare_path(), loaded->names, loaded->tensors, loaded->count) ==
            IVYC_OK);
    ivyc_archive *saved = ivyc_open_safetensors(spare_path());
    REQUIRE(ivyc_archive_count(saved) == loaded->count);
    for (int i = 0; i < loaded->count; i++)
        require_same_bits(ivyc_archive_load(saved, loaded->names[i]), loaded->tensors[i]);
    ivyc_archive_close(saved);
}

static bool try_file(const char *file, size_t size) {
    const char *path = file_holding(file, size);
    ivyc_archive *archive = ivyc_open_safetensors(path);
    if (!archive) {
        require_refusal(path);
        return false;
    }
    const char *note = ivyc_archive_metadata(archive, "note");
    REQUIRE(ivyc_last_status() == IVYC_OK && (!note || strlen(note) < size));

    size_t start = 0, room = (size_t)ivyc_archive_count(archive) + 1;
    for (int i = LENGTH_BYTES; i-- > 0;) start = start << 8 | (uint8_t)file[i];
    start += LENGTH_BYTES;
    struct contents loaded = {calloc(room, sizeof(char *)), calloc(room, sizeof(ivyc_tensor *)), 0};
    REQUIRE(start <= size && loaded.names && loaded.tensors);
    load_all(archive, file + start, size - start, &loaded);
    require_round_trip(&loaded);
    free(loaded.names);
    free(loaded.tensors);
    ivyc_archive_close(archive);
    return true;
}

/* Most changes to a header leave its length wrong, so that is mended for a second try. */
static bool mend_length(char *file, size_t size) {
    if (size <= LENGTH_BYTES) return false;
    const char *header = file + LENGTH_BYTES, *brace = memrchr(header, '}', size - LENGTH_BYTES);
    if (!brace) return false;
    size_t length = (size_t)(brace + 1 - header);
    for (int i = 0; i < LENGTH_BYTES; i++, length >>= 8) file[i] = (char)length;
    return true;
}

bool try_input(char *input, size_t size) {
    if (try_file(input, size)) return true;
    if (mend_length(input, size)) try_file(input, size);
    return false;
}
