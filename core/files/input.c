#include "core/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void record_file_error(ivyc_status status, const char *path, const char *format, ...) {
    char cause[2048];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    record_error(status, "%s: %s", path, cause);
}

static bool cannot_read(const char *path, const char *cause) {
    return FAIL_FALSE(IVYC_ERROR_IO, "cannot read %s: %s", path, cause);
}

static bool measure(struct input *input) {
    struct stat facts;
    if (fstat(input->descriptor, &facts) != 0) return cannot_read(input->path, strerror(errno));
    input->size = facts.st_size;
    return S_ISREG(facts.st_mode) || cannot_read(input->path, "it is not a regular file");
}

bool input_open(struct input *input, const char *path) {
    if (!CHECK_GIVEN(path, "path")) return false;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    *input = (struct input){.path = path,
                            .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    if (input->descriptor < 0) return cannot_read(path, strerror(errno));
    if (measure(input)) return true;
    input_close(input);
    return false;
}

void input_close(const struct input *input) { close(input->descriptor); }

bool input_read(const struct input *input, int64_t offset, void *to, size_t bytes) {
    if (input->read_next) return input->read_next(input, to, bytes);
    for (size_t done = 0; done < bytes;) {
        int64_t place = offset + (int64_t)done;
        ssize_t got = pread(input->descriptor, (char *)to + done, bytes - done, place);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return MALFORMED(input->path, "truncated: there is nothing at byte %" PRId64, place);
        else if (errno != EINTR)
            return cannot_read(input->path, strerror(errno));
    }
    return true;
}

static bool check_header_length(const struct input *input, int64_t offset, uint64_t bytes,
                                int limit) {
    if (offset > input->size || bytes > (uint64_t)(input->size - offset))
        return MALFORMED(input->path,
                         "truncated, or in another format: it claims a header of %" PRIu64
                         " bytes, but the whole file has %" PRId64,
                         bytes, input->size);
    return bytes <= (uint64_t)limit ||
           MALFORMED(input->path, "the header has %" PRIu64 " bytes, over the limit of %d", bytes,
                     limit);
}

char *input_read_header(const struct input *input, int64_t offset, uint64_t bytes, int limit) {
    char *text = check_header_length(input, offset, bytes, limit) ? allocate_items(bytes, 1) : NULL;
    if (text && input_read(input, offset, text, bytes)) return text;
    free(text);
    return NULL;
}
