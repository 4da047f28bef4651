#include "core/files/elements.h"

#include "core/graph/layout.h"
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

bool pieces_begin(struct pieces *pieces, const ivyc_tensor *x) {
    *pieces = (struct pieces){.dense = x};
    if (!x->view.dense) {
        if (!(pieces->dense = pieces->copy = tensor_like(x))) return false;
        adaptation_begin(SPAN_COPY);
        ivyc_status status = copy_into_new(pieces->copy, x);
        adaptation_end();
        if (status != IVYC_OK) return false;
    }
    return (pieces->bytes = scratch_allocate(piece_at(x, 0))) != NULL;
}

bool pieces_next(struct pieces *pieces, size_t *length) {
    const ivyc_tensor *x = pieces->dense;
    if ((*length = piece_at(x, pieces->done)) == 0) return true;
    int64_t first = x->view.offset + (int64_t)pieces->done / x->view.item_size;
    if (download(x->backend, &x->view, first, pieces->bytes, *length) != IVYC_OK) return false;
    if (HOST_IS_BIG_ENDIAN) reverse_each_item(pieces->bytes, *length, (size_t)x->view.item_size);
    pieces->done += *length;
    return true;
}

void pieces_end(const struct pieces *pieces) {
    scratch_release(pieces->bytes);
    if (pieces->copy) tensor_free(pieces->copy);
}

ivyc_status write_elements(FILE *file, const ivyc_tensor *x) {
    struct pieces pieces;
    bool fine = pieces_begin(&pieces, x);
    while (fine && pieces.done < bytes_of(x) && !ferror(file)) {
        size_t length;
        fine = pieces_next(&pieces, &length);
        if (fine) (void)fwrite(pieces.bytes, 1, length, file);
    }
    pieces_end(&pieces);
    return status_of(fine);
}
