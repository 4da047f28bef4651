#include "core/files/replace.h"

#include "core/files/size_limit.h"
#include "core/hook.h"
#include "core/runtime/error.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not mkstemp, whose files ignore the umask. */
static FILE *create_beside(const char *path, char *temporary, size_t size) {
    static atomic_uint turn;
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash + 1 - path) : 0;
    FILE *file;
    do {
        (void)snprintf(temporary, size, "%.*s.ivyc-%ld-%u.tmp", folder, path, (long)getpid(),
                       atomic_fetch_add(&turn, 1));
        file = fopen(temporary, "wbxe");
    } while (!file && errno == EEXIST);
    return file;
}

static ivyc_status cannot_write(const char *path) {
    return FAIL(IVYC_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
}

ivyc_status replace_file(const char *path, bool durable, file_writer write, const void *user) {
    char resolved[PATH_MAX], temporary[PATH_MAX + 64];
    const char *target = realpath(path, resolved) ? resolved : path;
    if (target == path && errno == ENAMETOOLONG) return cannot_write(path);
    struct stat old;
    bool exists = lstat(target, &old) == 0;
    if (exists && S_ISLNK(old.st_mode))
        return FAIL(IVYC_ERROR_IO, "cannot write %s: it is a link to nothing", path);
    if (exists && !S_ISREG(old.st_mode))
        return FAIL(IVYC_ERROR_IO, "cannot write %s: it is not a regular file", path);
    FILE *file = create_beside(target, temporary, sizeof temporary);
    if (!file) return cannot_write(path);

    if (exists) (void)fchmod(fileno(file), old.st_mode & 0777);
    struct size_limit_guard guard;
    guard_size_limit(&guard);
    ivyc_status status = write(file, user);
    if (status == IVYC_OK &&
        (fflush(file) != 0 || ferror(file) || (durable && fsync(fileno(file)) != 0)))
        status = cannot_write(path);
    if (fclose(file) != 0 && status == IVYC_OK) status = cannot_write(path);
    unguard_size_limit(&guard);
    if (status == IVYC_OK && rename(temporary, target) != 0) status = cannot_write(path);
    if (status != IVYC_OK) unlink(temporary);
    return status;
}

ivyc_status hook_replace_file(const char *path, file_writer write, const void *user) {
    return replace_file(path, false, write, user);
}
