/* What each rank of test_ranks.sh runs. The argument is the backend of its tensors. */
#include <ivyc/ivyc.h>
#include <ivyc/mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define REFUSED(failed, status, text)                                                              \
    (ivyc_clear_error(),                                                                           \
     REQUIRE((failed) && ivyc_last_status() == (status) && strstr(ivyc_last_error(), text)))

static int rank, size, all_reduces;
static bool is_last;
static const char *backend;

static void require(bool holds, const char *condition, int line) {
    if (holds) return;
    (void)fprintf(stderr, "rank %d, line %d: %s: %s\n", rank, line, condition, ivyc_last_error());
    exit(1);
}

/* MPI's profiling interface lets a program stand in front of any call. */
__attribute__((visibility("default"))) int MPI_Allreduce(const void *sendbuf, void *recvbuf,
                                                         int count, MPI_Datatype datatype,
                                                         MPI_Op op, MPI_Comm comm) {
    all_reduces++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

/* first, first + 1, ... as a strided [3, 2], on a backend that need not be the thread's. */
static ivyc_tensor *from(double first, ivyc_dtype dtype) {
    ivyc_tensor *x = ivyc_cast(ivyc_arange(first, first + 5.5, 1, IVYC_FLOAT64), dtype);
    return ivyc_slice(ivyc_to_backend(ivyc_reshape(x, IVYC_INTS(3, 2)), backend), "::-1");
}

static bool same(const ivyc_tensor *a, const ivyc_tensor *b) {
    double left[6], right[6];
    bool alike = ivyc_to_host(a, left, sizeof left, IVYC_FLOAT64) == IVYC_OK &&
                 ivyc_to_host(b, right, sizeof right, IVYC_FLOAT64) == IVYC_OK &&
                 ivyc_dim(a, 0) == ivyc_dim(b, 0) && ivyc_get_dtype(a) == ivyc_get_dtype(b) &&
                 strcmp(ivyc_get_backend(a), ivyc_get_backend(b)) == 0;
    for (int i = 0; i < 6 && alike; i++) alike = left[i] == right[i];
    return alike;
}

static void broadcasts(void) {
    for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_UINT64; dtype++)
        REQUIRE(same(ivyc_mpi_broadcast(from(rank, dtype), 1, WORLD), from(1, dtype)));
    REQUIRE(ivyc_size(ivyc_mpi_broadcast(ivyc_zeros(IVYC_INTS(0, 3), IVYC_INT32), 0, WORLD)) == 0);
    ivyc_tensor *scalar = ivyc_mpi_broadcast(ivyc_scalar(rank + 0.1), 0, WORLD);
    REQUIRE(ivyc_item(scalar) == 0.1 && !*ivyc_get_backend(scalar));
}

static void collections(void) {
    ivyc_params *params = ivyc_params_new();
    ivyc_tensor *bytes = ivyc_params_add(params, "bytes", from(rank, IVYC_UINT8));
    ivyc_tensor *reals = ivyc_params_add(params, "reals", from(rank, IVYC_FLOAT64));
    REQUIRE(ivyc_mpi_broadcast_params(params, 1, WORLD) == IVYC_OK);
    REQUIRE(same(bytes, from(1, IVYC_UINT8)) && same(reals, from(1, IVYC_FLOAT64)));
    ivyc_tensor *odd = ivyc_params_add(params, is_last ? "a" : "b", from(rank, IVYC_INT32));
    REFUSED(ivyc_mpi_broadcast_params(params, 0, WORLD), IVYC_ERROR_SHAPE, "names");
    REFUSED(ivyc_mpi_broadcast_params(is_last ? NULL : params, 0, WORLD), IVYC_ERROR_ARGUMENT,
            "NULL");
    REQUIRE(same(odd, from(rank, IVYC_INT32)));
    ivyc_params_free(params);
}

static void reductions(void) {
    for (ivyc_dtype dtype = IVYC_BOOL; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *x = from(rank * 100, dtype), *sum = from(0, dtype);
        for (int other = 1; other < size; other++) sum = ivyc_add(sum, from(other * 100, dtype));
        REQUIRE(same(ivyc_mpi_all_reduce(x, IVYC_SUM, WORLD), sum));
        REQUIRE(same(ivyc_mpi_all_reduce(x, IVYC_MIN, WORLD), from(0, dtype)));
        REQUIRE(same(ivyc_mpi_all_reduce(x, IVYC_MAX, WORLD), from((size - 1) * 100, dtype)));
    }
    for (int holder = 0; holder < size; holder++) {
        ivyc_tensor *x = ivyc_scalar(rank == holder ? NAN : 1.0);
        REQUIRE(ivyc_item(ivyc_isnan(ivyc_mpi_all_reduce(x, IVYC_MIN, WORLD))) == 1);
        REQUIRE(ivyc_item(ivyc_isnan(ivyc_mpi_all_reduce(x, IVYC_MAX, WORLD))) == 1);
    }
}

static void averages(void) {
    for (ivyc_dtype second = IVYC_FLOAT32; second <= IVYC_FLOAT64; second++) {
        ivyc_tensor *xs[] = {from(rank, IVYC_FLOAT32), ivyc_zeros(IVYC_INTS(0), IVYC_FLOAT32),
                             from(2 * rank, second)};
        all_reduces = 0;
        REQUIRE(ivyc_mpi_average(xs, 3, xs, WORLD) == IVYC_OK);
        REQUIRE(same(xs[0], from((size - 1) / 2.0, IVYC_FLOAT32)) && ivyc_size(xs[1]) == 0);
        REQUIRE(same(xs[2], from(size - 1, second)));
#ifdef MESSAGE_BYTES
        REQUIRE(all_reduces == 1 + 12 * (int)ivyc_dtype_size(second) / MESSAGE_BYTES);
#else
        REQUIRE(all_reduces == 2);
#endif
    }
    REQUIRE(ivyc_mpi_average(NULL, 0, NULL, WORLD) == IVYC_OK);
}

static void disagreements(void) {
    ivyc_tensor *x = from(0, IVYC_FLOAT32), *pair[] = {x, x}, *means[] = {x, x};
    ivyc_tensor *reshaped = is_last ? ivyc_reshape(x, IVYC_INTS(2, 3)) : x;
    ivyc_tensor *retyped = is_last ? from(0, IVYC_INT32) : x;
    REFUSED(!ivyc_mpi_broadcast(reshaped, 0, WORLD), IVYC_ERROR_SHAPE, "ranks differ");
    REFUSED(!ivyc_mpi_broadcast(x, rank, WORLD), IVYC_ERROR_SHAPE, "ranks differ");
    REFUSED(!ivyc_mpi_all_reduce(retyped, IVYC_SUM, WORLD), IVYC_ERROR_SHAPE, "ranks differ");
    REFUSED(!ivyc_mpi_all_reduce(x, is_last ? IVYC_MIN : IVYC_SUM, WORLD), IVYC_ERROR_SHAPE,
            "ranks differ");
    REFUSED(is_last ? !ivyc_mpi_broadcast(x, 0, WORLD) : !ivyc_mpi_all_reduce(x, IVYC_SUM, WORLD),
            IVYC_ERROR_SHAPE, "ranks differ");
    REFUSED(ivyc_mpi_average(pair, 1 + is_last, means, WORLD), IVYC_ERROR_SHAPE, "ranks differ");
    REQUIRE(!means[0]);
}

static void failures_on_one_rank(void) {
    ivyc_tensor *x = from(0, IVYC_FLOAT32), *pair[] = {x, is_last ? from(0, IVYC_INT32) : x};
    REFUSED(!ivyc_mpi_all_reduce(is_last ? ivyc_matmul(x, x) : x, IVYC_SUM, WORLD),
            IVYC_ERROR_SHAPE, "matmul: ");
    REQUIRE(is_last == !strstr(ivyc_last_error(), "failed: matmul"));
    REFUSED(ivyc_mpi_average(pair, 2, pair, WORLD), IVYC_ERROR_DTYPE, "tensor 1 is int32");
    REQUIRE(pair[0] == x);
    REFUSED(ivyc_mpi_average(pair, 1, is_last ? NULL : pair, WORLD), IVYC_ERROR_ARGUMENT, "NULL");
    REFUSED(ivyc_mpi_average(pair, is_last ? -1 : 1, pair, WORLD), IVYC_ERROR_ARGUMENT, "is -1");
    REFUSED(!ivyc_mpi_broadcast(x, is_last ? size : 0, WORLD), IVYC_ERROR_ARGUMENT, "the root");
    REFUSED(!ivyc_mpi_all_reduce(x, IVYC_REPLACE, WORLD), IVYC_ERROR_ARGUMENT, "operation 3");
    REFUSED(!ivyc_mpi_all_reduce(from(0, IVYC_INT16), IVYC_SUM, WORLD), IVYC_ERROR_DTYPE, "cast");
    REFUSED(!ivyc_mpi_broadcast(x, 0, MPI_COMM_NULL), IVYC_ERROR_ARGUMENT, "MPI_COMM_NULL");
}

static ivyc_status sum_constant(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs;
    outputs[0] = ivyc_mpi_all_reduce(user, IVYC_SUM, WORLD);
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

static void tracing(void) {
    ivyc_tensor *constant = ivyc_constant(from(0, IVYC_FLOAT32)), *sum;
    ivyc_compiled *compiled = ivyc_compile_fn(sum_constant, constant, 0, 1);
    REFUSED(is_last ? ivyc_call(compiled, NULL, &sum) : sum_constant(NULL, &sum, constant),
            IVYC_ERROR_ARGUMENT, "cannot communicate");
    ivyc_compiled_free(compiled);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 && ivyc_set_backend("ref") == IVYC_OK);
    backend = argv[1];
    ivyc_scope scope = ivyc_scope_begin();
    REFUSED(!ivyc_mpi_broadcast(ivyc_scalar(1), 0, WORLD), IVYC_ERROR_ARGUMENT, "MPI_Init");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    is_last = rank == size - 1;

    disagreements();
    failures_on_one_rank();
    tracing();
    broadcasts();
    collections();
    reductions();
    averages();

    MPI_Finalize();
    REFUSED(!ivyc_mpi_broadcast(ivyc_scalar(1), 0, WORLD), IVYC_ERROR_ARGUMENT, "MPI_Finalize");
    ivyc_scope_end(scope);
    if (rank == 0) printf("%d ranks agree\n", size);
    return 0;
}
