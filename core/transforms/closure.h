/* Closures: a user's callback as a body, with what it uses besides its inputs. */
#ifndef CORE_CLOSURE_H
#define CORE_CLOSURE_H

#include "core/transforms/arguments.h"

/* The body's inputs are the callback's own, then the captures, and last the place in the random
 * stream if it draws. Its outputs are the callback's own, and then the values that it assigns. */
struct closure {
    const struct body *body;
    int num_inputs, num_outputs; /* the callback's own */
    ivyc_tensor **captures;      /* the outside tensors that it uses, and then the variables */
    int num_captures;
    int *assigned; /* the places among the captures of the variables that it assigns to */
    int num_assigned;
    bool draws;
    uint64_t blocks; /* how far one run moves the random stream */
};

/* What to trace, and what it may do. */
struct tracing {
    /* Calls the user's code through call_callback. */
    bool (*work)(const void *user, ivyc_tensor **inputs, ivyc_tensor **outputs);
    const void *user;
    int num_inputs, num_outputs;
    const char *name; /* as in "a branch of ivyc_cond" */
    bool may_assign, may_draw;
};

/* For a callback that is traced as it is. */
struct tracing tracing_of(const ivyc_function *f, const char *name);

/* Traces on inputs like the models. The closure belongs to the innermost scope. */
bool trace_closure(struct closure *closure, const struct tracing *tracing,
                   ivyc_tensor *const *models);

/* The closure of a compiled function's trace, with no captures listed yet. */
bool close_trace(struct closure *closure, const struct trace *trace);

/* Lists its captures, which are the trace's variables in a call with these inputs. */
bool capture_variables(struct closure *closure, const struct trace *trace,
                       ivyc_tensor *const *inputs);

/* Whether a trace sets the random state, which no closure may. */
bool sets_random_state(const struct trace *trace);

/* Runs a callback, inside a trace or on real values. It gets and gives handles of its own. If
 * `no_assignments` is not NULL, the callback may not assign, and that names it in errors. */
bool call_callback(ivyc_function f, const char *no_assignments, ivyc_tensor *const *inputs,
                   ivyc_tensor **outputs);

/* Whether loops and branches run their callbacks on real values. */
static inline bool runs_callbacks(void) { return this_thread.runs_callbacks && !this_thread.trace; }

/* After a callback that has run on real values and may not draw, given the position that the
 * thread's random stream had before it. */
bool check_no_draw(uint64_t position, const char *name);

/* Values for all the body's inputs, given the callback's own. It moves the random stream past this
 * many runs. */
ivyc_tensor **closure_operands(const struct closure *closure, ivyc_tensor *const *inputs,
                               int64_t runs);

/* A place in the random stream, moved on by `blocks` for each of `runs`, an int64 tensor. */
ivyc_tensor *moved_on(const ivyc_tensor *state, uint64_t blocks, const ivyc_tensor *runs);

/* Has the outcome assign to the closure's variables, given all the body's outputs. */
bool assign_afterwards(struct outcome *outcome, const struct closure *closure,
                       ivyc_tensor **outputs);

#endif
