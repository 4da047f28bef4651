/* The record of an operator, and what its function has to work with. */
#ifndef ONNX_OPERATORS_H
#define ONNX_OPERATORS_H

#include "onnx/model.h"

/* A value in one run of a model. */
struct held {
    ivyc_tensor *tensor;
    /* Convolutions work with the channels last. If this is not NULL, `tensor` is a view of it, so
     * the operators between two convolutions need not move the channels back and forth. */
    ivyc_tensor *channels_last;
    const struct sequence {
        int count;
        ivyc_tensor *tensors[];
    } * sequence;  /* in place of a tensor */
    bool is_known; /* it is a constant whose values can be read, even in a trace */
};

struct run {
    const struct ivyc_onnx *model;
    struct held *values; /* by number */
    struct blocks memory;
    int64_t nodes_left;
};

/* One node, being run. Its function runs in a scope of its own. */
struct call {
    struct run *run;
    const struct node *node;
    struct held *in, *out; /* as the record's flags have prepared them */
    int num_inputs, num_outputs;
    int moved_rank; /* if not 0, the operands have this rank, and their channels last */
    struct blocks memory;
    /* The first failure that fail_call recorded. A later call may overwrite libivyc's own. */
    ivyc_status status;
    char message[512];
};

/* Gives the first output, and sets the others that the node has. NULL is a failure. */
typedef ivyc_tensor *operator_function(struct call *c);
#define OPERATOR(name) static ivyc_tensor *name(struct call *c)

enum operator_flag {
    /* Inputs of types that have no arithmetic are widened to int64, and 16-bit floats to float32.
     * The first output is cast to the first input's type. */
    ARITHMETIC = 1 << 0,
    OWN_TYPE = 1 << 1,   /* it is not cast */
    NARROW = 1 << 2,     /* 16-bit floats are left for libivyc to widen */
    ANY_LAYOUT = 1 << 3, /* it can work with the channels last, if its axes come from axis_for */
    SPATIAL = 1 << 4,    /* its first input and its first output always have their channels last */
    /* Its function fills `out` itself, and gives anything but NULL. It is never precomputed, and
     * its operands may be sequences. */
    STRUCTURAL = 1 << 5,
    RANDOM = 1 << 6,
    ELEMENTWISE = ARITHMETIC | ANY_LAYOUT
};

#define BIT(i) (1U << (i))
static inline bool has_bit(unsigned set, int i) { return i < 32 && set & BIT(i); }

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the tables rely on this order. */
struct operator_record {
    const char *name;
    operator_function *function;
    int inputs[2]; /* the least and the most */
    int outputs;   /* the most, or 0 for 1 */
    unsigned flags;
    /* Sets of inputs, as bits. The function reads the values of the `settings`, so a trace must
     * know them. An initialiser among the `constants` is not for training. Of those that it
     * `only_sees`, the function takes just the shape and the type. */
    unsigned settings, constants, only_sees;
    /* "name:K", with spaces between. K is i, f, s, t or g for an integer, a float, a string, a
     * tensor or a graph; I, F or S for a list; or T for a type's code. "!" follows if it is
     * required.
     * "=a|b" follows if only those values are supported. */
    const char *attributes;
    int since; /* the first opset in which it means what the function does */
    /* In place of a function. The second is folded over the inputs, which are of one type. */
    ivyc_tensor *(*unary)(const ivyc_tensor *x);
    ivyc_tensor *(*binary)(const ivyc_tensor *a, const ivyc_tensor *b);
};

/* Each table ends with a record that has no name. */
extern const struct operator_record elementwise_operators[], reduction_operators[],
    shape_operators[], indexing_operators[], product_operators[], window_operators[],
    resampling_operators[], normalisation_operators[], attention_operators[], loss_operators[],
    recurrent_operators[], control_operators[], sequence_operators[];

/* What patterns.c puts in place of several nodes. */
extern const struct operator_record found_layer_norm, found_rms_norm, found_gelu, found_silu,
    found_attention;

/* The part of a record's `attributes` that follows this name and its colon, or NULL. */
const char *find_specification(const struct operator_record *record, const char *name);

/* Runs a body, whose inputs have been put among the run's values. */
bool run_graph(struct run *run, const struct graph *graph);

/* Records the call's first failure, and gives NULL. The helpers below use it too, and then give a
 * harmless value. So a function need not check them, unless it indexes by their results. */
void *fail_call(struct call *c, ivyc_status status, const char *format, ...) IVYC_PRINTF(3, 4);
#define REJECT(...) fail_call(c, IVYC_ERROR_SHAPE, __VA_ARGS__)

/* Memory that lasts for the call. */
void *call_memory(struct call *c, int64_t count, size_t size);

static inline bool has_input(const struct call *c, int i) {
    return i < c->num_inputs && c->in[i].tensor;
}

/* IVYC_NONE for an input that is left out. */
#define IN(i) (has_input(c, i) ? c->in[i].tensor : IVYC_NONE)
#define RANK(x) ivyc_get_num_dims(x)
#define DTYPE(x) ivyc_get_dtype(x)

/* An input as it was before it was widened or its channels moved. */
static inline const ivyc_tensor *given_input(const struct call *c, int i) {
    return c->run->values[c->node->inputs[i]->number].tensor;
}

static inline bool wants_output(const struct call *c, int o) {
    return o < c->num_outputs && c->node->outputs[o];
}

static inline int opset_of(const struct call *c) { return c->run->model->opset; }

/* Attributes. A list that is absent has a count of 0, and NULL values. */
int64_t int_attribute(const struct call *c, const char *name, int64_t otherwise);
double float_attribute(const struct call *c, const char *name, double otherwise);
ivyc_ints ints_attribute(const struct call *c, const char *name);

/* Whether a string attribute has this value. An absent one has the first that its record lists. */
bool is_mode(const struct call *c, const char *name, const char *value);

/* The values of a setting, which is an input. One that is left out is as an absent attribute. */
ivyc_ints ints_input(struct call *c, int i);
const double *floats_input(struct call *c, int i, int *count);
double number_input(struct call *c, int i, double otherwise);

/* For a list that was an attribute in older opsets, and is input i in newer ones. */
ivyc_ints ints_setting(struct call *c, const char *name, int i);

/* A shape or a list of axes that is being built. It has room for more than any tensor takes. */
struct list {
    int count;
    int64_t values[2 * MOST_AXES];
};

static inline void list_add(struct list *list, int64_t value) {
    if (list->count < 2 * MOST_AXES) list->values[list->count++] = value;
}

static inline ivyc_ints as_ints(const struct list *list) {
    return (ivyc_ints){list->values, list->count};
}

/* Axes `first` to end - 1 of x's shape, which is empty if x is NULL. */
void list_add_lengths(struct list *list, const ivyc_tensor *x, int first, int end);
struct list shape_list(const ivyc_tensor *x);
struct list axes_between(int first, int end);

/* One of `rank` axes, made non-negative. It is 0 after a failure. */
int checked_axis(struct call *c, int64_t axis, int rank);

/* The same for an axis of the first input, at its place in the operands' layout. */
int axis_for(struct call *c, int64_t axis);

/* Where the operands have axis `axis`, which is in range and not negative. */
static inline int place_of(const struct call *c, int axis) {
    return c->moved_rank == 0 || axis == 0 ? axis : axis == 1 ? c->moved_rank - 1 : axis - 1;
}

/* These take axes that are in range and not negative. */
ivyc_tensor *move_axis(const ivyc_tensor *x, int from, int to);
ivyc_tensor *slice_axis(const ivyc_tensor *x, int axis, int64_t start, int64_t stop, int64_t step);

/* A vector, shaped to run along one of `rank` axes. */
ivyc_tensor *along_axis(const ivyc_tensor *vector, int axis, int rank);

/* Each element's index along one axis of x, as int64 that broadcasts with x. */
ivyc_tensor *positions(const ivyc_tensor *x, int axis);

/* x with `value` around it, or cropped where a width is negative. `widths` has a pair for each
 * axis. */
ivyc_tensor *pad_or_crop(const ivyc_tensor *x, const int64_t *widths, const ivyc_tensor *value);

/* Whether x broadcasts to a shape without changing it. */
bool fits_shape(const ivyc_tensor *x, ivyc_ints shape);

static inline ivyc_tensor *times(const ivyc_tensor *x, double factor) {
    return ivyc_mul(x, ivyc_scalar(factor));
}
static inline ivyc_tensor *plus(const ivyc_tensor *x, double term) {
    return ivyc_add(x, ivyc_scalar(term));
}

static inline ivyc_tensor *plus_optional(ivyc_tensor *x, const ivyc_tensor *term) {
    return term == IVYC_NONE ? x : ivyc_add(x, term);
}

/* Another handle to x's value. */
static inline ivyc_tensor *alias_of(const ivyc_tensor *x) { return ivyc_reshape(x, ivyc_shape(x)); }

/* A tensor of rank 0 that can be read in a trace. */
ivyc_tensor *known_integer(int64_t number, ivyc_dtype dtype);

/* Softmax, and its default axis, as the model's opset defines them. */
ivyc_tensor *softmax_along(struct call *c, const ivyc_tensor *x, int64_t axis);
static inline int softmax_axis(const struct call *c) { return opset_of(c) < 13 ? 1 : -1; }

#endif
