#include "bench/direct.h"

#include "backends/openblas/linalg/lapack.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST, SECOND, FACTOR, LEFT, RIGHT, VALUES, WORK, MATRICES = WORK + 8 };

static float *memory;
static blasint n, *integers, work_length, integers_length, info;
static void (*routine)(void);

static float *matrix(int place) { return memory + (size_t)place * (size_t)n * (size_t)n; }

static float *copy_of(int from, int to) {
    return memcpy(matrix(to), matrix(from), (size_t)n * (size_t)n * sizeof *memory);
}

static void matmul(void) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, matrix(FIRST), n,
                matrix(SECOND), n, 0, matrix(FACTOR), n);
}

static void svd(void) {
    sgesdd_("S", &n, &n, copy_of(FIRST, FACTOR), &n, matrix(VALUES), matrix(LEFT), &n,
            matrix(RIGHT), &n, matrix(WORK), &work_length, integers, &info, 1);
}

static void eigh(void) {
    ssyevd_("V", "L", &n, copy_of(FIRST, FACTOR), &n, matrix(VALUES), matrix(WORK), &work_length,
            integers, &integers_length, &info, 1, 1);
}

static void qr(void) {
    sgeqrf_(&n, &n, copy_of(FIRST, FACTOR), &n, matrix(VALUES), matrix(WORK), &work_length, &info);
    sorgqr_(&n, &n, &n, copy_of(FACTOR, LEFT), &n, matrix(VALUES), matrix(WORK), &work_length,
            &info);
}

static void cholesky(void) { spotrf_("U", &n, copy_of(FIRST, FACTOR), &n, &info, 1); }

static void solve(void) {
    sgetrf_(&n, &n, copy_of(FIRST, FACTOR), &n, integers, &info);
    sgetrs_("T", &n, &n, matrix(FACTOR), &n, integers, copy_of(SECOND, LEFT), &n, &info, 1);
}

ivyc_status direct_prepare(const char *function, const struct arguments *arguments) {
    static const struct {
        const char *name;
        void (*routine)(void);
    } routines[] = {{"matmul", matmul}, {"svd", svd},           {"eigh", eigh},
                    {"qr", qr},         {"cholesky", cholesky}, {"solve", solve}};
    routine = NULL;
    for (size_t i = 0; i < sizeof routines / sizeof *routines; i++)
        if (strcmp(routines[i].name, function) == 0) routine = routines[i].routine;
    if (!routine) return ivyc_fail(IVYC_ERROR_ARGUMENT, "%s has no direct form", function);
    n = (blasint)ivyc_dim(arguments->tensors[0], 0);
    work_length = (MATRICES - WORK) * n * n;
    integers_length = 8 * n;
    free(memory);
    free(integers);
    memory = calloc((size_t)MATRICES * (size_t)n * (size_t)n, sizeof *memory);
    integers = calloc((size_t)integers_length, sizeof *integers);
    ivyc_status status =
        memory && integers ? IVYC_OK : ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    for (int i = 0; i < arguments->num_tensors && status == IVYC_OK; i++)
        status = ivyc_to_host(arguments->tensors[i], matrix(i),
                              (size_t)n * (size_t)n * sizeof *memory, IVYC_FLOAT32);
    return status;
}

ivyc_status direct_call(void) {
    routine();
    return info == 0 ? IVYC_OK : ivyc_fail(IVYC_ERROR_ARGUMENT, "LAPACK gave %d", (int)info);
}
