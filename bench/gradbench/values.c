#include "bench/gradbench/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_AXES = 2 };

bool read_number(const json_t *object, const char *key, double *number) {
    const json_t *value = json_object_get(object, key);
    *number = json_number_value(value);
    if (json_is_number(value)) return true;
    ivyc_fail(IVYC_ERROR_ARGUMENT, "'%s' must be a number", key);
    return false;
}

bool read_count(const json_t *object, const char *key, int64_t least, int64_t *count) {
    const json_t *value = json_object_get(object, key);
    *count = json_integer_value(value);
    if (json_is_integer(value) && *count >= least) return true;
    ivyc_fail(IVYC_ERROR_ARGUMENT, "'%s' must be an integer, at least %" PRId64, key, least);
    return false;
}

static bool has_shape(const json_t *value, const char *key, const int64_t *shape, int rank) {
    if (rank == 0 ? !json_is_number(value) : !json_is_array(value)) {
        ivyc_fail(IVYC_ERROR_ARGUMENT, "'%s' lacks a %s", key, rank == 0 ? "number" : "list");
        return false;
    }
    size_t length = json_array_size(value);
    if (rank > 0 && (int64_t)length != shape[0]) {
        ivyc_fail(IVYC_ERROR_SHAPE, "'%s' has a list of length %zu; it must be %" PRId64, key,
                  length, shape[0]);
        return false;
    }
    for (size_t i = 0; i < length; i++)
        if (!has_shape(json_array_get(value, i), key, shape + 1, rank - 1)) return false;
    return true;
}

/* Copies the numbers out in row-major order, and returns the place after the last. */
static double *flatten(const json_t *value, double *out) {
    if (json_is_number(value)) *out++ = json_number_value(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        out = flatten(json_array_get(value, i), out);
    return out;
}

ivyc_tensor *read_tensor(const json_t *object, const char *key, ivyc_ints shape) {
    const json_t *value = json_object_get(object, key), *first = value;
    int64_t lengths[MOST_AXES] = {0};
    size_t size = 1;
    for (int axis = 0; axis < shape.count; axis++) {
        int64_t wanted = shape.values[axis];
        lengths[axis] = wanted == ANY_LENGTH ? (int64_t)json_array_size(first) : wanted;
        size *= (size_t)lengths[axis];
        first = json_array_get(first, 0);
    }
    if (!has_shape(value, key, lengths, shape.count)) return NULL;

    double *numbers = calloc(size + 1, sizeof *numbers);
    if (!numbers) {
        ivyc_fail(IVYC_ERROR_MEMORY, "there is no memory for '%s'", key);
        return NULL;
    }
    flatten(value, numbers);
    ivyc_tensor *x = ivyc_array(numbers, size * sizeof *numbers, (ivyc_ints){lengths, shape.count},
                                IVYC_FLOAT64);
    free(numbers);
    return x;
}

/* Takes numbers from *next to fill the shape. */
static json_t *nest(const double **next, const int64_t *shape, int rank, bool whole) {
    if (rank == 0) {
        double number = *(*next)++;
        if (isfinite(number)) return whole ? json_integer((json_int_t)number) : json_real(number);
        ivyc_fail(IVYC_ERROR_NUMERICAL, "the output holds %g, which JSON cannot express", number);
        return NULL;
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < shape[0]; i++) {
        if (json_array_append_new(list, nest(next, shape + 1, rank - 1, whole)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *tensor_to_json(const ivyc_tensor *x) {
    if (!x) return NULL;
    size_t size = (size_t)ivyc_size(x);
    double *numbers = calloc(size + 1, sizeof *numbers);
    if (!numbers) {
        ivyc_fail(IVYC_ERROR_MEMORY, "there is no memory for the output");
        return NULL;
    }
    json_t *value = NULL;
    if (ivyc_to_host(x, numbers, size * sizeof *numbers, IVYC_FLOAT64) == IVYC_OK) {
        ivyc_ints shape = ivyc_shape(x);
        ivyc_dtype dtype = ivyc_get_dtype(x);
        const double *next = numbers;
        value =
            nest(&next, shape.values, shape.count, dtype != IVYC_FLOAT64 && dtype != IVYC_FLOAT32);
    }
    free(numbers);
    return value;
}
