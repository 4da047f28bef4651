/* Device memory. */
#include "backends/cuda/card.h"

void *cuda_allocate(UNUSED struct device *device, size_t bytes) {
    CUdeviceptr address;
    CUresult result = api.cuMemAlloc(&address, bytes ? bytes : 1);
    if (result == CUDA_ERROR_OUT_OF_MEMORY || check_driver(result, "cuMemAlloc") != IVYC_OK)
        return NULL;
    return as_pointer(address);
}

/* These fail only in a context that is lost, along with its memory. The next call reports that. */
void cuda_release(struct device *device, void *memory) {
    struct card *card = card_of(device);
    if (api.cuCtxPushCurrent(card->context) != CUDA_SUCCESS) return;
    if (api.cuStreamSynchronize(card->queue) == CUDA_SUCCESS)
        (void)api.cuMemFree((CUdeviceptr)memory);
    device->driver->leave(device);
}

/* The start of an allocation is as aligned as our own are, which cuDNN's operands count on. */
ivyc_status cuda_find_memory(struct device *device, void *address, size_t bytes, void **memory) {
    unsigned type = 0;
    int card_number = -1;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *places[] = {&type, &card_number, &start, &size};
    TRY(DRIVER(cuPointerGetAttributes, sizeof places / sizeof *places, wanted, places,
               (CUdeviceptr)address));
    if (type != CU_MEMORYTYPE_DEVICE || card_number != device->dlpack_id)
        return host->fail(IVYC_ERROR_ARGUMENT, "%p is not in the memory of %s", address,
                          device->place);
    if (bytes > size - ((CUdeviceptr)address - start))
        return host->fail(IVYC_ERROR_ARGUMENT, "the %zu bytes at %p run past their allocation",
                          bytes, address);
    *memory = as_pointer(start);
    return check_driver(api.cuCtxSynchronize(), "cuCtxSynchronize");
}

void cuda_let_go(struct device *device) {
    struct card *card = card_of(device);
    if (api.cuCtxPushCurrent(card->context) != CUDA_SUCCESS) return;
    (void)api.cuStreamSynchronize(card->queue);
    device->driver->leave(device);
}

ivyc_status cuda_finish(struct device *device) {
    return DRIVER(cuStreamSynchronize, card_of(device)->queue);
}
