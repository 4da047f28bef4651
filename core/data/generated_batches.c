/* Batches that a caller's function makes. */
#include "core/data/batches.h"

struct generated_batches {
    ivyc_batches batches;
    ivyc_generator_fn fn;
    void *user;
};

static ivyc_status generate(ivyc_batches *batches, struct place *place, ivyc_tensor **batch) {
    const struct generated_batches *self = (const struct generated_batches *)batches;
    /* Not NULL, which is what a generator's failed call leaves, and must not pass for the end. */
    for (int i = 0; i < batches->count; i++) batch[i] = IVYC_NONE;
    unsigned failures = this_thread.failures;
    if (!nesting_enter()) return failure();
    struct callback callback = callback_begin();
    ivyc_status status =
        callback_end(&callback, self->fn(place->epoch, place->position, batch, self->user));
    nesting_leave();
    if (status != IVYC_OK) return status;

    int untouched = 0;
    for (int i = 0; i < batches->count; i++) untouched += is_none(batch[i]);
    if (untouched == batches->count) {
        for (int i = 0; i < batches->count; i++) batch[i] = NULL;
        return IVYC_OK;
    }
    for (int i = 0; i < batches->count; i++)
        if (is_none(batch[i]) || (!batch[i] && this_thread.failures == failures))
            return FAIL(IVYC_ERROR_ARGUMENT, "the generator did not give tensor %d of %d", i,
                        batches->count);
    place->position++;
    return status_of(check_operand_list(batch, batches->count, 1));
}

static ivyc_batches *from_generator(ivyc_generator_fn fn, void *user, int count) {
    static const struct source source = {generate, NULL};
    if (!fn) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the generator is NULL");
    if (count < 1)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the count of tensors is %d; it must be at least 1",
                         count);
    struct generated_batches *self =
        (struct generated_batches *)batches_new(sizeof *self, &source, count);
    if (!self) return NULL;
    self->fn = fn;
    self->user = user;
    return &self->batches;
}

ivyc_batches *ivyc_batches_from_generator(ivyc_generator_fn fn, void *user, int count) {
    call_begin(__func__);
    ivyc_batches *batches = from_generator(fn, user, count);
    call_end(IVYC_OK);
    return batches;
}
