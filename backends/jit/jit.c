#include "backends/jit/jit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "backends/jit/cache.h"
#include "backends/jit/compiler.h"
#include "backends/jit/objects.h"
#include "backends/jit/processor.h"
#include "backends/jit/text.h"

#define SOURCE_NAME "kernel.c"
#define OBJECT_NAME "kernel.so"

enum { WORK_PATH_BYTES = FOLDER_PATH_BYTES + FOLDER_NAME_BYTES };

/* With the start files, unloading would take the lock on the list of fork handlers. Before glibc
 * 2.36, a fork holds that lock while it waits for the unloading to end. */
static const char *const fixed_arguments[] = {
    "-shared", "-fPIC", "-nostartfiles", "-o", OBJECT_NAME, SOURCE_NAME, NULL};

typedef struct {
    const char *source;
    const char *const *flags, *const *libraries;
    c_compiler compiler;
    cache_folder folder;
    jit_bytes key;
    char *reason;
} request;

/* With the lengths, no two lists read alike. */
static void describe_list(const char *const *list, FILE *out) {
    for (; list && *list; list++) (void)fprintf(out, "%zu:%s ", strlen(*list), *list);
    (void)fputc('\n', out);
}

/* To be freed. NULL if memory ran out. */
static char *make_key(const request *job, size_t *size) {
    char *key = NULL;
    FILE *out = open_text(&key, size);
    if (!out) return NULL;
    processor_describe(out);
    compiler_describe(&job->compiler, out);
    describe_list(job->flags, out);
    describe_list(fixed_arguments, out);
    describe_list(job->libraries, out);
    (void)fputs(job->source, out);
    return finish_text(out, &key);
}

/* NULL is a miss. */
static void *load_cached(const request *job) {
    cache_entry entry;
    if (!cache_find(&job->folder, job->key, &entry)) return NULL;
    void *handle = load_entry(&job->folder, &entry);
    cache_release(&entry);
    return handle;
}

static bool cannot_write(const request *job) {
    return JIT_FAIL(job->reason, "cannot write to the cache folder %s: %m", job->folder.shown);
}

static int open_in(const char *work, const char *name, int mode) {
    char path[WORK_PATH_BYTES];
    (void)snprintf(path, sizeof path, "%s/%s", work, name);
    return open(path, mode | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static bool compile(const request *job, const char *work) {
    int file = open_in(work, SOURCE_NAME, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0 || !jit_write_and_close(file, &(jit_bytes){job->source, strlen(job->source)}, 1))
        return cannot_write(job);
    const char *const *const lists[] = {job->flags, fixed_arguments, job->libraries};
    return compiler_run(&job->compiler, work, lists, 3, job->reason);
}

/* dlopen crashes on an object that was cut short. Linkers put the section table last. */
static bool is_whole_object(jit_bytes object) {
    ElfW(Ehdr) header;
    if (object.size < sizeof header) return false;
    memcpy(&header, object.data, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shoff <= object.size &&
           (size_t)header.e_shnum * header.e_shentsize <= object.size - header.e_shoff;
}

/* If the object is missing or incomplete, the reason is the one that compiler_run left. */
static bool store_object(const request *job, const char *work) {
    int file = open_in(work, OBJECT_NAME, O_RDONLY);
    if (file < 0) return false;
    struct stat facts;
    size_t size = fstat(file, &facts) == 0 ? (size_t)facts.st_size : 0;
    void *data = jit_read(file, size);
    if (!data) jit_explain(job->reason, "cannot read the compiled kernel: %m");
    close(file);
    jit_bytes object = {data, size};
    bool stored =
        data && is_whole_object(object) && cache_store(&job->folder, job->key, object, job->reason);
    free(data);
    return stored;
}

static void *build_and_load(const request *job) {
    char work[FOLDER_PATH_BYTES];
    folder_temporary_template(&job->folder, work);
    if (!mkdtemp(work)) {
        cannot_write(job);
        return NULL;
    }
    void *handle = NULL;
    if (compile(job, work) && store_object(job, work)) {
        /* The entry comes first, since a profiler can still find that file afterwards. */
        handle = load_cached(job);
        if (!handle) handle = load_file(work, OBJECT_NAME);
        if (!handle) {
            const char *error = dlerror(), *after_path = strstr(error, OBJECT_NAME ": ");
            jit_explain(job->reason, "cannot load the compiled kernel: %s",
                        after_path ? after_path + strlen(OBJECT_NAME ": ") : error);
        }
    }
    folder_remove_temporary(work);
    return handle;
}

static bool allows_execution(const request *job) {
    struct statvfs mount;
    if (fstatvfs(job->folder.descriptor, &mount) != 0 || !(mount.f_flag & ST_NOEXEC)) return true;
    return JIT_FAIL(job->reason, "the cache folder %s is mounted noexec (IVYC_CACHE_DIR moves it)",
                    job->folder.shown);
}

static void *load_in_folder(request *job) {
    if (!compiler_find(&job->compiler, job->reason) || !allows_execution(job)) return NULL;
    char *key = make_key(job, &job->key.size);
    if (!key) {
        jit_explain(job->reason, "out of memory for a kernel's cache key");
        return NULL;
    }
    job->key.data = key;
    void *handle = load_cached(job);
    if (!handle) handle = build_and_load(job);
    free(key);
    return handle;
}

void *jit_load(const char *source, const char *const *flags, const char *const *libraries,
               char reason[JIT_REASON_BYTES]) {
    /* Cancellation would strand the compiler, and a locale would translate half of a reason. */
    int host_cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host_cancellation);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), host_locale = uselocale(plain);

    request job = {.source = source, .flags = flags, .libraries = libraries, .reason = reason};
    void *handle = NULL;
    if (folder_open(&job.folder, reason)) {
        handle = load_in_folder(&job);
        folder_close(&job.folder);
    }
    if (handle) reason[0] = '\0';

    uselocale(host_locale);
    if (plain) freelocale(plain);
    pthread_setcancelstate(host_cancellation, NULL);
    return handle;
}
