/* Bodies: the graphs that loops, branches and calls own, and that transforms rewrite.
 *
 * A body is a simplified trace with no variables and no draws, so it is a function of its inputs
 * alone. It never changes once it is built. Each graph that uses it holds a reference, and so does
 * the scope in which it was built. */
#ifndef CORE_BODY_H
#define CORE_BODY_H

#include "core/graph/trace.h"

/* How an output depends on an input, as bits. */
enum dependence { BY_VALUE = 1, BY_GRADIENT = 2 };

struct body {
    struct trace trace;
    struct storage *owner;   /* counts the references */
    struct backend *backend; /* of its first value that is not a scalar, or NULL */
    unsigned effects;        /* of its nodes and of theirs, but for WRITES */
    bool has_custom_gradient;
    /* A loop's first inputs are carried, and its first outputs are their next values. */
    int num_carried;
    bool is_step;     /* of one pass of a loop, whose carried inputs are given up */
    bool conditional; /* input 0 is a bool that chooses a branch, or stops a loop */
    /* A row for each output and a column for each input, over any number of a loop's steps. One
     * more row is for what its external calls need, and one more column for what they give. */
    uint8_t *dependence;
    /* What its node has worked out from it, such as a loop's schedule. It is freed with the body.
     */
    struct storage *_Atomic attachment;
};

/* The parameters of every control primitive start with this. A body has the node's inputs and
 * outputs, less the axis along which a loop slices and stacks them. */
struct nested {
    const struct body *bodies[2]; /* either may be NULL */
};

/* Sets each result to a handle of any owner. `outputs` have their shapes and types. It may take an
 * input's storage with `taken`. Nothing is recording. */
struct control_call {
    const struct op *op;
    ivyc_tensor *const *inputs, *const *outputs;
    int num_inputs, num_outputs;
};
typedef bool control_runner(const struct control_call *call, ivyc_tensor **results);

/* What a control primitive has besides its record. */
struct forward_step;
struct control {
    control_runner *run;
    /* Visits the bodies that `run` would run. If this is NULL, they are the node's own. */
    bool (*list_bodies)(const struct op *op, bool (*visit)(void *user, const struct body *body),
                        void *user);
    /* Forward mode, or NULL to derive it from the gradient rule. See core/transforms/forward.h. */
    bool (*tangent)(const struct forward_step *step);
    bool is_opaque;  /* every output is taken to depend on every input */
    bool is_inlined; /* the compiler replaces the node by its body */
    bool is_custom;  /* its gradient is a user's function */
    /* What stands for it in a recomputation, where it may be dropped; or NULL. */
    const struct primitive *repeated;
};

static inline const struct body *body_of(const struct op *op, int which) {
    return ((const struct nested *)op->parameters)->bodies[which];
}

/* The primitive's effects, and those of its bodies. */
unsigned effects_of(const struct op *op);

/* Whether a node must run though nothing uses its outputs. */
static inline bool must_run(const struct node *node) {
    return effects_of(&node->op) & (DRAWS | CALLS_OUT);
}

/* Whether a node may give other outputs each time, though its inputs are the same. */
static inline bool may_vary(const struct node *node) {
    return effects_of(&node->op) & (DRAWS | CALLS_OUT | CALLS_AGAIN);
}

/* Builds a body from what `work` applies, between its calls of trace_input and trace_output. Gives
 * NULL if `work` is false. What `work` allocates in its scope is gone afterwards. */
#define BUILD_BODY(work) (body_begin() ? body_end(work) : NULL)
bool body_begin(void);
struct body *body_end(bool succeeded);

/* The body that is being built. */
static inline struct body *open_body(void) { return (struct body *)this_thread.trace; }

/* Each body_hold needs a body_release. Both take NULL. */
static inline const struct body *body_hold(const struct body *body) {
    if (body) storage_retain(body->owner);
    return body;
}

static inline void body_release(const struct body *body) {
    if (body) storage_release(body->owner);
}

static inline void *attachment_of(const struct body *body) {
    const struct storage *attachment = body->attachment;
    return attachment ? attachment->buffer : NULL;
}

/* Hands `data` over to the body, and gives the body's attachment, or NULL on failure. If another
 * thread has attached its own first, `data` is released. */
void *attach(const struct body *body, void *data, void (*release)(void *data));

/* Zeroed memory that lasts as long as the innermost scope, or NULL with the error recorded. */
void *scope_allocate(size_t count, size_t item_size);
#define SCOPE_NEW(type, count) ((type *)scope_allocate((size_t)(count), sizeof(type)))

/* Handles with the shapes and types of a body's inputs and outputs. */
static inline ivyc_tensor *input_model(const struct body *body, int i) {
    return body->trace.graph.values[body->trace.inputs[i].value];
}

static inline enum role role_of(const struct body *body, int i) {
    return body->trace.inputs[i].role;
}

static inline ivyc_tensor *output_model(const struct body *body, int i) {
    return body->trace.graph.values[body->trace.outputs[i]];
}

/* Applies a body's primitives one by one, inside a trace or a gradient too. */
static inline bool apply_body(const struct body *body, ivyc_tensor *const *inputs,
                              ivyc_tensor **outputs) {
    return body && replay(&body->trace, inputs, outputs) == IVYC_OK;
}

/* Several steps of a pass of a loop. */
struct stretch {
    /* The body's inputs, and then room for its outputs. One that differs from step to step has one
     * more axis, for the steps. An output's other axes are dense. */
    ivyc_tensor *const *operands;
    int64_t steps;
    bool stops; /* after a step whose first output is false */
};

/* Runs bodies in place of a replay, for a compiled function that has kernels for them. */
struct runner {
    ivyc_status (*run)(const struct runner *runner, const struct body *body,
                       ivyc_tensor *const *inputs, ivyc_tensor **outputs);
    /* Whether a pass is one kernel. If so, `repeat` runs it, and gives the steps taken or -1. */
    bool (*can_repeat)(const struct runner *runner, const struct body *body);
    int64_t (*repeat)(const struct runner *runner, const struct body *body,
                      const struct stretch *stretch);
};

/* Runs a body on real values, for a control primitive. Inputs that are expendable may be taken. */
static inline bool run_body(const struct body *body, ivyc_tensor *const *inputs,
                            ivyc_tensor **outputs) {
    const struct runner *runner = this_thread.runner;
    return (runner ? runner->run(runner, body, inputs, outputs)
                   : replay(&body->trace, inputs, outputs)) == IVYC_OK;
}

#endif
