#include "backends/jit/objects.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Loading and unloading hold this to read, and a fork holds it to write. A mutex would deadlock
 * with a library's constructor that loads a kernel, since that runs under the loader's own lock. */
static pthread_rwlock_t loader = PTHREAD_RWLOCK_INITIALIZER;

static void stop_loading(void) { pthread_rwlock_wrlock(&loader); }
static void resume_loading(void) { pthread_rwlock_unlock(&loader); }

/* The lock knows its writer by a thread number, which is different in the child. */
static void resume_loading_in_child(void) { pthread_rwlock_init(&loader, NULL); }

__attribute__((constructor)) static void keep_forks_out_of_the_loader(void) {
    pthread_atfork(stop_loading, resume_loading, resume_loading_in_child);
}

/* The entries that are loaded. Opening one again would make the loader remember one more path for
 * it. An object's mapping keeps its file's number from being reused. */
static struct shared {
    struct shared *next;
    dev_t device;
    ino_t number;
    void *handle;
    size_t users;
} * all_shared;
static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER; /* taken only inside `loader` */

static void *join_users(const struct stat *file) {
    pthread_mutex_lock(&sharing);
    struct shared *object = all_shared;
    while (object && (object->number != file->st_ino || object->device != file->st_dev))
        object = object->next;
    if (object) object->users++;
    void *handle = object ? object->handle : NULL;
    pthread_mutex_unlock(&sharing);
    return handle;
}

/* If memory is out, the object just stays unshared. */
static void offer_to_share(const struct stat *file, void *handle) {
    struct shared *object = malloc(sizeof *object);
    if (!object) return;
    pthread_mutex_lock(&sharing);
    *object = (struct shared){all_shared, file->st_dev, file->st_ino, handle, 1};
    all_shared = object;
    pthread_mutex_unlock(&sharing);
}

/* Gives whether the caller was the last user, and so must close the handle. */
static bool leave_users(const void *handle) {
    pthread_mutex_lock(&sharing);
    struct shared **link = &all_shared;
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    struct shared *object = *link;
    bool was_last = !object || --object->users == 0;
    if (object && was_last) {
        *link = object->next;
        free(object);
    }
    pthread_mutex_unlock(&sharing);
    return was_last;
}

/* For a path that it has seen before, dlopen gives the object it loaded then, whatever the file is
 * now. So no path is spelt the same twice: a serial number goes in as binary, "./" and "/". */
static void *open_object(const char *folder, const char *name) {
    static atomic_ulong serial;
    char spelling[sizeof serial * CHAR_BIT * 2 + 1], *end = spelling;
    for (unsigned long bits = ++serial; bits; bits >>= 1) {
        if (bits & 1) *end++ = '.';
        *end++ = '/';
    }
    *end = '\0';
    char path[FOLDER_PATH_BYTES + sizeof spelling + FOLDER_NAME_BYTES];
    (void)snprintf(path, sizeof path, "%s/%s%s", folder, spelling, name);
    /* An object that a wrapper linked with -ffast-math turns on flush-to-zero as it loads. */
    femode_t host_mode;
    fegetmode(&host_mode);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    fesetmode(&host_mode);
    return handle;
}

static void *open_entry(const cache_folder *folder, const cache_entry *entry) {
    struct stat file;
    if (fstat(entry->file, &file) != 0) return NULL;
    void *handle = join_users(&file);
    if (handle) return handle;
    if (!(handle = open_object(folder->anchor, entry->name))) {
        (void)dlerror();
        return NULL;
    }
    if (!cache_is_in_place(folder, entry)) {
        dlclose(handle);
        return NULL;
    }
    offer_to_share(&file, handle);
    return handle;
}

void *load_entry(const cache_folder *folder, const cache_entry *entry) {
    pthread_rwlock_rdlock(&loader);
    void *handle = open_entry(folder, entry);
    pthread_rwlock_unlock(&loader);
    return handle;
}

void *load_file(const char *folder, const char *name) {
    pthread_rwlock_rdlock(&loader);
    void *handle = open_object(folder, name);
    pthread_rwlock_unlock(&loader);
    return handle;
}

void jit_unload(void *handle) {
    if (!handle) return;
    pthread_rwlock_rdlock(&loader);
    if (leave_users(handle)) dlclose(handle);
    pthread_rwlock_unlock(&loader);
}
