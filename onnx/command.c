/* The ivyc-onnx command. */
#include <ivyc/ivyc.h>
#include <ivyc/onnx.h>

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { EXIT_USAGE = 2, MOST_REPEATS = 1000000 };

static const char usage[] =
    "Usage: ivyc-onnx info MODEL\n"
    "       ivyc-onnx run MODEL --inputs IN [--outputs OUT] [--repeat N] [--json] [--fast-math]\n"
    "       ivyc-onnx export MODEL --inputs IN --name NAME [--out FOLDER] [--fast-math]\n"
    "\n"
    "  info     lists the model's inputs and outputs, and whatever in it is not supported\n"
    "  run      compiles the model, runs it on the tensors in IN, and saves its outputs in OUT\n"
    "  export   writes NAME.c and NAME.h, for the shapes of the tensors in IN\n"
    "\n"
    "IN and OUT are safetensors or .npz files. Tensors go by their ONNX names.\n"
    "With --repeat or --json, `run` times N more calls, and prints their median.\n";

struct options {
    const char *action, *model, *inputs, *outputs, *name, *folder;
    int repeats; /* 0 if not given */
    bool json, fast_math;
};

/* A model with its inputs. Those that set shapes are constants, and the compiled function takes
 * only the others. */
struct job {
    ivyc_onnx *model;
    ivyc_function function;
    ivyc_compiled *compiled;
    ivyc_tensor **all, **varying, **traced, **outputs;
    int num_varying;
};

IVYC_PRINTF(1, 2) static bool complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("ivyc-onnx: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return false;
}

static bool report(ivyc_status status) {
    return status == IVYC_OK || complain("%s", ivyc_last_error());
}

static ivyc_status call_model(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct job *job = user;
    for (int i = 0; i < job->function.num_inputs; i++)
        job->traced[i] = ivyc_onnx_input_sets_shapes(job->model, i) ? job->all[i] : *inputs++;
    return job->function.fn(job->traced, outputs, job->function.user);
}

static ivyc_status read_inputs(struct job *job, const char *path) {
    if (!path && job->function.num_inputs == 0) return IVYC_OK;
    if (!path) return ivyc_fail(IVYC_ERROR_ARGUMENT, "the model has inputs, so give --inputs");
    ivyc_archive *archive = ivyc_open_archive(path);
    bool going = archive != NULL;
    for (int i = 0; i < job->function.num_inputs && going; i++) {
        ivyc_tensor *x = ivyc_archive_load(archive, ivyc_onnx_input_name(job->model, i));
        if (ivyc_onnx_input_sets_shapes(job->model, i))
            x = job->all[i] = ivyc_constant(x);
        else
            job->varying[job->num_varying++] = x;
        going = x != NULL;
    }
    ivyc_archive_close(archive);
    return going ? IVYC_OK : ivyc_last_status();
}

static ivyc_status prepare(struct job *job, const struct options *options) {
    if (!(job->model = ivyc_onnx_load(options->model))) return ivyc_last_status();
    job->function = ivyc_onnx_function(job->model);
    size_t inputs = (size_t)job->function.num_inputs;
    if (!(job->all =
              calloc(3 * inputs + (size_t)job->function.num_outputs + 1, sizeof(ivyc_tensor *))))
        return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    job->varying = job->all + inputs;
    job->traced = job->varying + inputs;
    job->outputs = job->traced + inputs;
    ivyc_status status = read_inputs(job, options->inputs);
    if (status != IVYC_OK) return status;
    job->compiled = ivyc_compile_fn(call_model, job, job->num_varying, job->function.num_outputs);
    ivyc_compiled_set_fast_math(job->compiled, options->fast_math);
    return job->compiled ? IVYC_OK : ivyc_last_status();
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A model may list one value as two outputs, which are saved once. */
static ivyc_status save_outputs(const struct job *job, const char *path) {
    const char **names = calloc((size_t)job->function.num_outputs + 1, sizeof(const char *));
    if (!names) return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    int count = 0;
    for (int o = 0; o < job->function.num_outputs; o++) {
        names[count] = ivyc_onnx_output_name(job->model, o);
        job->outputs[count] = job->outputs[o];
        int first = 0;
        while (strcmp(names[first], names[count]) != 0) first++;
        count += first == count;
    }
    ivyc_status status = (fnmatch("*.npz", path, 0) == 0 ? ivyc_save_npz : ivyc_save_safetensors)(
        path, names, job->outputs, count);
    free(names);
    return status;
}

static ivyc_status time_call(const struct job *job, const char *outputs_path, double *seconds) {
    ivyc_scope scope = ivyc_scope_begin();
    double start = now();
    ivyc_status status = ivyc_call(job->compiled, job->varying, job->outputs);
    if (status == IVYC_OK) status = ivyc_synchronize();
    *seconds = now() - start;
    if (status == IVYC_OK && outputs_path) status = save_outputs(job, outputs_path);
    ivyc_scope_end(scope);
    return status;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The second call packs the weights, so it counts as compiling too. */
static ivyc_status run(const struct job *job, const struct options *options) {
    double first, second;
    ivyc_status status = time_call(job, options->outputs, &first);
    int count = options->repeats ? options->repeats : options->json;
    if (status != IVYC_OK || count == 0) return status;
    double *times = calloc((size_t)count, sizeof *times);
    if (!times) return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    status = time_call(job, NULL, &second);
    for (int i = 0; i < count && status == IVYC_OK; i++) status = time_call(job, NULL, &times[i]);
    qsort(times, (size_t)count, sizeof *times, ascending);
    double median = (times[(count - 1) / 2] + times[count / 2]) / 2,
           extra = first + second - 2 * median;
    free(times);
    if (extra < 0) extra = 0;
    if (status == IVYC_OK && options->json)
        printf("{\"median_s\": %.6g, \"compile_s\": %.6g, \"calls\": %d}\n", median, extra, count);
    else if (status == IVYC_OK)
        printf("median of %d calls: %.3f ms, after %.3f s of compiling\n", count, 1e3 * median,
               extra);
    return status;
}

static ivyc_status export(const struct job *job, const struct options *options) {
    const char *folder = options->folder ? options->folder : ".";
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return ivyc_fail(IVYC_ERROR_IO, "cannot make %s: %s", folder, strerror(errno));
    return ivyc_export(job->compiled, job->varying, folder, options->name, NULL);
}

static bool act(const struct options *options) {
    if (strcmp(options->action, "info") == 0)
        return report(ivyc_onnx_describe(options->model, stdout));
    struct job job = {0};
    ivyc_scope scope = ivyc_scope_begin();
    bool done =
        report(prepare(&job, options)) && report((options->name ? export : run)(&job, options));
    ivyc_compiled_free(job.compiled);
    ivyc_scope_end(scope);
    ivyc_onnx_free(job.model);
    free(job.all);
    return done;
}

static bool take_option(struct options *options, int code) {
    char *end;
    long count;
    switch (code) {
    case 'i': return (options->inputs = optarg);
    case 'o': return (options->outputs = optarg);
    case 'n': return (options->name = optarg);
    case 'd': return (options->folder = optarg);
    case 'j': return options->json = true;
    case 'f': return options->fast_math = true;
    case 'r':
        count = strtol(optarg, &end, 10);
        if (*end || count < 1 || count > MOST_REPEATS)
            return complain("--repeat is '%s'; it must be a whole number from 1 to %d", optarg,
                            MOST_REPEATS);
        options->repeats = (int)count;
        return true;
    default: return false; /* getopt has said why */
    }
}

static bool check_options(const struct options *o) {
    bool runs = o->outputs || o->repeats || o->json, exports = o->name || o->folder;
    if (strcmp(o->action, "info") == 0)
        return !(runs || exports || o->inputs || o->fast_math) || complain("info takes no options");
    if (strcmp(o->action, "run") == 0)
        return exports ? complain("--name and --out are for export")
                       : runs || complain("run needs --outputs, --repeat or --json");
    if (strcmp(o->action, "export") == 0)
        return runs ? complain("--outputs, --repeat and --json are for run")
                    : o->name || complain("export needs --name");
    return complain("there is no command '%s'; it may be info, run or export", o->action);
}

int main(int argc, char **argv) {
    static const struct option known[] = {{"inputs", required_argument, NULL, 'i'},
                                          {"outputs", required_argument, NULL, 'o'},
                                          {"name", required_argument, NULL, 'n'},
                                          {"out", required_argument, NULL, 'd'},
                                          {"repeat", required_argument, NULL, 'r'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"fast-math", no_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {0};
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h') return fputs(usage, stdout) < 0;
        if (!take_option(&options, code)) return EXIT_USAGE;
    }
    if (argc - optind != 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    options.action = argv[optind];
    options.model = argv[optind + 1];
    if (!check_options(&options)) return EXIT_USAGE;
    bool done = act(&options);
    if (fflush(stdout) != 0 || ferror(stdout)) done = complain("cannot write the results");
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
