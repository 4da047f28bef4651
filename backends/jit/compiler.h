/* Finds the system's C compiler, and runs it apart from the host program. */
#ifndef BACKENDS_JIT_COMPILER_H
#define BACKENDS_JIT_COMPILER_H

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "backends/jit/io.h"

typedef struct {
    /* It is run by the path that found it, since ccache and clang go by their names. */
    char path[PATH_MAX];
    char resolved_path[PATH_MAX];
    struct stat facts;
    int limit_seconds;
} c_compiler;

/* Finds IVYC_CC, or else cc, without running it. */
bool compiler_find(c_compiler *compiler, char reason[JIT_REASON_BYTES]);

/* Writes what tells this compiler from another, or from itself after an upgrade. */
void compiler_describe(const c_compiler *compiler, FILE *out);

/* Runs it in a folder, with the arguments of each NULL-terminated list in turn. If the host ignores
 * SIGCHLD or reaps children itself, the exit status is lost and this gives true, so the caller must
 * check the output. For that case `reason` is filled in even on success. */
bool compiler_run(const c_compiler *compiler, const char *folder, const char *const *const *lists,
                  int num_lists, char reason[JIT_REASON_BYTES]);

#endif
