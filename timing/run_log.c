/* Writes a run's folder. */
#include "timing/log.h"
#include "timing/profile.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <ivyc/errors.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct listed {
    const struct entry *entry;
    int thread;
};

/* Entries that go to one file. */
struct listing {
    const struct listed *list;
    size_t count;
    bool finished;
};

/* Processes on several machines may share the root, and so a time and a number. */
static ivyc_status make_run_folder(void) {
    char when[32], path[PATH_MAX + 96];
    struct tm parts;
    (void)strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    for (int attempt = 0;; attempt++) {
        int length = snprintf(path, sizeof path, "%s/%s-%ld", run.root, when, (long)getpid());
        if (attempt > 0)
            (void)snprintf(path + length, sizeof path - (size_t)length, "-%d", attempt);
        ivyc_status status = hook_make_folders_for(path);
        if (status != IVYC_OK) return status;
        if (mkdir(path, 0777) == 0) break;
        if (errno != EEXIST)
            return ivyc_fail(IVYC_ERROR_IO, "cannot make the log folder %s: %s", path,
                             strerror(errno));
    }
    memcpy(run.folder, path, strlen(path) + 1);
    return IVYC_OK;
}

static const char *module_of(const char *function) {
    size_t length = strlen(function);
    for (const char *const *line = function_headers; *line; line++) {
        if (strncmp(*line, function, length) != 0 || (*line)[length] != ' ') continue;
        const char *header = *line + length + 1;
        return strcmp(header, "tensor") == 0 || strcmp(header, "compile") == 0 ? "general" : header;
    }
    return "general";
}

static void write_records(FILE *file, const struct entry *entry) {
    long place = entry->first_record;
    for (int i = 0; i < entry->raw_records; i++, place = (long)run.records.list[place].ticks)
        write_stamps(file, &run.records.list[place + 1], (size_t)run.records.list[place].detail,
                     &run.scale);
}

static void write_function(FILE *file, const void *user) {
    const struct listing *listing = user;
    for (const struct listed *at = listing->list; at < listing->list + listing->count; at++) {
        const struct entry_key *key = &at->entry->key;
        write_section_start(file, key->backend ? key->backend : "none",
                            run.probe * run.scale.nanoseconds_per_tick, 1);
        write_count(file, "thread", at->thread);
        if (key->region) write_count(file, "region", key->region);
        if (key->compiled) write_count(file, "compiled", key->compiled);
        write_totals(file, &at->entry->tally, 1, &run.scale);
        write_records(file, at->entry);
    }
}

static void write_compiled(FILE *file, const struct name *compiled, int number) {
    void *address;
    memcpy(&address, &compiled->callback, sizeof address);
    Dl_info found = {0};
    struct link_map *object = NULL;
    char name[PATH_MAX + 32];
    if (*compiled->text)
        (void)snprintf(name, sizeof name, "%s", compiled->text);
    else if (!dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP))
        (void)snprintf(name, sizeof name, "%p", address);
    else if (found.dli_saddr == address)
        (void)snprintf(name, sizeof name, "%s", found.dli_sname);
    else
        (void)snprintf(name, sizeof name, "%s+0x%" PRIxPTR, basename(found.dli_fname),
                       (uintptr_t)address - object->l_addr);
    write_header(file, "compiled", name);
    write_count(file, "number", number);
    if (compiled->reason) write_text(file, "replays_because", compiled->reason);
}

static void write_rank(FILE *file) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = secure_getenv(variables[i]);
        if (!rank || *rank < '0' || *rank > '9') continue;
        write_count(file, "rank", strtol(rank, NULL, 10));
        return;
    }
}

static void write_summary(FILE *file, const void *user) {
    const struct listing *regions = user;
    int64_t now = read_clock(run.clock);
    write_header(file, "run", program_invocation_short_name);
    write_count(file, "format", LOG_FORMAT);
    write_count(file, "pid", getpid());
    write_rank(file);
    write_seconds(file, "start", scaled_time(&run.scale, run.started));
    write_seconds(file, "end", scaled_time(&run.scale, now));
    write_count(file, "finished", regions->finished);
    write_seconds(file, "whole_until",
                  scaled_time(&run.scale, run.whole_until < now ? run.whole_until : now));
    for (int i = 0; i < run.num_names; i++)
        if (run.names[i].callback) write_compiled(file, &run.names[i], i + 1);
    for (const struct listed *at = regions->list; at < regions->list + regions->count; at++) {
        const struct name *name = &run.names[at->entry->key.region - 1];
        write_header(file, "region", name->text);
        write_count(file, "number", at->entry->key.region);
        if (name->parent) write_count(file, "parent", name->parent);
        write_count(file, "thread", at->thread);
        write_count(file, "calls", at->entry->tally.calls.times);
        write_seconds(file, "total", scaled_length(&run.scale, at->entry->tally.calls.ticks));
        write_records(file, at->entry);
    }
}

/* Regions come first. */
static int compare_files(const struct entry_key *a, const struct entry_key *b) {
    int order = strcmp(a->function ? a->function : "", b->function ? b->function : "");
    return order ? order : a->digits - b->digits;
}

static int compare_listed(const void *first, const void *second) {
    const struct listed *a = first, *b = second;
    int order = compare_files(&a->entry->key, &b->entry->key);
    if (!order) order = a->entry->key.region - b->entry->key.region;
    return order ? order : a->thread - b->thread;
}

/* The summary goes first, so that no function's log names a region that it lacks. */
static ivyc_status write_files(const struct listed *list, size_t count, bool finished) {
    char path[PATH_MAX + 128];
    struct listing file = {list, 0, finished};
    while (file.count < count && !list[file.count].entry->key.function) file.count++;
    (void)snprintf(path, sizeof path, "%s/run.txt", run.folder);
    ivyc_status status = write_log(path, write_summary, &file);
    while (status == IVYC_OK && (file.list += file.count) < list + count) {
        const struct entry_key *key = &file.list->entry->key;
        const char *function = key->function + strlen("ivyc_");
        for (file.count = 1; file.list + file.count < list + count; file.count++)
            if (compare_files(key, &file.list[file.count].entry->key) != 0) break;
        (void)snprintf(path, sizeof path, "%s/1%.*s/%s/%s.txt", run.folder, key->digits,
                       "000000000000000000", module_of(function), function);
        status = write_log(path, write_function, &file);
    }
    return status;
}

ivyc_status write_run(bool finished) {
    size_t count = 0;
    for (const struct lane *lane = run.lanes; lane; lane = lane->next) count += lane->num_entries;
    if (count == 0 && !run.out_of_memory) return IVYC_OK;
    ivyc_status status = run.folder[0] ? IVYC_OK : make_run_folder();
    if (status != IVYC_OK) return status;
    struct listed *list = calloc(count + 1, sizeof *list), *next = list;
    for (const struct lane *lane = run.lanes; lane && list; lane = lane->next)
        for (size_t i = 0; i < lane->table_size; i++)
            if (lane->table[i]) *next++ = (struct listed){lane->table[i], lane->number};
    if (list) {
        qsort(list, count, sizeof *list, compare_listed);
        update_scale(&run.scale, run.clock);
        status = write_files(list, count, finished);
    }
    if (status == IVYC_OK && (!list || run.out_of_memory))
        status = ivyc_fail(IVYC_ERROR_MEMORY, "out of memory, so the timing log lacks some calls");
    free(list);
    return status;
}
