/* Making the folders that a log goes in. */
#include "core/hook.h"
#include "core/runtime/error.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

ivyc_status hook_make_folders_for(const char *path) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return FAIL(IVYC_ERROR_IO, "the log's path is too long");
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return FAIL(IVYC_ERROR_IO, "cannot make the log folder %s: %s", folder,
                        strerror(errno));
        *slash = '/';
    }
    return IVYC_OK;
}
