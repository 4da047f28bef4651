/* Transfers with the host.
 *
 * Queued work may still be using the memory that an upload is for, since buffers are reused at
 * once. So a large upload crosses the bus on another stream, beside that work, into a landing
 * buffer. The queue then has only a copy within the card to make, which is far faster. */
#include <stdlib.h>

#include "backends/cuda/card.h"

enum { LEAST_OVERLAPPED_BYTES = 256 << 10 };

struct pinned_stage {
    struct stage stage;
    CUdeviceptr landing; /* or 0, until one is needed and fits */
    CUevent copied;      /* the host's bytes are free */
    CUevent unloaded;    /* the landing buffer is */
};

struct stage *cuda_open_stage(struct device *device) {
    struct pinned_stage *own = calloc(1, sizeof *own);
    if (!own) return NULL;
    void *bytes;
    if (api.cuMemHostAlloc(&bytes, STAGE_BYTES, 0) == CUDA_SUCCESS) own->stage.bytes = bytes;
    if (own->stage.bytes &&
        api.cuEventCreate(&own->copied, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
        api.cuEventCreate(&own->unloaded, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
        return &own->stage;
    cuda_close_stage(device, &own->stage);
    return NULL;
}

void cuda_close_stage(UNUSED struct device *device, struct stage *stage) {
    struct pinned_stage *own = (struct pinned_stage *)stage;
    if (own->landing) (void)api.cuMemFree(own->landing);
    if (own->copied) (void)api.cuEventDestroy(own->copied);
    if (own->unloaded) (void)api.cuEventDestroy(own->unloaded);
    if (stage->bytes) (void)api.cuMemFreeHost(stage->bytes);
    free(own);
}

static ivyc_status check_not_capturing(const struct card *card) {
    if (!card->capturing) return IVYC_OK;
    return host->fail(IVYC_ERROR_BACKEND, "a CUDA graph cannot hold a transfer with the host");
}

/* Landing buffers are never freed, so none is taken from a card that is nearly full. */
static bool has_landing(struct pinned_stage *own) {
    CUdeviceptr address;
    if (!own->landing && !card_is_full() && api.cuMemAlloc(&address, STAGE_BYTES) == CUDA_SUCCESS)
        own->landing = address;
    return own->landing != 0;
}

ivyc_status cuda_send(struct device *device, struct stage *stage, void *memory, size_t offset,
                      size_t bytes) {
    struct card *card = card_of(device);
    struct pinned_stage *own = (struct pinned_stage *)stage;
    CUdeviceptr to = (CUdeviceptr)memory + offset;
    TRY(check_not_capturing(card));
    if (bytes < LEAST_OVERLAPPED_BYTES || !has_landing(own)) {
        TRY(DRIVER(cuMemcpyHtoDAsync, to, stage->bytes, bytes, card->queue));
        return DRIVER(cuEventRecord, own->copied, card->queue);
    }
    TRY(DRIVER(cuStreamWaitEvent, card->upload_stream, own->unloaded, 0));
    TRY(DRIVER(cuMemcpyHtoDAsync, own->landing, stage->bytes, bytes, card->upload_stream));
    TRY(DRIVER(cuEventRecord, own->copied, card->upload_stream));
    TRY(DRIVER(cuStreamWaitEvent, card->queue, own->copied, 0));
    TRY(DRIVER(cuMemcpyDtoDAsync, to, own->landing, bytes, card->queue));
    return DRIVER(cuEventRecord, own->unloaded, card->queue);
}

ivyc_status cuda_fetch(struct device *device, struct stage *stage, void *memory, size_t offset,
                       size_t bytes) {
    struct card *card = card_of(device);
    TRY(check_not_capturing(card));
    TRY(DRIVER(cuMemcpyDtoHAsync, stage->bytes, (CUdeviceptr)memory + offset, bytes, card->queue));
    return DRIVER(cuEventRecord, ((struct pinned_stage *)stage)->copied, card->queue);
}

ivyc_status cuda_await(UNUSED struct device *device, struct stage *stage) {
    return DRIVER(cuEventSynchronize, ((struct pinned_stage *)stage)->copied);
}
