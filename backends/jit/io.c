#include "backends/jit/io.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void *jit_read(int file, size_t size) {
    char *data = malloc(size ? size : 1);
    for (size_t done = 0; data && done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(file, data + done, size - done, (off_t)done));
        if (count <= 0) {
            int error = count < 0 ? errno : ENODATA;
            free(data);
            errno = error;
            return NULL;
        }
        done += (size_t)count;
    }
    return data;
}

static bool write_all(int file, jit_bytes bytes) {
    const char *data = bytes.data;
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, data + done, bytes.size - done));
        if (count < 0) return false;
        done += (size_t)count;
    }
    return true;
}

/* A write past the limit would raise SIGXFSZ, which kills the program unless it is handled. */
static bool fits_size_limit(const jit_bytes *parts, int count) {
    rlim_t total = 0;
    for (int i = 0; i < count; i++) total += parts[i].size;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || total <= limit.rlim_cur) return true;
    errno = EFBIG;
    return false;
}

bool jit_write_and_close(int file, const jit_bytes *parts, int count) {
    bool written = fits_size_limit(parts, count);
    for (int i = 0; i < count && written; i++) written = write_all(file, parts[i]);
    return close(file) == 0 && written;
}

const char *jit_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

void jit_explain(char reason[JIT_REASON_BYTES], const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(reason, JIT_REASON_BYTES, format, values);
    va_end(values);
}

/* Every step can be undone, so damage within one word always changes the result. */
static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    state = (state ^ state >> 32) * UINT64_C(0xBF58476D1CE4E5B9);
    return state ^ state >> 29;
}

uint64_t jit_hash(jit_bytes bytes) {
    const char *next = bytes.data;
    uint64_t state = mix(0, bytes.size), word;
    size_t left = bytes.size;
    for (; left >= sizeof word; left -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        state = mix(state, word);
    }
    word = 0;
    if (left) memcpy(&word, next, left);
    return mix(state, word);
}
