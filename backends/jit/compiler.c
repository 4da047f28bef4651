#include "backends/jit/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_SEARCH_PATH "/usr/local/bin:/usr/bin:/bin"

enum { LIMIT_SECONDS = 120, CHECK_MILLISECONDS = 2, DIAGNOSTICS_BYTES = 4096 };

/* The start of what the compiler prints. */
typedef struct {
    int pipe;
    bool ended;
    size_t length;
    char text[DIAGNOSTICS_BYTES];
} diagnostics;

static bool try_program(c_compiler *compiler, const char *folder, size_t folder_length,
                        const char *name) {
    return snprintf(compiler->path, PATH_MAX, "%.*s%s%s", (int)folder_length, folder,
                    folder_length ? "/" : "", name) < PATH_MAX &&
           stat(compiler->path, &compiler->facts) == 0 && S_ISREG(compiler->facts.st_mode) &&
           access(compiler->path, X_OK) == 0 && realpath(compiler->path, compiler->resolved_path);
}

static bool search_for_program(c_compiler *compiler, const char *name) {
    const char *folders = jit_setting("PATH");
    if (!folders) folders = DEFAULT_SEARCH_PATH;
    while (*folders) {
        size_t length = strcspn(folders, ":");
        if (folders[0] == '/' && try_program(compiler, folders, length, name)) return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

bool compiler_find(c_compiler *compiler, char reason[JIT_REASON_BYTES]) {
    const char *name = jit_setting("IVYC_CC");
    if (!name) name = "cc";
    compiler->limit_seconds = LIMIT_SECONDS;
    if (!strchr(name, '/'))
        return search_for_program(compiler, name) ||
               JIT_FAIL(reason, "no C compiler: '%s' is not on PATH (IVYC_CC names one)", name);
    char base[PATH_MAX] = "";
    if ((name[0] == '/' || getcwd(base, sizeof base)) &&
        try_program(compiler, base, strlen(base), name))
        return true;
    return JIT_FAIL(reason, "no C compiler: IVYC_CC is '%s', which is not a program", name);
}

void compiler_describe(const c_compiler *compiler, FILE *out) {
    const struct stat *facts = &compiler->facts;
    (void)fprintf(out, "%s%c%s%c%jd %jd.%09ld\n", basename(compiler->path), '\0',
                  compiler->resolved_path, '\0', (intmax_t)facts->st_size,
                  (intmax_t)facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec);
}

static size_t length_of(const char *const *list) {
    size_t length = 0;
    while (list && list[length]) length++;
    return length;
}

static const char **command_line(const char *program, const char *const *const *lists,
                                 int num_lists) {
    size_t count = 1;
    for (int i = 0; i < num_lists; i++) count += length_of(lists[i]);
    const char **words = calloc(count + 1, sizeof *words), **next = words;
    if (!words) return NULL;
    *next++ = program;
    for (int i = 0; i < num_lists; i++)
        for (const char *const *word = lists[i]; word && *word; word++) *next++ = *word;
    return words;
}

static bool names_one_of(const char *variable, const char *const *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(variable, others[i], strcspn(others[i], "=") + 1) == 0) return true;
    return false;
}

static const char **child_environment(void) {
    size_t inherited = length_of((const char *const *)environ), count = 0;
    const char **variables = calloc(inherited + 4, sizeof *variables);
    if (!variables) return NULL;
    variables[count++] = "LC_ALL=C";
    variables[count++] = "TMPDIR=.";
    /* Without a PATH, gcc does not find its linker. */
    if (!jit_setting("PATH")) variables[count++] = "PATH=" DEFAULT_SEARCH_PATH;
    const size_t overridden = count;
    for (size_t i = 0; i < inherited; i++)
        if (!names_one_of(environ[i], variables, overridden)) variables[count++] = environ[i];
    return variables;
}

static int close_inherited(posix_spawn_file_actions_t *actions) {
#if __GLIBC_PREREQ(2, 34)
    return posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#else
    int error = 0;
    for (int file = STDERR_FILENO + 1, end = getdtablesize(); file < end && !error; file++)
        if (fcntl(file, F_GETFD) == 0) error = posix_spawn_file_actions_addclose(actions, file);
    return error;
#endif
}

/* In this order it works even if the host closed its standard streams, and ours took their
 * numbers. These functions give 0 or an errno value. */
static int arrange_files(posix_spawn_file_actions_t *actions, int folder, int output) {
    int error = posix_spawn_file_actions_addfchdir_np(actions, folder);
    if (!error) error = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(actions, output, STDERR_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    return error ? error : close_inherited(actions);
}

/* A process group of its own lets one signal end the compiler's helpers too. */
static int arrange_signals(posix_spawnattr_t *attributes) {
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                    POSIX_SPAWN_SETPGROUP);
}

static int start(pid_t *child, const char **words, const char *folder_path, int output) {
    int folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return errno;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    const char **variables = child_environment();
    int error = words && variables ? arrange_files(&actions, folder, output) : ENOMEM;
    if (!error) error = arrange_signals(&attributes);
    if (!error)
        error = posix_spawn(child, words[0], &actions, &attributes, (char *const *)words,
                            (char *const *)variables);
    free(variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(folder);
    return error;
}

/* Waits a moment for more output. What does not fit is read too, or the compiler would block. */
static void collect(diagnostics *said, int milliseconds) {
    struct pollfd watched = {.fd = said->ended ? -1 : said->pipe, .events = POLLIN};
    if (poll(&watched, 1, milliseconds) <= 0) return;
    char surplus[DIAGNOSTICS_BYTES];
    size_t room = sizeof said->text - 1 - said->length;
    ssize_t count = room ? read(said->pipe, said->text + said->length, room)
                         : read(said->pipe, surplus, sizeof surplus);
    if (count == 0) said->ended = true;
    if (count > 0 && room) said->length += (size_t)count;
}

static int64_t milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Gives false if the child had to be killed, and leaves *status alone if another reaped it. The end
 * of the pipe would not do as a sign: a daemon, or a fork of the host, may hold it open. */
static bool await_exit(pid_t child, int limit_seconds, diagnostics *said, int *status) {
    int64_t deadline = milliseconds_now() + (int64_t)limit_seconds * 1000;
    while (TEMP_FAILURE_RETRY(waitpid(child, status, WNOHANG)) == 0) {
        if (milliseconds_now() >= deadline) {
            kill(-child, SIGKILL);
            kill(child, SIGKILL);
            (void)TEMP_FAILURE_RETRY(waitpid(child, status, 0));
            return false;
        }
        collect(said, CHECK_MILLISECONDS);
    }
    collect(said, 0);
    return true;
}

static void append_line(char reason[JIT_REASON_BYTES], const char *separator, const char *line) {
    size_t used = strlen(reason);
    (void)snprintf(reason + used, JIT_REASON_BYTES - used, "%s%.*s", separator,
                   (int)strcspn(line, "\r\n"), line);
}

/* The first line often says only "In function ...", so the first error follows it. */
static void append_diagnostics(char reason[JIT_REASON_BYTES], const char *text) {
    text += strspn(text, "\r\n");
    if (*text) append_line(reason, ": ", text);
    const char *error = strstr(text, "error:");
    const char *break_before = error ? memrchr(text, '\n', (size_t)(error - text)) : NULL;
    if (break_before) append_line(reason, " ", break_before + 1);
}

static bool finish(const c_compiler *compiler, pid_t child, int output,
                   char reason[JIT_REASON_BYTES]) {
    diagnostics said = {.pipe = output};
    int status = 0;
    bool in_time = await_exit(child, compiler->limit_seconds, &said, &status);
    if (!in_time)
        jit_explain(reason, "%s was killed after %d s", compiler->path, compiler->limit_seconds);
    else if (WIFSIGNALED(status))
        jit_explain(reason, "%s died of signal %d", compiler->path, WTERMSIG(status));
    else if (status != 0)
        jit_explain(reason, "%s failed with status %d", compiler->path, WEXITSTATUS(status));
    else
        jit_explain(reason, "%s left no usable output", compiler->path);
    append_diagnostics(reason, said.text);
    return in_time && status == 0;
}

bool compiler_run(const c_compiler *compiler, const char *folder, const char *const *const *lists,
                  int num_lists, char reason[JIT_REASON_BYTES]) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return JIT_FAIL(reason, "cannot run %s: %m", compiler->path);
    const char **words = command_line(compiler->path, lists, num_lists);
    pid_t child = 0;
    int error = start(&child, words, folder, ends[1]);
    free(words);
    close(ends[1]);
    errno = error;
    bool succeeded = error ? JIT_FAIL(reason, "cannot run %s: %m", compiler->path)
                           : finish(compiler, child, ends[0], reason);
    close(ends[0]);
    return succeeded;
}
