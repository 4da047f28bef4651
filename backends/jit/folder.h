/* The cache's folder: where it is, whether to trust it, the names in it and its size. */
#ifndef BACKENDS_JIT_FOLDER_H
#define BACKENDS_JIT_FOLDER_H

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#include "backends/jit/io.h"

enum { FOLDER_NAME_BYTES = 32, FOLDER_ANCHOR_BYTES = 64 };
enum { FOLDER_PATH_BYTES = FOLDER_ANCHOR_BYTES + FOLDER_NAME_BYTES };

/* For the thread that opened it. Whoever can write to a parent can change what `shown` leads to,
 * so it serves only in messages. `anchor` is the descriptor's path under /proc, which cannot be
 * redirected, for the calls that take no descriptor. */
typedef struct {
    int descriptor;
    uint64_t limit_bytes;
    char anchor[FOLDER_ANCHOR_BYTES];
    char shown[PATH_MAX];
} cache_folder;

/* Opens the folder that the environment names, creating it if need be. It may be read-only. */
bool folder_open(cache_folder *folder, char reason[JIT_REASON_BYTES]);
void folder_close(cache_folder *folder);

/* Whether it belongs to the effective user, and no one else can write to it. */
bool folder_trusts(const struct stat *facts);

void folder_entry_name(uint64_t hash, char name[FOLDER_NAME_BYTES]);

/* A template for mkostemp or mkdtemp. Should the result be left behind, folder_trim clears it. */
void folder_temporary_template(const cache_folder *folder, char path[FOLDER_PATH_BYTES]);

/* Removes a file, or a folder and its contents, following no link. */
void folder_remove_temporary(const char *path);

/* Clears stale temporaries, and drops the least recently used entries, other than the spared one,
 * until the rest fit the limit. */
void folder_trim(const cache_folder *folder, const char *spared_name);

#endif
