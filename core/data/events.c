/* Writing TensorBoard's event files. */
#include "core/data/event_record.h"
#include "core/files/input.h"
#include "core/files/size_limit.h"
#include "core/hook.h"
#include "core/training/params.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct ivyc_events {
    int file;
    char path[PATH_MAX];
};

static double wall_time(void) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool check_outside_trace(void) {
    return !this_thread.trace ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                      "a compiled function would write only when it is traced; "
                      "return the value, and log it outside");
}

/* A reader stops at a broken record, so what was written of one is taken back. */
static bool append(const ivyc_events *events, const struct event_record *record) {
    size_t done = 0;
    struct size_limit_guard guard;
    guard_size_limit(&guard);
    while (done < record->size) {
        ssize_t written = write(events->file, record->bytes + done, record->size - done);
        if (written < 0 && errno != EINTR) break;
        if (written > 0) done += (size_t)written;
    }
    unguard_size_limit(&guard);
    if (done == record->size) return true;
    record_error(IVYC_ERROR_IO, "cannot write %s: %s", events->path, strerror(errno));
    (void)!ftruncate(events->file, lseek(events->file, 0, SEEK_END) - (off_t)done);
    return false;
}

/* TensorBoard reads a folder's files in the order of their names, so those start with the time. */
static bool create_file(ivyc_events *events, const char *folder, double time) {
    static atomic_uint turn;
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    long long microseconds = (long long)(time * 1e6);
    do {
        if (snprintf(events->path, sizeof events->path,
                     "%s/events.out.tfevents.%010lld.%06lld.%s.%ld.%u", folder,
                     microseconds / 1000000, microseconds % 1000000, host, (long)getpid(),
                     atomic_fetch_add(&turn, 1)) >= (int)sizeof events->path)
            return FAIL_FALSE(IVYC_ERROR_IO, "the folder's path is too long");
        if (hook_make_folders_for(events->path) != IVYC_OK) return false;
        events->file = open(events->path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (events->file < 0 && errno == EEXIST);
    return events->file >= 0 ||
           FAIL_FALSE(IVYC_ERROR_IO, "cannot write in %s: %s", folder, strerror(errno));
}

static ivyc_events *open_events(const char *folder) {
    if (!CHECK_GIVEN(folder, "folder") || !check_outside_trace()) return NULL;
    if (!*folder) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the folder's name is empty");
    ivyc_events *events = allocate_items(1, sizeof *events);
    if (!events) return NULL;
    double time = wall_time();
    if (create_file(events, folder, time)) {
        struct event_record record;
        encode_version_event(&record, time);
        if (append(events, &record)) return events;
        close(events->file);
        unlink(events->path);
    }
    free(events);
    return NULL;
}

ivyc_events *ivyc_open_events(const char *folder) {
    call_begin(__func__);
    ivyc_events *events = open_events(folder);
    call_end(IVYC_OK);
    return events;
}

void ivyc_events_close(ivyc_events *events) {
    if (!events) return;
    close(events->file);
    free(events);
}

static bool is_utf8(const char *text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t point = *next++;
        if (point < 0x80) continue;
        int more = (point >= 0xC0) + (point >= 0xE0) + (point >= 0xF0);
        if (more == 0 || point >= 0xF8) return false;
        point &= 0x3FU >> more;
        for (int i = 0; i < more; i++) {
            if (*next >> 6 != 2) return false;
            point = point << 6 | (*next++ & 0x3FU);
        }
        if (point < least[more] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000))
            return false;
    }
    return true;
}

static bool check_tag(const char *tag) {
    if (!CHECK_GIVEN(tag, "tag")) return false;
    if (!*tag || strlen(tag) > LONGEST_TAG)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the tag has %zu bytes; it must have from 1 to %d",
                          strlen(tag), LONGEST_TAG);
    return is_utf8(tag) || FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the tag is not UTF-8");
}

static ivyc_status add_scalar(const ivyc_events *events, const char *tag, int64_t step,
                              double value) {
    if (!check_object(events, "log") || !check_tag(tag) || !check_outside_trace()) return failure();
    struct event_record record;
    encode_scalar_event(&record, wall_time(), step, tag, (float)value);
    return status_of(append(events, &record));
}

ivyc_status ivyc_events_scalar(ivyc_events *events, const char *tag, int64_t step, double value) {
    return STATUS_CALL0(add_scalar(events, tag, step, value));
}
