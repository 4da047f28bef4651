/* Adding a thread's calls to its lane. This is what a profiled call costs, beyond its stamps. */
#include "timing/profile.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local struct lane *thread_lane __attribute__((tls_model("initial-exec")));

static inline struct entry **place_in(struct entry **table, size_t size, struct entry_key key) {
    uint64_t hash = (uintptr_t)key.function + 31 * (uintptr_t)key.backend +
                    ((uint64_t)key.digits << 20) + ((uint64_t)key.region << 30) +
                    ((uint64_t)key.compiled << 40);
    for (size_t at = hash * UINT64_C(0x9E3779B97F4A7C15) >> 40;; at++) {
        struct entry **place = &table[at & (size - 1)];
        if (!*place) return place;
        const struct entry_key *own = &(*place)->key;
        if (own->function == key.function && own->backend == key.backend &&
            own->digits == key.digits && own->region == key.region && own->compiled == key.compiled)
            return place;
    }
}

static bool grow_table(struct lane *lane) {
    size_t size = lane->table_size ? 2 * lane->table_size : 64;
    struct entry **table = calloc(size, sizeof *table);
    if (!table) return false;
    for (size_t i = 0; i < lane->table_size; i++)
        if (lane->table[i]) *place_in(table, size, lane->table[i]->key) = lane->table[i];
    free(lane->table);
    lane->table = table;
    lane->table_size = size;
    return true;
}

__attribute__((cold)) static struct entry *add_entry(struct lane *lane, struct entry_key key) {
    bool has_room = 4 * lane->num_entries < lane->table_size || grow_table(lane);
    struct entry *entry = has_room ? calloc(1, sizeof *entry) : NULL;
    if (!entry) {
        run.out_of_memory = true;
        return NULL;
    }
    entry->key = key;
    lane->num_entries++;
    return *place_in(lane->table, lane->table_size, key) = entry;
}

__attribute__((always_inline)) static inline struct entry *entry_for(struct lane *lane,
                                                                     struct entry_key key) {
    struct entry *entry = lane->table_size ? *place_in(lane->table, lane->table_size, key) : NULL;
    return entry ? entry : add_entry(lane, key);
}

struct entry *find_entry(struct lane *lane, struct entry_key key) {
    return entry_for(lane, key);
}

static inline void miss_record(int64_t start) {
    if (start < atomic_load_explicit(&run.whole_until, memory_order_relaxed))
        run.whole_until = start;
}

void keep_record(struct entry *entry, const struct stamp *stamps, size_t count) {
    long most = entry->raw_records < SAMPLED_RECORDS ? SAMPLED_STAMPS : WHOLE_STAMPS,
         size = (long)count + 1,
         place = atomic_load_explicit(&run.raw_stamps, memory_order_relaxed);
    if (place + size > most || (place = atomic_fetch_add(&run.raw_stamps, size)) + size > most) {
        miss_record(stamps->ticks);
        return;
    }
    struct stamp *records = run.records.list;
    records[place].detail = (int)count;
    for (size_t i = 0; i < count; i++) records[(size_t)place + 1 + i] = stamps[i];
    if (entry->raw_records++ == 0)
        entry->first_record = place;
    else
        records[entry->last_record].ticks = place;
    entry->last_record = place;
}

static void spill(struct timer *timer) {
    struct lane *lane = (struct lane *)timer;
    if (!tally_stamps(&lane->spilled, &lane->walk, timer->stamps.list, timer->stamps.count))
        run.out_of_memory = true;
    timer->stamps.count = 0;
}

static inline int digits_of(int64_t count) {
    int digits = 0;
    for (; count >= 10; count /= 10) digits++;
    return digits;
}

static int number_of_compiled(struct lane *lane) {
    const struct subject *subject = &lane->timer.subject;
    struct name name = {.callback = subject->callback,
                        .reason = subject->replays ? lane->timer.reason : NULL};
    set_name_text(&name, subject->name);
    pthread_mutex_lock(&lane->lock);
    int number =
        is_same_name(&lane->latest_compiled.name, &name) ? lane->latest_compiled.number : 0;
    pthread_mutex_unlock(&lane->lock);
    if (number) return number;
    number = number_for(&name);
    pthread_mutex_lock(&lane->lock);
    lane->latest_compiled.name = name;
    lane->latest_compiled.number = number;
    pthread_mutex_unlock(&lane->lock);
    return number;
}

static inline void add_call(struct lane *lane, int compiled, int64_t start) {
    struct timer *timer = &lane->timer;
    const struct subject *subject = &timer->subject;
    struct entry *entry = entry_for(lane, (struct entry_key){subject->function, subject->backend,
                                                             digits_of(subject->largest),
                                                             innermost_region(lane), compiled});
    if (!entry) return;
    if (lane->walk.stamps == 0)
        keep_record(entry, timer->stamps.list, timer->stamps.count);
    else
        miss_record(start);
    bool whole = lane->walk.stamps == 0 || add_tally(&entry->tally, &lane->spilled);
    if (!tally_stamps(&entry->tally, &lane->walk, timer->stamps.list, timer->stamps.count) ||
        !whole)
        run.out_of_memory = true;
}

static inline int64_t call_start(const struct lane *lane) {
    return lane->walk.stamps > 0 ? lane->walk.call.ticks : lane->timer.stamps.list[0].ticks;
}

static void take_call(struct timer *timer) {
    struct lane *lane = (struct lane *)timer;
    hook_set_timer(NULL);
    bool has_spilled = lane->walk.stamps > 0;
    int64_t start = call_start(lane), end = timer->stamps.list[timer->stamps.count - 1].ticks;
    int compiled = timer->subject.callback ? number_of_compiled(lane) : 0;
    pthread_mutex_lock(&lane->lock);
    /* The run may have ended meanwhile, and another begun. */
    if (timing_profiles && start >= run.started) add_call(lane, compiled, start);
    pthread_mutex_unlock(&lane->lock);
    timer->stamps.count = 0;
    lane->walk.stamps = 0;
    if (has_spilled) {
        free(lane->spilled.parts);
        lane->spilled = (struct tally){0};
    }
    if (end >= atomic_load_explicit(&run.next_flush, memory_order_relaxed)) flush_if_due(end);
}

int64_t timing_load_begin(const struct timer *timer) {
    return timer->take_call ? read_clock(timer->clock) : 0;
}

/* Makes the open call, with its open span and part, seem to have begun this much later. */
static void delay_call(struct lane *lane, int64_t ticks) {
    for (size_t i = 0; i < lane->timer.stamps.count; i++) lane->timer.stamps.list[i].ticks += ticks;
    lane->walk.call.ticks += ticks;
    lane->walk.span.ticks += ticks;
    lane->walk.part.ticks += ticks;
}

/* The loading is moved in front of the open call, so that their records do not overlap. It runs the
 * backend's own code, and so counts as backend time. */
void timing_load_end(struct timer *timer, int64_t since, const char *backend) {
    if (!timer->take_call) return;
    struct lane *lane = (struct lane *)timer;
    int64_t ticks = read_clock(timer->clock) - since, start = call_start(lane);
    delay_call(lane, ticks);
    const struct stamp stamps[] = {{.ticks = start, .key = KEY_CALL},
                                   {.ticks = start, .key = KEY_BACKEND, .detail = SPAN_BACKEND},
                                   {.ticks = start + ticks, .key = KEY_BACKEND_END},
                                   {.ticks = start + ticks, .key = KEY_CALL_END}};
    size_t count = sizeof stamps / sizeof *stamps;
    pthread_mutex_lock(&lane->lock);
    struct entry_key key = {"ivyc_load_backend", backend, 0, innermost_region(lane), 0};
    struct entry *entry = timing_profiles && start >= run.started ? find_entry(lane, key) : NULL;
    if (entry) {
        keep_record(entry, stamps, count);
        tally_stamps(&entry->tally, &(struct walk){0}, stamps, count);
    }
    pthread_mutex_unlock(&lane->lock);
}

void clear_lane(struct lane *lane) {
    for (size_t i = 0; i < lane->table_size; i++) {
        if (!lane->table[i]) continue;
        free(lane->table[i]->tally.parts);
        free(lane->table[i]);
    }
    free(lane->table);
    lane->table = NULL;
    lane->table_size = lane->num_entries = 0;
    lane->region_depth = 0;
    lane->latest_compiled.name.callback = NULL;
}

/* The next new thread takes the lane over, so that lanes do not grow with threads that have ended.
 */
static void release_lane(void *own) {
    struct lane *lane = own;
    pthread_mutex_lock(&run.lock);
    pthread_mutex_lock(&lane->lock);
    end_regions(lane, 0);
    lane->taken = false;
    pthread_mutex_unlock(&lane->lock);
    pthread_mutex_unlock(&run.lock);
    if (hook_timer() == &lane->timer) hook_set_timer(NULL);
    thread_lane = NULL;
}

void release_other_lanes(void) {
    for (struct lane *lane = run.lanes; lane; lane = lane->next) lane->taken = lane == thread_lane;
}

static pthread_key_t exit_key;
static bool has_exit_key;

static void make_exit_key(void) { has_exit_key = pthread_key_create(&exit_key, release_lane) == 0; }

static struct lane *new_lane(void) {
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane || !reserve_stamps(&lane->timer.stamps, LONGEST_RECORD)) {
        free(lane);
        run.out_of_memory = true;
        return NULL;
    }
    pthread_mutex_init(&lane->lock, NULL);
    lane->number = run.num_lanes++;
    lane->next = run.lanes;
    return run.lanes = lane;
}

static struct lane *take_lane(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    pthread_mutex_lock(&run.lock);
    struct lane *lane = run.lanes;
    while (lane && lane->taken) lane = lane->next;
    if (lane || (lane = new_lane())) {
        lane->taken = true;
        /* Its last thread may have ended inside a call. */
        lane->timer =
            (struct timer){.clock = run.clock,
                           .stamps = {lane->timer.stamps.list, 0, lane->timer.stamps.capacity},
                           .make_room = spill,
                           .take_call = take_call};
        free(lane->spilled.parts);
        lane->spilled = (struct tally){0};
        lane->walk.stamps = 0;
        if (has_exit_key) pthread_setspecific(exit_key, lane);
    }
    pthread_mutex_unlock(&run.lock);
    return thread_lane = lane;
}

struct lane *own_lane(void) {
    return thread_lane ? thread_lane : take_lane();
}

struct timer *attach_profile(void) {
    struct lane *lane = own_lane();
    if (!lane) return NULL;
    hook_set_timer(&lane->timer);
    return &lane->timer;
}
