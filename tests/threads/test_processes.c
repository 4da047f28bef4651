/* Eight programs compile the same functions at once, into a cache that does not exist yet. */
#include "tests/compiler/helpers.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 8, SHAPES = 2 };

CALLBACK(summing_squares) { out[0] = sum_of(ivyc_square(in[0])); }

static bool computes_by_kernels(int first_shape) {
    static const double sums[SHAPES] = {0 + 1 + 4, 0 + 1 + 4 + 9};
    ivyc_compiled *fn = ivyc_compile_fn(summing_squares, NULL, 1, 1);
    bool right = ivyc_set_backend("openblas") == IVYC_OK;
    for (int i = 0; i < SHAPES && right; i++) {
        int shape = (first_shape + i) % SHAPES;
        ivyc_tensor *x = ivyc_arange(0, 3 + shape, 1, IVYC_FLOAT32), *y;
        right = ivyc_call(fn, &x, &y) == IVYC_OK && !ivyc_compiled_fallback(fn) &&
                ivyc_item(y) == sums[shape];
    }
    ivyc_compiled_free(fn);
    return right;
}

static int count_files(const char *pattern) {
    glob_t found = {0};
    glob(scratch_path(pattern), 0, NULL, &found);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

/* Some are set up as daemons are. All share a folder for their profiles too. */
TEST(eight_programs_share_a_new_cache) {
    setenv("IVYC_CACHE_DIR", scratch_path("new/cache"), 1);
    const char *logs = scratch_path("new/logs");
    int gate[2];
    ck_assert_int_eq(pipe(gate), 0);
    for (int number = 0; number < PROCESSES; number++) {
        pid_t child = fork();
        ck_assert_int_ge(child, 0);
        if (child > 0) continue;
        close(gate[1]);
        bool ready = read(gate[0], &(char){0}, 1) == 0;
        if (number & 2) ready &= signal(SIGCHLD, SIG_IGN) != SIG_ERR;
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && number & 4; stream++)
            close(stream);
        _exit(!(ready && ivyc_time_start(logs) == IVYC_OK && computes_by_kernels(number) &&
                ivyc_time_stop() == IVYC_OK));
    }
    close(gate[1]);
    for (int number = 0, status; number < PROCESSES; number++)
        ck_assert(wait(&status) > 0 && status == 0);
    ck_assert(computes_by_kernels(0));
    ck_assert_int_eq(count_files("new/cache/*"), SHAPES);
    ck_assert_int_eq(count_files("new/logs/runs/*/run.txt"), PROCESSES);
}
