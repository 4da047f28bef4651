/* Primitives: the few operations that every public function comes down to. Each has one record,
 * which stands beside the function that uses it and holds all that any pass needs to know of it.
 * `apply` is the one place where primitives are run, traced and recorded for gradients.
 *
 * Functions here and on the floors above run inside a call's scope, so they free nothing. Those
 * that take a tensor give NULL or false for NULL. */
#ifndef CORE_PRIMITIVE_H
#define CORE_PRIMITIVE_H

#include "core/graph/results.h"

/* A primitive with its parameters. Those of a slot are an ivyc_settings. */
struct op {
    const struct primitive *primitive;
    const void *parameters; /* with no padding left unset, so that bytes can be compared */
    size_t size;
};

#define OP(primitive, parameters) (&(struct op){primitive, parameters, sizeof *(parameters)})
#define PLAIN_OP(primitive) OP(primitive, &no_settings) /* for a slot that needs no settings */
#define BARE_OP(primitive)                                                                         \
    (&(struct op){primitive, NULL, 0}) /* for an executor that needs none                          \
                                        */
extern const ivyc_settings no_settings;

static inline const ivyc_settings *settings_of(const struct op *op) { return op->parameters; }

/* What a primitive does besides giving its outputs, as bits. */
enum effect {
    MAY_FAIL = 1 << 0, /* it refuses some values, such as a bad index or a singular matrix */
    DRAWS = 1 << 1,    /* it moves the random stream, so it is never dropped, merged or reordered */
    WRITES = 1 << 2,   /* it may build its output over its first input, if that is not used again */
    CALLS_OUT = 1 << 3, /* it runs a user's code, so it too is never dropped, merged or reordered */
    CALLS_AGAIN = 1 << 4 /* likewise for a recomputation, so it may be dropped, but never merged */
};

/* How the compiler treats a primitive. */
enum fusion {
    FUSE_CALL,         /* the plan calls its slot */
    FUSE_CALL_BY_ROWS, /* likewise, and the slot may be run on a few rows of axis 0 at a time */
    FUSE_PRODUCT,      /* these three are calls too, unless the matrices are small */
    FUSE_SOLVE,
    FUSE_CHOLESKY,
    FUSE_FORMULA,      /* the compiler's own, for work that it has turned into scalars */
    FUSE_IDENTITY,     /* it is dropped */
    FUSE_RESHAPE,      /* the output has the input's elements, in the same order */
    FUSE_VIEW,         /* the output is the part of the input that an index_map selects */
    FUSE_SET_VIEW,     /* the output is the first input, with the second in such a part */
    FUSE_SCATTER_INTO, /* the output is the first input, once the slot has updated it in place */
    FUSE_CONCATENATE,
    FUSE_CAST,
    FUSE_TRANSFER, /* a cast of a scalar, which must fit if the new type is an integer */
    FUSE_IOTA,
    FUSE_ELEMENTWISE,
    FUSE_REDUCE,
    FUSE_ROUGH_SUM /* a float64 sum that is about to be rounded to float32 */
};

/* A call that makes random numbers, from the stream's state or from pairs of uniform ones. */
enum drawing { DRAWS_NOTHING, DRAWS_FROM_STATE, DRAWS_FROM_PAIRS };

/* The layout of its inputs with which a slot runs at full speed. */
enum preferred_layout { LONG_ROWS, ROW_MAJOR_MATRICES, ALL_DENSE };

/* What a tape must keep for a gradient rule. It always keeps shapes and types. */
enum reads {
    READS_SHAPES = 0,
    READS_INPUTS = 1,
    READS_OUTPUTS = 2,
    READS_BOTH = 3,
    READS_INDICES = 4 /* the inputs that are not floats */
};

/* Gives values to the outputs of a primitive that the core runs itself. */
typedef ivyc_status executor(const struct op *op, const ivyc_tensor *const *inputs,
                             ivyc_tensor *output);

/* Works a fused primitive out from other primitives. Each output arrives as a handle that has only
 * the right shape, type and backend. It is replaced by the result, or by NULL on failure. */
typedef void composition(const struct op *op, const ivyc_tensor *const *inputs,
                         const ivyc_tensor **outputs);
#define COMPOSITION(name)                                                                          \
    void name(__attribute__((unused)) const struct op *op, const ivyc_tensor *const *in,           \
              const ivyc_tensor **out)

/* Gives the gradients by all the inputs that want one. core/graph/rules.h has the details. */
struct backward_step;
typedef bool gradient_rule(const struct backward_step *step);

/* The rule of a step function, or of anything else through which no gradient flows. */
gradient_rule zero_gradient;

/* Applies a primitive to a batch of examples. core/graph/rules.h has the details. */
struct batching_step;
typedef bool batching_rule(const struct batching_step *step);

struct primitive {
    const char *name; /* for the timing log */
    unsigned effects;

    /* A plain primitive has a slot or an executor. A fused one has a composed form, and may have an
     * optional slot, which is tried first. A control primitive, such as a loop, has none of these.
     * It may own graphs, and have any number of outputs. core/graph/body.h has the details. */
    enum slot slot;
    executor *execute;
    composition *compose;
    const struct control *control;

    enum drawing drawing;
    enum fusion fusion;
    enum preferred_layout layout;
    /* Roughly, in instructions for each element: of the primitive or its composed form in generated
     * kernels, and of its slot. Where the second is 0, a plan never prefers the slot to kernels. */
    int kernel_cost, slot_cost;

    /* Its second input may well be the same at the next call, so the backend may keep it packed. */
    bool has_weights;
    /* If not NULL, a primitive that does the same, and can then add terms and apply an activation.
     * Its settings count its inputs. */
    const struct primitive *whole_layer;

    /* A fused primitive with no rule is differentiated through its composed form. For a plain one
     * that gives floats, asking for the gradient is then an error. */
    gradient_rule *gradient;
    enum reads reads;
    bool is_linear; /* in all its float inputs together, so it is its own forward derivative */

    bool refuses_zeros; /* so its slot cannot be tried on them, and must not decline a call */

    /* A fused primitive with no rule is batched through its composed form. */
    batching_rule *batch;
};

/* Gives values to `outputs`, new handles of the right shapes, types and backend. A fused primitive
 * may put other handles in their places. */
bool apply(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
           ivyc_tensor **outputs, int num_outputs);

/* The same for one output, which it returns. */
ivyc_tensor *apply_for(ivyc_tensor *output, const struct op *op, const ivyc_tensor *const *inputs,
                       int num_inputs);
#define APPLY(output, op, ...) apply_for(output, op, TENSORS(__VA_ARGS__), COUNT_OF(__VA_ARGS__))

/* Whether a trace or a gradient needs to see each primitive. */
static inline bool is_recording(void) { return this_thread.trace || this_thread.tape; }

/* Whether a backend fills a fused primitive's slot. The slot may still decline a call. */
static inline bool has_slot(const struct backend *backend, const struct primitive *primitive) {
    return backend && backend->plain[primitive->slot].run;
}

/* A new handle to x's value, which is not recorded. If x is expendable, it gives up its storage. */
ivyc_tensor *taken(ivyc_tensor *x);

/* x's value under a new id. Gradients flow through the first, and not through the second. */
ivyc_tensor *identity_of(const ivyc_tensor *x);
ivyc_tensor *without_gradient(const ivyc_tensor *x);

#endif
