/* Batches of training data, and logs for TensorBoard.
 *
 * A source of batches, or a log, belongs to the caller and never to a scope. Passing a NULL one
 * makes the call fail and keeps the last error, as a NULL tensor does. To share one between
 * threads, you need a lock. It is an error to take a batch or write to a log inside a compiled
 * function. */
#ifndef IVYC_DATA_H
#define IVYC_DATA_H

#include <ivyc/training.h>

IVYC_BEGIN

/* A source of batches, which remembers its position. An epoch is one pass over the data, and epochs
 * are numbered from 0. */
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

/* Batches of `batch_size` examples from `count` tensors. The tensors must be on one backend, and
 * their first axes must run over the same examples. The source keeps their present values without
 * copying them, and you may free your handles.
 *
 * The option `shards` divides the data among n sources. Joined together, their batches are those of
 * one source with n times the batch size. Every shard has the same number of batches. A short last
 * batch is divided evenly, so a shard may get an empty one. */
IVYC_API ivyc_batches *ivyc_batches_from_tensors(ivyc_tensor *const *tensors, int count,
                                                 int64_t batch_size,
                                                 const ivyc_batch_options *options);

/* Fills `batch` with the tensors of batch number `index` in an epoch, or returns an error. To end
 * the epoch, it returns IVYC_OK without touching `batch`. It runs in a scope of its own, and may
 * give new handles or existing ones. */
typedef ivyc_status (*ivyc_generator_fn)(int64_t epoch, int64_t index, ivyc_tensor **batch,
                                         void *user);

/* Batches of `count` tensors that fn makes on demand. Any shuffling or sharding is fn's own. */
IVYC_API ivyc_batches *ivyc_batches_from_generator(ivyc_generator_fn fn, void *user, int count);

/* Frees a source of batches and its state. Batches already taken stay valid. NULL is ignored. */
IVYC_API void ivyc_batches_free(ivyc_batches *batches);

/* Takes the next batch: puts a new handle for each of its tensors in `batch`, and returns true. At
 * the end of the epoch, or on failure, it sets the handles to NULL, returns false and does not
 * advance. ivyc_batches_status tells those two cases apart. */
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

/* The source's position, as a collection to list in a checkpoint. The source owns it. It has two
 * int64 variables on `ref`, "data.epoch" and "data.position". The second counts the examples that
 * all the shards together have taken in this epoch, or for a generator the batches. */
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
