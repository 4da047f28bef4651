#include "backends/jit/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An entry is the blob, the key and this. The blob leads, so that dlopen can take the file. */
typedef struct {
    uint64_t blob_size, key_size, blob_checksum;
    char format[8];
} entry_trailer;

static entry_trailer trailer_for(jit_bytes key, jit_bytes blob) {
    return (entry_trailer){blob.size, key.size, jit_hash(blob), "ivyc 1\n"};
}

static bool read_and_verify(cache_entry *entry, jit_bytes key, uint64_t limit_bytes) {
    struct stat facts;
    if (fstat(entry->file, &facts) != 0 || !S_ISREG(facts.st_mode) || !folder_trusts(&facts))
        return false;
    size_t file_size = (size_t)facts.st_size, after_blob = key.size + sizeof(entry_trailer);
    if (file_size < after_blob || file_size > limit_bytes) return false;
    entry->size = file_size - after_blob;
    entry->data = jit_read(entry->file, file_size);
    if (!entry->data) return false;
    const char *stored_key = (const char *)entry->data + entry->size;
    entry_trailer expected = trailer_for(key, (jit_bytes){entry->data, entry->size});
    return memcmp(stored_key, key.data, key.size) == 0 &&
           memcmp(stored_key + key.size, &expected, sizeof expected) == 0;
}

bool cache_find(const cache_folder *folder, jit_bytes key, cache_entry *entry) {
    *entry = (cache_entry){0};
    folder_entry_name(jit_hash(key), entry->name);
    /* Without O_NONBLOCK, a FIFO by that name would hang us. */
    entry->file =
        openat(folder->descriptor, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (entry->file < 0) return false;
    if (!read_and_verify(entry, key, folder->limit_bytes)) {
        cache_release(entry);
        return false;
    }
    (void)futimens(entry->file, NULL);
    return true;
}

void cache_release(cache_entry *entry) {
    free(entry->data);
    close(entry->file);
    *entry = (cache_entry){.file = -1};
}

/* A file that loses its name never regains it, and its number is not reused while it is open. */
bool cache_is_in_place(const cache_folder *folder, const cache_entry *entry) {
    struct stat held, named;
    return fstat(entry->file, &held) == 0 &&
           fstatat(folder->descriptor, entry->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* There is no fsync: what a power cut spoils fails its checksum. */
static bool write_entry(const cache_folder *folder, const char *name, jit_bytes key, jit_bytes blob,
                        char reason[JIT_REASON_BYTES]) {
    entry_trailer trailer = trailer_for(key, blob);
    const jit_bytes parts[] = {blob, key, {&trailer, sizeof trailer}};
    char temporary[FOLDER_PATH_BYTES];
    folder_temporary_template(folder, temporary);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file >= 0 && jit_write_and_close(file, parts, 3) &&
        renameat(AT_FDCWD, temporary, folder->descriptor, name) == 0)
        return true;
    jit_explain(reason, "cannot write to the cache folder %s: %m", folder->shown);
    if (file >= 0) unlink(temporary);
    return false;
}

bool cache_store(const cache_folder *folder, jit_bytes key, jit_bytes blob,
                 char reason[JIT_REASON_BYTES]) {
    char name[FOLDER_NAME_BYTES];
    folder_entry_name(jit_hash(key), name);
    bool fits = blob.size + key.size + sizeof(entry_trailer) <= folder->limit_bytes;
    bool succeeded = !fits || write_entry(folder, name, key, blob, reason);
    folder_trim(folder, fits ? name : "");
    return succeeded;
}

void *cache_fetch(jit_bytes key, size_t *size) {
    cache_folder folder;
    cache_entry entry;
    char unheeded[JIT_REASON_BYTES];
    if (!folder_open(&folder, unheeded)) return NULL;
    void *blob = NULL;
    if (cache_find(&folder, key, &entry)) {
        blob = entry.data;
        *size = entry.size;
        entry.data = NULL;
        cache_release(&entry);
    }
    folder_close(&folder);
    return blob;
}

void cache_keep(jit_bytes key, jit_bytes blob) {
    cache_folder folder;
    char unheeded[JIT_REASON_BYTES];
    if (!folder_open(&folder, unheeded)) return;
    (void)cache_store(&folder, key, blob, unheeded);
    folder_close(&folder);
}
