/* C source in, loaded code out, by way of the system's compiler and the disk cache. */
#ifndef BACKENDS_JIT_JIT_H
#define BACKENDS_JIT_JIT_H

enum { JIT_REASON_BYTES = 512 };

/* Gives a dlopen handle, for dlsym and jit_unload, or NULL and a reason for a user to read.
 * flags and libraries are NULL-terminated. Unless the cache has the result, the command is
 *     CC flags... -shared -fPIC -nostartfiles -o OUT SOURCE.c libraries...
 * It runs in a folder of its own, so any path among the arguments must be absolute.
 * Any number of threads and processes may call this at once. Equal requests may share one handle,
 * and so the static variables of the source. */
void *jit_load(const char *source, const char *const *flags, const char *const *libraries,
               char reason[JIT_REASON_BYTES]);

/* Gives back one result of jit_load, which may be NULL. Never call dlclose on one. */
void jit_unload(void *handle);

#endif
