/* The start of a .npy file: a preamble with a magic string, the version and the header's length,
 * and then the header, a Python dict that gives the array's type, order and shape. The parsers
 * take `path` only for messages. */
#ifndef CORE_NPY_HEADER_H
#define CORE_NPY_HEADER_H

#include "core/runtime/shape.h"

enum {
    NPY_MAJOR_VERSION_PLACE = 6,
    NPY_SHORTEST_PREAMBLE = 10,
    NPY_LONGEST_PREAMBLE = 12,
    NPY_HEADER_LIMIT = 1 << 20
};

struct npy_preamble {
    int size;
    uint64_t header_length;
};

struct npy_header {
    ivyc_dtype dtype;
    bool big_endian, column_major;
    struct dims shape;
};

/* Parses a file's first bytes: the whole preamble, unless the file is shorter. */
bool npy_parse_preamble(const unsigned char *bytes, size_t length, const char *path,
                        struct npy_preamble *preamble);

/* Parses a header, and checks that its array takes exactly `data_bytes`. */
bool npy_parse_header(const char *text, size_t length, int64_t data_bytes, const char *path,
                      struct npy_header *header);

/* Both parts, for little-endian data in row-major order. The type is not bfloat16. */
struct npy_start {
    char bytes[sizeof(struct ints_text) + 192];
    size_t length;
};
struct npy_start npy_start_for(ivyc_dtype dtype, ivyc_ints shape);

#endif
