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

/* The compiled function that the call runs. Its name may be NULL, and need last only for the call.
 */
void timing_note_compiled(struct timer *timer, void (*callback)(void), const char *name);

/* Why that function's calls are replayed one by one. The text is copied. */
void timing_note_replay(struct timer *timer, const char *reason);

/* Around the loading of a backend, which is taken out of the call that caused it and logged as a
 * call of its own. `since` is what the first gave, and `backend` is NULL if loading failed. */
int64_t timing_load_begin(const struct timer *timer);
void timing_load_end(struct timer *timer, int64_t since, const char *backend);

/* All but the first are adaptation. SPAN_LAYOUT is a copy that a dense operand would need too. */
enum span {
    SPAN_BACKEND,
    SPAN_CAST,
    SPAN_COPY,
    SPAN_HOST_TRIP,
    SPAN_SCALAR,
    SPAN_LAYOUT,
    SPAN_KINDS
};
void timing_span_begin(struct timer *timer, enum span span);
void timing_span_end(struct timer *timer);

/* Begins a backend span in which ref runs this slot in the place of another backend. */
void timing_fallback_begin(struct timer *timer, const char *slot);

/* The rest of the open backend span is work that a vendor's library refused to do for this slot. */
void timing_note_refusal(struct timer *timer, const char *slot);

/* Interrupts the open backend span with adaptation, until timing_resume. Gives false, and does
 * nothing, if the time is not being counted as the backend's. */
bool timing_interrupt(struct timer *timer, enum span cause);
void timing_resume(struct timer *timer);

/* A part is named `what`, with a prefix for its kind. */
enum part_kind { PART_PLAIN, PART_FORWARD, PART_BACKWARD, PART_STEP };
void timing_part_begin(struct timer *timer, enum part_kind kind, const char *what);
void timing_part_end(struct timer *timer);

/* Begins the part for a step of a plan. Steps with the same `what` and shapes are one part. */
enum { STEP_SHAPES = 2, STEP_RANK = 16 }; /* the most shapes, and the most axes in each */
void timing_step_begin(struct timer *timer, const char *what, const ivyc_ints *shapes, int count);

/* An entry that times `inner`, and the wait for the plugin's device, as backend time. */
struct timed_slot {
    struct slot_entry inner;
    const ivyc_backend *plugin;
};
struct slot_entry timing_wrap(struct timed_slot *slot);

#endif
