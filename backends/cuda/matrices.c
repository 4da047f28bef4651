#include "backends/cuda/matrices.h"

#include <inttypes.h>

EMBED(matrix_kernels, "backends/cuda/kernels/matrices.h");

enum { CELLS_PER_SURVEYOR = 32 };

void transposed_view(struct own_view *own, const ivyc_view *x) {
    own_view(own, x);
    for (int i = 0; i < 2; i++) {
        own->shape[x->rank - 1 - i] = x->shape[x->rank - 2 + i];
        own->strides[x->rank - 1 - i] = x->strides[x->rank - 2 + i];
    }
    refresh_view(own);
}

ivyc_status copy_by_columns(struct device *device, const ivyc_view *x, struct arrays *copy) {
    int64_t size = x->shape[x->rank - 2] * x->shape[x->rank - 1];
    if (size > INT32_MAX)
        return host->fail(IVYC_ERROR_SHAPE,
                          "a matrix has %" PRId64 " elements, and cuSOLVER takes at most %d", size,
                          INT32_MAX);
    struct own_view transposed, packed;
    transposed_view(&transposed, x);
    TRY(scratch_view(device, &packed, x->dtype, x->rank, transposed.shape));
    *copy = (struct arrays){packed.view.buffer, size * x->item_size};
    return copy_view(device, &transposed.view, &packed.view);
}

static ivyc_status find_largest(struct device *device, struct matrices *matrices) {
    int64_t size = matrices->batch.rows * matrices->batch.columns, count = matrices->batch.count;
    struct matrix_survey survey = {matrices->batch,
                                   (size + CELLS_PER_SURVEYOR - 1) / CELLS_PER_SURVEYOR};
    struct own_view shares, largest;
    TRY(scratch_view(device, &shares, matrices->dtype, 2, (int64_t[]){count, survey.threads_each}));
    TRY(scratch_view(device, &largest, matrices->dtype, 2, (int64_t[]){count, 1}));
    matrices->largest = largest.view.buffer;
    TRY(LAUNCH(device, matrix_kernels, survey_matrices, matrices->dtype, shares.view.count,
               BUFFERS(matrices->a.buffer, shares.view.buffer), survey));
    return device_reduce(device, (const ivyc_view *[]){&shares.view},
                         (const ivyc_view *[]){&largest.view},
                         &(ivyc_settings){.op = IVYC_OP_MAXIMUM});
}

ivyc_status load_matrices(struct device *device, const ivyc_view *x, struct matrix_batch treatment,
                          struct matrices *matrices) {
    treatment.rows = x->shape[x->rank - 2];
    treatment.columns = x->shape[x->rank - 1];
    treatment.count = x->count / (treatment.rows * treatment.columns);
    *matrices = (struct matrices){.card = card_of(device),
                                  .dtype = x->dtype,
                                  .item_size = x->item_size,
                                  .rows = (int)treatment.rows,
                                  .columns = (int)treatment.columns,
                                  .batch = treatment};
    TRY(prepare_solver(matrices->card));
    TRY(copy_by_columns(device, x, &matrices->a));
    TRY(new_arrays(matrices, 1, sizeof(int32_t), &matrices->failures));
    TRY(find_largest(device, matrices));
    return LAUNCH(device, matrix_kernels, condition_matrices, x->dtype, x->count,
                  BUFFERS(matrices->a.buffer, matrices->largest, matrices->failures.buffer),
                  matrices->batch);
}

ivyc_status new_arrays(const struct matrices *matrices, int64_t length, int item_size,
                       struct arrays *arrays) {
    arrays->bytes_each = length * item_size;
    return scratch(&matrices->card->device, (size_t)(matrices->batch.count * arrays->bytes_each),
                   &arrays->buffer);
}

ivyc_status new_workspace(const struct matrices *matrices, int length, void **workspace) {
    if (length < 0)
        return host->fail(IVYC_ERROR_SHAPE,
                          "a matrix of %d by %d needs a workspace past cuSOLVER's 32-bit limit",
                          matrices->rows, matrices->columns);
    struct buffer *buffer;
    TRY(scratch(&matrices->card->device, (size_t)(length ? length : 1) * matrices->item_size,
                &buffer));
    *workspace = memory_of(buffer);
    return IVYC_OK;
}

bool suits_batched_routine(const struct matrices *matrices) {
    return matrices->rows <= LONGEST_BATCHED_SIDE && matrices->batch.count >= FEWEST_BATCHED;
}

ivyc_status list_arrays(const struct matrices *matrices, struct arrays arrays,
                        struct arrays *list) {
    TRY(new_arrays(matrices, 1, sizeof(CUdeviceptr), list));
    struct matrix_addresses addresses = {matrices->batch.count, (intptr_t)array_at(arrays, 0),
                                         arrays.bytes_each};
    return LAUNCH(&matrices->card->device, matrix_kernels, list_addresses, matrices->dtype,
                  addresses.count, BUFFERS(list->buffer), addresses);
}

ivyc_status deliver(const struct matrices *matrices, struct arrays from,
                    struct matrix_result result, const ivyc_view *output) {
    result.batch_step = from.bytes_each / matrices->item_size;
    struct matrix_delivery delivery = {matrices->batch, result, output->offset};
    return LAUNCH(&matrices->card->device, matrix_kernels, deliver_matrices, matrices->dtype,
                  output->count, BUFFERS(from.buffer, matrices->largest, output->buffer), delivery);
}
