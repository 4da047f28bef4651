/* The profile of a running program. Each thread adds its calls to a lane of its own, and a flush
 * writes all the lanes. The run's lock is taken before any lane's. */
#ifndef TIMING_PROFILE_H
#define TIMING_PROFILE_H

#include "timing/tally.h"

#include <limits.h>
#include <pthread.h>

enum { MOST_NAMES = 1000, NAME_BYTES = 201, DEEPEST_REGION = 32 };

enum {
    LONGEST_RECORD = 8192,    /* in stamps; a longer call is only counted */
    WHOLE_STAMPS = 1 << 17,   /* every call is kept until the run has this many, ... */
    SAMPLED_STAMPS = 1 << 18, /* ... and then, up to this many, ... */
    SAMPLED_RECORDS = 100     /* ... those of an entry with fewer than this */
};

/* An entry with no function is for the region itself. */
struct entry_key {
    const char *function, *backend;
    int digits; /* DIM is ten to this power */
    int region, compiled;
};

struct entry {
    struct entry_key key;
    struct tally tally;
    long first_record, last_record; /* places in run.records */
    int raw_records;
};

/* A region under its parent, or a compiled function. The latter has a callback, the text that it
 * was named by or "", and a separate number for each reason that it replays for. Numbers start at
 * 1. */
struct name {
    void (*callback)(void);
    int parent;
    char text[NAME_BYTES];
    const char *reason; /* or NULL */
};

struct lane {
    struct timer timer;
    struct lane *next;
    int number;
    bool taken; /* by a living thread */

    /* Of a call whose stamps have outgrown the timer. */
    struct tally spilled;
    struct walk walk;

    pthread_mutex_t lock; /* guards the rest */
    struct entry **table; /* open addressing */
    size_t table_size, num_entries;
    struct open_region {
        int number;
        int64_t since;
    } regions[DEEPEST_REGION];
    int region_depth; /* which may be more than the list holds */
    struct {
        struct name name;
        int number;
    } latest_compiled;
};

struct profiled_run {
    pthread_mutex_t lock;
    char root[PATH_MAX], folder[PATH_MAX]; /* DIR/runs, and the run's own once it is made */
    bool warned;
    struct lane *lanes;
    int num_lanes;
    struct name *names;
    int num_names;

    clock_reader *clock;
    struct scale scale;
    double probe;
    _Atomic int64_t started, next_flush, whole_until;
    /* Each is a stamp whose `detail` is its length and whose `ticks` is the place of its entry's
     * next, and then its own stamps. */
    struct stamps records;
    atomic_long raw_stamps;
    atomic_bool out_of_memory;
};
extern struct profiled_run run;

/* lanes.c. The thread's lane, or NULL if memory is out. */
struct lane *own_lane(void);
void clear_lane(struct lane *lane);
void release_other_lanes(void);

/* Under the lane's lock. NULL if memory is out. */
struct entry *find_entry(struct lane *lane, struct entry_key key);
void keep_record(struct entry *entry, const struct stamp *stamps, size_t count);

static inline int innermost_region(const struct lane *lane) {
    int depth = lane->region_depth < DEEPEST_REGION ? lane->region_depth : DEEPEST_REGION;
    return depth > 0 ? lane->regions[depth - 1].number : 0;
}

/* names.c. Copies as much of a text as fits. NULL is taken as "". */
void set_name_text(struct name *name, const char *text);
bool is_same_name(const struct name *a, const struct name *b);
/* Takes the run's lock. 0 once there are too many names. Otherwise the name's reason is replaced
 * by a copy that lasts for ever. */
int number_for(struct name *name);
/* Under the lane's lock. */
void end_regions(struct lane *lane, int depth);
void reenter_regions(struct lane *lane);

/* profile.c. Writes the run if it is time to, and never disturbs the program. */
void flush_if_due(int64_t now);

/* run_log.c. Under all the locks. */
ivyc_status write_run(bool finished);

/* Made from the public headers: each function's name, a space and its header's. Ends with NULL. */
extern const char *const function_headers[];

#endif
