#include "core/runtime/error.h"

#include "core/hook.h"
#include "core/runtime/c_locale.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

IVYC_PRINTF(3, 0)
static void record(ivyc_status status, const char *function, const char *format, va_list values) {
    /* Formatted aside, because the values may include the message that this one replaces. */
    char text[MESSAGE_BYTES];
    int start = function ? snprintf(text, sizeof text, "%s: ", function) : 0;
    locale_t hosts = enter_c_locale();
    (void)vsnprintf(text + start, sizeof text - (size_t)start, format, values);
    uselocale(hosts);
    thread_register();
    if (!this_thread.message) this_thread.message = malloc(MESSAGE_BYTES);
    if (this_thread.message) memcpy(this_thread.message, text, strlen(text) + 1);
    this_thread.status = status == IVYC_OK ? IVYC_ERROR_ARGUMENT : status;
    this_thread.failures++;
}

static const char *running_function(void) {
    return this_thread.call_depth > 0 ? this_thread.function + strlen("ivyc_") : NULL;
}

void record_error(ivyc_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    record(status, running_function(), format, values);
    va_end(values);
}

ivyc_status host_fail(ivyc_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    record(status, running_function(), format, values);
    va_end(values);
    return this_thread.status;
}

ivyc_status ivyc_fail(ivyc_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    record(status, NULL, format ? format : "a callback failed", values);
    va_end(values);
    return this_thread.status;
}

ivyc_status ivyc_last_status(void) { return this_thread.status; }

const char *ivyc_last_error(void) {
    if (this_thread.status == IVYC_OK) return "";
    return this_thread.message ? this_thread.message : "out of memory for an error's message";
}

void ivyc_clear_error(void) { this_thread.status = IVYC_OK; }

void *allocate_items(size_t count, size_t item_size) {
    void *items = calloc(count ? count : 1, item_size);
    return items ? items : FAIL_NULL(IVYC_ERROR_MEMORY, "out of memory");
}

bool grow_items(void *array_address, int count, int *capacity, size_t item_size) {
    if (count < *capacity) return true;
    if (*capacity > INT_MAX / 2) return FAIL_FALSE(IVYC_ERROR_MEMORY, "more than 2^30 items");
    int larger = *capacity ? *capacity * 2 : 16;
    void *items;
    memcpy(&items, array_address, sizeof items);
    items = reallocarray(items, (size_t)larger, item_size);
    if (!items) return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    memcpy(array_address, &items, sizeof items);
    *capacity = larger;
    return true;
}

void hook_aside(void (*work)(void)) {
    int error_number = errno;
    struct thread before = this_thread;
    this_thread.message = NULL;
    this_thread.call_depth = 0;
    work();
    free(this_thread.message);
    this_thread.message = before.message;
    this_thread.status = before.status;
    this_thread.failures = before.failures;
    this_thread.call_depth = before.call_depth;
    errno = error_number;
}
