/* ivyc time: its options, its progress bar and its log files. */
#include "tools/commands.h"
#include "tools/sweep.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { USUAL_ROUNDS = 20, MOST_ROUNDS = 100 };
enum { MOST_CHOICES = 256, LARGEST_DIM = 100000000, BAR_WIDTH = 30, STACK_STEP = 4096 + 192 };

struct choices {
    char *names[MOST_CHOICES];
    int count;
    bool overflowed;
};

struct sweep {
    struct choices dims, backends, functions;
    const char *folder;
    int rounds, done, total;
};

static bool has_choice(const struct choices *choices, const char *name) {
    for (int i = 0; i < choices->count; i++)
        if (strcmp(choices->names[i], name) == 0) return true;
    return false;
}

static void add_choice(struct choices *choices, const char *name) {
    if (has_choice(choices, name)) return;
    char *copy = choices->count < MOST_CHOICES ? strdup(name) : NULL;
    if (copy) choices->names[choices->count++] = copy;
    choices->overflowed |= !copy;
}

/* For a backend that loads. It takes the spelling that the backend gives its own name, so that
 * "OpenBLAS" and "openblas" are one choice, and are logged alike. */
static void add_backend_choice(struct choices *choices, const char *given) {
    const ivyc_backend *backend = ivyc_private_backend(given);
    size_t length = strcspn(given, ":");
    char own[PATH_MAX];
    bool respelt = strlen(backend->name) == length &&
                   strncasecmp(given, backend->name, length) == 0 &&
                   snprintf(own, sizeof own, "%s%s", backend->name, given + length) < PATH_MAX &&
                   ivyc_private_backend(own) == backend;
    add_choice(choices, respelt ? own : given);
}

static void add_if_it_loads(const char *name, const char *path, void *user) {
    (void)path;
    if (ivyc_private_backend(name))
        add_choice(user, name);
    else
        complain(0, "leaving out %s: %s", name, ivyc_last_error());
}

/* 0 for text that is not a whole number from 1 to `most`. */
static int count_from(const char *text, int most) {
    char *end;
    long long count = strtoll(text, &end, 10);
    return *end || count < 1 || count > most ? 0 : (int)count;
}

static bool is_chosen(const struct sweep *sweep, const struct function *function) {
    return sweep->functions.count == 0 || has_choice(&sweep->functions, function->name);
}

/* How many functions have this name, or with NULL how many there are. */
static int count_functions(const char *name) {
    int count = 0;
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            count += !name || strcmp(function->name, name) == 0;
    return count;
}

static int read_options(struct sweep *sweep, int argc, char **argv) {
    static const struct option options[] = {
        {"dim", required_argument, NULL, 'd'},      {"backend", required_argument, NULL, 'b'},
        {"function", required_argument, NULL, 'f'}, {"rounds", required_argument, NULL, 'r'},
        {"out", required_argument, NULL, 'o'},      {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option == ':') return complain(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
        /* Inside a word such as -xy, optind has not yet moved past it. */
        if (option == '?' && optopt)
            return complain(EXIT_USAGE, "time has no option '-%c'", optopt);
        if (option == '?') return complain(EXIT_USAGE, "time has no option '%s'", argv[optind - 1]);
        if (option == 'd' && !count_from(optarg, LARGEST_DIM))
            return complain(EXIT_USAGE, "--dim is '%s'; it must be a whole number from 1 to %d",
                            optarg, LARGEST_DIM);
        if (option == 'r' && !(sweep->rounds = count_from(optarg, MOST_ROUNDS)))
            return complain(EXIT_USAGE, "--rounds is '%s'; it must be a whole number from 1 to %d",
                            optarg, MOST_ROUNDS);
        if (option == 'f' && !count_functions(optarg))
            return complain(EXIT_USAGE, "there is no function '%s' to time", optarg);
        if (option == 'b' && !ivyc_private_backend(optarg))
            return complain(EXIT_FAILURE, "%s", ivyc_last_error());
        if (option == 'o' && !*optarg) return complain(EXIT_USAGE, "--out is empty");
        if (option == 'o')
            sweep->folder = optarg;
        else if (option == 'b')
            add_backend_choice(&sweep->backends, optarg);
        else if (option != 'r')
            add_choice(option == 'd' ? &sweep->dims : &sweep->functions, optarg);
    }
    if (optind < argc)
        return complain(EXIT_USAGE, "time takes no argument, but was given '%s'", argv[optind]);
    if (sweep->dims.count == 0) add_choice(&sweep->dims, "10000");
    if (sweep->backends.count == 0 &&
        ivyc_find_backends(add_if_it_loads, &sweep->backends) != IVYC_OK)
        return complain(EXIT_FAILURE, "%s", ivyc_last_error());
    if (sweep->dims.overflowed || sweep->backends.overflowed || sweep->functions.overflowed)
        return complain(EXIT_USAGE, "an option is given more than %d times", MOST_CHOICES);
    return sweep->backends.count > 0
               ? EXIT_SUCCESS
               : complain(EXIT_FAILURE, "no backend loads; see 'ivyc backends'");
}

/* On a terminal the bar is redrawn in place. Elsewhere it gets a line for each tenth. */
static void show_progress(const struct sweep *sweep, const char *name) {
    bool terminal = isatty(STDERR_FILENO);
    if (!terminal && sweep->done * 10 / sweep->total == (sweep->done - 1) * 10 / sweep->total)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < sweep->done * BAR_WIDTH / sweep->total ? '#' : '.';
    fprintf(stderr, terminal ? "\r[%s] %d/%d %-32s" : "[%s] %d/%d %s\n", bar, sweep->done,
            sweep->total, name);
}

/* One DIM's timers: the yardstick's, and one for each chosen function. */
struct pass {
    int64_t dim;
    int round;
    ivyc_timer *yardstick, **timers;
};

/* After the first round, so that a bad --out shows early, and after the last. */
static ivyc_status write_if_due(const struct sweep *sweep, const struct pass *pass,
                                const ivyc_timer *timer, const char *name) {
    if (pass->round > 0 && pass->round < sweep->rounds - 1) return IVYC_OK;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%" PRId64 "/%s", sweep->folder, pass->dim, name) >=
        (int)sizeof path)
        return ivyc_fail(IVYC_ERROR_IO, "--out is too long a path");
    return ivyc_private_timer_write(timer, path);
}

static int time_function(struct sweep *sweep, const struct pass *pass, ivyc_timer **timer,
                         const char *module, const struct function *function) {
    if (!*timer) *timer = ivyc_private_timer_new(NULL);
    ivyc_status status = *timer ? IVYC_OK : ivyc_fail(IVYC_ERROR_MEMORY, "%s", strerror(ENOMEM));
    for (int i = 0; i < sweep->backends.count && status == IVYC_OK; i++)
        status =
            sweep_function(*timer, pass->yardstick, function, sweep->backends.names[i], pass->dim);
    char name[NAME_MAX];
    (void)snprintf(name, sizeof name, "%s/%s.txt", module, function->name);
    if (status == IVYC_OK) status = write_if_due(sweep, pass, *timer, name);
    if (status == IVYC_OK) {
        sweep->done++;
        show_progress(sweep, function->name);
    }
    if (isatty(STDERR_FILENO) && sweep->done > 0 &&
        (status != IVYC_OK || sweep->done == sweep->total))
        fputc('\n', stderr);
    return status == IVYC_OK
               ? EXIT_SUCCESS
               : complain(EXIT_FAILURE, "timing %s: %s", function->name, ivyc_last_error());
}

static int time_round(struct sweep *sweep, const struct pass *pass) {
    ivyc_timer **timer = pass->timers;
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            if (is_chosen(sweep, function) &&
                time_function(sweep, pass, timer++, module->name, function) != EXIT_SUCCESS)
                return EXIT_FAILURE;
    return write_if_due(sweep, pass, pass->yardstick, "yardstick.log") == IVYC_OK
               ? EXIT_SUCCESS
               : complain(EXIT_FAILURE, "%s", ivyc_last_error());
}

/* At about one stack address in 400, a function such as cos runs several times as slowly. So each
 * round runs at another depth. */
static int time_round_deeper(struct sweep *sweep, const struct pass *pass, int steps) {
    volatile int padded[STACK_STEP / sizeof(int)];
    padded[0] = steps > 0 ? time_round_deeper(sweep, pass, steps - 1) : time_round(sweep, pass);
    return padded[0];
}

/* The rounds spread each function over the whole pass, so that no slow spell covers all of it. */
static int time_dim(struct sweep *sweep, int64_t dim, int functions) {
    struct pass pass = {.dim = dim,
                        .yardstick = sweep_yardstick_new(),
                        .timers = calloc((size_t)functions, sizeof(ivyc_timer *))};
    int status = pass.yardstick && pass.timers ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS) complain(status, "%s", strerror(ENOMEM));
    for (; pass.round < sweep->rounds && status == EXIT_SUCCESS; pass.round++)
        status = time_round_deeper(sweep, &pass, pass.round);
    for (int i = 0; i < functions && pass.timers; i++) ivyc_private_timer_free(pass.timers[i]);
    free(pass.timers);
    ivyc_private_timer_free(pass.yardstick);
    return status;
}

static int run_sweep(struct sweep *sweep) {
    int functions = sweep->functions.count ? sweep->functions.count : count_functions(NULL);
    assert(functions > 0);
    int logs = sweep->dims.count * functions;
    sweep->total = logs * sweep->rounds;
    for (int i = 0; i < sweep->dims.count; i++)
        if (time_dim(sweep, count_from(sweep->dims.names[i], LARGEST_DIM), functions) !=
            EXIT_SUCCESS)
            return EXIT_FAILURE;
    printf("Wrote %d log%s under %s, for ivyc-analyse.\n", logs, logs == 1 ? "" : "s",
           sweep->folder);
    return EXIT_SUCCESS;
}

int time_command(int argc, char **argv) {
    struct sweep sweep = {.folder = "runtime_analysis", .rounds = USUAL_ROUNDS};
    int status = read_options(&sweep, argc, argv);
    if (status == EXIT_SUCCESS) status = run_sweep(&sweep);
    const struct choices *lists[] = {&sweep.dims, &sweep.backends, &sweep.functions};
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++)
        for (int j = 0; j < lists[i]->count; j++) free(lists[i]->names[j]);
    return status;
}
