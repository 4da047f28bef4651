/* OpenBLAS under many threads, and across a fork. This program defines some of its routines, to
 * count the threads inside them and to keep each there for a while. */
#include "tests/threads/team.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CROWD = 700, FORKS = 20, CHILD_SECONDS = 60 };

static void *openblas;
static atomic_int inside, most_inside;
static useconds_t lingering;

static void arrive(void) {
    int now = ++inside, most = most_inside;
    while (now > most && !atomic_compare_exchange_weak(&most_inside, &most, now)) continue;
    if (lingering) usleep(lingering);
}

#define WATCHED __attribute__((visibility("default")))
#define PASS_ON(routine, ...)                                                                      \
    (arrive(), ((__typeof__(&(routine)))dlsym(openblas, #routine))(__VA_ARGS__), inside--)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
WATCHED void cblas_dgemm(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE on_a,
                         enum CBLAS_TRANSPOSE on_b, blasint m, blasint n, blasint k, double alpha,
                         const double *a, blasint lda, const double *b, blasint ldb, double beta,
                         double *c, blasint ldc) {
    PASS_ON(cblas_dgemm, order, on_a, on_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

WATCHED void cblas_strsm(enum CBLAS_ORDER order, enum CBLAS_SIDE side, enum CBLAS_UPLO triangle,
                         enum CBLAS_TRANSPOSE on_a, enum CBLAS_DIAG diagonal, blasint m, blasint n,
                         float alpha, const float *a, blasint lda, float *b, blasint ldb) {
    PASS_ON(cblas_strsm, order, side, triangle, on_a, diagonal, m, n, alpha, a, lda, b, ldb);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

WATCHED void sgetrf_(blasint *m, blasint *n, float *a, blasint *lda, blasint *pivots,
                     blasint *info);
void sgetrf_(blasint *m, blasint *n, float *a, blasint *lda, blasint *pivots, blasint *info) {
    PASS_ON(sgetrf_, m, n, a, lda, pivots, info);
}

static void use_openblas(const char *threads) {
    setenv("IVYC_NUM_THREADS", threads, 1);
    ASSERT_OK(ivyc_set_backend("openblas"));
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.libs/libivyc_openblas.so", build_folder);
    ck_assert_ptr_nonnull(openblas = dlopen(path, RTLD_NOW));
}

/* OpenBLAS has buffers for this many callers, beside its own threads. */
static int callers_that_fit(void) {
    char *(*configuration)(void) = (char *(*)(void))dlsym(openblas, "openblas_get_config");
    const char *built_for = strstr(configuration(), "MAX_THREADS=");
    int threads = built_for ? (int)strtol(strchr(built_for, '=') + 1, NULL, 10) : 1;
    return (2 * threads > 50 ? 2 * threads : 50) - threads;
}

static ivyc_tensor *twice_identity(int64_t n) {
    double *values = calloc((size_t)(n * n), sizeof *values);
    for (int64_t i = 0; i < n; i++) values[i * n + i] = 2;
    ivyc_tensor *x = tensor_of(IVYC_FLOAT32, IVYC_INTS(n, n), values, n * n);
    free(values);
    return x;
}

/* float32 products may not go to BLAS. */
static ivyc_tensor *in_float64(ivyc_tensor *(*compute)(const ivyc_tensor *x),
                               const ivyc_tensor *x) {
    ivyc_tensor *wide = ivyc_cast(x, IVYC_FLOAT64), *y = compute(wide);
    ivyc_free(wide);
    return y;
}

static ivyc_tensor *times_itself(const ivyc_tensor *x) { return ivyc_matmul(x, x); }

static ivyc_tensor *attend_to_itself(const ivyc_tensor *x) {
    return ivyc_scaled_dot_product_attention(x, x, x, IVYC_NONE, NULL);
}

static ivyc_tensor *squared(const ivyc_tensor *x) { return in_float64(times_itself, x); }
static ivyc_tensor *attended(const ivyc_tensor *x) { return in_float64(attend_to_itself, x); }

/* On twice the identity, each row of the result adds up to `row_sum`. */
static const struct job {
    ivyc_tensor *(*compute)(const ivyc_tensor *x);
    int n;
    double row_sum;
    const char *threads;
} jobs[] = {
    {squared, 66, 4, "1"},     {ivyc_inv, 16, 0.5, "1"},
    {attended, 66, 2, "1"},    {squared, 128, 4, "2"}, /* which is shared with a worker */
    {ivyc_inv, 150, 0.5, "2"},
};

struct task {
    const struct job *job;
    const ivyc_tensor *x;
    pthread_barrier_t start;
    atomic_int rounds;
    atomic_bool stop;
};

static bool comes_out_right(const struct task *task) {
    if (ivyc_set_backend("openblas") != IVYC_OK) return false;
    ivyc_tensor *y = task->job->compute(task->x);
    bool right = fabs(total_of(y) / task->job->n - task->job->row_sum) < 1e-5;
    ivyc_free(y);
    return right;
}

static void *compute_once(void *shared) {
    struct task *task = shared;
    pthread_barrier_wait(&task->start);
    EXPECT(comes_out_right(task));
    return NULL;
}

LOOP_TEST(a_crowd_takes_turns_inside_openblas, 4) {
    use_openblas(jobs[row].threads);
    lingering = 20000;
    static pthread_t threads[CROWD];
    int count = SANITIZED || row == 3 ? CROWD / 4 : CROWD;
    struct task task = {.job = &jobs[row], .x = twice_identity(jobs[row].n)};
    EXPECT(pthread_barrier_init(&task.start, NULL, (unsigned)count) == 0);
    for (int i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, compute_once, &task) == 0);
    for (int i = 0; i < count; i++) EXPECT(pthread_join(threads[i], NULL) == 0);
    ck_assert_int_gt(most_inside, 1);
    ck_assert_int_le(most_inside, callers_that_fit());
}

static void *compute_until_stopped(void *shared) {
    struct task *task = shared;
    for (; !task->stop; task->rounds++) EXPECT(comes_out_right(task));
    return NULL;
}

LOOP_TEST(a_fork_waits_until_no_thread_is_inside_openblas, 2) {
    const struct job *job = &jobs[3 + row];
    use_openblas(job->threads);
    struct task task = {.job = job, .x = twice_identity(job->n)};
    pthread_t busy;
    EXPECT(pthread_create(&busy, NULL, compute_until_stopped, &task) == 0);
    for (int i = 0, status; i < FORKS; i++) {
        for (int seen = task.rounds; task.rounds == seen;) usleep(100);
        pid_t child = fork();
        if (child == 0) {
            alarm(CHILD_SECONDS);
            /* A sanitizer's own locks may be held in the child. */
            _exit(inside != 0 || !(SANITIZED || comes_out_right(&task)));
        }
        EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    task.stop = true;
    EXPECT(pthread_join(busy, NULL) == 0);
}
