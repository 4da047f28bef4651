/* What the ivyc command and the tests need of libivyc beyond its public API. This header is not
 * installed, and these functions may change in any release. */
#ifndef PRIVATE_TOOLS_H
#define PRIVATE_TOOLS_H

#include <ivyc/backend.h>

/* Loads a backend and gives its table, or NULL with the error recorded. */
IVYC_API const ivyc_backend *ivyc_private_backend(const char *name);

/* Makes `alias` choose a second copy of a backend. `wrap` sees each slot of the copy, by its number
 * in slots.h, and may replace it. An empty slot is NULL. */
typedef void ivyc_slot_wrapper(int slot, ivyc_slot *run, void **context);
IVYC_API IVYC_MUST_USE ivyc_status ivyc_private_wrap_backend(const char *name, const char *alias,
                                                             ivyc_slot_wrapper *wrap);

/* Makes every handle, buffer and record an allocation of its own, as under a sanitizer. It must
 * come before any other call. */
IVYC_API void ivyc_private_stop_pooling(void);

/* How many times a slot has called host->vendor_refused on this thread. */
IVYC_API unsigned ivyc_private_vendor_refusals(void);

/* The with-time variant. A timer collects the records of one function's log. Its clock gives
 * nanoseconds; NULL means the monotonic clock. */
typedef struct timer ivyc_timer;
IVYC_API ivyc_timer *ivyc_private_timer_new(int64_t (*clock)(void));
IVYC_API void ivyc_private_timer_free(ivyc_timer *timer);

/* Starts a backend's section, whose records each hold `batch` calls, and measures the probe. */
IVYC_API void ivyc_private_timer_section(ivyc_timer *timer, const char *backend, int batch);

/* While a timer is attached to the thread, each public call is a record. NULL detaches it. */
IVYC_API void ivyc_private_timer_attach(ivyc_timer *timer);

/* Adds one record: `work` on the wrapping tables, and then again on the plain ones. `tidy` runs
 * after each, off the clock. */
IVYC_API void ivyc_private_timer_record(ivyc_timer *timer, void (*work)(void *user),
                                        void (*tidy)(void *user), void *user);

/* Replaces the log at this path, making its folders. A failure leaves the old log whole. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_private_timer_write(const ivyc_timer *timer,
                                                            const char *path);

/* Gives profiles a clock in nanoseconds. It must come before the first is started. */
IVYC_API void ivyc_private_profile_clock(int64_t (*clock)(void));

#endif
