/* Opens a card as a backend. */
#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/card.h"
#include "backends/cuda/options.h"

enum { DLPACK_CUDA = 2 };

static ivyc_status enter(struct device *device) {
    return DRIVER(cuCtxPushCurrent, card_of(device)->context);
}

/* Popping fails only if the push did, or once the driver has shut down. */
static void leave(UNUSED struct device *device) {
    CUcontext popped;
    (void)api.cuCtxPopCurrent(&popped);
}

static const struct driver cuda_driver = {
    .enter = enter,
    .leave = leave,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .find_memory = cuda_find_memory,
    .let_go = cuda_let_go,
    .open_stage = cuda_open_stage,
    .close_stage = cuda_close_stage,
    .send = cuda_send,
    .fetch = cuda_fetch,
    .await = cuda_await,
    .finish = cuda_finish,
    .build = cuda_build,
    .find = cuda_find,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .gemm = cuda_gemm,
    .start_graph = cuda_start_graph,
    .end_graph = cuda_end_graph,
    .run_graph = cuda_run_graph,
    .free_graph = cuda_free_graph,
    .conv = cuda_conv,
    .conv_input = cuda_conv_input,
    .conv_filters = cuda_conv_filters,
    .softmax = cuda_softmax,
    .svd = cuda_svd,
    .eigh = cuda_eigh,
    .qr = cuda_qr,
    .cholesky = cuda_cholesky,
    .solve = cuda_solve,
    .det = cuda_det,
    .fourier = cuda_fourier,
};

static ivyc_status describe(struct card *card, CUdevice hardware, int number) {
    char name[256];
    int major, minor;
    TRY(DRIVER(cuDeviceGetName, name, sizeof name, hardware));
    TRY(DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
               hardware));
    TRY(DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
               hardware));
    TRY(DRIVER(cuDeviceTotalMem, &card->memory_bytes, hardware));
    card->architecture = major * 10 + minor;
    (void)snprintf(card->device.place, sizeof card->device.place, "cuda:%d", number);
    (void)snprintf(card->device.details, sizeof card->device.details,
                   "%s, sm_%d, %zu MiB, driver for CUDA %d.%d, TF32 %s", name, card->architecture,
                   card->memory_bytes >> 20, api.version / 1000, api.version % 1000 / 10,
                   card->tf32 ? "on" : "off");
    return IVYC_OK;
}

static ivyc_status create_queue(struct card *card) {
    CUstream stream;
    TRY(DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    card->queue = stream;
    TRY(DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    card->capture_stream = stream;
    TRY(DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    card->upload_stream = stream;
    return IVYC_OK;
}

/* For an opening that failed, whose error is the one to keep. */
static void destroy_queue(struct card *card) {
    if (card->upload_stream) (void)api.cuStreamDestroy(card->upload_stream);
    if (card->capture_stream) (void)api.cuStreamDestroy(card->capture_stream);
    if (card->queue) (void)api.cuStreamDestroy(card->queue);
}

static const ivyc_backend *open_in_context(struct card *card) {
    if (enter(&card->device) != IVYC_OK) return NULL;
    const ivyc_backend *backend = create_queue(card) == IVYC_OK ? device_open(&card->device) : NULL;
    if (!backend) destroy_queue(card);
    leave(&card->device);
    return backend;
}

/* The primary context is the one that the vendor's libraries, and the program itself, use. */
static const ivyc_backend *open_card(struct card *card, int number) {
    CUdevice hardware;
    if (DRIVER(cuDeviceGet, &hardware, number) != IVYC_OK ||
        describe(card, hardware, number) != IVYC_OK)
        return NULL;
    if (opened_already(&card->device)) return opened_already(&card->device);
    if (DRIVER(cuDevicePrimaryCtxRetain, &card->context, hardware) != IVYC_OK) return NULL;
    const ivyc_backend *backend = open_in_context(card);
    if (!backend) (void)api.cuDevicePrimaryCtxRelease(hardware);
    return backend;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *offered, const char *option) {
    /* Another card's threads may be reading it. */
    if (!host) host = offered;
    struct options options;
    if (read_options(option, &options) != IVYC_OK || !check_not_forked() ||
        start_driver() != IVYC_OK)
        return NULL;
    if (options.card_number >= api.num_cards) {
        (void)host->fail(IVYC_ERROR_BACKEND,
                         "there is no card %d: the NVIDIA driver finds %d, numbered from 0",
                         options.card_number, api.num_cards);
        return NULL;
    }

    struct card *card = malloc(sizeof *card);
    if (!card) {
        (void)host->fail(IVYC_ERROR_MEMORY, "out of memory to open a card");
        return NULL;
    }
    *card = (struct card){.device = {.driver = &cuda_driver,
                                     .name = "cuda",
                                     .has_float64 = true,
                                     .group_size = GROUP_SIZE,
                                     .most_parameter_bytes = MOST_PARAMETER_BYTES,
                                     .dlpack_type = DLPACK_CUDA,
                                     .dlpack_id = options.card_number},
                          .tf32 = options.tf32};
    const ivyc_backend *backend = open_card(card, options.card_number);
    if (!backend || backend->context != card) free(card);
    return backend;
}
