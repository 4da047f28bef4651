/* Starting, flushing and stopping a run. */
#include "timing/profile.h"

#include "include/private/tools.h"
#include "timing/log.h"

#include <errno.h>
#include <ivyc/errors.h>
#include <ivyc/timing.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Flushes come this often, unless they would then take over a hundredth of the time. */
#define FLUSH_NANOSECONDS 5e9
enum { FLUSH_SHARE = 100 };

atomic_bool timing_profiles;
struct profiled_run run = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool has_clock;

static void lock_all(void) {
    pthread_mutex_lock(&run.lock);
    for (struct lane *lane = run.lanes; lane; lane = lane->next) pthread_mutex_lock(&lane->lock);
}

static void unlock_all(void) {
    for (struct lane *lane = run.lanes; lane; lane = lane->next) pthread_mutex_unlock(&lane->lock);
    pthread_mutex_unlock(&run.lock);
}

void ivyc_private_profile_clock(int64_t (*clock)(void)) {
    run.clock = clock;
    has_clock = true;
}

static void plan_flush(int64_t now, int64_t cost) {
    int64_t usual = (int64_t)(FLUSH_NANOSECONDS / run.scale.nanoseconds_per_tick);
    run.next_flush = now + (cost > usual / FLUSH_SHARE ? cost * FLUSH_SHARE : usual);
}

static void restart(void) {
    run.folder[0] = '\0';
    run.raw_stamps = 0;
    run.whole_until = INT64_MAX;
    run.out_of_memory = false;
    run.started = read_clock(run.clock);
    plan_flush(run.started, 0);
}

static void begin_run(void) {
    if (!has_clock) ivyc_private_profile_clock(cheapest_clock());
    run.scale = start_scale(run.clock);
    struct stamp stamps[PROBE_STAMPS];
    run.probe =
        measure_probe(&(struct timer){.clock = run.clock, .stamps = {stamps, 0, PROBE_STAMPS}});
    update_scale(&run.scale, run.clock);
    run.warned = false;
    restart();
    timing_profiles = true;
}

static ivyc_status end_run(void) {
    if (!timing_profiles) return IVYC_OK;
    timing_profiles = false;
    for (struct lane *lane = run.lanes; lane; lane = lane->next) end_regions(lane, 0);
    ivyc_status status = write_run(true);
    for (struct lane *lane = run.lanes; lane; lane = lane->next) clear_lane(lane);
    return status;
}

/* The path is fixed now, since the program may change its folder. */
static ivyc_status find_root(const char *folder, char root[PATH_MAX]) {
    char here[PATH_MAX] = "";
    if (!folder || !*folder) return ivyc_fail(IVYC_ERROR_ARGUMENT, "the log folder has no name");
    if (folder[0] != '/' && !getcwd(here, sizeof here))
        return ivyc_fail(IVYC_ERROR_IO, "cannot find the current folder: %s", strerror(errno));
    if (snprintf(root, PATH_MAX, "%s%s%s/runs/", here, *here ? "/" : "", folder) >= PATH_MAX)
        return ivyc_fail(IVYC_ERROR_IO, "the log's path is too long");
    ivyc_status status = hook_make_folders_for(root);
    root[strlen(root) - 1] = '\0';
    if (status == IVYC_OK && access(root, W_OK | X_OK) != 0)
        return ivyc_fail(IVYC_ERROR_IO, "cannot write to the log folder %s: %s", root,
                         strerror(errno));
    return status;
}

static ivyc_status start(const char *folder) {
    char root[PATH_MAX];
    ivyc_status status = find_root(folder, root);
    if (status != IVYC_OK) return status;
    lock_all();
    status = reserve_stamps(&run.records, SAMPLED_STAMPS)
                 ? end_run()
                 : ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the timing log");
    if (status == IVYC_OK) {
        memcpy(run.root, root, strlen(root) + 1);
        begin_run();
    }
    unlock_all();
    return status;
}

static ivyc_status blamed_on(const char *function, ivyc_status status) {
    return status == IVYC_OK ? status : ivyc_fail(status, "%s: %s", function, ivyc_last_error());
}

ivyc_status ivyc_time_start(const char *folder) { return blamed_on("time_start", start(folder)); }

ivyc_status ivyc_time_flush(void) {
    lock_all();
    ivyc_status status = timing_profiles ? write_run(false) : IVYC_OK;
    unlock_all();
    return blamed_on("time_flush", status);
}

ivyc_status ivyc_time_stop(void) {
    lock_all();
    ivyc_status status = end_run();
    unlock_all();
    return blamed_on("time_stop", status);
}

/* For a failure that has no caller to go to. */
static void warn_once(ivyc_status status) {
    if (status == IVYC_OK || run.warned) return;
    run.warned = true;
    fprintf(stderr, "libivyc: warning: the timing log is incomplete: %s\n", ivyc_last_error());
}

static void flush_on_the_way(void) {
    lock_all();
    int64_t before = read_clock(run.clock);
    if (timing_profiles) warn_once(write_run(false));
    int64_t after = read_clock(run.clock);
    plan_flush(after, after - before);
    unlock_all();
}

void flush_if_due(int64_t now) {
    int64_t due = run.next_flush;
    if (now >= due && atomic_compare_exchange_strong(&run.next_flush, &due, INT64_MAX))
        hook_aside(flush_on_the_way);
}

/* A child logs only its own calls, in a run of its own, and in the regions that it was forked in.
 */
static void start_afresh_in_child(void) {
    release_other_lanes();
    for (struct lane *lane = run.lanes; lane; lane = lane->next) {
        int depth = lane->taken ? lane->region_depth : 0;
        clear_lane(lane);
        lane->region_depth = depth;
    }
    if (timing_profiles) restart();
    for (struct lane *lane = run.lanes; lane; lane = lane->next) reenter_regions(lane);
    unlock_all();
}

static void start_from_environment(void) {
    const char *folder = secure_getenv("IVYC_TIME");
    if (folder && *folder) warn_once(start(folder));
}

__attribute__((constructor)) static void start_with_library(void) {
    pthread_atfork(lock_all, unlock_all, start_afresh_in_child);
    hook_aside(start_from_environment);
}

static void stop_at_exit(void) {
    lock_all();
    warn_once(end_run());
    unlock_all();
}

__attribute__((destructor)) static void stop_with_library(void) {
    if (timing_profiles) hook_aside(stop_at_exit);
}
