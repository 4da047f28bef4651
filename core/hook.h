/* All that the core and the with-time variant in timing/ know of each other. */
#ifndef CORE_HOOK_H
#define CORE_HOOK_H

#include <ivyc/backend.h>
#include <stdio.h>

struct timer;

struct slot_entry {
    ivyc_slot run; /* NULL for an empty slot */
    void *context;
};

/* The core provides these. While a thread has a timer, its calls use the wrapping tables. */
struct timer *hook_timer(void);
void hook_set_timer(struct timer *timer);

/* Writes a file whole or not at all. `write` need not check its writes. */
ivyc_status hook_replace_file(const char *path, ivyc_status (*write)(FILE *file, const void *user),
                              const void *user);

/* timing/ provides the rest. Calls and spans nest, and only the outermost of each is stamped. */
void timing_call_begin(struct timer *timer);
void timing_call_end(struct timer *timer);

enum span { SPAN_BACKEND, SPAN_ADAPTATION };
void timing_span_begin(struct timer *timer, enum span span);
void timing_span_end(struct timer *timer);

/* An entry that times `inner`, and the wait for the plugin's device, as backend time. */
struct timed_slot {
    struct slot_entry inner;
    const ivyc_backend *plugin;
};
struct slot_entry timing_wrap(struct timed_slot *slot);

#endif
