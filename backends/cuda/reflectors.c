/* QR of a batch. cuBLAS finds the Householder reflectors, but has no batched routine that uses
 * them.
 */
#include "backends/cuda/matrices.h"

/* A call for each matrix wins if they are few and large. */
bool suits_batched_qr(const struct matrices *x) {
    enum { CELLS_FOR_A_CALL = 4096 };
    return x->batch.count >= FEWEST_BATCHED &&
           lesser(x->rows, x->columns) <= LONGEST_BATCHED_SIDE &&
           (int64_t)x->rows * x->columns <= CELLS_FOR_A_CALL * x->batch.count;
}

/* `info` only names a bad argument, which the status reports too. */
ivyc_status find_reflectors(const struct matrices *x, struct arrays *scales) {
    struct arrays list, scale_list;
    TRY(new_arrays(x, lesser(x->rows, x->columns), x->item_size, scales));
    TRY(list_arrays(x, x->a, &list));
    TRY(list_arrays(x, *scales, &scale_list));
    TRY(prepare_blas(x->card, false));
    int host_info;
    for (int64_t i = 0; i < x->batch.count; i += MOST_BATCHED)
        TRY(TYPED_BLAS(x->dtype, geqrfBatched, x->card->blas.handle, x->rows, x->columns,
                       array_at(list, i), x->rows, array_at(scale_list, i), &host_info,
                       batched_from(x, i)));
    return IVYC_OK;
}

ivyc_status apply_reflectors(const struct matrices *x, struct arrays scales,
                             const struct arrays *right, struct arrays *product) {
    enum { ROWS_FOR_A_THREAD = 8 };
    int64_t k = lesser(x->rows, x->columns), lanes = 1;
    while (lanes < GROUP_SIZE && lanes * ROWS_FOR_A_THREAD < x->rows) lanes *= 2;
    struct reflecting p = {.fold = {.kept = x->batch.count * k,
                                    .reduced = x->rows,
                                    .lanes = lanes,
                                    .lanes_adjoin = true,
                                    .splits = 1},
                           .batch = x->batch,
                           .has_right = right != NULL};
    TRY(new_arrays(x, x->rows * k, x->item_size, product));
    return LAUNCH(
        &x->card->device, matrix_kernels, reflect_columns, x->dtype, p.fold.kept * lanes,
        BUFFERS(x->a.buffer, scales.buffer, (right ? right : &scales)->buffer, product->buffer), p);
}
