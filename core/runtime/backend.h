/* Loaded backends, and running their slots. */
#ifndef CORE_BACKEND_H
#define CORE_BACKEND_H

#include "core/hook.h"
#include "core/runtime/thread.h"
#include "include/private/kernel.h"
#include "include/private/slots.h"

/* A slot of a backend that lacks some types or operations. It is called only for the others. */
struct filtered_slot {
    struct slot_entry entry;
    enum slot slot;
    const ivyc_backend *plugin;
};

struct backend {
    ivyc_backend plugin; /* zero past the plugin's own size */
    struct slot_entry plain[SLOT_COUNT], timed[SLOT_COUNT];
    struct timed_slot wrapped[SLOT_COUNT];
    struct filtered_slot filtered[SLOT_COUNT];
    const ivyc_backend *table; /* the plugin's own, which two options may share */
    char *path;
};

/* The backend if it has memory of its own, else NULL. */
static inline const struct backend *device_of(const struct backend *backend) {
    return backend && backend->plugin.allocate ? backend : NULL;
}

/* Whether a backend fills a slot and computes in a type. An update must ask first, since it cannot
 * fall back once it has begun. */
static inline bool has_slot_for(const struct backend *backend, enum slot slot, ivyc_dtype dtype) {
    return backend->plain[slot].run && backend->plugin.compute_dtypes & IVYC_DTYPE_BIT(dtype);
}

/* NULL for a backend that generates no kernels. */
static inline const struct kernel_compiler *compiler_of(const struct backend *backend) {
    const ivyc_backend *plugin = &backend->plugin;
    return plugin->extension ? plugin->extension(plugin->context, KERNEL_EXTENSION) : NULL;
}

/* Each loads on first use, and gives NULL with the error recorded. */
struct backend *backend_named(const char *name);
struct backend *current_backend(void);
struct backend *reference_backend(void);
struct backend *host_backend(void); /* the current one, unless that is a device */

/* Fills the plain and timed tables from backend->plugin. */
void backend_fill_tables(struct backend *backend);

struct slot_call {
    enum slot slot;
    const ivyc_view *const *in, *const *out;
    int inputs, outputs;
    const ivyc_settings *settings;
};

/* Runs the backend's own slot. IVYC_ERROR_UNSUPPORTED if it is empty or declines. */
ivyc_status try_slot(const struct backend *backend, const struct slot_call *call);

/* The same, falling back to ref. Scalars, whose backend is NULL, go straight there. */
ivyc_status run_slot(const struct backend *backend, const struct slot_call *call);

/* The members of ivyc_host that have these names. */
bool layout_copy_begin(bool for_strides);
void layout_copy_end(void);
ivyc_status vendor_refused(const char *library, const char *slot);

/* Copy between the host and a backend's buffer, from element `offset` of a view's type. */
ivyc_status upload(const struct backend *backend, const ivyc_view *view, int64_t offset,
                   const void *from, size_t bytes);
ivyc_status download(const struct backend *backend, const ivyc_view *view, int64_t offset, void *to,
                     size_t bytes);

/* bench/overhead builds with 0 here, to learn what the tests below cost. */
#ifndef WITH_TIME
#define WITH_TIME 1
#endif

/* Inside a call, whether it is being timed. */
static inline bool is_timed(void) { return WITH_TIME && UNLIKELY(this_thread.timer); }

/* At the start of a call, whether the with-time variant must be told of it. */
static inline bool may_be_timed(void) {
    return WITH_TIME && UNLIKELY((uintptr_t)this_thread.timer |
                                 atomic_load_explicit(&timing_profiles, memory_order_relaxed));
}

/* Around a cast, layout copy or transfer that the core adds. */
static inline void adaptation_begin(enum span cause) {
    if (is_timed()) timing_span_begin(this_thread.timer, cause);
}

static inline void adaptation_end(void) {
    if (is_timed()) timing_span_end(this_thread.timer);
}

static inline void part_begin(enum part_kind kind, const char *what) {
    if (is_timed()) timing_part_begin(this_thread.timer, kind, what);
}

static inline void part_end(void) {
    if (is_timed()) timing_part_end(this_thread.timer);
}

#endif
