/* The timer of `ivyc time`, which keeps every stamp of one function. */
#include "include/private/tools.h"
#include "timing/log.h"

#include <ivyc/errors.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_ROOM = 4096 };

struct section {
    char *backend;
    int batch;
    double probe_nanoseconds;
    size_t first_stamp;
};

struct sweep_timer {
    struct timer timer;
    struct section *sections;
    size_t num_sections;
    bool out_of_memory;
};

static struct sweep_timer *sweep_of(const struct timer *timer) {
    return (struct sweep_timer *)timer;
}

static bool reserve(struct timer *timer, size_t count) {
    bool reserved = reserve_stamps(&timer->stamps, count);
    sweep_of(timer)->out_of_memory |= !reserved;
    return reserved;
}

static void make_room(struct timer *timer) {
    if (!reserve(timer, 1)) timer->stamps.count = 0;
}

ivyc_timer *ivyc_private_timer_new(int64_t (*clock)(void)) {
    struct sweep_timer *sweep = calloc(1, sizeof *sweep);
    if (!sweep) return NULL;
    sweep->timer = (struct timer){.clock = clock ? clock : monotonic_clock, .make_room = make_room};
    if (reserve(&sweep->timer, RECORD_ROOM)) return &sweep->timer;
    free(sweep);
    return NULL;
}

void ivyc_private_timer_free(ivyc_timer *timer) {
    struct sweep_timer *sweep = sweep_of(timer);
    if (!sweep) return;
    for (size_t i = 0; i < sweep->num_sections; i++) free(sweep->sections[i].backend);
    free(sweep->sections);
    free(timer->stamps.list);
    free(sweep);
}

void ivyc_private_timer_section(ivyc_timer *timer, const char *backend, int batch) {
    struct sweep_timer *sweep = sweep_of(timer);
    struct section *sections =
        reallocarray(sweep->sections, sweep->num_sections + 1, sizeof *sections);
    if (sections) sweep->sections = sections;
    char *name = sections && reserve(timer, PROBE_STAMPS) ? strdup(backend) : NULL;
    if (name)
        sections[sweep->num_sections++] =
            (struct section){name, batch, measure_probe(timer), timer->stamps.count};
    else
        sweep->out_of_memory = true;
}

void ivyc_private_timer_attach(ivyc_timer *timer) { hook_set_timer(timer); }

void ivyc_private_timer_record(ivyc_timer *timer, void (*work)(void *user),
                               void (*tidy)(void *user), void *user) {
    reserve(timer, RECORD_ROOM);
    hook_set_timer(timer);
    timing_call_begin(timer, NULL, false);
    work(user);
    timing_call_end(timer);
    hook_set_timer(NULL);
    tidy(user);

    stamp(timer, KEY_PLAIN);
    work(user);
    stamp(timer, KEY_PLAIN_END);
    tidy(user);
}

static void write_sections(FILE *file, const void *user) {
    const struct sweep_timer *sweep = user;
    const struct scale nanoseconds = {0, 0, 1};
    for (size_t i = 0; i < sweep->num_sections; i++) {
        const struct section *section = &sweep->sections[i];
        const struct stamp *stamps = sweep->timer.stamps.list + section->first_stamp;
        size_t end =
                   i + 1 < sweep->num_sections ? section[1].first_stamp : sweep->timer.stamps.count,
               count = end - section->first_stamp;
        struct tally tally = {0};
        tally_stamps(&tally, &(struct walk){0}, stamps, count);
        write_section_start(file, section->backend, section->probe_nanoseconds, section->batch);
        write_totals(file, &tally, section->batch, &nanoseconds);
        write_stamps(file, stamps, count, &nanoseconds);
        free(tally.parts);
    }
}

ivyc_status ivyc_private_timer_write(const ivyc_timer *timer, const char *path) {
    if (sweep_of(timer)->out_of_memory)
        return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the timing log");
    return write_log(path, write_sections, sweep_of(timer));
}
