/* Batches cut from tensors: views when they are in order, and one gather each when shuffled. */
#include "core/data/batches.h"

#include "core/data/permutation.h"
#include "core/functions/host.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <stdlib.h>

struct tensor_batches {
    ivyc_batches batches;
    ivyc_batch_options options;
    ivyc_tensor *order; /* [examples, 1], beside the tensors, so that no batch needs a transfer */
    int64_t order_epoch;
    ivyc_tensor *tensors[];
};

static const ivyc_tensor *order_of(struct tensor_batches *self, int64_t epoch) {
    if (self->order && self->order_epoch == epoch) return self->order;
    int64_t examples = self->batches.end;
    int64_t *rows = allocate_items((size_t)examples, sizeof *rows);
    if (!rows) return NULL;
    fill_permutation(rows, examples, self->options.seed, epoch);
    ivyc_free(self->order);
    self->order =
        ivyc_keep(from_host(self->tensors[0]->backend, IVYC_INT64, IVYC_INTS(examples, 1), rows));
    self->order_epoch = epoch;
    free(rows);
    return self->order;
}

/* Where a shard starts among `length` examples. The first shards take the odd ones. */
static int64_t shard_start(int64_t length, int64_t shard, int64_t shards) {
    int64_t odd = length % shards;
    return shard * (length / shards) + (shard < odd ? shard : odd);
}

static ivyc_status cut(ivyc_batches *batches, struct place *place, ivyc_tensor **batch) {
    struct tensor_batches *self = (struct tensor_batches *)batches;
    int64_t left = batches->end - place->position;
    if (left == 0 || (batches->drops_last && left < batches->stride)) return IVYC_OK;
    int64_t shared = left < batches->stride ? left : batches->stride;
    int64_t first = shard_start(shared, self->options.shard, self->options.shards);
    int64_t length = shard_start(shared, self->options.shard + 1, self->options.shards) - first;
    first += place->position;

    const ivyc_tensor *rows = NULL;
    if (self->options.shuffle &&
        !(rows = part_along(order_of(self, place->epoch), 0, first, length)))
        return failure();
    for (int i = 0; i < batches->count; i++) {
        batch[i] = rows ? (ivyc_tensor *)gather_at(self->tensors[i], rows, 0)
                        : part_along(self->tensors[i], 0, first, length);
        if (!batch[i]) return failure();
    }
    place->position += shared;
    return IVYC_OK;
}

static void release(ivyc_batches *batches) {
    struct tensor_batches *self = (struct tensor_batches *)batches;
    for (int i = 0; i < batches->count; i++) ivyc_free(self->tensors[i]);
    ivyc_free(self->order);
}

static bool check_examples(ivyc_tensor *const *tensors, int count) {
    struct backend *backend;
    if (!check_operand_list(tensors, count, 1) ||
        !common_backend(as_operands(tensors), count, &backend))
        return false;
    for (int i = 0; i < count; i++) {
        if (rank_of(tensors[i]) == 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "tensor %d has rank 0, and so no axis of examples",
                              i);
        if (length_of(tensors[i], 0) != length_of(tensors[0], 0))
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "shapes %s and %s differ in the number of examples",
                              SHAPE_TEXT(tensors[0]), SHAPE_TEXT(tensors[i]));
    }
    return true;
}

static bool check_sizes(int64_t batch_size, const ivyc_batch_options *options) {
    if (batch_size < 1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "the batch size is %" PRId64 "; it must be at least 1", batch_size);
    if (options->shard < 0 || options->shard >= options->shards)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "there is no shard %" PRId64 " among %" PRId64,
                          options->shard, options->shards);
    return true;
}

static ivyc_batches *from_tensors(ivyc_tensor *const *tensors, int count, int64_t batch_size,
                                  const ivyc_batch_options *given) {
    static const struct source source = {cut, release};
    ivyc_batch_options options = ivyc_batch_defaults();
    int64_t stride;
    if (!check_examples(tensors, count) || !read_options(&options, sizeof options, given) ||
        !check_sizes(batch_size, &options) ||
        !checked_length(batch_size, options.shards, 0, &stride))
        return NULL;
    struct tensor_batches *self = (struct tensor_batches *)batches_new(
        sizeof *self + (size_t)count * sizeof(ivyc_tensor *), &source, count);
    if (!self) return NULL;
    self->options = options;
    self->batches.stride = stride;
    self->batches.end = length_of(tensors[0], 0);
    self->batches.drops_last = options.drop_last;
    for (int i = 0; i < count; i++) {
        self->tensors[i] = ivyc_keep(without_gradient(tensors[i]));
        if (self->tensors[i]) continue;
        ivyc_batches_free(&self->batches);
        return NULL;
    }
    return &self->batches;
}

ivyc_batches *ivyc_batches_from_tensors(ivyc_tensor *const *tensors, int count, int64_t batch_size,
                                        const ivyc_batch_options *options) {
    call_begin(__func__);
    ivyc_batches *batches = from_tensors(tensors, count, batch_size, options);
    call_end(IVYC_OK);
    return batches;
}
