/* Primitives: the few operations that every public function comes down to. `apply` is the one
 * place where they are run, traced and recorded for gradients.
 *
 * Functions here and in core/functions/ run inside a call's scope, so they free nothing. Those
 * that take a tensor give NULL or false for NULL. */
#ifndef CORE_PRIMITIVE_H
#define CORE_PRIMITIVE_H

#include "core/runtime/call.h"

/* A primitive below SLOT_COUNT runs that slot, and its parameters are an ivyc_settings. */
enum primitive {
    PRIMITIVE_IDENTITY = SLOT_COUNT,
    PRIMITIVE_STOP_GRADIENT,
    PRIMITIVE_VIEW,     /* x; an index_map */
    PRIMITIVE_SET_VIEW, /* x, and a value of the view's shape; an index_map */
    PRIMITIVE_RESHAPE,
    PRIMITIVE_TRANSFER, /* to another backend, or from a scalar to a backend and type */
    PRIMITIVE_DRAW,     /* gives the thread's place in its stream, and moves on; a struct draw */
    PRIMITIVE_COUNT
};

/* Says which element of a source each element of a view is. This covers slices, flips,
 * transposes and broadcasts. No two axes of the view run along the same axis of the source. */
struct index_map {
    int64_t start[MAX_RANK]; /* by source axis: the index of the view's first element */
    int64_t step[MAX_RANK];  /* by view axis */
    int8_t source[MAX_RANK]; /* by view axis: the source axis that it runs along, or -1 */
};

struct draw {
    uint64_t blocks;
    uint64_t restarts; /* if not 0, the stream first moves to `state` */
    ivyc_random_state state;
};

struct op {
    int primitive;
    const void *parameters; /* with no padding left unset, so that bytes can be compared */
    size_t size;
};

#define SLOT_OP(slot, settings) (&(struct op){slot, settings, sizeof(ivyc_settings)})
#define PLAIN_OP(primitive) (&(struct op){primitive, NULL, 0})
extern const ivyc_settings no_settings;

static inline const ivyc_settings *settings_of(const struct op *op) { return op->parameters; }

/* A name for the timing log. */
const char *op_name(const struct op *op);

/* Gives values to `outputs`, new handles of the right shapes, types and backend. */
bool apply(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
           ivyc_tensor *const *outputs, int num_outputs);

/* The same for one output, which it returns. */
ivyc_tensor *apply_for(ivyc_tensor *output, const struct op *op, const ivyc_tensor *const *inputs,
                       int num_inputs);
#define APPLY(output, op, ...) apply_for(output, op, TENSORS(__VA_ARGS__), COUNT_OF(__VA_ARGS__))

/* The running half of apply. */
ivyc_status execute(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs);

/* Runs an optional slot in place of its composed form, if the backend does it and no trace or
 * gradient needs to see the steps. Gives false if it did not; else *result is set. */
bool apply_optional(enum slot slot, const ivyc_settings *settings, const ivyc_tensor *const *inputs,
                    int num_inputs, ivyc_ints shape, ivyc_tensor **result);

/* Whether a trace or a gradient needs to see each step. */
static inline bool is_recording(void) { return this_thread.trace || this_thread.tape; }

/* Whether apply_optional would try the slot on x. */
static inline bool offers_optional(enum slot slot, const ivyc_tensor *x) {
    return !is_recording() && x && x->view.count > 0 && x->backend->plain[slot].run;
}

/* Tries a slot that is on offer, for new handles of any types. Gives false if it declined; else
 * the outputs have their values, or are all NULL after a failure. */
bool apply_offered(enum slot slot, const ivyc_settings *settings, const ivyc_tensor *const *inputs,
                   int num_inputs, ivyc_tensor **outputs, int num_outputs);

/* x's value under a new id, through which gradients flow. */
ivyc_tensor *identity_of(const ivyc_tensor *x);

/* Overwrites the part of x's storage that the map selects with `value`, which does not share it. */
ivyc_status write_through_map(const ivyc_tensor *x, const struct index_map *map,
                              const ivyc_tensor *value);

/* Gives a new handle a dense copy of x, cast to its own type. */
ivyc_status copy_into_new(ivyc_tensor *copy, const ivyc_tensor *x);

/* Gives a new handle these row-major bytes. */
ivyc_status fill_from_host(ivyc_tensor *x, const void *data);

/* Copies out the values of x in row-major order. */
ivyc_status read_to_host(const ivyc_tensor *x, void *out);

/* The bits of the first element of an x that is not empty. */
bool read_first_bits(const ivyc_tensor *x, uint64_t *bits);

/* The parts of `execute` that other files hold. */
ivyc_status execute_view(const struct index_map *map, const ivyc_tensor *x, ivyc_tensor *out);
ivyc_status execute_set_view(const struct index_map *map, const ivyc_tensor *x,
                             const ivyc_tensor *value, ivyc_tensor *out);
ivyc_status execute_reshape(const ivyc_tensor *x, ivyc_tensor *out);
ivyc_status execute_transfer(const ivyc_tensor *x, ivyc_tensor *out);
ivyc_status execute_draw(const struct draw *draw, ivyc_tensor *out);

/* A scalar's number as another type, which is not a 16-bit float nor of a lower kind. */
ivyc_status convert_scalar(ivyc_dtype from, const void *data, ivyc_dtype to, void *out);

/* The thread's place in its stream, which then moves past the draw. */
ivyc_random_state take_draw(const struct draw *draw);

/* Strides under which `shape` views x's elements in row-major order, if there are any. */
bool strides_for_reshape(const ivyc_view *x, ivyc_ints shape, int64_t *strides);

#endif
