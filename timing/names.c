/* Regions, and the numbers that they and compiled functions are logged under. */
#include "timing/profile.h"

#include <ivyc/timing.h>
#include <stdlib.h>
#include <string.h>

void set_name_text(struct name *name, const char *text) {
    size_t length = text ? strnlen(text, NAME_BYTES - 1) : 0;
    /* A cut must not fall inside a character of UTF-8. */
    while (length > 0 && (text[length] & 0xC0) == 0x80) length--;
    if (length > 0) memcpy(name->text, text, length);
    name->text[length] = '\0';
}

bool is_same_name(const struct name *a, const struct name *b) {
    return a->callback == b->callback && a->parent == b->parent && strcmp(a->text, b->text) == 0 &&
           (a->reason && b->reason ? strcmp(a->reason, b->reason) == 0 : a->reason == b->reason);
}

static bool add_name(struct name name) {
    struct name *names = reallocarray(run.names, (size_t)run.num_names + 1, sizeof *names);
    if (!names) return false;
    run.names = names;
    if (name.reason && !(name.reason = strdup(name.reason))) return false;
    names[run.num_names++] = name;
    return true;
}

int number_for(struct name *name) {
    pthread_mutex_lock(&run.lock);
    int place = 0;
    while (place < run.num_names && !is_same_name(&run.names[place], name)) place++;
    if (place == run.num_names && place < MOST_NAMES && !add_name(*name)) run.out_of_memory = true;
    int number = place < run.num_names ? place + 1 : 0;
    if (number) name->reason = run.names[place].reason;
    pthread_mutex_unlock(&run.lock);
    return number;
}

void ivyc_region_begin(const char *text) {
    struct lane *lane = timing_profiles ? own_lane() : NULL;
    if (!lane) return;
    struct name name = {0};
    set_name_text(&name, text);
    pthread_mutex_lock(&lane->lock);
    name.parent = innermost_region(lane);
    bool too_deep = lane->region_depth >= DEEPEST_REGION;
    pthread_mutex_unlock(&lane->lock);

    int number = too_deep ? 0 : number_for(&name);
    pthread_mutex_lock(&lane->lock);
    if (number) find_entry(lane, (struct entry_key){.region = number});
    /* One that gets no number is part of its parent. */
    if (lane->region_depth < DEEPEST_REGION)
        lane->regions[lane->region_depth] = (struct open_region){
            number ? number : name.parent, number ? read_clock(run.clock) : INT64_MAX};
    lane->region_depth++;
    pthread_mutex_unlock(&lane->lock);
}

void end_regions(struct lane *lane, int depth) {
    while (lane->region_depth > depth) {
        if (--lane->region_depth >= DEEPEST_REGION) continue;
        struct open_region region = lane->regions[lane->region_depth];
        if (region.since == INT64_MAX) continue;
        struct stamp stamps[] = {{.ticks = region.since, .key = KEY_REGION},
                                 {.ticks = read_clock(run.clock), .key = KEY_REGION_END}};
        struct entry *entry = find_entry(lane, (struct entry_key){.region = region.number});
        if (!entry) continue;
        entry->tally.calls.times++;
        entry->tally.calls.ticks += stamps[1].ticks - stamps[0].ticks;
        keep_record(entry, stamps, 2);
    }
}

void reenter_regions(struct lane *lane) {
    for (int i = 0; i < lane->region_depth && i < DEEPEST_REGION; i++) {
        if (lane->regions[i].since == INT64_MAX) continue;
        lane->regions[i].since = run.started;
        find_entry(lane, (struct entry_key){.region = lane->regions[i].number});
    }
}

void ivyc_region_end(void) {
    struct lane *lane = timing_profiles ? own_lane() : NULL;
    if (!lane) return;
    pthread_mutex_lock(&lane->lock);
    if (lane->region_depth > 0) end_regions(lane, lane->region_depth - 1);
    pthread_mutex_unlock(&lane->lock);
}
