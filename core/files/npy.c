/* Loading and saving .npy files. */
#include "core/files/npy.h"

#include "core/files/elements.h"
#include "core/files/npy_header.h"
#include "core/files/replace.h"
#include "core/files/signature.h"
#include "core/functions/host.h"

#include <stdlib.h>

/* It reads no byte of the header, since a stream cannot go back. */
static bool read_preamble(const struct input *input, struct npy_preamble *preamble) {
    unsigned char bytes[NPY_LONGEST_PREAMBLE];
    size_t length =
        input->size < NPY_SHORTEST_PREAMBLE ? (size_t)input->size : NPY_SHORTEST_PREAMBLE;
    if (!input_read(input, 0, bytes, length)) return false;
    if (input->size >= NPY_LONGEST_PREAMBLE && bytes[NPY_MAJOR_VERSION_PLACE] > 1) {
        if (!input_read(input, (int64_t)length, bytes + length, sizeof bytes - length))
            return false;
        length = sizeof bytes;
    }
    return npy_parse_preamble(bytes, length, input->path, preamble);
}

ivyc_tensor *npy_read(const struct input *input) {
    struct npy_preamble preamble;
    if (!read_preamble(input, &preamble)) return NULL;
    char *text = input_read_header(input, preamble.size, preamble.header_length, NPY_HEADER_LIMIT);
    if (!text) return NULL;
    int64_t offset = preamble.size + (int64_t)preamble.header_length;
    struct npy_header header;
    bool parsed =
        npy_parse_header(text, preamble.header_length, input->size - offset, input->path, &header);
    free(text);
    if (!parsed) return NULL;
    struct stored_array array = {.dtype = header.dtype,
                                 .shape = as_ints(&header.shape),
                                 .offset = offset,
                                 .big_endian = header.big_endian,
                                 .column_major = header.column_major};
    return read_elements(input, &array);
}

/* A file with no signature is left to the parser to judge. */
static bool check_signature(const struct input *input) {
    enum signature signature;
    if (!read_signature(input, &signature)) return false;
    if (signature == SIGNATURE_NPY || signature == SIGNATURE_NONE) return true;
    refuse_signature(input->path, signature);
    return false;
}

static ivyc_tensor *load(const char *path) {
    struct input input;
    if (!input_open(&input, path)) return NULL;
    ivyc_tensor *x = check_signature(&input) ? npy_read(&input) : NULL;
    input_close(&input);
    return x;
}

ivyc_tensor *ivyc_load_npy(const char *path) { return TENSOR_CALL0(load(path)); }

static ivyc_status write_array(FILE *file, const void *user) {
    const ivyc_tensor *x = user;
    struct npy_start start = npy_start_for(dtype_of(x), shape_of(x));
    (void)fwrite(start.bytes, 1, start.length, file);
    return write_elements(file, x);
}

bool npy_check_savable(const char *path, const ivyc_tensor *x) {
    if (!check_readable(x)) return false;
    return dtype_of(x) != IVYC_BFLOAT16 ||
           FAIL_FALSE(IVYC_ERROR_DTYPE,
                      "cannot write %s: bfloat16 has no .npy form; cast it to float32, or use "
                      "safetensors",
                      path);
}

static ivyc_status save(const char *path, const ivyc_tensor *x) {
    if (!CHECK_GIVEN(path, "path") || !npy_check_savable(path, x)) return failure();
    return replace_file(path, true, write_array, x);
}

ivyc_status ivyc_save_npy(const char *path, const ivyc_tensor *x) {
    return STATUS_CALL(save(path, x), x);
}
