/* Tracing: running a callback on tensors that have no values, to learn what it computes. */
#ifndef CORE_TRACE_H
#define CORE_TRACE_H

#include "core/graph/graph.h"

/* The inputs of one call. The index covers them all. */
struct input_list {
    ivyc_tensor *const *list;
    struct id_index index;
    bool is_fast; /* as ivyc_compiled_set_fast_math says */
};

/* What an input of a loop's body is at each step. Any other input counts as shared. */
enum role {
    SHARED,
    SLICED,          /* the step's entry of axis 0 */
    CARRIED_FORWARD, /* what the step before gave */
    CARRIED_BACKWARD /* what the step after gave, as a cotangent is */
};

static inline bool is_carried(enum role role) { return role >= CARRIED_FORWARD; }

struct traced_input {
    int value;   /* its place in the graph */
    int same_as; /* the first input that was the same tensor, which may be itself */
    bool is_variable;
    bool is_given_up; /* of a body: it is expendable in most runs, as a carried value is */
    enum role role;
};

/* A variable that the callback used. It is read when a call starts and written when it ends. */
struct traced_variable {
    ivyc_tensor *variable; /* held by the trace if `outside`; else valid only while tracing */
    ivyc_tensor *stand_in; /* what the callback got for it as an input; only while tracing */
    int input;             /* the input that it came as, or -1 */
    bool outside;          /* whether the callback reached it other than through its inputs */
    int first, last;       /* its value at the start and at the end */
};

/* Sets *whole if a fused primitive is to be recorded as one node, and not as its composed form.
 * False on failure. */
typedef bool fused_chooser(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                           ivyc_tensor *const *outputs, int num_outputs, bool *whole);

/* A value that no node makes is an input, a variable's first value, or a constant with storage. */
struct trace {
    struct graph graph;
    /* NULL for the trace of a callback, which keeps fused primitives whole. The compiler sets it
     * for the trace that it turns into kernels, which is never replayed or differentiated. */
    fused_chooser *choose;
    /* The thread's settings when the trace began. They are part of a plan's key. */
    const struct backend *chosen_backend;
    ivyc_dtype default_float;
    bool is_fast;        /* the function's setting, likewise */
    bool holds_gradient; /* the callback took one */
    bool is_kept;        /* for later calls, so that its constants are fixed for ever */
    bool may_not_run;    /* so nothing that could fail is worked out ahead of time */
    struct traced_input *inputs;
    int *outputs;
    int num_inputs, num_outputs, input_capacity, output_capacity;
    struct traced_variable *variables;
    int num_variables, variable_capacity;
    /* Only while tracing: what it hides. */
    struct trace *outer;
    struct tape *outer_tape;
    /* A transform's callback may use any outside tensor. Each becomes one more input, and is
     * listed here while tracing. */
    bool captures;
    ivyc_tensor **captured;
    int num_captured, captured_capacity;
    /* Only while tracing: the variables as they were first met, by which an entry is found. */
    ivyc_tensor **met;
    int met_capacity;
    struct id_index met_index;
    /* Only while tracing: the first failure that the callback may not ignore, or IVYC_OK. */
    struct {
        ivyc_status status;
        const char *attempt;
        char *message;
    } spoiled;
};

/* Calls f as a callback, and checks that it gave every output and did not spoil the running trace.
 * The running call owns the outputs. `name` stands for f in messages. */
ivyc_status run_function(ivyc_function f, const char *name, ivyc_tensor *const *inputs,
                         ivyc_tensor **outputs);

/* Around recording into a zeroed trace. Outer gradients and traces see none of it. */
void trace_begin(struct trace *trace);
void trace_end(struct trace *trace);

/* Add an input like the model, or an output, to the running trace. */
ivyc_tensor *trace_input(const ivyc_tensor *model, enum role role);
bool trace_output(const ivyc_tensor *x);

/* The same for a value that a trace has already. */
bool list_as_input(struct trace *trace, int value, enum role role);
bool list_as_output(struct trace *trace, int value);

/* Fills a zeroed trace by calling fn on stand-ins for the inputs. Free it even on failure. */
ivyc_status trace_function(struct trace *trace, ivyc_fn fn, void *user,
                           const struct input_list *inputs, int num_outputs);
void trace_free(struct trace *trace);

/* Makes the running trace fail with the last error, whatever its callback returns. `attempt` is
 * what the callback failed to do. */
void spoil_trace(ivyc_status status, const char *attempt);

/* Every call that hands values to C passes its status through this. A read that fails inside a
 * trace fails the whole trace, whatever the callback returns: it may have gone on to branch on a
 * value that it never got, and the plan would keep that branch for ever. */
ivyc_status note_read(ivyc_status status);

/* Whether tracing again with these inputs would give the same graph. */
bool trace_matches(const struct trace *trace, const struct input_list *inputs);

/* The variable that an entry means in a call with these inputs. */
static inline ivyc_tensor *variable_in_call(const struct traced_variable *entry,
                                            ivyc_tensor *const *inputs) {
    return entry->input >= 0 ? inputs[entry->input] : entry->variable;
}

/* Whether a gradient can flow through x on a tape that the running trace hides. */
bool is_tracked_outside(const ivyc_tensor *x);

/* Adds a primitive to the running trace. */
bool trace_record(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                  ivyc_tensor *const *outputs, int num_outputs);

/* Makes `value`, which stops gradients, the variable's value for the rest of the running trace. */
bool trace_assign(ivyc_tensor *variable, const ivyc_tensor *value);

const ivyc_tensor *traced_value_of(const ivyc_tensor *variable);

/* What x stands for at this point: itself, but for a variable inside a trace. NULL on failure. */
static inline const ivyc_tensor *present_value(const ivyc_tensor *x) {
    return this_thread.trace && x && x->flags & TENSOR_VARIABLE ? traced_value_of(x) : x;
}

/* Whether what is computed now may be differentiated. A callback's trace counts, since it may be
 * replayed under a tape. */
static inline bool may_be_differentiated(void) {
    return this_thread.tape || (this_thread.trace && !this_thread.trace->choose);
}

/* Applies a trace's primitives one by one, so it works inside a gradient or another trace. When
 * nothing is recording, it takes the inputs that are expendable. */
ivyc_status replay(const struct trace *trace, ivyc_tensor *const *inputs, ivyc_tensor **outputs);

#endif
