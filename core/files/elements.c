#include "core/files/elements.h"

#include "core/graph/primitive.h"

/* Elements pass through in pieces, so that the host never holds a second copy of a tensor. */
enum { PIECE_BYTES = 1 << 22 };

static size_t piece_at(const ivyc_tensor *x, size_t done) {
    size_t left = bytes_of(x) - done;
    return left < PIECE_BYTES ? left : PIECE_BYTES;
}

static void reverse_each_item(unsigned char *data, size_t bytes, size_t item_size) {
    for (size_t item = 0; item < bytes; item += item_size)
        for (size_t low = item, high = item + item_size - 1; low < high; low++, high--) {
            unsigned char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
}

static bool read_piece(const struct input *input, const struct stored_array *array, size_t start,
                       unsigned char *to, size_t bytes) {
    if (!input_read(input, array->offset + (int64_t)start, to, bytes)) return false;
    if (array->big_endian != HOST_IS_BIG_ENDIAN)
        reverse_each_item(to, bytes, ivyc_dtype_size(array->dtype));
    /* Slots count on a bool being 0 or 1. */
    if (array->dtype == IVYC_BOOL)
        for (size_t i = 0; i < bytes; i++) to[i] = to[i] != 0;
    return true;
}

static bool read_to_device(const struct input *input, const struct stored_array *array,
                           const ivyc_tensor *x) {
    unsigned char *staging = scratch_allocate(piece_at(x, 0));
    bool fine = staging != NULL;
    for (size_t done = 0; fine && done < bytes_of(x); done += PIECE_BYTES) {
        size_t bytes = piece_at(x, done);
        int64_t first = (int64_t)done / x->view.item_size;
        fine = read_piece(input, array, done, staging, bytes) &&
               upload(x->backend, &x->view, first, staging, bytes) == IVYC_OK;
    }
    scratch_release(staging);
    return fine;
}

static void make_column_major(ivyc_tensor *x) {
    int64_t stride = 1;
    for (int axis = 0; axis < rank_of(x); axis++) {
        strides_of(x)[axis] = stride;
        stride *= length_of(x, axis);
    }
    view_update_dense(&x->view);
}

ivyc_tensor *read_elements(const struct input *input, const struct stored_array *array) {
    struct backend *backend = current_backend();
    ivyc_tensor *x = backend ? tensor_new(backend, array->dtype, array->shape) : NULL;
    if (!x || !tensor_allocate(x)) return NULL;
    if (x->view.count == 0) return x;
    bool fine = device_of(backend) ? read_to_device(input, array, x)
                                   : read_piece(input, array, 0, x->view.buffer, bytes_of(x));
    if (array->column_major) make_column_major(x);
    return fine ? x : NULL;
}

static ivyc_status write_dense(FILE *file, const ivyc_tensor *x) {
    unsigned char *staging = scratch_allocate(piece_at(x, 0));
    if (!staging) return failure();
    ivyc_status status = IVYC_OK;
    for (size_t done = 0; done < bytes_of(x) && !ferror(file); done += PIECE_BYTES) {
        size_t bytes = piece_at(x, done);
        int64_t first = x->view.offset + (int64_t)done / x->view.item_size;
        status = download(x->backend, &x->view, first, staging, bytes);
        if (status != IVYC_OK) break;
        if (HOST_IS_BIG_ENDIAN) reverse_each_item(staging, bytes, (size_t)x->view.item_size);
        (void)fwrite(staging, 1, bytes, file);
    }
    scratch_release(staging);
    return status;
}

ivyc_status write_elements(FILE *file, const ivyc_tensor *x) {
    if (x->view.dense) return write_dense(file, x);
    ivyc_tensor *copy = tensor_like(x);
    if (!copy) return failure();
    adaptation_begin(SPAN_COPY);
    ivyc_status status = copy_into_new(copy, x);
    adaptation_end();
    if (status == IVYC_OK) status = write_dense(file, copy);
    tensor_free(copy);
    return status;
}
