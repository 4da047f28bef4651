/* Names and types from a file, as text for messages. */
#include "onnx/model.h"

#include <inttypes.h>
#include <string.h>

struct shown show_bytes(const void *bytes, size_t length) {
    struct shown shown = {""};
    size_t most = sizeof shown.text - sizeof "...";
    for (size_t i = 0; i < length && i < most; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        shown.text[i] = (char)(byte < ' ' || byte == 0x7f ? '?' : byte);
    }
    if (length > most) memcpy(shown.text + most, "...", sizeof "...");
    return shown;
}

struct shown show_name(const char *name) {
    return show_bytes(name, name ? strnlen(name, sizeof(struct shown)) : 0);
}

/* What does not fit is dropped. */
static void append(struct shown *shown, const char *text) {
    strncat(shown->text, text, sizeof shown->text - 1 - strlen(shown->text));
}

struct shown show_type(const Onnx__TypeProto *type) {
    switch (type ? type->value_case : ONNX__TYPE_PROTO__VALUE__NOT_SET) {
    case ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE: break;
    case ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE: return (struct shown){"sequence"};
    case ONNX__TYPE_PROTO__VALUE_MAP_TYPE: return (struct shown){"map"};
    case ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE: return (struct shown){"optional"};
    case ONNX__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE: return (struct shown){"sparse tensor"};
    default: return (struct shown){"undeclared"};
    }
    struct shown shown = show_name(name_of_type(type->tensor_type->elem_type));
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    if (!shape) return shown;
    append(&shown, " [");
    for (size_t axis = 0; axis < shape->n_dim && axis <= MOST_AXES; axis++) {
        const Onnx__TensorShapeProto__Dimension *dim = shape->dim[axis];
        struct shown length = {"?"};
        if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM)
            length = show_name(dim->dim_param);
        if (fixed_length(dim) >= 0)
            (void)snprintf(length.text, sizeof length.text, "%" PRId64, dim->dim_value);
        append(&shown, axis > 0 ? ", " : "");
        append(&shown, length.text);
    }
    append(&shown, "]");
    return shown;
}
