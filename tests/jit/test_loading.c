/* jit_load as a whole: when it compiles, and that it loads the right code or none. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "backends/jit/processor.h"
#include "tests/jit/helpers.h"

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
