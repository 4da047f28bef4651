/* Loading and saving .npy files. */
#include "core/files/elements.h"
#include "core/files/npy_header.h"
#include "core/files/replace.h"
#include "core/functions/host.h"

#include <stdlib.h>

static bool read_preamble(const struct input *input, struct npy_preamble *preamble) {
    unsigned char bytes[NPY_LONGEST_PREAMBLE];
    size_t length = input->size < NPY_LONGEST_PREAMBLE ? (size_t)input->size : sizeof bytes;
    return input_read(input, 0, bytes, length) &&
           npy_parse_preamble(bytes, length, input->path, preamble);
}

static ivyc_tensor *read_array(const struct input *input) {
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

static ivyc_tensor *load(const char *path) {
    struct input input;
    if (!input_open(&input, path)) return NULL;
    ivyc_tensor *x = read_array(&input);
    input_close(&input);
    return x;
}

ivyc_tensor *ivyc_load_npy(const char *path) { return TENSOR_CALL0(load(path)); }

static ivyc_status write_array(FILE *file, const void *user) {
    const ivyc_tensor *x = user;
    npy_write_header(file, dtype_of(x), shape_of(x));
    return write_elements(file, x);
}

static ivyc_status save(const char *path, const ivyc_tensor *x) {
    if (!CHECK_GIVEN(path, "path") || !check_readable(x)) return failure();
    if (dtype_of(x) == IVYC_BFLOAT16)
        return FAIL(IVYC_ERROR_DTYPE,
                    "cannot write %s: bfloat16 has no .npy form; cast it to float32, or use "
                    "safetensors",
                    path);
    return replace_file(path, true, write_array, x);
}

ivyc_status ivyc_save_npy(const char *path, const ivyc_tensor *x) {
    return STATUS_CALL(save(path, x), x);
}
