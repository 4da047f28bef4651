#include "backends/jit/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

#define ENTRY_SUFFIX ".ivyc"
#define TEMPORARY_PREFIX "ivyc-unfinished-"
#define TEMPORARY_TAIL "XXXXXX"

/* A temporary is stale long after any compiler that worked in it would have been killed. */
enum { DEFAULT_MEBIBYTES = 256, STALE_SECONDS = 3600, HASH_DIGITS = 16, OPEN_LEVELS = 8 };

typedef struct {
    char name[FOLDER_NAME_BYTES];
    struct timespec used;
    uint64_t size;
} listed_entry;

static bool read_limit(uint64_t *bytes, char reason[JIT_REASON_BYTES]) {
    const char *text = jit_setting("IVYC_CACHE_MB");
    if (text && text[strspn(text, "0123456789")])
        return JIT_FAIL(reason, "IVYC_CACHE_MB is '%s', which is not a whole number", text);
    uint64_t mebibytes = text ? strtoull(text, NULL, 10) : DEFAULT_MEBIBYTES;
    *bytes = mebibytes > UINT64_MAX >> 20 ? UINT64_MAX : mebibytes << 20;
    return true;
}

static bool choose_path(char path[PATH_MAX], char reason[JIT_REASON_BYTES]) {
    const char *base = jit_setting("IVYC_CACHE_DIR"), *rest = "";
    if (base && base[0] != '/')
        return JIT_FAIL(reason, "IVYC_CACHE_DIR is '%s', which is not an absolute path", base);
    if (!base) base = jit_setting("XDG_CACHE_HOME"), rest = "/ivyc";
    if (!base || base[0] != '/') base = jit_setting("HOME"), rest = "/.cache/ivyc";
    if (!base || base[0] != '/')
        return JIT_FAIL(reason, "there is no cache folder: none of IVYC_CACHE_DIR, "
                                "XDG_CACHE_HOME and HOME holds an absolute path");
    if (snprintf(path, PATH_MAX, "%s%s", base, rest) >= PATH_MAX)
        return JIT_FAIL(reason, "the cache folder's path is too long: %s", base);
    return true;
}

static bool create_with_parents(char *path) {
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        bool exists = mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
        *end = separator;
        if (!exists) return false;
    }
    return true;
}

bool folder_trusts(const struct stat *facts) {
    return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

static bool check_and_anchor(cache_folder *folder, char reason[JIT_REASON_BYTES]) {
    struct stat facts;
    if (fstat(folder->descriptor, &facts) != 0)
        return JIT_FAIL(reason, "cannot examine the cache folder %s: %m", folder->shown);
    if (!folder_trusts(&facts))
        return JIT_FAIL(reason, "the cache folder %s is not used, since %s", folder->shown,
                        facts.st_uid == geteuid() ? "others can write to it"
                                                  : "it belongs to another user");
    /* By number, so that a debugger can follow the path too. */
    char thread[32] = "";
    if (readlink("/proc/thread-self", thread, sizeof thread - 1) < 0)
        return JIT_FAIL(reason, "the cache needs /proc/thread-self: %m");
    (void)snprintf(folder->anchor, sizeof folder->anchor, "/proc/%s/fd/%d", thread,
                   folder->descriptor);
    return true;
}

bool folder_open(cache_folder *folder, char reason[JIT_REASON_BYTES]) {
    if (getauxval(AT_SECURE) || getuid() != geteuid() || getgid() != getegid())
        return JIT_FAIL(reason, "a set-uid or set-gid program neither compiles nor caches kernels");
    if (!read_limit(&folder->limit_bytes, reason) || !choose_path(folder->shown, reason))
        return false;
    const int mode = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    folder->descriptor = open(folder->shown, mode);
    if (folder->descriptor < 0 && errno == ENOENT) {
        if (!create_with_parents(folder->shown))
            return JIT_FAIL(reason, "cannot create the cache folder %s: %m", folder->shown);
        folder->descriptor = open(folder->shown, mode);
    }
    if (folder->descriptor < 0)
        return JIT_FAIL(reason, "cannot open the cache folder %s: %m", folder->shown);
    if (check_and_anchor(folder, reason)) return true;
    folder_close(folder);
    return false;
}

void folder_close(cache_folder *folder) {
    close(folder->descriptor);
    folder->descriptor = -1;
}

void folder_entry_name(uint64_t hash, char name[FOLDER_NAME_BYTES]) {
    (void)snprintf(name, FOLDER_NAME_BYTES, "%0*" PRIx64 ENTRY_SUFFIX, HASH_DIGITS, hash);
}

static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == HASH_DIGITS &&
           strcmp(name + HASH_DIGITS, ENTRY_SUFFIX) == 0;
}

void folder_temporary_template(const cache_folder *folder, char path[FOLDER_PATH_BYTES]) {
    (void)snprintf(path, FOLDER_PATH_BYTES, "%s/" TEMPORARY_PREFIX TEMPORARY_TAIL, folder->anchor);
}

static bool is_temporary_name(const char *name) {
    return strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0 &&
           strlen(name) == strlen(TEMPORARY_PREFIX TEMPORARY_TAIL);
}

static int remove_visited(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void folder_remove_temporary(const char *path) {
    nftw(path, remove_visited, OPEN_LEVELS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_if_stale(const cache_folder *folder, const char *name,
                            const struct stat *facts) {
    char path[FOLDER_PATH_BYTES];
    if (facts->st_mtime < time(NULL) - STALE_SECONDS && folder_trusts(facts) &&
        snprintf(path, sizeof path, "%s/%s", folder->anchor, name) < (int)sizeof path)
        folder_remove_temporary(path);
}

static int is_ours(const struct dirent *item) {
    return is_entry_name(item->d_name) || is_temporary_name(item->d_name);
}

static int least_recent_first(const void *left, const void *right) {
    struct timespec a = ((const listed_entry *)left)->used, b = ((const listed_entry *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static void evict(const cache_folder *folder, listed_entry *entries, size_t count,
                  const char *spared_name) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += entries[i].size;
    if (total <= folder->limit_bytes) return;
    qsort(entries, count, sizeof *entries, least_recent_first);
    for (size_t i = 0; i < count && total > folder->limit_bytes; i++) {
        if (strcmp(entries[i].name, spared_name) == 0) continue;
        if (unlinkat(folder->descriptor, entries[i].name, 0) == 0 || errno == ENOENT)
            total -= entries[i].size;
    }
}

void folder_trim(const cache_folder *folder, const char *spared_name) {
    struct dirent **items;
    int num_items = scandirat(folder->descriptor, ".", &items, is_ours, NULL);
    if (num_items < 0) return;
    listed_entry *entries = calloc((size_t)num_items + 1, sizeof *entries);
    size_t num_entries = 0;
    for (int i = 0; i < num_items && entries; i++) {
        const char *name = items[i]->d_name;
        struct stat facts;
        if (fstatat(folder->descriptor, name, &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
        if (is_temporary_name(name)) {
            remove_if_stale(folder, name, &facts);
        } else if (S_ISREG(facts.st_mode)) {
            listed_entry *entry = &entries[num_entries++];
            *entry = (listed_entry){.used = facts.st_mtim, .size = (uint64_t)facts.st_size};
            memcpy(entry->name, name, HASH_DIGITS + sizeof ENTRY_SUFFIX);
        }
    }
    evict(folder, entries, num_entries, spared_name);
    free(entries);
    for (int i = 0; i < num_items; i++) free(items[i]);
    free(items);
}
