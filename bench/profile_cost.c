/* What profiling costs a call, and how well a profile adds up. Timed and untimed rounds take turns.
 * Usage: profile-cost FOLDER. bench/overhead runs it, and reads the logs that it leaves there. */
#include <ivyc/ivyc.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15, TURNS_FOR_ONE = 100000 };

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void add(const ivyc_tensor *x) { ivyc_free(ivyc_add(x, x)); }

/* Six calls: direct ones, one with a scalar, and a reduction. */
static void mix(const ivyc_tensor *x) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *y = ivyc_tanh(ivyc_add(ivyc_mul(x, x), x));
    ivyc_reduce_sum(ivyc_mul(y, ivyc_scalar(0.5)), IVYC_ALL_AXES, false);
    ivyc_scope_end(scope);
}

static double time_turns(void (*work)(const ivyc_tensor *), const ivyc_tensor *x, int turns) {
    double start = nanoseconds();
    for (int i = 0; i < turns; i++) work(x);
    return nanoseconds() - start;
}

/* Prints each round's folder and turns, and its untimed and timed nanoseconds. */
static bool measure(const char *root, const char *name, void (*work)(const ivyc_tensor *), int dim,
                    int turns) {
    ivyc_tensor *x = ivyc_random_uniform(0, 1, IVYC_INTS(dim), IVYC_FLOAT32);
    for (int round = 0; round < ROUNDS && x; round++) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s/%s-%d-%d", root, name, dim, round);
        time_turns(work, x, turns / 10);
        double untimed = time_turns(work, x, turns);
        if (ivyc_time_start(folder) != IVYC_OK) return false;
        double timed = time_turns(work, x, turns);
        if (ivyc_time_stop() != IVYC_OK) return false;
        printf("%s %d %d %d %.0f %.0f\n", name, dim, round, turns, untimed, timed);
    }
    ivyc_free(x);
    return ivyc_last_status() == IVYC_OK;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: profile-cost FOLDER\n", stderr);
        return EXIT_FAILURE;
    }
    if (measure(argv[1], "first", add, 1, TURNS_FOR_ONE / 5) &&
        measure(argv[1], "add", add, 1, 10 * TURNS_FOR_ONE) &&
        measure(argv[1], "mix", mix, 1, TURNS_FOR_ONE) &&
        measure(argv[1], "mix", mix, 100, TURNS_FOR_ONE) &&
        measure(argv[1], "mix", mix, 10000, TURNS_FOR_ONE / 20))
        return EXIT_SUCCESS;
    fprintf(stderr, "profile-cost: %s\n", ivyc_last_error());
    return EXIT_FAILURE;
}
