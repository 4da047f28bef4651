/* How work is shared among a device's threads, counted and never timed. This program defines two
 * OpenCL functions. One makes every loop of a kernel count its turns, in memory that PoCL's kernels
 * share with the host. The other reads those counts after each launch. */
#define CL_TARGET_OPENCL_VERSION 120
#include "tests/compiler/helpers.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

SUITE_SWITCH("IVYC_STRICT=1");

#define INTERPOSED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(&function))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

/* The address is fixed, so that PoCL's cache knows the source again. */
#define TURNS_ADDRESS 0x200000000000
#define TEXT(macro) QUOTED(macro)
#define QUOTED(word) #word
enum { MOST_THREADS = 1 << 22 };
static unsigned *turns;

static struct work {
    int launches;
    size_t threads; /* of the widest launch */
    unsigned turns; /* of the busiest thread in any launch */
} work;

INTERPOSED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                                const char **texts, const size_t *lengths,
                                                cl_int *code) {
    static const char counting_loops[] = "\n#define TURN ((volatile __global uint *)" TEXT(
        TURNS_ADDRESS) ")[get_global_id(0)]++\n"
                       "#define for(...) for (__VA_ARGS__) if (TURN, 0) {} else\n"
                       "#define while(test) while (TURN, test)\n";
    if (count != 2) return REAL(clCreateProgramWithSource)(context, count, texts, lengths, code);
    return REAL(clCreateProgramWithSource)(
        context, 3, (const char *[]){texts[0], counting_loops, texts[1]}, NULL, code);
}

INTERPOSED cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                         const size_t *offset, const size_t *threads,
                                         const size_t *group, cl_uint count,
                                         const cl_event *earlier, cl_event *event) {
    ck_assert_uint_le(*threads, MOST_THREADS);
    cl_int code = REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, threads, group, count,
                                               earlier, event);
    REAL(clFinish)(queue);
    work.launches++;
    if (*threads > work.threads) work.threads = *threads;
    for (size_t i = 0; i < *threads; i++)
        if (turns[i] > work.turns) work.turns = turns[i];
    memset(turns, 0, *threads * sizeof *turns);
    return code;
}

/* Kernels that count must stay out of the cache that other tests use. */
static void start_counting(void) {
    turns = mmap((void *)TURNS_ADDRESS, MOST_THREADS * sizeof *turns, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    ck_assert(turns == (void *)TURNS_ADDRESS);
    setenv("IVYC_CACHE_DIR", scratch_path("kernels"), 1);
    ASSERT_OK(ivyc_set_backend(test_backend = "opencl"));
}

/* Inputs are made on ref, so that no kernel is built for that. */
static ivyc_tensor *uploaded(ivyc_ints shape, double high, ivyc_dtype dtype) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *x = ivyc_cast(random_tensor(shape, 0, high, IVYC_FLOAT64), dtype);
    ASSERT_OK(ivyc_set_backend("opencl"));
    return ivyc_to_backend(x, "opencl");
}

static ivyc_tensor *pooled_sum(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_max_pool(xs[0], IVYC_INTS(3), IVYC_POOL(.strides = IVYC_INTS(2))),
                           IVYC_ALL_AXES, false);
}

enum operation {
    ADD,
    SUM,
    SOFTMAX,
    LAYER_NORM,
    RMS_NORM,
    GROUP_NORM,
    ATTENTION,
    POOL_GRADIENT,
    CUMSUM,
    CUMPROD,
    TOP_K,
    SCATTER_TO_ONE_CELL,
    SCATTER_WIDELY,
    TRIDIAGONAL
};

/* Each is given its hardest shape: one line, one row or one query. */
static struct work work_of(enum operation operation, int64_t n) {
    ivyc_dtype dtype = operation == CUMSUM ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ivyc_tensor *x = uploaded(IVYC_INTS(n), 2, dtype), *y = NULL,
                *column = ivyc_reshape(x, IVYC_INTS(1, n, 1)),
                *cells =
                    uploaded(IVYC_INTS(n), operation == SCATTER_WIDELY ? (double)n : 1, IVYC_INT64),
                *one = uploaded(IVYC_INTS(1, 1, 1), 1, dtype);
    work = (struct work){0};
    switch (operation) {
    case ADD: y = ivyc_add(x, x); break;
    case SUM: y = ivyc_reduce_sum(x, IVYC_ALL_AXES, false); break;
    case SOFTMAX: y = ivyc_softmax(x, 0); break;
    case LAYER_NORM: y = ivyc_layer_norm(x, IVYC_INTS(0), x, x, 1e-5); break;
    case RMS_NORM: y = ivyc_rms_norm(x, IVYC_INTS(0), x, 1e-5); break;
    case GROUP_NORM:
        y = ivyc_group_norm(column, 1, ivyc_slice(x, ":1"), ivyc_slice(x, ":1"), 1e-5);
        break;
    case ATTENTION:
        y = ivyc_scaled_dot_product_attention(one, column, column, IVYC_NONE, NULL);
        break;
    case POOL_GRADIENT:
        ASSERT_OK(ivyc_execute_with_gradients(pooled_sum, NULL, &column, 1, NULL, &y));
        break;
    case CUMSUM: y = ivyc_cumsum(x, 0); break;
    case CUMPROD: y = ivyc_cumprod(x, 0); break;
    case TOP_K: ASSERT_OK(ivyc_top_k(x, 50, 0, &y, NULL)); break;
    case SCATTER_TO_ONE_CELL:
    case SCATTER_WIDELY: y = ivyc_scatter_flat(cells, x, n, IVYC_SUM); break;
    case TRIDIAGONAL: y = ivyc_solve_tridiagonal(x, ivyc_add(x, ivyc_scalar(5)), x, x);
    }
    ASSERT_FINE(y ? NULL : ivyc_last_error());
    return work;
}

enum { SMALL_POWER = 13, LARGE_POWER = 17 };

/* Whether the threads grew with n, and so no thread's work had to. A thread may still get twice as
 * much, since sizes are rounded to powers of two. */
static bool is_parallel(struct work small, struct work large) {
    return large.threads >= (1 << LARGE_POWER) / 64 && large.turns <= 2 * small.turns;
}

/* A line that is shared among groups takes two launches, and uploading a scalar takes one. */
static int most_launches(enum operation operation) {
    switch (operation) {
    case ADD: return 1;
    case SUM:
    case SOFTMAX: return 2;
    case LAYER_NORM:
    case RMS_NORM:
    case GROUP_NORM: return 3;
    case ATTENTION: return 4;
    case SCATTER_TO_ONE_CELL:
    case SCATTER_WIDELY: return 2 * LARGE_POWER;
    case POOL_GRADIENT: return 6; /* with the pooling, the sum and its cotangent */
    default: return LARGE_POWER / 3;
    }
}

LOOP_TEST(no_thread_does_more_as_the_problem_grows, TRIDIAGONAL) {
    start_counting();
    struct work small = work_of(row, 1 << SMALL_POWER), large = work_of(row, 1 << LARGE_POWER);
    ck_assert_int_gt(small.turns, 0);
    /* A card is full with this many threads, and past that each takes a longer share. */
    enum { FULL_CARD = 1 << 16 };
    if (large.threads >= FULL_CARD)
        small.turns = (unsigned)fmax(
            small.turns, small.turns * (double)(small.threads << (LARGE_POWER - SMALL_POWER)) /
                             (double)large.threads);
    ck_assert_msg(is_parallel(small, large), "%zu threads took %u turns, and then %zu took %u",
                  small.threads, small.turns, large.threads, large.turns);
    ck_assert_int_le(large.launches, most_launches(row));
    if (row == ADD) ck_assert_uint_eq(large.threads, (1 << LARGE_POWER) / 4);
}

/* Elimination along one line is serial, so this shows that the counts would catch such a kernel. */
TEST(a_serial_kernel_is_seen) {
    start_counting();
    struct work small = work_of(TRIDIAGONAL, 1 << SMALL_POWER);
    ck_assert_uint_gt(work_of(TRIDIAGONAL, 1 << LARGE_POWER).turns, 15UL * small.turns);
}

/* A state of 3 is turned by a matrix of its own, and is driven by an input. */
CALLBACK(advance) {
    out[0] = ivyc_tanh(ivyc_add(ivyc_matmul(in[1], in[0]), in[2]));
    out[1] = in[1];
    out[2] = ivyc_reduce_sum(ivyc_square(out[0]), IVYC_ALL_AXES, false);
}

CALLBACK(roll_out) { ASSERT_OK(ivyc_scan(IVYC_FUNCTION(advance, NULL, 3, 3), in, 2, out, NULL)); }

CALLBACK(roll_all_out) {
    ASSERT_OK(ivyc_vmap(IVYC_FUNCTION(roll_out, NULL, 3, 3), in, IVYC_INTS(0, 1, 2), out));
}

LOOP_TEST(a_batch_of_small_loops_is_one_kernel_with_a_thread_for_each, 2) {
    enum { STEPS = 40 };
    int64_t batch = row ? 4096 : 256;
    start_counting();
    ivyc_tensor *in[] = {uploaded(IVYC_INTS(batch, 3), 1, IVYC_FLOAT32),
                         uploaded(IVYC_INTS(batch, 3, 3), 0.3, IVYC_FLOAT32),
                         uploaded(IVYC_INTS(batch, STEPS, 3), 1, IVYC_FLOAT32)},
                *out[3], *wanted[3];
    ivyc_compiled *compiled = ivyc_compile_fn(roll_all_out, NULL, 3, 3);
    ASSERT_OK(ivyc_call(compiled, in, out));
    work = (struct work){0};
    ASSERT_OK(ivyc_call(compiled, in, out));
    ck_assert_int_le(work.launches, 3); /* the loop, and copies of its results */
    ck_assert_uint_ge(work.turns, STEPS);
    ck_assert_uint_le(work.turns, STEPS + 1);
    for (int i = 0; i < 3; i++) in[i] = ivyc_to_backend(in[i], "ref");
    ASSERT_OK(roll_all_out(in, wanted, NULL));
    double *values = values_of(wanted[2]);
    ASSERT_ARRAY(out[2], 1e-5, values, batch * STEPS);
    free(values);
    ivyc_compiled_free(compiled);
}

CALLBACK(lengthen) { out[0] = ivyc_add(in[0], ivyc_scalar(0.5)); }

static ivyc_status is_short_of(ivyc_tensor *const *in, ivyc_tensor **out, void *limit) {
    out[0] = ivyc_less(ivyc_reduce_sum(in[0], IVYC_ALL_AXES, false), limit);
    return IVYC_OK;
}

CALLBACK(grow) {
    ASSERT_OK(ivyc_while_loop(IVYC_FUNCTION(is_short_of, in[1], 1, 1),
                              IVYC_FUNCTION(lengthen, NULL, 1, 1), in, 1000, out));
}

TEST(a_while_loop_is_one_kernel_though_its_limit_is_a_scalar) {
    start_counting();
    ivyc_tensor *x = VECTOR(0, 0), *y;
    ivyc_compiled *compiled = ivyc_compile_fn(grow, NULL, 2, 1);
    for (int limit = 100; limit <= 300; limit += 100) {
        work = (struct work){0};
        ASSERT_OK(ivyc_call(compiled, (ivyc_tensor *[]){x, ivyc_scalar(limit)}, &y));
        ck_assert_int_lt(work.launches, 10);
        ASSERT_VALUES(y, limit / 2.0, limit / 2.0);
    }
    ivyc_compiled_free(compiled);
}
