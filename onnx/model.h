/* A loaded model, and the passes that make it. docs/onnx.md lists them.
 *
 * A function here that gives false or NULL has recorded an error. Errors do not name the file, as
 * the public functions add that. */
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include "include/private/dtypes.h"
#include "onnx/onnx.pb-c.h"

#include <ivyc/ivyc.h>
#include <ivyc/onnx.h>
#include <string.h>

enum { MOST_AXES = 16, MOST_NODES = 1 << 18, MOST_OPERANDS = 4096, NEWEST_OPSET = 29 };

#define FAIL(status, ...) (ivyc_fail(status, __VA_ARGS__), false)
#define MALFORMED(...) FAIL(IVYC_ERROR_IO, __VA_ARGS__)

/* What a name stands for. A graph's input has neither a maker nor an initialiser. */
struct value {
    const char *name;
    int number; /* among all the model's values */
    struct graph *graph;
    struct node *maker;
    Onnx__TensorProto *initialiser;
    const Onnx__TypeProto *type; /* as an input or an output declares it, or NULL */
    ivyc_tensor *tensor;         /* an initialiser's constant, or its variable */
    const char *parameter;       /* its name among the parameters, or NULL */
    bool is_constant; /* an initialiser that is not for training, though it may be a float */
    bool is_setting;  /* a shape depends on its values, so a trace must know them */
    bool is_needed;
    const struct node *last_reader; /* in its own graph; NULL if it is an output there */
};

struct node {
    const Onnx__NodeProto *proto;
    const struct operator_record *record; /* NULL if it is not supported */
    struct graph *graph;
    struct value **inputs, **outputs; /* NULL for one that is left out */
    int num_inputs, num_outputs;
    struct graph *bodies[2];
    struct capture {
        struct value *value; /* of the node's own graph, which a body reads */
        struct capture *next;
    } * captures;
    ivyc_tensor *tensor; /* that of its attribute `value`, or NULL */
    bool unrolls;        /* a Loop whose steps must be traced one by one */

    /* For a node that stands for several. */
    double number; /* an epsilon or a scale */
    ivyc_ints axes;
    bool zeroes_nans; /* among an attention's weights */
};

struct graph {
    const Onnx__GraphProto *proto;
    struct node *owner; /* NULL for the model's own graph */
    struct graph *next;
    void *names;         /* a tsearch tree of its values */
    struct node **nodes; /* each after those that it reads from */
    struct value **inputs, **outputs, **initialisers;
    int num_nodes, num_inputs, num_outputs, num_initialisers;
};

/* Zeroed allocations that are freed together. */
struct blocks {
    struct block *newest;
};
void *allocate_block(struct blocks *blocks, size_t count, size_t size);
void free_blocks(struct blocks *blocks);
#define NEW(blocks, type, count) ((type *)allocate_block(blocks, (size_t)(count), sizeof(type)))

struct ivyc_onnx {
    struct blocks memory;
    Onnx__ModelProto *proto;
    int opset;
    struct graph *graph; /* the first of a list, in which each body follows its owner's graph */
    int num_values, num_nodes;
    struct refusal {
        struct refusal *next;
        char text[];
    } * refusals, **last_refusal; /* what is not supported, each once, in the file's order */
    void *refusal_texts;          /* a tsearch tree of them */
    ivyc_params *params;
};

static inline bool is_from_pytorch(const struct ivyc_onnx *model) {
    return model->proto->producer_name && strcmp(model->proto->producer_name, "pytorch") == 0;
}

/* file.c */
Onnx__ModelProto *read_model_file(const char *path);
void free_model_file(Onnx__ModelProto *proto);

/* Gives a descriptor of a regular file and sets its size, or gives -1. */
int open_plain_file(const char *path, int64_t *size);

/* The caller must free them. */
void *read_bytes(int file, int64_t offset, size_t count);

/* graphs.c. Connects names to values, and orders the nodes. */
bool build_graphs(struct ivyc_onnx *model);
void free_graphs(struct ivyc_onnx *model);

/* Drops the nodes that no output needs, and sets each value's last reader. */
void drop_unused_nodes(struct ivyc_onnx *model);

/* support.c. Gives each node its record, and lists what is not supported. */
bool find_support(struct ivyc_onnx *model);
bool refuse(struct ivyc_onnx *model, const char *format, ...) IVYC_PRINTF(2, 3);

/* tensors.c. The type for one of ONNX's codes, or 0 if it is not supported. */
ivyc_dtype dtype_for(int64_t code);
const char *name_of_type(int64_t code);

/* A constant that the caller must free. It also frees the proto's copy of the elements. */
ivyc_tensor *load_tensor(Onnx__TensorProto *proto, const char *model_path);

/* patterns.c. Replaces the exported forms of attention, normalisations and activations. */
bool recognise_patterns(struct ivyc_onnx *model);

/* settings.c. Marks the values that shapes depend on, and the initialisers that are constants. */
bool find_settings(struct ivyc_onnx *model);

/* parameters.c. Turns the initialisers that are for training into variables. */
bool make_parameters(struct ivyc_onnx *model);

/* Turns those whose names match a pattern back into constants. A failure changes nothing. */
bool freeze_parameters(struct ivyc_onnx *model, const char *pattern);

/* The inputs of a Loop, and of its body, whose first is the step's number. */
enum { LOOP_COUNT, LOOP_CONDITION, LOOP_CARRIED };

/* Whether a Loop's body passes its condition on, or gives a constant true. */
bool keeps_condition(const struct node *loop);

/* run.c. The callback of ivyc_onnx_function. */
ivyc_status run_model(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *model);

/* text.c. A name from the file as it may be shown: cut short, and with no control characters. */
struct shown {
    char text[128];
};
struct shown show_bytes(const void *bytes, size_t length);
struct shown show_name(const char *name);
#define SHOWN(name) (show_name(name).text)

/* Such as "float32 [batch, 3]". */
struct shown show_type(const Onnx__TypeProto *type);

/* A declared length, or a negative number if it is symbolic. */
static inline int64_t fixed_length(const Onnx__TensorShapeProto__Dimension *dim) {
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE ? dim->dim_value
                                                                                   : -1;
}

/* What a type declares of a tensor, or NULL. */
static inline const Onnx__TypeProto__Tensor *tensor_type(const Onnx__TypeProto *type) {
    return type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ? type->tensor_type
                                                                           : NULL;
}

/* A node's attribute of this name, or NULL. */
const Onnx__AttributeProto *find_attribute(const Onnx__NodeProto *node, const char *name);

/* Whether a node, which may be NULL, is a supported one of this operator. */
bool is_operator(const struct node *node, const char *name);

/* A value's elements, if an initialiser or a Constant gives them. Otherwise NULL, with no error. */
static inline const ivyc_tensor *stored_tensor(const struct value *value) {
    return is_operator(value->maker, "Constant") ? value->maker->tensor : value->tensor;
}

#endif
