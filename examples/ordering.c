/* Shows that updates happen in program order, and measures whether independent work overlaps.
 * Usage: ordering [BACKEND]... */
#include "examples/ordering_model.h"
#include "examples/ordering_overlap.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS = 20, STEPS = 2000 };

static ivyc_status show_sums(enum series_order order, bool compiled) {
    struct series series;
    ivyc_status status = series_init(&series, IVYC_RANK0, order, compiled);
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int run = 0; run < RUNS && status == IVYC_OK; run++) {
        status = series_sum(&series, STEPS);
        if (status == IVYC_OK) status = ivyc_to_host(series.x, &sum, sizeof sum, IVYC_FLOAT64);
        least = fmin(least, sum);
        most = fmax(most, sum);
    }
    if (status == IVYC_OK)
        printf("  %s, %s: %d runs give from %.9g to %.9g\n",
               order == ADD_THEN_HALVE ? "x += y, y /= 2" : "y /= 2, x += y",
               compiled ? "compiled" : "eager", RUNS, least, most);
    series_free(&series);
    return status;
}

static ivyc_status show_overlap(void) {
    struct overlap times;
    ivyc_status status = measure_overlap(&times);
    /* Full overlap would halve the time, and none would leave it alone. */
    if (status == IVYC_OK)
        printf("  two branches take %.3f ms apart and %.3f ms in one function: they %s\n",
               1e3 * times.apart, 1e3 * times.together,
               times.together < 0.75 * times.apart ? "overlap" : "do not overlap");
    return status;
}

static bool show_backend(const char *name) {
    printf("%s\n", name);
    bool fine = ivyc_set_backend(name) == IVYC_OK && show_sums(ADD_THEN_HALVE, false) == IVYC_OK &&
                show_sums(ADD_THEN_HALVE, true) == IVYC_OK &&
                show_sums(HALVE_THEN_ADD, false) == IVYC_OK &&
                show_sums(HALVE_THEN_ADD, true) == IVYC_OK && show_overlap() == IVYC_OK;
    if (!fine) fprintf(stderr, "ordering: %s\n", ivyc_last_error());
    return fine;
}

static void show_if_it_loads(const char *name, const char *path, void *user) {
    (void)path;
    bool *fine = user;
    if (ivyc_set_backend(name) == IVYC_OK)
        *fine &= show_backend(name);
    else
        printf("%s is left out: %s\n", name, ivyc_last_error());
}

int main(int argc, char **argv) {
    bool fine = true;
    for (int i = 1; i < argc; i++) fine &= show_backend(argv[i]);
    if (argc == 1 && ivyc_find_backends(show_if_it_loads, &fine) != IVYC_OK) {
        fprintf(stderr, "ordering: %s\n", ivyc_last_error());
        fine = false;
    }
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
