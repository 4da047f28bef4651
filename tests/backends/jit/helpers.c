#include "tests/backends/jit/helpers.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#define CACHE_NAME "it's a \"cache\" $x"
#define COMPILER_NAME "it's a \"cc\" -x; $y"

_Thread_local char reason[JIT_REASON_BYTES];
static char cache[PATH_MAX];

const char *start_afresh(void) {
    (void)snprintf(cache, sizeof cache, "%s", scratch_path(CACHE_NAME));
    MUST(setenv("IVYC_CACHE_DIR", cache, 1));
    MUST(unsetenv("IVYC_CACHE_MB"));
    MUST(setenv("RUNS", scratch_path("runs"), 1));
    MUST(setenv("NOTES", scratch_path("notes"), 1));
    write_text(scratch_path("runs"), "");
    set_compiler_script("exec cc \"$@\"");
    return cache;
}

void set_compiler_script(const char *commands) {
    const char *path = compiler_script_path();
    char script[1024];
    (void)snprintf(script, sizeof script, "#!/bin/sh\necho >>\"$RUNS\"\n%s\n", commands);
    write_text(path, script);
    MUST(chmod(path, 0700));
    MUST(setenv("IVYC_CC", path, 1));
}

const char *compiler_script_path(void) { return scratch_path(COMPILER_NAME); }

int compiler_runs(void) { return (int)facts_of(scratch_path("runs")).st_size; }

int call_answer(void *handle) {
    int (*answer)(void) = handle ? (int (*)(void))dlsym(handle, "answer") : NULL;
    return answer ? answer() : NO_ANSWER;
}

int answer_of(const char *source, const char *const *flags, const char *const *libraries) {
    void *handle = jit_load(source, flags, libraries, reason);
    int answer = call_answer(handle);
    jit_unload(handle);
    return answer;
}

static int is_listed(const struct dirent *item) { return item->d_name[0] != '.'; }

static int list_cache(int index, const char **path) {
    struct dirent **items;
    int count = scandir(cache, &items, is_listed, alphasort);
    ck_assert_int_ge(count, 0);
    for (int i = 0; i < count; i++) {
        if (i == index) *path = in_cache(items[i]->d_name);
        free(items[i]);
    }
    free(items);
    return count;
}

int count_cached(void) {
    const char *unused;
    return list_cache(-1, &unused);
}

const char *cached_path(int index) {
    const char *path = "";
    int count = list_cache(index, &path);
    ck_assert_int_lt(index, count);
    return path;
}

const char *in_cache(const char *name) {
    char relative[PATH_MAX];
    (void)snprintf(relative, sizeof relative, "%s/%s", CACHE_NAME, name);
    return scratch_path(relative);
}

bool exists(const char *path) { return access(path, F_OK) == 0; }

struct stat facts_of(const char *path) {
    struct stat facts;
    MUST(lstat(path, &facts));
    return facts;
}

void set_age(const char *path, int seconds) {
    const struct timespec then = {.tv_sec = time(NULL) - seconds}, both[] = {then, then};
    MUST(utimensat(AT_FDCWD, path, both, AT_SYMLINK_NOFOLLOW));
}

bool skipped(bool condition, const char *need) {
    if (condition) (void)fprintf(stderr, "SKIPPED %s: it needs %s\n", tcase_name(), need);
    return condition;
}
