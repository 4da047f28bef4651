/* A trace compiled for one backend: steps that run kernels and slots on a set of buffers. */
#ifndef CORE_PROGRAM_H
#define CORE_PROGRAM_H

#include "core/graph/body.h"
#include "include/private/kernel.h"

enum task_kind {
    TASK_KERNEL,
    /* Only as a draft: a formula or a product, which takes whole operands as a call does. It
     * becomes a kernel. */
    TASK_GENERATED,
    TASK_CHECKED,   /* the kernel of a formula that may refuse a matrix */
    TASK_SLOT,      /* a library call */
    TASK_DRAW,      /* reads and moves the random stream */
    TASK_FIT_SCALAR /* gives a scalar an integer type, which it must fit */
};

/* One run of a kernel, or one call. */
struct task {
    enum task_kind kind;
    int kernel;
    ivyc_ints loops; /* the lengths of a kernel's loops before any were merged, for profiles */
    struct op op;
    /* A kernel's buffers and their offsets in bytes; or a call's inputs and then outputs, whose
     * views lack only their `buffer`. */
    int num_operands, num_inputs;
    int *buffers;
    int64_t *offsets;
    ivyc_view *views;
    /* At time t of its step the task has run axis 0 up to t + lead. A thread that starts at time t
     * must run it from t + lag, to supply the tasks after it. */
    int64_t rows, lead, lag;
};

/* A buffer that only one step uses. At time t it holds `rows` rows, from row t + first. */
struct window {
    int buffer;
    int64_t first, rows, kept_rows; /* the last are still needed in the next tile */
    size_t row_bytes, start;        /* where it lies in a thread's scratch memory */
};

/* Tasks that advance together along their axis 0, a tile at a time, so that what passes between
 * them stays in the cache. Threads take equal stretches of time. */
struct step {
    struct task *tasks;
    struct window *windows;
    int num_tasks, num_windows;
    int64_t start, end, tile, warm_up;
    int threads;
    int scratch; /* the buffer that holds each thread's windows, or -1 */
    size_t thread_bytes;
    int first_born, first_dead; /* lists of the buffers to allocate before it and release after */
};

enum { STACK_BYTES = 16 << 10, STACK_ALIGNMENT = 64 }; /* for a run's temporaries on the host */

struct buffer {
    size_t bytes;
    ivyc_tensor *constant;           /* its elements, or NULL if each call provides them */
    struct shared_copy *shared_copy; /* the owner of that handle, or NULL if the program is */
    int next_born, next_dead;
    int heir; /* of an input: the output that takes its memory if it is given up, or -1 */
    bool written, temporary; /* the latter if it has died by the end of a call */
    bool is_laid_out;        /* a temporary that lies in the workspace, or in the stack */
    size_t start;            /* within that */
};

/* On a device, scalars and the random stream are dealt with on the host before any step. */
struct prologue {
    struct prologue *next;
    const struct node *node;
    int buffer; /* that its result serves as, or -1 */
};

/* A part of a variable that a step overwrites while the run may yet fail. */
struct undo {
    struct undo *next, *previous; /* in the order of their steps */
    int step, buffer;
    /* These lack only their `buffer`. The copies lie in the program's buffer for them. */
    ivyc_view part, copy;
    /* If indices select what is overwritten: the task that does it, and a copy of its indices. The
     * part is then the whole variable. */
    const struct task *scatter;
    ivyc_view indices;
};

/* A variable's buffers: the one that is read from it, and the one that it ends with. Each is -1 if
 * there is none. They are the same if it changes in place. */
struct variable_buffers {
    int first, last;
};

struct program {
    struct arena arena;
    /* If the trace has loops, branches or external calls, the head runs them first. It takes the
     * inputs and the variables. The rest of the trace then has its outputs as more inputs. */
    const struct body *head;
    struct body_programs *bodies; /* for all that the head runs; NULL in one of those programs */
    const struct trace *trace;    /* the callback's or the body's, or `expanded` */
    struct trace expanded;
    struct backend *backend;
    const struct backend *device; /* the same, or NULL on the host */
    const struct kernel_compiler *compiler;
    struct kernel_library library;
    /* If the body is a pass of a loop and is one formula: that, which is kernel 0, and by buffer
     * the distance between the points that it loads. The program then has no steps. */
    const struct formula *repeated;
    int64_t *point_strides;
    struct step *steps;
    struct buffer *buffers;
    int num_steps, num_buffers;
    int *inputs, *outputs; /* their buffers; -1 for an input that is not read */
    struct variable_buffers *variables;
    struct undo *undos;
    int undo_buffer;
    struct prologue *prologue;
    int workspace;               /* on a device, the buffer that holds all temporaries */
    size_t host_workspace_bytes; /* or 0, if those that are laid out lie in the stack */
    bool portable;   /* it is for export: one thread, no tiles, and no call that a kernel can do */
    bool only_views; /* the trace computes no tensor, so replaying it is the fastest plan */
    char reason[REASON_BYTES]; /* why the trace must be replayed instead, or "" */
};

/* Fills a zeroed program from a simplified trace and the inputs of a call that matches it, or gives
 * it a reason. False only when memory is out. It must be freed either way. */
bool program_build(struct program *program, const struct trace *trace, ivyc_tensor *const *inputs,
                   bool is_fast);
bool program_build_for_body(struct program *program, const struct body *body, bool is_fast);

/* The same for export, from a trace with no fused primitive. It plans no other body, and compiles
 * nothing. `body` is the one that the trace comes from, or NULL. The kernels lie in `arena`, which
 * must be freed either way. False if the program has a reason, too. */
bool program_plan_portable(struct program *program, const struct trace *trace,
                           const struct body *body, ivyc_tensor *const *inputs, struct arena *arena,
                           struct kernel **kernels);

void program_free(struct program *program);

/* Whether the trace is on one backend, which makes kernels. If not, a program would only replay. */
bool has_kernels(const struct trace *trace);

/* Whether to replay the trace, and not to run the program. */
static inline bool program_replays(const struct program *program) {
    return program->reason[0] || program->only_views;
}

/* For a thread that is neither tracing nor taking a gradient. It may overwrite an expendable input.
 */
ivyc_status program_run(const struct program *program, ivyc_tensor *const *inputs,
                        ivyc_tensor **outputs);

/* For a program that has a repeated formula. Gives the steps that it took, or -1 on failure. */
int64_t run_repeated(const struct program *program, const struct stretch *stretch);

#endif
