/* ONNX's element types, and its three ways to store elements: raw, in lists, and in other files. */
#include "onnx/model.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is little-endian");

/* By ONNX's code. uint64 is left out, since no type with arithmetic holds its values. */
static const struct {
    const char *name;
    ivyc_dtype dtype;
} types[] = {{"undefined", 0},
             {"float32", IVYC_FLOAT32},
             {"uint8", IVYC_UINT8},
             {"int8", IVYC_INT8},
             {"uint16", IVYC_UINT16},
             {"int16", IVYC_INT16},
             {"int32", IVYC_INT32},
             {"int64", IVYC_INT64},
             {"string", 0},
             {"bool", IVYC_BOOL},
             {"float16", IVYC_FLOAT16},
             {"float64", IVYC_FLOAT64},
             {"uint32", IVYC_UINT32},
             {"uint64", 0},
             {"complex64", 0},
             {"complex128", 0},
             {"bfloat16", IVYC_BFLOAT16},
             {"float8e4m3fn", 0},
             {"float8e4m3fnuz", 0},
             {"float8e5m2", 0},
             {"float8e5m2fnuz", 0},
             {"uint4", 0},
             {"int4", 0},
             {"float4e2m1", 0},
             {"float8e8m0", 0},
             {"uint2", 0},
             {"int2", 0}};

static bool is_known(int64_t code) { return (uint64_t)code < sizeof types / sizeof *types; }

ivyc_dtype dtype_for(int64_t code) { return is_known(code) ? types[code].dtype : 0; }

const char *name_of_type(int64_t code) { return is_known(code) ? types[code].name : "unknown"; }

struct layout {
    ivyc_ints shape;
    ivyc_dtype dtype;
    size_t count, bytes;
};

static bool read_layout(const Onnx__TensorProto *proto, struct layout *layout) {
    if (proto->n_dims > MOST_AXES)
        return MALFORMED("it has %zu axes, and the limit is %d", proto->n_dims, MOST_AXES);
    *layout = (struct layout){{proto->dims, (int)proto->n_dims}, dtype_for(proto->data_type), 0, 0};
    if (!layout->dtype || proto->segment)
        return FAIL(IVYC_ERROR_UNSUPPORTED, "it is %s",
                    proto->segment ? "a segment" : name_of_type(proto->data_type));
    int64_t bytes = dtype_bytes(layout->dtype);
    for (size_t axis = 0; axis < proto->n_dims; axis++)
        if (proto->dims[axis] < 0 || __builtin_mul_overflow(bytes, proto->dims[axis], &bytes))
            return MALFORMED("its shape has a negative length, or its size overflows");
    layout->bytes = (size_t)bytes;
    layout->count = layout->bytes / (size_t)dtype_bytes(layout->dtype);
    return true;
}

static ivyc_tensor *from_bytes(const void *data, size_t bytes, const struct layout *layout) {
    if (bytes == layout->bytes) return ivyc_array(data, bytes, layout->shape, layout->dtype);
    ivyc_fail(IVYC_ERROR_IO, "its shape takes %zu bytes, but it has %zu", layout->bytes, bytes);
    return NULL;
}

/* A narrow element takes a whole entry of its list, whose low bytes it is. */
static ivyc_tensor *from_list(const Onnx__TensorProto *proto, const struct layout *layout) {
    const struct list {
        const void *data;
        size_t count, size;
    } lists[] = {[IVYC_FLOAT32] = {proto->float_data, proto->n_float_data, sizeof(float)},
                 [IVYC_FLOAT64] = {proto->double_data, proto->n_double_data, sizeof(double)},
                 [IVYC_INT64] = {proto->int64_data, proto->n_int64_data, sizeof(int64_t)},
                 [IVYC_UINT32] = {proto->uint64_data, proto->n_uint64_data, sizeof(uint64_t)},
                 [IVYC_INT32] = {proto->int32_data, proto->n_int32_data, sizeof(int32_t)}};
    struct list list = lists[lists[layout->dtype].size ? layout->dtype : IVYC_INT32];
    size_t size = (size_t)dtype_bytes(layout->dtype);
    if (list.size == size || list.count != layout->count)
        return from_bytes(list.data, list.count * size, layout);
    struct blocks memory = {0};
    char *narrow = NEW(&memory, char, layout->bytes);
    for (size_t i = 0; narrow && i < list.count; i++)
        memcpy(narrow + i * size, (const char *)list.data + i * list.size, size);
    ivyc_tensor *x = narrow ? from_bytes(narrow, layout->bytes, layout) : NULL;
    free_blocks(&memory);
    return x;
}

static const char *external_entry(const Onnx__TensorProto *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (proto->external_data[i]->key && strcmp(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    return NULL;
}

/* It leaves *number as it is if there is no such entry. */
static bool read_external_number(const Onnx__TensorProto *proto, const char *key, int64_t *number) {
    const char *text = external_entry(proto, key);
    if (!text) return true;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return (end != text && !*end && errno == 0 && *number >= 0) ||
           MALFORMED("its %s is '%s', which is no count of bytes", key, SHOWN(text));
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

/* Resolves a location, which must end up in the model's folder. If the model is a link, as in a
 * download cache, the folder of its target serves too. */
static bool locate(const char *location, const char *model_path, char found[PATH_MAX]) {
    char copy[PATH_MAX], folder[PATH_MAX], target[PATH_MAX], joined[PATH_MAX];
    if (!location || !*location) return MALFORMED("it has no location");
    if (snprintf(copy, sizeof copy, "%s", model_path) >= PATH_MAX ||
        !realpath(dirname(copy), folder) || !realpath(model_path, target) ||
        snprintf(joined, sizeof joined, "%s/%s", folder, location) >= PATH_MAX)
        return MALFORMED("its path is too long, or cannot be resolved");
    bool leaves =
        location[0] == '/' || strncmp(location, "../", 3) == 0 || strstr(location, "/../");
    if (!leaves && !realpath(joined, found)) return MALFORMED("%s", strerror(errno));
    return (!leaves && (is_inside(found, folder) || is_inside(found, dirname(target)))) ||
           MALFORMED("it is outside the model's folder");
}

static void *read_external(const Onnx__TensorProto *proto, const char *model_path, size_t bytes) {
    char path[PATH_MAX];
    int64_t offset = 0, length = (int64_t)bytes, size;
    if (!locate(external_entry(proto, "location"), model_path, path) ||
        !read_external_number(proto, "offset", &offset) ||
        !read_external_number(proto, "length", &length))
        return NULL;
    int file = open_plain_file(path, &size);
    if (file < 0) return NULL;
    void *data = NULL;
    if (length != (int64_t)bytes)
        ivyc_fail(IVYC_ERROR_IO, "its length is %" PRId64 ", but the shape takes %zu bytes", length,
                  bytes);
    else if (length > size - offset)
        ivyc_fail(IVYC_ERROR_IO,
                  "it has %" PRId64 " bytes, and so not %" PRId64 " from offset %" PRId64, size,
                  length, offset);
    else
        data = read_bytes(file, offset, bytes);
    close(file);
    return data;
}

static ivyc_tensor *from_external(const Onnx__TensorProto *proto, const char *model_path,
                                  const struct layout *layout) {
    void *data = read_external(proto, model_path, layout->bytes);
    if (!data) {
        ivyc_fail(ivyc_last_status(), "external data '%s': %s",
                  SHOWN(external_entry(proto, "location")), ivyc_last_error());
        return NULL;
    }
    ivyc_tensor *x = from_bytes(data, layout->bytes, layout);
    free(data);
    return x;
}

ivyc_tensor *load_tensor(Onnx__TensorProto *proto, const char *model_path) {
    struct layout layout;
    ivyc_tensor *x = NULL;
    if (read_layout(proto, &layout))
        x = proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                ? from_external(proto, model_path, &layout)
            : proto->has_raw_data ? from_bytes(proto->raw_data.data, proto->raw_data.len, &layout)
                                  : from_list(proto, &layout);
    free(proto->raw_data.data);
    proto->raw_data = (ProtobufCBinaryData){0};
    ivyc_tensor *constant = x ? ivyc_keep(ivyc_constant(x)) : NULL;
    ivyc_free(x);
    if (!constant)
        ivyc_fail(ivyc_last_status() == IVYC_ERROR_SHAPE ? IVYC_ERROR_IO : ivyc_last_status(),
                  "tensor '%s': %s", SHOWN(proto->name), ivyc_last_error());
    return constant;
}
