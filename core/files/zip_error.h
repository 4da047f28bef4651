/* Making sense of libzip's errors. */
#ifndef CORE_ZIP_ERROR_H
#define CORE_ZIP_ERROR_H

#include <errno.h>
#include <stdbool.h>
#include <zip.h>

/* libzip blames the archive, or zlib, for some of the allocations that fail. So clear errno before
 * a run of calls to it. */
static inline bool zip_lacked_memory(const zip_error_t *error) {
    return zip_error_code_zip(error) == ZIP_ER_MEMORY || errno == ENOMEM;
}

#endif
