/* The hook's side of a timer, and the wrapping table. */
#include "timing/timer.h"

#include <stdlib.h>
#include <string.h>

bool reserve_stamps(struct stamps *stamps, size_t count) {
    if (stamps->capacity - stamps->count >= count) return true;
    size_t capacity = stamps->capacity + stamps->capacity / 2 + count;
    struct stamp *list = reallocarray(stamps->list, capacity, sizeof *list);
    if (!list) return false;
    memset(list + stamps->count, 0, (capacity - stamps->count) * sizeof *list);
    stamps->list = list;
    stamps->capacity = capacity;
    return true;
}

/* Not inlined, so that every stamp costs what the probe measures. */
__attribute__((noinline)) static void stamp_with(struct timer *timer, enum key key, int detail,
                                                 const char *what) {
    if (timer->stamps.count == timer->stamps.capacity) timer->make_room(timer);
    timer->stamps.list[timer->stamps.count++] =
        (struct stamp){read_clock(timer->clock), key, detail, what};
}

void stamp(struct timer *timer, enum key key) { stamp_with(timer, key, 0, NULL); }

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A clock ticks too coarsely to time one stamp, so each round takes the mean of a run. */
double measure_probe(struct timer *timer) {
    enum { ROUNDS = 15 };
    double rounds[ROUNDS];
    const struct stamp *run = timer->stamps.list + timer->stamps.count;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PROBE_STAMPS; i++) stamp(timer, KEY_CALL);
        rounds[round] = (double)(run[PROBE_STAMPS - 1].ticks - run[0].ticks) / (PROBE_STAMPS - 1);
        timer->stamps.count -= PROBE_STAMPS;
    }
    qsort(rounds, ROUNDS, sizeof *rounds, compare_doubles);
    return rounds[ROUNDS / 2];
}

void timing_call_begin(struct timer *timer, const char *function, bool by_program) {
    if (!timer && !(by_program && (timer = attach_profile()))) return;
    if (timer->call_depth++ == 0) {
        timer->subject = (struct subject){.function = function, .largest = -1};
        stamp(timer, KEY_CALL);
    } else if (by_program && timer->call_depth == 2) {
        timer->in_forward_part = true;
        timing_part_begin(timer, PART_FORWARD, function + strlen("ivyc_"));
    }
}

void timing_call_end(struct timer *timer) {
    if (--timer->call_depth == 0) {
        stamp(timer, KEY_CALL_END);
        if (timer->take_call) timer->take_call(timer);
    } else if (timer->call_depth == 1 && timer->in_forward_part) {
        timer->in_forward_part = false;
        timing_part_end(timer);
    }
}

void timing_note_tensor(struct timer *timer, int64_t count, const char *backend, bool is_result) {
    struct subject *subject = &timer->subject;
    if (timer->call_depth != 1 || !backend || (is_result && subject->backend)) return;
    if (!subject->backend) subject->backend = backend;
    if (count > subject->largest) subject->largest = count;
}

void timing_note_compiled(struct timer *timer, void (*callback)(void), const char *name) {
    if (timer->call_depth != 1) return;
    timer->subject.callback = callback;
    timer->subject.name = name;
}

void timing_note_replay(struct timer *timer, const char *reason) {
    if (timer->call_depth != 1) return;
    size_t length = strnlen(reason, sizeof timer->reason - 1);
    memcpy(timer->reason, reason, length);
    timer->reason[length] = '\0';
    timer->subject.replays = true;
}

static inline void open_span(struct timer *timer, enum span span) {
    timer->span = span == SPAN_BACKEND ? KEY_BACKEND : KEY_ADAPTATION;
    stamp_with(timer, timer->span, (int)span, NULL);
}

void timing_span_begin(struct timer *timer, enum span span) {
    if (timer->span_depth++ == 0) open_span(timer, span);
}

void timing_fallback_begin(struct timer *timer, const char *slot) {
    if (timer->span_depth++ == 0) stamp_with(timer, timer->span = KEY_BACKEND, PART_ON_REF, slot);
}

static bool is_in_backend_span(const struct timer *timer) {
    return timer->span_depth == 1 && timer->span == KEY_BACKEND;
}

void timing_note_refusal(struct timer *timer, const char *slot) {
    if (!is_in_backend_span(timer)) return;
    stamp(timer, KEY_BACKEND_END);
    stamp_with(timer, KEY_BACKEND, PART_REFUSED, slot);
}

bool timing_interrupt(struct timer *timer, enum span cause) {
    if (!is_in_backend_span(timer)) return false;
    stamp(timer, KEY_BACKEND_END);
    open_span(timer, cause);
    return timer->interrupted = true;
}

void timing_resume(struct timer *timer) {
    if (!timer->interrupted) return;
    timer->interrupted = false;
    stamp(timer, KEY_ADAPTATION_END);
    open_span(timer, SPAN_BACKEND);
}

void timing_span_end(struct timer *timer) {
    if (--timer->span_depth > 0) return;
    stamp(timer, timer->span + 1);
    timer->interrupted = false; /* a slot may have returned in the middle of a copy */
}

void timing_part_begin(struct timer *timer, enum part_kind kind, const char *what) {
    if (timer->part_depth++ == 0 && timer->take_call) stamp_with(timer, KEY_PART, (int)kind, what);
}

void timing_part_end(struct timer *timer) {
    if (--timer->part_depth == 0 && timer->take_call) stamp(timer, KEY_PART_END);
}

static ivyc_status run_timed(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                             const ivyc_settings *settings) {
    const struct timed_slot *slot = context;
    struct timer *timer = hook_timer();
    timing_span_begin(timer, SPAN_BACKEND);
    ivyc_status status = slot->inner.run(slot->inner.context, in, out, settings);
    if (status == IVYC_OK && slot->plugin->wait) status = slot->plugin->wait(slot->plugin->context);
    timing_span_end(timer);
    return status;
}

struct slot_entry timing_wrap(struct timed_slot *slot) {
    return (struct slot_entry){run_timed, slot};
}
