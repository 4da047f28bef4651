#include "core/runtime/search.h"

#include "core/runtime/c_locale.h"
#include "core/runtime/call.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "libivyc_"
#define SUFFIX ".so"

static char library_folder[PATH_MAX];

/* Resolved at load, because the loader's path may be relative and the program may move. */
__attribute__((constructor)) static void find_library_folder(void) {
    Dl_info info;
    if (dladdr(library_folder, &info) && realpath(info.dli_fname, library_folder))
        *strrchr(library_folder, '/') = '\0';
    else
        library_folder[0] = '\0';
}

struct folders {
    const char *rest; /* of IVYC_BACKEND_PATH */
    bool done;
    int place;
    char folder[PATH_MAX];
};

static struct folders first_folder(void) {
    const char *list = secure_getenv("IVYC_BACKEND_PATH");
    return (struct folders){.rest = list ? list : "", .place = -1};
}

static bool next_folder(struct folders *folders) {
    folders->rest += strspn(folders->rest, ":");
    if (folders->done) return false;
    folders->place++;
    folders->done = !*folders->rest;
    const char *next = folders->done ? library_folder : folders->rest;
    int length = (int)(folders->done ? strlen(next) : strcspn(next, ":"));
    (void)snprintf(folders->folder, sizeof folders->folder, "%.*s", length, next);
    if (!folders->done) folders->rest += length;
    return true;
}

bool search_backend(const char *name, struct search *search) {
    size_t used = 0;
    for (struct folders folders = first_folder(); next_folder(&folders);) {
        search->folder = folders.place;
        bool absolute = folders.folder[0] == '/';
        int length = snprintf(search->path, sizeof search->path, "%s/" PREFIX "%s" SUFFIX,
                              folders.folder, name);
        if (absolute && length < (int)sizeof search->path && access(search->path, F_OK) == 0)
            return true;
        if (used < sizeof search->tried)
            used += (size_t)snprintf(search->tried + used, sizeof search->tried - used, "%s%s%s",
                                     used ? ", " : "", search->path,
                                     absolute ? "" : " (skipped: not absolute)");
    }
    return false;
}

static int is_backend_file(const struct dirent *entry) {
    return fnmatch(PREFIX "?*" SUFFIX, entry->d_name, 0) == 0;
}

/* False if memory runs out, with no error recorded. */
static bool each_backend(ivyc_backend_fn fn, void *user) {
    for (struct folders folders = first_folder(); next_folder(&folders);) {
        struct dirent **entries = NULL;
        int count = folders.folder[0] == '/'
                        ? scandir(folders.folder, &entries, is_backend_file, alphasort)
                        : 0;
        if (count < 0 && errno == ENOMEM) return false;
        for (int i = 0; i < count; i++) {
            char *name = entries[i]->d_name + strlen(PREFIX);
            name[strlen(name) - strlen(SUFFIX)] = '\0';
            /* A file that an earlier folder shadows is not what its name would load. */
            struct search search;
            if (search_backend(name, &search) && search.folder == folders.place)
                fn(name, search.path, user);
            free(entries[i]);
        }
        free(entries);
    }
    return true;
}

/* A pass over the installed backends, for a name that no file has as it was spelt. */
struct second_look {
    const char *wanted;
    char match[NAME_MAX + 1]; /* the first that differs only in case, or "" */
    char installed[1024];     /* all of them, for a message */
};

/* strcasecmp follows the locale, and in a Turkish one "I" is not the capital of "i". */
static bool same_but_for_case(const char *a, const char *b) {
    locale_t hosts = enter_c_locale();
    bool same = strcasecmp(a, b) == 0;
    uselocale(hosts);
    return same;
}

static void look_at(const char *name, const char *path, void *user) {
    (void)path;
    struct second_look *look = user;
    if (!*look->match && same_but_for_case(name, look->wanted))
        (void)snprintf(look->match, sizeof look->match, "%s", name);
    size_t used = strlen(look->installed);
    (void)snprintf(look->installed + used, sizeof look->installed - used, "%s%s", used ? ", " : "",
                   name);
}

bool find_backend(const char *name, struct search *search) {
    if (search_backend(name, search)) return true;
    struct second_look look = {.wanted = name};
    if (!each_backend(look_at, &look)) return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    return (*look.match && search_backend(look.match, search)) ||
           FAIL_FALSE(IVYC_ERROR_BACKEND, "there is no backend '%s' (installed: %s); tried %s",
                      name, *look.installed ? look.installed : "none", search->tried);
}

/* It has no bracket around fn, which may then make any calls as its own. */
ivyc_status ivyc_find_backends(ivyc_backend_fn fn, void *user) {
    if (!fn) return STATUS_CALL0(FAIL(IVYC_ERROR_ARGUMENT, "the callback is NULL"));
    ivyc_status status = STATUS_CALL0(status_of(nesting_enter()));
    if (status != IVYC_OK) return status;
    bool listed = each_backend(fn, user);
    nesting_leave();
    return listed ? IVYC_OK : STATUS_CALL0(FAIL(IVYC_ERROR_MEMORY, "out of memory"));
}
