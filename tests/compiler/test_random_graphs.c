/* Random graphs give the same results compiled as eagerly. GRAPH_SEEDS sets how many seeds each
 * family runs, and FIRST_GRAPH_SEED where they start. */
#include "tests/compiler/graphs.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUICK_SEEDS = 3 };

static int setting(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static int seed_of(int row) { return setting("FIRST_GRAPH_SEED", 0) + row; }

LONG_TEST(small_graphs_match_ref, setting("GRAPH_SEEDS", 10), row >= QUICK_SEEDS) {
    uint64_t digest = 0;
    ck_assert_msg(try_seed("openblas", SMALL, seed_of(row), true, &digest), "seed %d failed",
                  seed_of(row));
}

/* The backend reads its thread count once, so each count needs a process. */
static void try_on_threads(enum family family, int seed) {
    static const char *const threads[] = {"5", "2", "1"};
    size_t bytes = COUNT(threads) * sizeof(uint64_t);
    uint64_t *digests =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(digests != MAP_FAILED);
    for (int i = 0; i < COUNT(threads); i++) {
        pid_t child = fork();
        if (child == 0) {
            setenv("IVYC_NUM_THREADS", threads[i], 1);
            _exit(!try_seed("openblas", family, seed, i == 0, &digests[i]));
        }
        int status = -1;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_msg(status == 0, "seed %d failed on %s threads, with status %#x", seed,
                      threads[i], (unsigned)status);
        ck_assert_msg(digests[i] == digests[0], "seed %d gives other bits on %s threads than on %s",
                      seed, threads[i], threads[0]);
    }
    munmap(digests, bytes);
}

LONG_TEST(stencils_match_ref, setting("GRAPH_SEEDS", 6), row >= QUICK_SEEDS) {
    try_on_threads(STENCIL, seed_of(row));
}

LONG_TEST(pipelines_match_ref, setting("GRAPH_SEEDS", 8), row >= QUICK_SEEDS) {
    try_on_threads(PIPELINE, seed_of(row));
}

LONG_TEST(each_instruction_set_matches_ref, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    use_cpu_level(cpu_levels[row]);
    uint64_t digest = 0;
    ck_assert(try_seed("openblas", SMALL, seed_of(row), true, &digest));
    ck_assert(try_seed("openblas", STENCIL, seed_of(2 + row), true, &digest));
}

TEST(clang_matches_ref) {
    if (access("/usr/bin/clang", X_OK) != 0) {
        fputs("skipped: there is no clang\n", stderr);
        return;
    }
    setenv("IVYC_CC", "/usr/bin/clang", 1);
    uint64_t digest = 0;
    ck_assert(try_seed("openblas", SMALL, seed_of(0), true, &digest));
    ck_assert(try_seed("openblas", STENCIL, seed_of(3), true, &digest));
}

#ifdef WITH_OPENCL
LONG_TEST(graphs_match_ref_on_a_gpu, 3 * setting("GRAPH_SEEDS", 2), true) {
    static const enum family families[] = {SMALL, STENCIL, PIPELINE};
    uint64_t digest = 0;
    make_room_for_pocl();
    ck_assert(try_seed("opencl", families[row % 3], seed_of(row / 3), true, &digest));
}
#endif
