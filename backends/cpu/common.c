#include "backends/cpu/common.h"

#include <inttypes.h>

const ivyc_host *host;

SLOT(cpu_iota) {
    int64_t *values = ivyc_view_data(out[0]), count = out[0]->count;
    for (int64_t i = 0; i < count; i++) values[i] = i;
    return IVYC_OK;
}

ivyc_status concatenate_by(ivyc_slot copy, const ivyc_view *const *in, const ivyc_view *out,
                           const ivyc_settings *settings) {
    ivyc_view part = *out;
    bool outermost = out->strides[settings->axis] * out->shape[settings->axis] == out->count;
    ivyc_status status = IVYC_OK;
    for (int64_t i = 0; i < settings->inputs && status == IVYC_OK; i++) {
        part.shape = in[i]->shape;
        part.count = in[i]->count;
        part.dense = outermost;
        status = copy(NULL, &in[i], (const ivyc_view *[]){&part}, settings);
        part.offset += part.shape[settings->axis] * out->strides[settings->axis];
    }
    return status;
}

ivyc_status refuse_index(int64_t index, int64_t length) {
    return host->fail(IVYC_ERROR_INDEX,
                      "index %" PRId64 " is out of range for an axis of length %" PRId64, index,
                      length);
}

ivyc_status index_offsets(const ivyc_view *indices, const ivyc_view *indexed, int axis,
                          int64_t **offsets) {
    int64_t rows = indices->shape[0], row_step = indices->strides[0];
    int64_t *sums = *offsets = host->allocate((size_t)rows * sizeof(int64_t));
    if (!sums) return IVYC_ERROR_MEMORY;
    for (int k = 0; k < indices->shape[1]; k++) {
        const int64_t *column = (const int64_t *)ivyc_view_data(indices) + k * indices->strides[1];
        int64_t length = indexed->shape[axis + k], stride = indexed->strides[axis + k];
        for (int64_t row = 0; row < rows; row++) {
            int64_t index = column[row * row_step], place = index < 0 ? index + length : index;
            if (place < 0 || place >= length) {
                host->release(sums);
                return refuse_index(index, length);
            }
            sums[row] = (k > 0 ? sums[row] : 0) + place * stride;
        }
    }
    return IVYC_OK;
}

ivyc_view dense_like(const ivyc_view *x, ivyc_dtype dtype, int item_size, void *buffer,
                     int64_t *strides) {
    int64_t stride = 1;
    for (int axis = x->rank - 1; axis >= 0; stride *= x->shape[axis--]) strides[axis] = stride;
    return (ivyc_view){buffer, 0, x->count, x->shape, strides, x->rank, dtype, item_size, true};
}

ivyc_status scatter_widely(ivyc_slot copy, ivyc_slot scatter, const ivyc_view *const *in,
                           const ivyc_view *out, const ivyc_settings *settings) {
    double *memory = host->allocate((size_t)(in[0]->count + out->count) * sizeof *memory);
    if (!memory) return IVYC_ERROR_MEMORY;
    int64_t strides[2][MAX_RANK];
    ivyc_view updates = dense_like(in[0], IVYC_FLOAT64, sizeof *memory, memory, strides[0]);
    ivyc_view sums =
        dense_like(out, IVYC_FLOAT64, sizeof *memory, memory + in[0]->count, strides[1]);
    const ivyc_view *operands[] = {&updates, in[1]}, *wide = &sums;
    ivyc_status status = copy(NULL, in, operands, settings);
    if (status == IVYC_OK) status = scatter(NULL, operands, &wide, settings);
    if (status == IVYC_OK) status = copy(NULL, &wide, &out, settings);
    host->release(memory);
    return status;
}

void walk_around_indexed(struct walk *walk, const ivyc_view *indexed, const ivyc_view *listed,
                         int axis, bool after) {
    walk_begin(walk, VIEWS(indexed, listed));
    walk->at[0] = walk->at[1] = 0;
    int shift = after ? indexed->rank - listed->rank : 0;
    for (int i = after ? axis + 1 : 0; i < (after ? listed->rank : axis); i++)
        walk_add(walk, (struct walk_axis){listed->shape[i],
                                          {indexed->strides[i + shift], listed->strides[i]}});
}
