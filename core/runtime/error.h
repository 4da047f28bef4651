/* Recording errors, and allocation that records its own failure. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include "core/runtime/thread.h"

/* Records an error under the name of the public function that is running. */
__attribute__((cold)) void record_error(ivyc_status status, const char *format, ...)
    IVYC_PRINTF(2, 3);

/* The same, as a function that returns the status. */
ivyc_status host_fail(ivyc_status status, const char *format, ...) IVYC_PRINTF(2, 3);

/* The same, as expressions that give the status, NULL or false. */
#define FAIL(status, ...) (record_error(status, __VA_ARGS__), status)
#define FAIL_NULL(status, ...) (record_error(status, __VA_ARGS__), NULL)
#define FAIL_FALSE(status, ...) (record_error(status, __VA_ARGS__), false)

/* The status to return when a step has just failed. */
static inline ivyc_status failure(void) {
    return this_thread.status != IVYC_OK ? this_thread.status : IVYC_ERROR_ARGUMENT;
}

static inline ivyc_status status_of(bool succeeded) { return succeeded ? IVYC_OK : failure(); }

/* Zeroed memory for `count` items, to be given to free. */
void *allocate_items(size_t count, size_t item_size);

/* Makes room for one more item after `count` in a growing array. False leaves it as it was. */
bool grow_items(void *array_address, int count, int *capacity, size_t item_size);
#define GROW(array, count, capacity) grow_items(&(array), count, &(capacity), sizeof *(array))

#endif
