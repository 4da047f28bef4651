/* Batches of training data, and logs for TensorBoard.
 *
 * Batches and logs belong to the caller, never to a scope. A NULL one fails the call and keeps the
 * last error, as a NULL tensor does. Sharing one between threads needs the caller's lock. Taking a
 * batch or writing to a log inside a compiled function is an error. */
#ifndef IVYC_DATA_H
#define IVYC_DATA_H

#include <ivyc/training.h>

IVYC_BEGIN

/* A source of batches, and a place in it. Epochs count from 0. */
typedef struct ivyc_batches ivyc_batches;

/* The settings of ivyc_batches_from_tensors. */
typedef struct {
    size_t size;
    int64_t shuffle;   /* 0; with 1, each epoch has an order of its own */
    uint64_t seed;     /* 0; that order follows from this and the epoch alone */
    int64_t drop_last; /* 0; with 1, a short last batch is left out */
    int64_t shard;     /* 0; which of the shards this is, such as a process's rank */
    int64_t shards;    /* 1 */
} ivyc_batch_options;

/* Options for one call, in C: IVYC_BATCH(.shuffle = true, .seed = 7). */
#define IVYC_BATCH(...) IVYC_OPTIONS(ivyc_batch_options, .shards = 1, __VA_ARGS__)

/* The default options. */
static inline ivyc_batch_options ivyc_batch_defaults(void) {
    ivyc_batch_options options = {sizeof options, 0, 0, 0, 0, 1};
    return options;
}

/* Batches of `batch_size` examples from `count` tensors on one backend, whose first axes run over
 * the same examples. It shares their present values, so the caller may free them. Laid end to end,
 * the batches of n shards are those of one source with n times the batch size. Every shard has the
 * same number of batches: a short last one is split evenly, which may leave a shard no examples. */
IVYC_API ivyc_batches *ivyc_batches_from_tensors(ivyc_tensor *const *tensors, int count,
                                                 int64_t batch_size,
                                                 const ivyc_batch_options *options);

/* Fills `batch` with batch number `index` of an epoch, or returns an error. Returning IVYC_OK with
 * `batch` untouched ends the epoch. It runs in a scope of its own, and may give any handles. */
typedef ivyc_status (*ivyc_generator_fn)(int64_t epoch, int64_t index, ivyc_tensor **batch,
                                         void *user);

/* Batches of `count` tensors that fn makes on demand. Any shuffling or sharding is fn's own. */
IVYC_API ivyc_batches *ivyc_batches_from_generator(ivyc_generator_fn fn, void *user, int count);

/* Frees a source of batches and its state. Batches already taken stay valid. NULL is ignored. */
IVYC_API void ivyc_batches_free(ivyc_batches *batches);

/* Puts a new handle for each tensor in `batch`, and moves on. At the end of the epoch, or on
 * failure, it gives false and NULL handles and stays where it is. */
IVYC_API IVYC_MUST_USE bool ivyc_next_batch(ivyc_batches *batches, ivyc_tensor **batch);

/* The status of the latest ivyc_next_batch, which is IVYC_OK at the end of an epoch. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_batches_status(const ivyc_batches *batches);

/* Moves to the start of the next epoch, from anywhere in this one. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_next_epoch(ivyc_batches *batches);

/* The present epoch. -1 on failure. */
IVYC_API int64_t ivyc_batches_epoch(const ivyc_batches *batches);

/* How many batches have been taken in this epoch, which is never more than an epoch has. -1 on
 * failure. */
IVYC_API int64_t ivyc_batches_taken(const ivyc_batches *batches);

/* How many batches an epoch has. -1 on failure, and for a generator, where it is an error. */
IVYC_API int64_t ivyc_batches_per_epoch(const ivyc_batches *batches);

/* The place, for a checkpoint: int64 variables on `ref` named "data.epoch" and "data.position".
 * The position counts the examples that all shards have taken, or a generator's batches. The source
 * owns the collection. */
IVYC_API ivyc_params *ivyc_batches_state(const ivyc_batches *batches);

/* A file of events that TensorBoard reads. */
typedef struct ivyc_events ivyc_events;

/* Starts a new file, events.out.tfevents.*, in a folder that is made if need be. */
IVYC_API ivyc_events *ivyc_open_events(const char *folder);

/* Adds a point, as a float32, to the curve that a UTF-8 tag names. Nothing is buffered: TensorBoard
 * can read the point at once, and a kill does not lose it. A failure leaves the file as it was. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_events_scalar(ivyc_events *events, const char *tag,
                                                      int64_t step, double value);

/* Closes the file and frees the log. NULL is ignored. */
IVYC_API void ivyc_events_close(ivyc_events *events);

IVYC_END

#endif
