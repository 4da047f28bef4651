/* Solves ten small optimisations in four ways, which all give the same angle. */
#include "examples/minimise_model.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROBLEMS = 10 };

static bool compiled = true;

/* Errors are kept for each thread, so a worker hands its own back with the result. */
struct answer {
    double angle;
    char error[256];
};

static void *solve_one(void *result) {
    struct answer *answer = result;
    struct search search;
    bool solved = search_init(&search, 1, compiled) == IVYC_OK &&
                  search_solve(&search, SEARCH_START, &answer->angle) == IVYC_OK;
    snprintf(answer->error, sizeof answer->error, "%s", solved ? "" : ivyc_last_error());
    search_free(&search);
    return NULL;
}

static ivyc_status collect(const struct answer *answers, double *angles) {
    for (int i = 0; i < PROBLEMS; i++) {
        if (*answers[i].error) return ivyc_fail(IVYC_ERROR_BACKEND, "%s", answers[i].error);
        angles[i] = answers[i].angle;
    }
    return IVYC_OK;
}

static ivyc_status in_turn(double *angles) {
    struct search search;
    ivyc_status status = search_init(&search, 1, compiled);
    for (int i = 0; i < PROBLEMS && status == IVYC_OK; i++)
        status = search_solve(&search, SEARCH_START, &angles[i]);
    search_free(&search);
    return status;
}

static ivyc_status in_threads(double *angles) {
    pthread_t threads[PROBLEMS];
    struct answer answers[PROBLEMS];
    int started = 0;
    while (started < PROBLEMS &&
           pthread_create(&threads[started], NULL, solve_one, &answers[started]) == 0)
        started++;
    for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
    if (started < PROBLEMS) return ivyc_fail(IVYC_ERROR_MEMORY, "cannot start a thread");
    return collect(answers, angles);
}

static ivyc_status in_processes(double *angles) {
    size_t bytes = PROBLEMS * sizeof(struct answer);
    struct answer *answers =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answers == MAP_FAILED) return ivyc_fail(IVYC_ERROR_MEMORY, "cannot share memory");
    pid_t children[PROBLEMS];
    for (int i = 0; i < PROBLEMS; i++) {
        answers[i] = (struct answer){.error = "a child did not start, or did not finish"};
        children[i] = fork();
        if (children[i] == 0) {
            solve_one(&answers[i]);
            _exit(EXIT_SUCCESS);
        }
    }
    for (int i = 0; i < PROBLEMS; i++)
        if (children[i] > 0) waitpid(children[i], NULL, 0);
    ivyc_status status = collect(answers, angles);
    munmap(answers, bytes);
    return status;
}

static ivyc_status in_one_function(double *angles) {
    struct search search;
    ivyc_status status = search_init(&search, PROBLEMS, compiled);
    if (status == IVYC_OK) status = search_solve(&search, SEARCH_START, angles);
    search_free(&search);
    return status;
}

static bool show(const char *way, ivyc_status (*solve)(double *angles)) {
    double angles[PROBLEMS] = {0};
    if (solve(angles) != IVYC_OK) {
        fprintf(stderr, "minimise: %s: %s\n", way, ivyc_last_error());
        return false;
    }
    printf("%-16s", way);
    for (int i = 0; i < PROBLEMS; i++) printf(" %.3f", angles[i]);
    putchar('\n');
    return true;
}

static bool show_forked(void) {
    ivyc_tensor *probe = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT32);
    bool on_cpu = !probe || strcmp(ivyc_get_device(probe), "cpu") == 0;
    ivyc_free(probe);
    if (on_cpu) return show("in processes", in_processes);
    puts("in processes     left out: a forked child cannot use a GPU that its parent opened");
    return true;
}

int main(int argc, char **argv) {
    compiled = argc == 1;
    if (!compiled && (argc > 2 || strcmp(argv[1], "--eager") != 0)) {
        fputs("Usage: minimise [--eager]\n", stderr);
        return 2;
    }
    bool fine = show("in turn", in_turn) && show("in threads", in_threads) && show_forked() &&
                show("in one function", in_one_function);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
