/* The clock, the stamps and the wrapping table. */
#include "timing/timer.h"

#include "tools/private.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PROBE_ROUNDS = 15, PROBE_STAMPS = 64, RECORD_ROOM = 4096 };

static int64_t monotonic_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

ivyc_timer *ivyc_private_timer_new(int64_t (*clock)(void)) {
    struct timer *timer = calloc(1, sizeof *timer);
    if (timer) timer->clock = clock ? clock : monotonic_clock;
    return timer;
}

void ivyc_private_timer_free(ivyc_timer *timer) {
    if (!timer) return;
    for (size_t i = 0; i < timer->num_sections; i++) free(timer->sections[i].backend);
    free(timer->sections);
    free(timer->stamps);
    free(timer);
}

/* New room is written at once, so that no page fault lands inside a record. */
static bool reserve(struct timer *timer, size_t count) {
    if (timer->stamp_capacity - timer->num_stamps >= count) return true;
    size_t capacity = 2 * timer->stamp_capacity + count;
    struct stamp *stamps = reallocarray(timer->stamps, capacity, sizeof *stamps);
    if (!stamps) {
        timer->out_of_memory = true;
        return false;
    }
    memset(stamps + timer->num_stamps, 0, (capacity - timer->num_stamps) * sizeof *stamps);
    timer->stamps = stamps;
    timer->stamp_capacity = capacity;
    return true;
}

static void stamp(struct timer *timer, enum key key) {
    if (reserve(timer, 1)) timer->stamps[timer->num_stamps++] = (struct stamp){timer->clock(), key};
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A clock ticks too coarsely to time one stamp, so each round takes the mean of a run. */
static double measure_probe(struct timer *timer) {
    double rounds[PROBE_ROUNDS];
    size_t first = timer->num_stamps;
    if (!reserve(timer, PROBE_STAMPS + 1)) return 0;
    for (int round = 0; round < PROBE_ROUNDS; round++) {
        for (int i = 0; i <= PROBE_STAMPS; i++) stamp(timer, KEY_CALL);
        rounds[round] = (double)(timer->stamps[first + PROBE_STAMPS].nanoseconds -
                                 timer->stamps[first].nanoseconds) /
                        PROBE_STAMPS;
        timer->num_stamps = first;
    }
    qsort(rounds, PROBE_ROUNDS, sizeof *rounds, compare_doubles);
    return rounds[PROBE_ROUNDS / 2];
}

void ivyc_private_timer_section(ivyc_timer *timer, const char *backend, int batch) {
    struct section *sections =
        reallocarray(timer->sections, timer->num_sections + 1, sizeof *sections);
    if (sections) timer->sections = sections;
    char *name = sections ? strdup(backend) : NULL;
    if (name)
        sections[timer->num_sections++] =
            (struct section){name, batch, measure_probe(timer), timer->num_stamps};
    else
        timer->out_of_memory = true;
}

void ivyc_private_timer_attach(ivyc_timer *timer) { hook_set_timer(timer); }

void ivyc_private_timer_record(ivyc_timer *timer, void (*work)(void *user),
                               void (*tidy)(void *user), void *user) {
    reserve(timer, RECORD_ROOM);
    hook_set_timer(timer);
    timing_call_begin(timer);
    work(user);
    timing_call_end(timer);
    hook_set_timer(NULL);
    tidy(user);

    stamp(timer, KEY_PLAIN);
    work(user);
    stamp(timer, KEY_PLAIN_END);
    tidy(user);
}

void timing_call_begin(struct timer *timer) {
    if (timer->call_depth++ == 0) stamp(timer, KEY_CALL);
}

void timing_call_end(struct timer *timer) {
    if (--timer->call_depth == 0) stamp(timer, KEY_CALL_END);
}

void timing_span_begin(struct timer *timer, enum span span) {
    if (timer->span_depth++ > 0) return;
    timer->span = span == SPAN_BACKEND ? KEY_BACKEND : KEY_ADAPTATION;
    stamp(timer, timer->span);
}

void timing_span_end(struct timer *timer) {
    if (--timer->span_depth == 0) stamp(timer, timer->span + 1);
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
