/* From its third call on, a compiled function on one thread neither allocates nor calls the system.
 * A sanitizer's build reuses no memory, so there only the values are checked. */
#include "bench/workloads/control.h"
#include "tests/compiler/graphs.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARRAYS = 5, MOST_BYTES = 1 << 20, TICKS = 3 };

static long allocations;

#if !SANITIZED
/* These stand in front of libc's for the whole process, so they also see OpenBLAS's calls. */
#define COUNTED(type, name, parameters, arguments)                                                 \
    type __libc_##name parameters;                                                                 \
    __attribute__((visibility("default"))) type name parameters {                                  \
        allocations++;                                                                             \
        return __libc_##name arguments;                                                            \
    }
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *block, size_t size), (block, size))
void *__libc_memalign(size_t alignment, size_t size);

__attribute__((visibility("default"))) int posix_memalign(void **block, size_t alignment,
                                                          size_t size) {
    allocations++;
    return (*block = __libc_memalign(alignment, size)) == NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#endif

struct controller {
    ivyc_compiled *fn;
    int num_inputs, num_outputs;
    struct shape shapes[MOST_ARRAYS];
    double *sensors, *commands;
};

/* Takes its inputs from C arrays, and copies its outputs to one. */
static bool tick(const struct controller *controller) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *in[MOST_ARRAYS], *out[MOST_ARRAYS];
    for (int i = 0; i < controller->num_inputs; i++) {
        size_t bytes = sizeof(double);
        for (int axis = 0; axis < controller->shapes[i].rank; axis++)
            bytes *= (size_t)controller->shapes[i].lengths[axis];
        in[i] =
            ivyc_array(controller->sensors, bytes, ints_of(&controller->shapes[i]), IVYC_FLOAT64);
    }
    bool done = ivyc_call(controller->fn, in, out) == IVYC_OK;
    for (int i = 0; i < controller->num_outputs && done; i++)
        done = ivyc_to_host(out[i], controller->commands,
                            (size_t)ivyc_size(out[i]) * sizeof(double), IVYC_FLOAT64) == IVYC_OK;
    ivyc_scope_end(scope);
    return done;
}

/* The kernel kills the child at any system call but read, write and exit. */
static int status_of_quiet_ticks(const struct controller *controller) {
    pid_t child = fork();
    if (child == 0) {
        bool done = true;
        for (int i = 0; i < 2 && done; i++) done = tick(controller);
        long before = allocations;
        if (!SANITIZED) (void)prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
        for (int i = 0; i < TICKS && done; i++) done = tick(controller);
        syscall(SANITIZED ? SYS_exit_group : SYS_exit, !done ? 1 : allocations > before ? 2 : 0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

static void assert_real_time(struct controller *controller) {
    controller->sensors = malloc(MOST_BYTES);
    controller->commands = malloc(MOST_BYTES);
    ck_assert(controller->sensors && controller->commands);
    for (size_t i = 0; i < MOST_BYTES / sizeof(double); i++)
        controller->sensors[i] = random_real(-0.3, 0.3);
    int status = status_of_quiet_ticks(controller);
    ck_assert_msg(WIFEXITED(status), "it made a system call");
    ck_assert_msg(WEXITSTATUS(status) == 0,
                  WEXITSTATUS(status) == 1 ? "a call failed" : "it allocated");
    ivyc_compiled_free(controller->fn);
    free(controller->sensors);
    free(controller->commands);
}

static void use_one_thread(void) {
    setenv("IVYC_NUM_THREADS", "1", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    ASSERT_OK(ivyc_set_backend("openblas"));
}

/* These are large enough for LAPACK, and for the copies that change their layout. */
static ivyc_status factorise(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_solve(in[0], in[1]);
    return ivyc_qr(in[0], &out[1], &out[2]);
}

static const struct {
    ivyc_fn fn;
    int num_inputs, num_outputs;
    struct shape shapes[MOST_ARRAYS];
} workloads[] = {
    {mppi, 1, 1, {{{64, 50, 4}, 3}}},
    {riccati, 4, 2, {{{50, 13, 13}, 3}, {{50, 13, 4}, 3}, {{51, 13}, 2}, {{50, 4}, 2}}},
    {mppi_drawn, 1, 2, {{{64, 50, 4}, 3}}},
    {linearise, 2, 2, {{{1, 13}, 2}, {{1, 4}, 2}}},
    {arm, 1, 2, {{{1, ARM_JOINTS}, 2}}},
    {factorise, 2, 3, {{{70, 70}, 2}, {{70}, 1}}},
    {wave, 3, 1, {{{128, 128}, 2}, {{128, 128}, 2}, {{150}, 1}}},
};

LONG_TEST(a_tick_of_a_control_workload_is_quiet, COUNT(workloads), row > 1) {
    use_one_thread();
    struct controller controller = {.num_inputs = workloads[row].num_inputs,
                                    .num_outputs = workloads[row].num_outputs};
    controller.fn =
        ivyc_compile_fn(workloads[row].fn, NULL, controller.num_inputs, controller.num_outputs);
    for (int i = 0; i < controller.num_inputs; i++) controller.shapes[i] = workloads[row].shapes[i];
    assert_real_time(&controller);
}

static ivyc_status play_graph(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct graph g = *(const struct graph *)user;
    play(&g, IVYC_LIST(in[0], in[1], in[2], ivyc_scalar(1.5)), out);
    return IVYC_OK;
}

static int num_seeds(void) {
    const char *text = getenv("GRAPH_SEEDS");
    return text ? (int)strtol(text, NULL, 10) : 6;
}

LONG_TEST(a_tick_of_a_random_program_is_quiet, num_seeds(), row > 1) {
    static const struct shape shapes[] = {
        {{5, 7}, 2}, {{131, 67}, 2}, {{3}, 1}, {{23, 19, 26}, 3}, {{9, 4, 13}, 3}};
    use_one_thread();
    const struct shape *shape = &shapes[row % COUNT(shapes)];
    struct graph g = {.family = row % COUNT(shapes) % 2 ? STENCIL : SMALL,
                      .calls = true,
                      .state = (uint64_t)row << 16};
    ivyc_scope scope = ivyc_scope_begin();
    for (int i = 0; i < VARIABLES; i++)
        g.variables[i] = ivyc_variable(random_tensor(ints_of(shape), -1, 1, IVYC_FLOAT64));
    ivyc_scope_end(scope);
    struct controller controller = {ivyc_compile_fn(play_graph, &g, INPUTS - 1, OUTPUTS),
                                    INPUTS - 1,
                                    OUTPUTS,
                                    {*shape, *shape, *shape},
                                    NULL,
                                    NULL};
    assert_real_time(&controller);
    for (int i = 0; i < VARIABLES; i++) ivyc_free(g.variables[i]);
}
