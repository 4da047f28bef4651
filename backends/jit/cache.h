/* Blobs on disk, by key. A key is any bytes, and must cover all that the blob depends on. Open the
 * folder with folder_open. Any number of threads and processes may use one folder at once. */
#ifndef BACKENDS_JIT_CACHE_H
#define BACKENDS_JIT_CACHE_H

#include "backends/jit/folder.h"

typedef struct {
    void *data;
    size_t size;
    /* The entry's file, which starts with the blob, and its name in the folder. */
    int file;
    char name[FOLDER_NAME_BYTES];
} cache_entry;

/* Finds a trusted, undamaged entry with exactly this key, and marks it as just used. An entry
 * that was found must be released. */
bool cache_find(const cache_folder *folder, jit_bytes key, cache_entry *entry);
void cache_release(cache_entry *entry);

/* Whether the name has led to this very file ever since it was found. */
bool cache_is_in_place(const cache_folder *folder, const cache_entry *entry);

/* Adds or replaces an entry in one step, and trims the folder. A blob that alone exceeds the limit
 * is not kept, which is no failure. */
bool cache_store(const cache_folder *folder, jit_bytes key, jit_bytes blob,
                 char reason[JIT_REASON_BYTES]);

/* The same for a caller to whom an unusable folder only costs time. cache_fetch gives a copy of the
 * blob, to be freed, or NULL. */
void *cache_fetch(jit_bytes key, size_t *size);
void cache_keep(jit_bytes key, jit_bytes blob);

#endif
