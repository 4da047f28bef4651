#include "bench/runner/options.h"
#include "bench/runner/measure.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SIZE = 1 << 30 };

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("ivyc-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

void print_help(void) {
    puts(
        "Usage: ivyc-bench WORKLOAD [OPTION]...\n"
        "Times a workload at each size on each backend.\n\n"
        "  --backend B    may repeat; the default is libivyc's own\n"
        "  --size N       may repeat; the default is all the workload's usual sizes\n"
        "  --mode M       eager or compiled (the default)\n"
        "  --fast-math    turn ivyc_compiled_set_fast_math on, in a workload that is one function\n"
        "  --exported     time such a workload as C from ivyc_export, which $CC or cc builds\n"
        "  --calls N      time N calls; the default is about a second's worth\n"
        "  --json         print a JSON list, with peak memory, in place of the table\n"
        "  --inputs IN    run once on the arrays of this safetensors file...\n"
        "  --outputs OUT  ...and save the results in this one\n"
        "  --serve        then print that call's seconds, and time another for each line read;\n"
        "                 a line with a number gets the mean of that many seconds of calls\n\n"
        "IN or OUT may also be an existing folder, with a NAME.npy for each array.\n"
        "Compile time is the first call less the median of the others.\n\n"
        "Workloads:");
    for (const struct workload *workload = workloads; workload->name; workload++)
        printf("  %-14s %s\n", workload->name, workload->summary);
}

/* 0, after a complaint, unless the text is a number from 1 to `most`. */
static int count_from(const char *option, const char *text, int most) {
    char *end;
    long long count = strtoll(text, &end, 10);
    if (!*end && count >= 1 && count <= most) return (int)count;
    complain("%s is '%s'; it must be a whole number from 1 to %d", option, text, most);
    return 0;
}

static bool has_room(const char *option, int count) {
    return count < MOST_CHOICES || complain("%s is given more than %d times", option, MOST_CHOICES);
}

static bool take_option(struct options *options, int code, const char *value) {
    switch (code) {
    case 'b':
        if (!has_room("--backend", options->num_backends)) return false;
        options->backends[options->num_backends++] = value;
        return true;
    case 's':
        if (!has_room("--size", options->num_sizes)) return false;
        options->sizes[options->num_sizes] = count_from("--size", value, LARGEST_SIZE);
        return options->sizes[options->num_sizes++] > 0;
    case 'c': options->calls = count_from("--calls", value, MOST_CALLS); return options->calls > 0;
    case 'm':
        options->compiled = strcmp(value, "compiled") == 0;
        return options->compiled || strcmp(value, "eager") == 0 ||
               complain("--mode is '%s'; it must be eager or compiled", value);
    case 'i': options->inputs = value; return true;
    case 'o': options->outputs = value; return true;
    case 'f': options->fast_math = true; return true;
    case 'e': options->exported = true; return true;
    case 'j': options->json = true; return true;
    case 'S': options->serve = true; return true;
    default: options->help = true; return true;
    }
}

static bool take_workload(struct options *options, char *const *names, int count) {
    if (count == 0) return complain("name a workload; --help lists them");
    if (count > 1) return complain("name one workload, not '%s' and '%s'", names[0], names[1]);
    for (const struct workload *workload = workloads; workload->name; workload++)
        if (strcmp(workload->name, names[0]) == 0) options->workload = workload;
    return options->workload || complain("there is no workload '%s'; --help lists them", names[0]);
}

static bool is_consistent(const struct options *options) {
    bool is_one_function = options->workload->prepare == prepare_function_job ||
                           options->workload->prepare == prepare_ocean_job;
#ifdef WITH_ONNX
    is_one_function |= options->workload->prepare == prepare_onnx_job && !options->exported;
#endif
    if ((options->fast_math || options->exported) && !(is_one_function && options->compiled))
        return complain("--fast-math and --exported need a workload that is one compiled function");
    if (!options->inputs != !options->outputs)
        return complain("--inputs and --outputs must be given together");
    if (!options->inputs) return !options->serve || complain("--serve needs --inputs");
    if (options->num_backends > 1) return complain("--inputs runs on one backend");
    if (options->num_sizes || options->calls || options->json)
        return complain("--inputs runs once, so it takes no --size, --calls or --json");
    return true;
}

bool read_options(int argc, char **argv, struct options *options) {
    static const struct option known[] = {
        {"backend", required_argument, NULL, 'b'}, {"size", required_argument, NULL, 's'},
        {"mode", required_argument, NULL, 'm'},    {"calls", required_argument, NULL, 'c'},
        {"inputs", required_argument, NULL, 'i'},  {"outputs", required_argument, NULL, 'o'},
        {"json", no_argument, NULL, 'j'},          {"serve", no_argument, NULL, 'S'},
        {"fast-math", no_argument, NULL, 'f'},     {"exported", no_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    *options = (struct options){.compiled = true};
    for (int code; (code = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        const char *word = argv[optind - 1];
        if (code == ':') return complain("%s needs a value", word);
        /* Inside a word such as -xy, optind has not yet moved past it. */
        if (code == '?' && optopt && strncmp(word, "--", 2) != 0)
            return complain("there is no option '-%c'; --help lists them", optopt);
        if (code == '?') return complain("there is no option '%s'; --help lists them", word);
        if (!take_option(options, code, optarg)) return false;
    }
    if (options->help) return true;
    if (!take_workload(options, argv + optind, argc - optind) || !is_consistent(options))
        return false;
    if (options->num_backends == 0) options->num_backends = 1;
    if (options->num_sizes == 0)
        for (const int64_t *size = options->workload->default_sizes; *size; size++)
            options->sizes[options->num_sizes++] = *size;
    return true;
}
