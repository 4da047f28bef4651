#include "core/files/signature.h"

#include <string.h>

enum { SIGNATURE_BYTES = 8 };

static bool is_named_json(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, ".json") == 0;
}

static enum signature signature_of(const unsigned char *start, const char *path) {
    /* An empty zip archive starts with its closing record. */
    if (memcmp(start, "PK\5\6", 4) == 0) return SIGNATURE_ZIP;
    /* A safetensors file starts with a small length, whose low bytes may spell anything. */
    if (from_little_endian(start, SIGNATURE_BYTES) <= UINT32_MAX) return SIGNATURE_NONE;
    if (memcmp(start, "PK\3\4", 4) == 0) return SIGNATURE_ZIP;
    if (memcmp(start, "\x93NUMPY", 6) == 0) return SIGNATURE_NPY;
    if (memcmp(start, "version ", 8) == 0) return SIGNATURE_GIT_LFS;
    return is_named_json(path) ? SIGNATURE_JSON : SIGNATURE_NONE;
}

bool read_signature(const struct input *input, enum signature *signature) {
    unsigned char start[SIGNATURE_BYTES] = {0};
    if (!input_read(input, 0, start, input->size < SIGNATURE_BYTES ? 0 : SIGNATURE_BYTES))
        return false;
    *signature = signature_of(start, input->path);
    return true;
}

void refuse_signature(const char *path, enum signature signature) {
    static const char *const advice[] = {
        [SIGNATURE_NPY] = "a .npy file, which holds one tensor; load it with ivyc_load_npy",
        [SIGNATURE_ZIP] = "a zip archive, such as .npz; open that with ivyc_open_npz",
        [SIGNATURE_JSON] = "JSON; open the index of a sharded model with ivyc_open_safetensors",
        [SIGNATURE_GIT_LFS] = "a Git LFS pointer; fetch the file itself with 'git lfs pull'"};
    record_file_error(IVYC_ERROR_IO, path, "this is %s", advice[signature]);
}
