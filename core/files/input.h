/* Reading a file whose contents are not trusted. Every error names the path. */
#ifndef CORE_INPUT_H
#define CORE_INPUT_H

#include "core/runtime/error.h"

struct input {
    const char *path; /* borrowed */
    int descriptor;
    int64_t size;
    /* If this is set, the input is a stream and has no descriptor. It must be read in order. */
    bool (*read_next)(const struct input *input, void *to, size_t bytes);
    void *stream;
};

/* Records an error as "path: cause". */
__attribute__((cold)) void record_file_error(ivyc_status status, const char *path,
                                             const char *format, ...) IVYC_PRINTF(3, 4);

/* The same, as expressions that give false. */
#define REFUSE_FILE(status, path, ...) (record_file_error(status, path, __VA_ARGS__), false)
#define MALFORMED(path, ...) REFUSE_FILE(IVYC_ERROR_IO, path, __VA_ARGS__)

/* Refuses NULL for a caller's argument, which `what` names. */
#define CHECK_GIVEN(pointer, what)                                                                 \
    ((pointer) || FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the %s is NULL", what))

/* Takes only a regular file, since what a header claims is checked against the size. */
bool input_open(struct input *input, const char *path);
void input_close(const struct input *input);

/* Reads exactly these bytes. Threads may do so at once, unless the input is a stream. */
bool input_read(const struct input *input, int64_t offset, void *to, size_t bytes);

/* A copy of a header, to be freed. The length that the file claims for it is checked against the
 * file's size and the limit before anything is allocated. */
char *input_read_header(const struct input *input, int64_t offset, uint64_t bytes, int limit);

enum { HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static inline uint64_t from_little_endian(const unsigned char *bytes, int count) {
    uint64_t value = 0;
    for (int i = 0; i < count; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

#endif
