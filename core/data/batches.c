#include "core/data/batches.h"

#include "core/functions/host.h"
#include "core/graph/trace.h"
#include "core/graph/variable.h"
#include "core/training/params.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_outside_trace(void) {
    return !this_thread.trace ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "a compiled function would see only one batch for ever; "
                                           "take each outside, and pass it as an input");
}

static bool check_batches(const ivyc_batches *batches) {
    return check_object(batches, "source of batches");
}

/* On ref, so that reading and moving the place never waits for a device. */
static ivyc_tensor *add_counter(ivyc_params *state, const char *name) {
    struct backend *ref = state ? reference_backend() : NULL;
    return ref ? ivyc_params_add(state, name, from_host(ref, IVYC_INT64, IVYC_RANK0, &(int64_t){0}))
               : NULL;
}

static int64_t *counter_of(const ivyc_tensor *variable) { return ivyc_view_data(&variable->view); }

ivyc_batches *batches_new(size_t size, const struct source *source, int count) {
    ivyc_batches *batches = check_outside_trace() ? allocate_items(1, size) : NULL;
    if (!batches) return NULL;
    *batches = (ivyc_batches){.source = source,
                              .count = count,
                              .stride = 1,
                              .end = -1,
                              .state = params_owned_by("a source of batches")};
    if ((batches->epoch = add_counter(batches->state, "data.epoch")) &&
        (batches->position = add_counter(batches->state, "data.position")))
        return batches;
    ivyc_batches_free(batches);
    return NULL;
}

void ivyc_batches_free(ivyc_batches *batches) {
    if (!batches) return;
    if (batches->source->release) batches->source->release(batches);
    params_release(batches->state);
    free(batches);
}

/* A checkpoint may have put anything in the variables. */
static bool read_place(const ivyc_batches *batches, struct place *place) {
    if (!check_batches(batches) || note_read(status_of(check_outside_trace())) != IVYC_OK)
        return false;
    *place = (struct place){*counter_of(batches->epoch), *counter_of(batches->position)};
    int64_t last = batches->end >= 0 ? batches->end : INT64_MAX - 1;
    if (place->epoch >= 0 && place->epoch < INT64_MAX && place->position >= 0 &&
        place->position <= last)
        return true;
    return FAIL_FALSE(IVYC_ERROR_INDEX,
                      "epoch %" PRId64 ", position %" PRId64 " is not a place in this data",
                      place->epoch, place->position);
}

static bool move_to(ivyc_batches *batches, struct place place) {
    if (!variable_unshare(batches->epoch) || !variable_unshare(batches->position)) return false;
    *counter_of(batches->epoch) = place.epoch;
    *counter_of(batches->position) = place.position;
    variable_changed(batches->epoch);
    variable_changed(batches->position);
    return true;
}

/* On success *after is the place past the batch, and batch[0] is NULL at the end of the epoch. */
static ivyc_status take_batch(ivyc_batches *batches, ivyc_tensor **batch, struct place *after) {
    if (!check_batches(batches)) return failure();
    if (!batch) return FAIL(IVYC_ERROR_ARGUMENT, "the array for the batch is NULL");
    for (int i = 0; i < batches->count; i++) batch[i] = NULL;
    return read_place(batches, after) ? batches->source->take(batches, after, batch) : failure();
}

/* Handing over a generator's own tensor takes memory, so that must come before the move. */
static bool take_handles(ivyc_tensor **batch, int count) {
    for (int i = 0; i < count; i++)
        if (!(batch[i] = identity_of(batch[i]))) return false;
    return true;
}

bool ivyc_next_batch(ivyc_batches *batches, ivyc_tensor **batch) {
    call_begin(__func__);
    struct place after = {0};
    ivyc_status status = take_batch(batches, batch, &after);
    bool ended = status == IVYC_OK && !batch[0];
    if (status == IVYC_OK && !ended)
        status = status_of(take_handles(batch, batches->count) && move_to(batches, after));
    status = call_end_with_all(status, batch, batches && !ended ? batches->count : 0);
    if (batches) batches->status = status;
    return status == IVYC_OK && !ended;
}

ivyc_status ivyc_batches_status(const ivyc_batches *batches) {
    return STATUS_CALL0(check_batches(batches) ? batches->status : failure());
}

static ivyc_status next_epoch(ivyc_batches *batches) {
    struct place place;
    return status_of(read_place(batches, &place) &&
                     move_to(batches, (struct place){place.epoch + 1, 0}));
}

ivyc_status ivyc_next_epoch(ivyc_batches *batches) { return STATUS_CALL0(next_epoch(batches)); }

int64_t ivyc_batches_epoch(const ivyc_batches *batches) {
    struct place place = {0};
    return STATUS_CALL0(status_of(read_place(batches, &place))) == IVYC_OK ? place.epoch : -1;
}

/* A checkpoint from another batch size may leave the position between two strides. */
static int64_t batches_up_to(const ivyc_batches *batches, int64_t position) {
    return position / batches->stride + (!batches->drops_last && position % batches->stride != 0);
}

int64_t ivyc_batches_taken(const ivyc_batches *batches) {
    struct place place = {0};
    if (STATUS_CALL0(status_of(read_place(batches, &place))) != IVYC_OK) return -1;
    return batches_up_to(batches, place.position);
}

static ivyc_status check_known_end(const ivyc_batches *batches) {
    if (!check_batches(batches)) return failure();
    if (batches->end >= 0) return IVYC_OK;
    return FAIL(IVYC_ERROR_ARGUMENT, "only the generator knows where its epochs end");
}

int64_t ivyc_batches_per_epoch(const ivyc_batches *batches) {
    if (STATUS_CALL0(check_known_end(batches)) != IVYC_OK) return -1;
    return batches_up_to(batches, batches->end);
}

ivyc_params *ivyc_batches_state(const ivyc_batches *batches) {
    return STATUS_CALL0(status_of(check_batches(batches))) == IVYC_OK ? batches->state : NULL;
}
