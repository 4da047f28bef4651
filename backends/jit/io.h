/* Whole-file reads and writes, hashes, settings, and reasons for failure. */
#ifndef BACKENDS_JIT_IO_H
#define BACKENDS_JIT_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "backends/jit/jit.h"

typedef struct {
    const void *data;
    size_t size;
} jit_bytes;

/* Gives the first `size` bytes of a file, to be freed, or NULL and errno. */
void *jit_read(int file, size_t size);

/* Writes the parts in order to a file that was just opened, then closes it whatever happened.
 * Failure sets errno, to EFBIG if they would pass the limit of `ulimit -f`. */
bool jit_write_and_close(int file, const jit_bytes *parts, int count);

uint64_t jit_hash(jit_bytes bytes);

/* An environment variable, or NULL if it is unset or empty or the program is set-uid. */
const char *jit_setting(const char *name);

/* Writes a reason, cut to fit. The format may use %m. */
__attribute__((format(printf, 2, 3))) void jit_explain(char reason[JIT_REASON_BYTES],
                                                       const char *format, ...);
#define JIT_FAIL(reason, ...) (jit_explain(reason, __VA_ARGS__), false)

#endif
