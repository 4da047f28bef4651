/* Writes a timer's stamps in the format that docs/timing.md gives. */
#include "timing/timer.h"
#include "tools/private.h"

#include <errno.h>
#include <inttypes.h>
#include <ivyc/errors.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { LOG_FORMAT = 1 };
#define NANO INT64_C(1000000000)

static const char *const key_names[KEY_COUNT] = {"tb0", "tb4", "tb1", "tb2",
                                                 "to0", "to1", "tt0", "tt1"};

/* Numbers are written from integers, which are exact and which no locale changes. */
static void write_seconds(FILE *file, const char *key, int64_t nanoseconds) {
    fprintf(file, "%s: %" PRId64 ".%09" PRId64 "\n", key, nanoseconds / NANO, nanoseconds % NANO);
}

static void write_section(FILE *file, const struct section *section, const struct stamp *stamps,
                          size_t count) {
    fputs("<backend '", file);
    for (const char *at = section->backend; *at; at++)
        fputc((unsigned char)*at < ' ' || *at == '\'' ? '?' : *at, file);
    int64_t probe = llround(section->probe_nanoseconds * 1000);
    fprintf(file, "'>\nformat: %d\nprobe: %" PRId64 ".%012" PRId64 "\nbatch: %d\n", LOG_FORMAT,
            probe / (NANO * 1000), probe % (NANO * 1000), section->batch);

    int64_t latest[KEY_COUNT] = {0}, totals[KEY_COUNT] = {0}, records = 0;
    for (size_t i = 0; i < count; i++) {
        enum key key = stamps[i].key;
        latest[key] = stamps[i].nanoseconds;
        if (key % 2) totals[key - 1] += latest[key] - latest[key - 1];
        records += key == KEY_CALL_END;
    }
    fprintf(file, "calls: %" PRId64 "\n", records * section->batch);
    write_seconds(file, "total", totals[KEY_CALL]);
    write_seconds(file, "total_backend", totals[KEY_BACKEND]);
    write_seconds(file, "total_adaptation", totals[KEY_ADAPTATION]);
    for (size_t i = 0; i < count; i++)
        write_seconds(file, key_names[stamps[i].key], stamps[i].nanoseconds);
}

static ivyc_status write_log(FILE *file, const void *user) {
    const struct timer *timer = user;
    for (size_t i = 0; i < timer->num_sections; i++) {
        size_t first = timer->sections[i].first_stamp;
        size_t end =
            i + 1 < timer->num_sections ? timer->sections[i + 1].first_stamp : timer->num_stamps;
        write_section(file, &timer->sections[i], timer->stamps + first, end - first);
    }
    fputs("end of analysis\n", file);
    return IVYC_OK;
}

static ivyc_status make_folders_for(const char *path) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return ivyc_fail(IVYC_ERROR_IO, "the log's path is too long");
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return ivyc_fail(IVYC_ERROR_IO, "cannot make the log folder %s: %s", folder,
                             strerror(errno));
        *slash = '/';
    }
    return IVYC_OK;
}

ivyc_status ivyc_private_timer_write(const ivyc_timer *timer, const char *path) {
    if (timer->out_of_memory)
        return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the timing log");
    ivyc_status status = make_folders_for(path);
    return status == IVYC_OK ? hook_replace_file(path, write_log, timer) : status;
}
