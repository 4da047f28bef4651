/* ivyc verify: its options and its report. The checks run in a child process, which is replaced if
 * it dies. The parent never loads the backend, since a device's driver may not survive a fork. */
#include "tools/commands.h"
#include "tools/verify/exported.h"
#include "tools/verify/guards.h"
#include "tools/verify/plan.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_FOR_A_CHECK = 120, SECONDS_FOR_A_LARGE_CHECK = 900 };

/* Shared between the parent and its children. */
struct progress {
    enum { LOADING, REFUSED, CHECKING, FINISHED } stage;
    long passed, failed, skipped, not_exportable;
    long visited, resume_at;
    unsigned seconds; /* for each check */
    const struct function *running_function, *crashed_function;
    char running[CHECK_NAME_BYTES + 256];
    struct slot_usage usage;
};

struct options {
    const char *backend;
    const char *compiler; /* for exported code */
    struct selection selection;
    bool list;
};

static void count_check(const struct check *check, const char *name, void *count) {
    (void)check;
    (void)name;
    ++*(long *)count;
}

static bool names_a_check(char *name, bool large) {
    long count = 0;
    for (int exported = 0; exported < 2; exported++)
        visit_checks(
            &(struct selection){
                .names = &name, .num_names = 1, .large = large, .exported = exported},
            count_check, &count);
    return count > 0;
}

static bool read_count(const char *text, int *count) {
    char *end;
    if (!text) return false;
    long number = strtol(text, &end, 10);
    *count = (int)number;
    return !*end && number > 0 && number <= INT_MAX;
}

static int read_options(struct options *chosen, int argc, char **argv) {
    enum { FUNCTION = 1, ALL_COMPILED, LIST_CASES, EXPORTED_CODE, EVERY, LARGE };
    static const struct option options[] = {
        {"function", required_argument, NULL, FUNCTION},
        {"all-compiled", no_argument, NULL, ALL_COMPILED},
        {"exported", optional_argument, NULL, EXPORTED_CODE},
        {"every", required_argument, NULL, EVERY},
        {"large", no_argument, NULL, LARGE},
        {"list", no_argument, NULL, LIST_CASES},
        {0},
    };
    struct selection *selection = &chosen->selection;
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option == ':') return complain(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
        /* Inside a word such as -xy, optind has not yet moved past it. */
        if (option == '?' && optopt >= ' ')
            return complain(EXIT_USAGE, "verify has no option '-%c'", optopt);
        if (option == '?')
            return complain(EXIT_USAGE, "verify has no option '%s'", argv[optind - 1]);
        if (option == FUNCTION) selection->names[selection->num_names++] = optarg;
        selection->all_compiled |= option == ALL_COMPILED;
        selection->large |= option == LARGE;
        chosen->list |= option == LIST_CASES;
        if (option == EXPORTED_CODE) chosen->compiler = optarg ? optarg : "cc -std=c99 -O2";
        if (option == EVERY && !read_count(optarg, &selection->every))
            return complain(EXIT_USAGE, "--every needs a positive number, not '%s'", optarg);
    }
    selection->exported = chosen->compiler != NULL;
    if (selection->large && selection->exported)
        return complain(EXIT_USAGE, "--large has no checks of exported code");
    for (int i = 0; i < selection->num_names; i++)
        if (!names_a_check(selection->names[i], selection->large))
            return complain(EXIT_USAGE, "there is no function or check '%s' to verify%s",
                            selection->names[i], selection->large ? " with --large" : "");
    if (optind == argc && !chosen->list && !selection->exported)
        return complain(EXIT_USAGE, "verify needs a backend");
    if (optind + 1 < argc)
        return complain(EXIT_USAGE, "verify takes one backend, but was also given '%s'",
                        argv[optind + 1]);
    chosen->backend = optind < argc ? argv[optind] : "ref";
    return EXIT_SUCCESS;
}

static int arguments_length(const struct check *check) {
    return (int)strcspn(check->arguments, "|");
}

static void list_case(const struct check *check, const char *name, void *user) {
    struct check *previous = user;
    if (previous->function == check->function && previous->arguments == check->arguments) return;
    *previous = *check;
    int length = (int)(strchr(strchr(name, '/') + 1, '/') - name);
    printf("%-40.*s %.*s%s\n", length, name, arguments_length(check), check->arguments,
           check->refusal == IVYC_OK ? "" : "  (must be refused)");
}

static void run_and_count(const struct check *check, const char *name, void *user) {
    struct progress *progress = user;
    if (progress->visited++ < progress->resume_at || progress->stage == REFUSED) return;
    if (check->function == progress->crashed_function) {
        progress->skipped++;
        return;
    }
    progress->running_function = check->function;
    (void)snprintf(progress->running, sizeof progress->running, "%s (%.*s)", name,
                   arguments_length(check), check->arguments);
    alarm(progress->seconds);
    if (is_exported(check->form) && !exported_prepare(progress->visited - 1)) {
        progress->stage = REFUSED;
        complain(EXIT_FAILURE, "cannot build the exported code of %s and the checks after it",
                 name);
        return;
    }
    const char *cause;
    enum verdict verdict = run_check(check, &cause);
    progress->passed += verdict == PASSED;
    progress->failed += verdict == FAILED;
    progress->not_exportable += verdict == NOT_EXPORTABLE;
    if (verdict != FAILED) return;
    printf("FAIL %s: %s\n", progress->running, cause);
    fflush(stdout);
}

static int run_child(const struct options *options, struct progress *progress) {
    alarm(progress->seconds);
    if (guard_backend(options->backend, &progress->usage) != IVYC_OK ||
        ivyc_set_backend("ref") != IVYC_OK) {
        progress->stage = REFUSED;
        return complain(EXIT_FAILURE, "%s", ivyc_last_error());
    }
    progress->stage = CHECKING;
    visit_checks(&options->selection, run_and_count, progress);
    if (progress->stage == REFUSED) return EXIT_FAILURE;
    progress->stage = FINISHED;
    return EXIT_SUCCESS;
}

static void report_death(struct progress *progress, int status) {
    progress->failed++;
    printf("FAIL %s: ", progress->stage == CHECKING  ? progress->running
                        : progress->stage == LOADING ? "loading the backend"
                                                     : "after the last check");
    if (!WIFSIGNALED(status))
        printf("the process exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGALRM)
        printf("no answer for %u seconds", progress->seconds);
    else
        printf("the process crashed (%s)", strsignal(WTERMSIG(status)));
    if (*progress->usage.running) printf(" in %.*s", SLOT_NAME_BYTES, progress->usage.running);
    putchar('\n');
}

/* Lists the slots of one kind that did not do all their work. Gives whether there were any. */
static bool report_gaps(const struct slot_usage *usage, bool optional, const char *heading) {
    bool any = false;
    for (int i = 0; i < usage->count; i++) {
        const struct slot_count *slot = &usage->slots[i];
        bool has_gap = slot->empty || slot->declined > 0 || slot->refused > 0;
        if (slot->optional != optional || !has_gap) continue;
        if (!any) puts(heading);
        any = true;
        if (slot->empty) printf("  %-28s empty\n", slot->name);
        if (slot->declined > 0)
            printf("  %-28s declined %ld of %ld calls\n", slot->name, slot->declined, slot->calls);
        if (slot->refused > 0)
            printf("  %-28s the vendor's library refused %ld of %ld calls\n", slot->name,
                   slot->refused, slot->calls);
    }
    return any;
}

static void report_fallbacks(const struct slot_usage *usage) {
    report_gaps(usage, true, "Optional slots that were composed from the backend's others:");
    if (!report_gaps(usage, false, "Slots that fell back:") && usage->count > 0)
        puts("No slot fell back.");
}

static int supervise(const struct options *options, struct progress *progress) {
    /* If it came in ignored, there would be no status to wait for. */
    (void)signal(SIGCHLD, SIG_DFL);
    do {
        progress->stage = LOADING;
        progress->resume_at = progress->visited;
        progress->visited = 0;
        progress->crashed_function = progress->running_function;
        progress->usage.running[0] = '\0';
        fflush(stdout);
        pid_t child = fork();
        if (child == 0) return run_child(options, progress);
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return complain(EXIT_FAILURE, "cannot run the checks: %s", strerror(errno));
        if (progress->stage == REFUSED) return EXIT_FAILURE;
        if (progress->stage != FINISHED || status != 0) report_death(progress, status);
    } while (progress->stage == CHECKING);

    if (!options->compiler) report_fallbacks(&progress->usage);
    if (progress->not_exportable)
        printf("Left out %ld checks that assign, draw or call ivyc_external.\n",
               progress->not_exportable);
    if (progress->skipped)
        printf("Left out %ld more checks of functions that crashed.\n", progress->skipped);
    if (progress->failed)
        printf("To repeat a check: ivyc verify %s%s --function NAME\n", options->backend,
               options->compiler          ? " --exported"
               : options->selection.large ? " --large"
                                          : "");
    printf("%ld passed, %ld failed\n", progress->passed, progress->failed);
    return progress->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int verify(const struct options *options) {
    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) return complain(EXIT_FAILURE, "%s", strerror(errno));
    progress->seconds = options->selection.large ? SECONDS_FOR_A_LARGE_CHECK : SECONDS_FOR_A_CHECK;
    bool is_ready = !options->compiler || exported_begin(&options->selection, options->compiler);
    pid_t parent = getpid();
    int status = is_ready ? supervise(options, progress)
                          : complain(EXIT_FAILURE, "cannot make a folder for the exported code: %s",
                                     strerror(errno));
    if (is_ready && options->compiler && getpid() == parent) exported_end();
    munmap(progress, sizeof *progress);
    return status;
}

int verify_command(int argc, char **argv) {
    struct options options = {.selection.names = calloc((size_t)argc, sizeof(char *))};
    if (!options.selection.names) return complain(EXIT_FAILURE, "%s", strerror(errno));
    int status = read_options(&options, argc, argv);
    if (status == EXIT_SUCCESS && options.list)
        visit_checks(&options.selection, list_case, &(struct check){0});
    else if (status == EXIT_SUCCESS)
        status = verify(&options);
    free(options.selection.names);
    return status;
}
