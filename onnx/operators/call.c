/* The helpers of operators.h. */
#include "onnx/operators/operators.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { LONGEST_SETTING = 1 << 16 };

void *fail_call(struct call *c, ivyc_status status, const char *format, ...) {
    if (c->status != IVYC_OK) return NULL;
    c->status = status;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(c->message, sizeof c->message, format, values);
    va_end(values);
    return NULL;
}

void *call_memory(struct call *c, int64_t count, size_t size) {
    void *memory = allocate_block(&c->memory, (size_t)count, size);
    return memory ? memory : fail_call(c, IVYC_ERROR_MEMORY, "%s", ivyc_last_error());
}

int64_t int_attribute(const struct call *c, const char *name, int64_t otherwise) {
    const Onnx__AttributeProto *attribute = find_attribute(c->node->proto, name);
    return attribute ? attribute->i : otherwise;
}

double float_attribute(const struct call *c, const char *name, double otherwise) {
    const Onnx__AttributeProto *attribute = find_attribute(c->node->proto, name);
    return attribute ? attribute->f : otherwise;
}

ivyc_ints ints_attribute(const struct call *c, const char *name) {
    const Onnx__AttributeProto *attribute = find_attribute(c->node->proto, name);
    return attribute ? (ivyc_ints){attribute->ints, (int)attribute->n_ints} : IVYC_RANK0;
}

bool is_mode(const struct call *c, const char *name, const char *value) {
    const Onnx__AttributeProto *attribute = find_attribute(c->node->proto, name);
    size_t length = strlen(value);
    if (attribute)
        return attribute->s.len == length && memcmp(attribute->s.data, value, length) == 0;
    const char *first = strchr(find_specification(c->node->record, name), '=') + 1;
    return strcspn(first, "| ") == length && memcmp(first, value, length) == 0;
}

/* Both types take eight bytes. */
static void *read_setting(struct call *c, int i, ivyc_dtype dtype, int *count) {
    *count = 0;
    if (!has_input(c, i)) return NULL;
    const char *name = c->node->inputs[i]->name;
    int64_t size = ivyc_size(IN(i));
    if (!c->in[i].is_known)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED,
                         "a shape depends on '%s', which is not known until the model runs",
                         SHOWN(name));
    if (size > LONGEST_SETTING)
        return REJECT("'%s' has %" PRId64 " elements, and a setting may have %d", SHOWN(name), size,
                      LONGEST_SETTING);
    void *values = call_memory(c, size, sizeof(int64_t));
    if (values && ivyc_to_host(IN(i), values, (size_t)size * sizeof(int64_t), dtype) != IVYC_OK)
        return fail_call(c, ivyc_last_status(), "%s", ivyc_last_error());
    if (values) *count = (int)size;
    return values;
}

ivyc_ints ints_input(struct call *c, int i) {
    ivyc_ints list;
    list.values = read_setting(c, i, IVYC_INT64, &list.count);
    return list;
}

const double *floats_input(struct call *c, int i, int *count) {
    return read_setting(c, i, IVYC_FLOAT64, count);
}

double number_input(struct call *c, int i, double otherwise) {
    int count;
    const double *values = floats_input(c, i, &count);
    if (values && count != 1)
        REJECT("'%s' has %d elements, and must have one", SHOWN(c->node->inputs[i]->name), count);
    return values && count == 1 ? *values : otherwise;
}

ivyc_ints ints_setting(struct call *c, const char *name, int i) {
    return has_input(c, i) ? ints_input(c, i) : ints_attribute(c, name);
}

void list_add_lengths(struct list *list, const ivyc_tensor *x, int first, int end) {
    ivyc_ints shape = ivyc_shape(x);
    for (int axis = first < 0 ? 0 : first; axis < end && axis < shape.count; axis++)
        list_add(list, shape.values[axis]);
}

struct list shape_list(const ivyc_tensor *x) {
    struct list shape = {0};
    list_add_lengths(&shape, x, 0, MOST_AXES);
    return shape;
}

struct list axes_between(int first, int end) {
    struct list axes = {0};
    for (int axis = first; axis < end; axis++) list_add(&axes, axis);
    return axes;
}

int checked_axis(struct call *c, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
    REJECT("axis %" PRId64 " is out of range for a rank of %d", axis, rank);
    return 0;
}

int axis_for(struct call *c, int64_t axis) {
    return place_of(c, checked_axis(c, axis, RANK(IN(0))));
}

ivyc_tensor *move_axis(const ivyc_tensor *x, int from, int to) {
    struct list order = {0};
    for (int place = 0, next = 0; place < RANK(x); place++) {
        next += next == from && place != to;
        list_add(&order, place == to ? from : next++);
    }
    return ivyc_transpose(x, as_ints(&order));
}

ivyc_tensor *slice_axis(const ivyc_tensor *x, int axis, int64_t start, int64_t stop, int64_t step) {
    static const char whole_axes[2 * MOST_AXES + 1] = ":,:,:,:,:,:,:,:,:,:,:,:,:,:,:,:,";
    return ivyc_slice(x, "%.*s%" PRId64 ":%" PRId64 ":%" PRId64, 2 * axis, whole_axes, start, stop,
                      step);
}

ivyc_tensor *along_axis(const ivyc_tensor *vector, int axis, int rank) {
    struct list shape = {0};
    for (int place = 0; place < rank; place++)
        list_add(&shape, place == axis ? ivyc_size(vector) : 1);
    return ivyc_reshape(vector, as_ints(&shape));
}

ivyc_tensor *positions(const ivyc_tensor *x, int axis) {
    int64_t length = ivyc_dim(x, axis);
    return length < 0 ? NULL
                      : along_axis(ivyc_arange(0, (double)length, 1, IVYC_INT64), axis, RANK(x));
}

ivyc_tensor *pad_or_crop(const ivyc_tensor *x, const int64_t *widths, const ivyc_tensor *value) {
    struct list added = {0};
    bool adds = false;
    for (int i = 0; i < 2 * RANK(x); i++) {
        list_add(&added, widths[i] > 0 ? widths[i] : 0);
        adds |= widths[i] > 0;
    }
    ivyc_tensor *y = adds ? ivyc_constant_pad(x, as_ints(&added), value) : alias_of(x);
    for (int axis = 0, rank = RANK(y); axis < rank; axis++, widths += 2) {
        int64_t length = ivyc_dim(y, axis), cut[2];
        for (int side = 0; side < 2; side++)
            cut[side] = widths[side] < -length ? length : widths[side] < 0 ? -widths[side] : 0;
        if (cut[0] > 0 || cut[1] > 0) y = slice_axis(y, axis, cut[0], length - cut[1], 1);
    }
    return y;
}

bool fits_shape(const ivyc_tensor *x, ivyc_ints shape) {
    if (x == IVYC_NONE) return true;
    ivyc_ints own = ivyc_shape(x);
    bool fits = own.count >= 0 && own.count <= shape.count;
    for (int back = 1; back <= own.count && fits; back++)
        fits = own.values[own.count - back] == 1 ||
               own.values[own.count - back] == shape.values[shape.count - back];
    return fits;
}

struct integer {
    int64_t number;
    ivyc_dtype dtype;
};

static ivyc_status make_integer(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs;
    const struct integer *integer = user;
    outputs[0] = ivyc_cast(ivyc_scalar_int(integer->number), integer->dtype);
    return IVYC_OK;
}

ivyc_tensor *known_integer(int64_t number, ivyc_dtype dtype) {
    ivyc_tensor *x = NULL;
    struct integer integer = {number, dtype};
    return ivyc_precompute(IVYC_FUNCTION(make_integer, &integer, 0, 1), NULL, &x) == IVYC_OK ? x
                                                                                             : NULL;
}
