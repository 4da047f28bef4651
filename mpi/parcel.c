#include "mpi/parcel.h"

#include <stdlib.h>

/* A traced call would communicate once and never again, even if its operands could be read. The
 * random state is readable exactly when no trace is running. */
static bool is_tracing(void) {
    ivyc_random_state state;
    return ivyc_get_random_state(&state) != IVYC_OK;
}

ivyc_status describe_parcel(struct parcel *parcel, struct group *group) {
    if (parcel->count < 0)
        return FAIL(group, IVYC_ERROR_ARGUMENT, "the count of tensors is %d", parcel->count);
    if (parcel->count > 0 && !parcel->tensors)
        return FAIL(group, IVYC_ERROR_ARGUMENT, "the list of %d tensors is NULL", parcel->count);
    for (int i = 0; i < parcel->count; i++) {
        ivyc_dtype dtype = ivyc_get_dtype(parcel->tensors[i]);
        if (!dtype) return ivyc_last_status();
        ivyc_ints shape = ivyc_shape(parcel->tensors[i]);
        must_match(group, &dtype, sizeof dtype);
        must_match(group, &shape.count, sizeof shape.count);
        must_match(group, shape.values, (size_t)shape.count * sizeof *shape.values);
    }
    if (is_tracing())
        return FAIL(group, IVYC_ERROR_ARGUMENT, "%s",
                    "a compiled function cannot communicate; compile the work before and after "
                    "this call as two functions");
    return IVYC_OK;
}

static ivyc_dtype packed_dtype(const struct parcel *parcel, int i) {
    return parcel->dtype ? parcel->dtype : ivyc_get_dtype(parcel->tensors[i]);
}

static size_t packed_bytes(const struct parcel *parcel, int i) {
    return (size_t)ivyc_size(parcel->tensors[i]) * ivyc_dtype_size(packed_dtype(parcel, i));
}

ivyc_status pack(struct parcel *parcel, const struct group *group, bool sends) {
    for (int i = 0; i < parcel->count; i++)
        if (__builtin_add_overflow(parcel->bytes, packed_bytes(parcel, i), &parcel->bytes))
            return FAIL(group, IVYC_ERROR_SHAPE, "the size of %d tensors overflows", parcel->count);
    parcel->data = malloc(parcel->bytes ? parcel->bytes : 1);
    parcel->received = (ivyc_tensor **)calloc((size_t)parcel->count + 1, sizeof(ivyc_tensor *));
    if (!parcel->data || !parcel->received)
        return FAIL(group, IVYC_ERROR_MEMORY, "out of memory for %zu bytes", parcel->bytes);
    char *next = parcel->data;
    for (int i = 0; i < parcel->count && sends; next += packed_bytes(parcel, i++)) {
        ivyc_status status = ivyc_to_host(parcel->tensors[i], next, packed_bytes(parcel, i),
                                          packed_dtype(parcel, i));
        if (status != IVYC_OK) return status;
    }
    return IVYC_OK;
}

ivyc_status unpack(struct parcel *parcel) {
    const char *next = parcel->data;
    for (int i = 0; i < parcel->count; next += packed_bytes(parcel, i++)) {
        parcel->received[i] = ivyc_array_like(parcel->tensors[i], next, packed_bytes(parcel, i),
                                              packed_dtype(parcel, i));
        if (parcel->received[i]) continue;
        while (i > 0) ivyc_free(parcel->received[--i]);
        return ivyc_last_status();
    }
    return IVYC_OK;
}

void free_parcel(struct parcel *parcel) {
    free(parcel->data);
    free((void *)parcel->received);
}
