/* jit_load as a whole: when it compiles, and that it loads the right code or none. */
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "backends/jit/processor.h"
#include "tests/backends/jit/helpers.h"

enum { WORKERS = 8, KERNELS = 3 };

#if SANITIZED
/* TSan cannot see the loader's own lock, and so takes dlopen and dlclose for a race. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) { return "called_from_lib:ld-linux\n"; }
#endif

LOOP_TEST(a_hit_runs_no_compiler_under_any_umask, 3) {
    start_afresh();
    umask((mode_t[]){0, 002, 077}[row]);
    ASSERT_ANSWER(RETURNING(1), 1);
    int lowest_free = dup(1);
    close(lowest_free);
    ASSERT_ANSWER(RETURNING(1), 1);
    ck_assert_int_eq(dup(1), lowest_free);
    ck_assert_int_eq(compiler_runs(), 1);
    ck_assert_int_eq(count_cached(), 1);
}

TEST(the_key_covers_source_flags_libraries_and_compiler) {
    start_afresh();
    ASSERT_ANSWER(RETURNING(1), 1);
    ASSERT_ANSWER(RETURNING(2), 2);
    ck_assert_int_eq(answer_of(RETURNING(N), LIST("-DN=3", "-w"), NOTHING), 3);
    ck_assert_int_eq(answer_of(RETURNING(N), LIST("-DN=4", "-w"), NOTHING), 4);
    ck_assert_int_eq(answer_of(RETURNING(N), LIST("-DN=4 -w"), NOTHING), NO_ANSWER);
    ck_assert_int_eq(answer_of(RETURNING(1), NOTHING, LIST("-lm")), 1);
    ck_assert_int_eq(answer_of(RETURNING(1), LIST("-lm"), NOTHING), 1);
    ck_assert_int_eq(compiler_runs(), 7);

    const char *compiler = compiler_script_path();
    set_age(compiler, 1000);
    ASSERT_ANSWER(RETURNING(1), 1);
    const struct timespec then = facts_of(compiler).st_mtim, both[] = {then, then};
    set_compiler_script("exec cc \"$@\" # longer, but no newer");
    MUST(utimensat(AT_FDCWD, compiler, both, 0));
    ASSERT_ANSWER(RETURNING(1), 1);
    MUST(rename(compiler, scratch_path("moved")));
    MUST(symlink(scratch_path("moved"), compiler));
    ASSERT_ANSWER(RETURNING(1), 1);
    ck_assert_int_eq(compiler_runs(), 10);
}

static void describe_processor(char *text, size_t size) {
    FILE *out = fmemopen(text, size, "w");
    processor_describe(out);
    MUST(fclose(out));
}

TEST(the_key_holds_the_processor_which_is_alike_on_every_core) {
    start_afresh();
    ASSERT_ANSWER(RETURNING(1), 1);
    static char entry[1 << 20];
    ssize_t size = read(open(cached_path(0), O_RDONLY), entry, sizeof entry);
    ck_assert_int_gt(size, 0);
    for (int core = 0; core < WORKERS; core++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(core, &only);
        (void)sched_setaffinity(0, sizeof only, &only);
        char processor[256];
        describe_processor(processor, sizeof processor);
        ck_assert(processor[0] && memmem(entry, (size_t)size, processor, strlen(processor)));
    }
}

LOOP_TEST(a_damaged_or_untrusted_entry_is_rebuilt, 3) {
    start_afresh();
    ASSERT_ANSWER(RETURNING(1), 1);
    int file = open(cached_path(0), O_WRONLY);
    if (row == 0) MUST(ftruncate(file, 5000));
    if (row == 1) ck_assert_int_eq(pwrite(file, "damage", 6, 4096), 6);
    if (row == 2) MUST(fchmod(file, 0666));
    close(file);
    ASSERT_ANSWER(RETURNING(1), 1);
    ASSERT_ANSWER(RETURNING(1), 1);
    ck_assert_int_eq(compiler_runs(), 2);
}

TEST(an_object_loaded_under_the_same_name_is_not_taken_for_the_entry) {
    start_afresh();
    set_compiler_script("exec cc -DN=\"$(wc -l <\"$RUNS\")\" \"$@\"");
    void *first = jit_load(RETURNING(N), NOTHING, NOTHING, reason);
    MUST(unlink(cached_path(0)));
    ASSERT_ANSWER(RETURNING(N), 2);
    ck_assert_int_eq(call_answer(first), 1);
}

TEST(code_outlives_its_entry_and_needs_none) {
    start_afresh();
    void *evicted = jit_load(RETURNING(1), NOTHING, NOTHING, reason);
    MUST(setenv("IVYC_CACHE_MB", "0", 1));
    ASSERT_ANSWER(RETURNING(2), 2);
    ck_assert_int_eq(count_cached(), 0);
    ck_assert_int_eq(call_answer(evicted), 1);
}

TEST(a_folder_swapped_in_after_the_check_is_not_touched) {
    start_afresh();
    set_compiler_script("mv \"$IVYC_CACHE_DIR\" \"$NOTES\" && mkdir -m 777 \"$IVYC_CACHE_DIR\" &&"
                        " exec cc \"$@\"");
    ASSERT_ANSWER(RETURNING(1), 1);
    ck_assert_int_eq(count_cached(), 0);
    ASSERT_REFUSED(RETURNING(1), "others can write to it");
}

/* The mount is seen by this process and its children only. */
static bool mount_small_disk(const char *path) {
    MUST(mkdir(path, 0700));
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", path, "tmpfs", 0, "size=1m,mode=700") == 0;
}

TEST(read_only_noexec_and_full_disks_are_explained) {
    const char *cache = start_afresh();
    if (skipped(!mount_small_disk(cache), "the right to mount")) return;
    ASSERT_ANSWER(RETURNING(1), 1);

    MUST(mount(NULL, cache, NULL, MS_REMOUNT | MS_RDONLY, NULL));
    ASSERT_ANSWER(RETURNING(1), 1);
    ASSERT_REFUSED(RETURNING(2), "Read-only file system");
    MUST(mount(NULL, cache, NULL, MS_REMOUNT | MS_NOEXEC, NULL));
    ASSERT_REFUSED(RETURNING(1), "noexec");

    MUST(mount(NULL, cache, NULL, MS_REMOUNT, NULL));
    static const char page[4096];
    int filler = creat(in_cache("filler"), 0600);
    while (write(filler, page, sizeof page) > 0) continue;
    ASSERT_REFUSED(RETURNING(2), "No space left on device");
    ck_assert_int_eq(count_cached(), 2);
    MUST(ftruncate(filler, 0));
    ASSERT_ANSWER(RETURNING(2), 2);
}

static void limit_file_size(rlim_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0) abort();
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0) abort();
}

/* The limit stops the source, then the compiler's output, and then only the entry. */
LOOP_TEST(a_limit_on_file_size_is_explained_and_kills_nothing, 3) {
    start_afresh();
    ASSERT_ANSWER(RETURNING(1), 1);
    const rlim_t limits[] = {10, 2000, (rlim_t)facts_of(cached_path(0)).st_size - 1};
    /* Check's assertions write to a file, so there are none under the limit. */
    limit_file_size(limits[row]);
    int cached = answer_of(RETURNING(1), NOTHING, NOTHING);
    int fresh = answer_of(RETURNING(2), NOTHING, NOTHING);
    limit_file_size(RLIM_INFINITY);
    ck_assert(cached == 1 && fresh == NO_ANSWER);
    ASSERT_REASON(row == 1 ? "File size limit" : "File too large");
    ck_assert_int_eq(count_cached(), 1);

    sigset_t blocked;
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    ck_assert(!sigismember(&blocked, SIGXFSZ) && signal(SIGXFSZ, SIG_DFL) == SIG_DFL);
    ASSERT_ANSWER(RETURNING(2), 2);
}

#define COUNTER "int answer(void) { static int calls; return ++calls; }"

static void *load_counter(void *answer) {
    *(int *)answer = answer_of(COUNTER, NOTHING, NOTHING);
    return NULL;
}

/* Each load is on a thread of its own, which reaches the folder by a path of its own. */
TEST(a_kernel_that_is_held_is_shared_and_costs_no_more_memory) {
    enum { WARM = 50, LOADS = 300, SLACK_BYTES = 4096 };
    start_afresh();
    void *held = jit_load(COUNTER, NOTHING, NOTHING, reason);
    size_t before = 0;
    for (int i = 1, answer; i <= WARM + LOADS; i++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, load_counter, &answer) || pthread_join(thread, NULL));
        ck_assert_int_eq(answer, i);
        if (i == WARM) before = mallinfo2().uordblks;
    }
    ck_assert_uint_le(mallinfo2().uordblks, before + SLACK_BYTES);
    jit_unload(held);
    ASSERT_ANSWER(COUNTER, 1);
}

/* This kernel says when its loading or unloading has begun, and takes a while to finish it. */
static const char dawdler[] =
    "#include <stdlib.h>\n#include <unistd.h>\n"
    "__attribute__((WHEN)) static void dawdle(void) {\n"
    "    _Atomic int *stage = (void *)strtoul(getenv(\"STAGE\"), 0, 16);\n"
    "    *stage = 1, usleep(100000), *stage = 2;\n"
    "}\n" RETURNING(1);

static void *load_dawdler(void *flag) {
    return answer_of(dawdler, LIST(flag), NOTHING) == 1 ? NULL : flag;
}

LOOP_TEST(a_fork_waits_while_a_kernel_loads_or_unloads, 2) {
    start_afresh();
    ASSERT_ANSWER(RETURNING(2), 2);
    static atomic_int stage;
    char address[32];
    (void)snprintf(address, sizeof address, "%p", (void *)&stage);
    MUST(setenv("STAGE", address, 1));
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, load_dawdler,
                        row ? "-DWHEN=destructor" : "-DWHEN=constructor"));
    while (stage == 0) usleep(1000);
    pid_t child = fork();
    /* A sanitizer's own locks may be held in the child. */
    if (child == 0)
        _exit(stage != 2 || !(SANITIZED || answer_of(RETURNING(2), NOTHING, NOTHING) == 2));
    int status;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    void *failed;
    MUST(pthread_join(thread, &failed));
    ck_assert_ptr_null(failed);
}

/* Gives NULL if every kernel answered rightly. */
static void *load_all_kernels(void *first_kernel) {
    for (int i = 0; i < 2 * KERNELS; i++) {
        int kernel = (*(const int *)first_kernel + i) % KERNELS;
        char source[64];
        (void)snprintf(source, sizeof source, "int answer(void) { return %d; }", kernel);
        if (answer_of(source, NOTHING, NOTHING) != kernel) {
            (void)fprintf(stderr, "kernel %d: %s\n", kernel, reason);
            return first_kernel;
        }
    }
    return NULL;
}

static void assert_cache_is_complete(void) {
    int runs = compiler_runs();
    ck_assert_ptr_null(load_all_kernels(&(int){0}));
    ck_assert_int_eq(compiler_runs(), runs);
    ck_assert_int_eq(count_cached(), KERNELS);
}

/* In the second row, half of them evict whatever the others store. */
LOOP_TEST(eight_processes_fill_one_cache, 2) {
    start_afresh();
    for (int worker = 0; worker < WORKERS; worker++) {
        pid_t child = fork();
        ck_assert_int_ge(child, 0);
        if (child > 0) continue;
        if (row && worker % 2) setenv("IVYC_CACHE_MB", "0", 1);
        _exit(load_all_kernels(&worker) != NULL);
    }
    for (int worker = 0, status; worker < WORKERS; worker++)
        ck_assert(wait(&status) > 0 && status == 0);
    if (!row) assert_cache_is_complete();
}

TEST(eight_threads_fill_one_cache) {
    start_afresh();
    pthread_t threads[WORKERS];
    int numbers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        numbers[i] = i;
        MUST(pthread_create(&threads[i], NULL, load_all_kernels, &numbers[i]));
    }
    for (int i = 0; i < WORKERS; i++) {
        void *failed;
        MUST(pthread_join(threads[i], &failed));
        ck_assert_ptr_null(failed);
    }
    assert_cache_is_complete();
}
