/* An input is a .npy file. What loads has the bytes of the file, and survives a save. */
#include "tests/fuzz/target.h"

#include <stdlib.h>
#include <string.h>

const char target_name[] = "npy";

enum { MAJOR_VERSION = 6, LENGTH_FIELD = 8 };

static size_t header_start(const char *file) { return file[MAJOR_VERSION] == 1 ? 10 : 12; }

static size_t data_start(const char *file) {
    size_t length = 0;
    for (size_t i = header_start(file); i-- > LENGTH_FIELD;)
        length = length << 8 | (uint8_t)file[i];
    return header_start(file) + length;
}

static bool header_has(const char *file, const char *word) {
    size_t start = header_start(file);
    return memmem(file + start, data_start(file) - start, word, strlen(word)) != NULL;
}

static void require_bytes_of_file(const ivyc_tensor *x, const char *file, size_t size) {
    ivyc_dtype dtype = ivyc_get_dtype(x);
    size_t item = ivyc_dtype_size(dtype), bytes = (size_t)ivyc_size(x) * item;
    REQUIRE(data_start(file) + bytes == size);
    if (header_has(file, "True")) x = ivyc_transpose(x, IVYC_ALL_AXES);
    char *found = malloc(bytes + 1);
    REQUIRE(found && ivyc_to_host(x, found, bytes, dtype) == IVYC_OK);
    bool swapped =
        __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? header_has(file, "<") : header_has(file, ">");
    const char *data = file + data_start(file);
    for (size_t i = 0; i < bytes; i++) {
        char stored = data[swapped ? i ^ (item - 1) : i];
        REQUIRE(found[i] == (dtype == IVYC_BOOL ? stored != 0 : stored));
    }
    free(found);
}

static bool try_file(const char *file, size_t size) {
    const char *path = file_holding(file, size);
    ivyc_tensor *x = ivyc_load_npy(path);
    if (!x) {
        require_refusal(path);
        return false;
    }
    require_bytes_of_file(x, file, size);
    REQUIRE(ivyc_save_npy(spare_path(), x) == IVYC_OK);
    require_same_bits(ivyc_load_npy(spare_path()), x);
    return true;
}

/* Most changes to a header leave its length wrong, so that is mended for a second try. */
static bool mend_length(char *file, size_t size) {
    if (size <= LENGTH_FIELD || size <= header_start(file)) return false;
    const char *header = file + header_start(file);
    const char *newline = memchr(header, '\n', size - header_start(file));
    if (!newline) return false;
    size_t length = (size_t)(newline + 1 - header);
    for (size_t i = LENGTH_FIELD; i < header_start(file); i++, length >>= 8) file[i] = (char)length;
    return true;
}

bool try_input(char *input, size_t size) {
    if (try_file(input, size)) return true;
    if (mend_length(input, size)) try_file(input, size);
    return false;
}
