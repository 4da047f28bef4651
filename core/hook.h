/* All that the core and the with-time variant in timing/ know of each other. */
#ifndef CORE_HOOK_H
#define CORE_HOOK_H

#include <ivyc/backend.h>
#include <stdatomic.h>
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

/* Makes the folders that lead to a path's last part. */
ivyc_status hook_make_folders_for(const char *path);

/* Runs `work`, and then puts back the thread's last error and errno. */
void hook_aside(void (*work)(void));

/* timing/ provides the rest. While this is set, a call that a program makes is given a timer. */
extern atomic_bool timing_profiles;

/* Calls, spans and parts each nest, and only the outermost of each is stamped. `timer` may be NULL
 * here. `by_program` tells a program's own calls, in a callback too, from the library's. Names last
 * for ever. */
void timing_call_begin(struct timer *timer, const char *function, bool by_program);
void timing_call_end(struct timer *timer);

/* What a call is logged under: its largest operand, or with none its result, and their backend. */
void timing_note_tensor(struct timer *timer, int64_t count, const char *backend, bool is_result);
void timing_note_callback(struct timer *timer, void (*callback)(void));

/* All but the first are adaptation. */
enum span { SPAN_BACKEND, SPAN_CAST, SPAN_COPY, SPAN_HOST_TRIP, SPAN_SCALAR, SPAN_KINDS };
void timing_span_begin(struct timer *timer, enum span span);
void timing_span_end(struct timer *timer);

/* A part is named `what`, with a prefix for its kind. A plan's steps are numbered from 1. */
enum { PART_PLAIN = 0, PART_FORWARD = -1, PART_BACKWARD = -2 };
void timing_part_begin(struct timer *timer, int kind_or_step, const char *what);
void timing_part_end(struct timer *timer);

/* An entry that times `inner`, and the wait for the plugin's device, as backend time. */
struct timed_slot {
    struct slot_entry inner;
    const ivyc_backend *plugin;
};
struct slot_entry timing_wrap(struct timed_slot *slot);

#endif
