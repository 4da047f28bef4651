/* Loading and unloading compiled objects. A fork waits for these, so that its child finds the
 * system's loader whole. jit_unload is declared in jit.h. */
#ifndef BACKENDS_JIT_OBJECTS_H
#define BACKENDS_JIT_OBJECTS_H

#include "backends/jit/cache.h"

/* Loads a verified entry, or shares the object that was already loaded from its file. Gives NULL if
 * it cannot be loaded, or was evicted or replaced after it was verified. */
void *load_entry(const cache_folder *folder, const cache_entry *entry);

/* Loads a file from a folder that no one else writes to. After NULL, dlerror has the reason. */
void *load_file(const char *folder, const char *name);

#endif
