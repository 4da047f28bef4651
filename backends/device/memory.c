/* A device's buffers, and moving bytes to and from them. */
#include "backends/device/shared.h"

#include "backends/device/kernels/memory.h"

#include <stdlib.h>
#include <string.h>

EMBED(memory_kernels, "backends/device/kernels/memory.h");

static void drop_scratch(struct device *device, int place) {
    struct shared *shared = device->shared;
    if (!shared->scratch[place]) return;
    device_release(device, shared->scratch[place]);
    shared->scratch[place] = NULL;
    shared->scratch_changes++;
}

static void drop_idle_scratch(struct device *device) {
    for (int i = device->shared->scratch_used; i < SCRATCH_BUFFERS; i++) drop_scratch(device, i);
}

void free_spare_memory(struct device *device) {
    drop_idle_scratch(device);
    host->trim();
}

static _Atomic uint64_t serial;

static struct buffer *new_buffer(struct device *device, size_t bytes) {
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return NULL;
    buffer->serial = ++serial;
    buffer->bytes = bytes;
    if ((buffer->memory = device->driver->allocate(device, bytes))) return buffer;
    drop_idle_scratch(device);
    if ((buffer->memory = device->driver->allocate(device, bytes))) return buffer;
    free(buffer);
    return NULL;
}

void *device_allocate(void *context, size_t bytes) {
    if (device_lock(context) != IVYC_OK) return NULL;
    struct buffer *buffer = new_buffer(context, bytes);
    device_unlock(context, IVYC_OK);
    return buffer;
}

/* The core calls this under its pool's lock, which slots take under the device's. */
void device_release(void *context, void *buffer) {
    struct device *device = context;
    if (is_forked()) return;
    clear_fault_marks(device, buffer);
    if (((struct buffer *)buffer)->wrapped)
        device->driver->let_go(device);
    else
        device->driver->release(device, memory_of(buffer));
    free(buffer);
}

ivyc_status own_buffer(struct device *device, size_t bytes, struct buffer **buffer) {
    if ((*buffer = new_buffer(device, bytes))) return IVYC_OK;
    host->trim();
    if ((*buffer = new_buffer(device, bytes))) return IVYC_OK;
    host->fail(IVYC_ERROR_MEMORY, "out of device memory for %zu bytes of working space", bytes);
    return IVYC_ERROR_MEMORY;
}

ivyc_status scratch(struct device *device, size_t bytes, struct buffer **buffer) {
    enum { GRAIN = 4096 };
    struct shared *shared = device->shared;
    *buffer = NULL;
    if (shared->scratch_used == SCRATCH_BUFFERS) {
        host->fail(IVYC_ERROR_BACKEND, "a slot asked for too many scratch buffers");
        return IVYC_ERROR_BACKEND;
    }
    struct buffer **place = &shared->scratch[shared->scratch_used];
    if (!*place || (*place)->bytes < bytes) {
        drop_scratch(device, shared->scratch_used);
        TRY(own_buffer(device, (bytes / GRAIN + 1) * GRAIN, place));
    }
    shared->scratch_used++;
    *buffer = *place;
    return IVYC_OK;
}

static ivyc_status upload(struct device *device, struct buffer *buffer, size_t offset,
                          const void *from, size_t bytes) {
    device->unrecordable = true;
    if (bytes > SMALL_UPLOAD_BYTES) return write_memory(device, buffer, offset, from, bytes);
    struct small_upload small = {(i64)offset, (i64)bytes, {0}};
    memcpy(small.bytes, from, bytes);
    return LAUNCH(device, memory_kernels, put_bytes, IVYC_UINT8, small.count, BUFFERS(buffer),
                  small);
}

ivyc_status device_upload(void *context, void *buffer, size_t offset, const void *from,
                          size_t bytes) {
    TRY(device_lock(context));
    return device_unlock(context, upload(context, buffer, offset, from, bytes));
}

ivyc_status device_download(void *context, void *buffer, size_t offset, void *to, size_t bytes) {
    struct device *device = context;
    TRY(device_lock(device));
    ivyc_status status = check_buffer_valid(device, buffer);
    if (status == IVYC_OK) status = read_memory(device, buffer, offset, to, bytes);
    return device_unlock(device, status);
}

ivyc_status device_wait(void *context) {
    struct device *device = context;
    TRY(device_lock(device));
    return device_unlock(device, finish_queue(device));
}

ivyc_status device_synchronize(void *context) {
    struct device *device = context;
    TRY(device_wait(device));
    TRY(device_lock(device));
    return device_unlock(device, check_no_fault(device));
}

ivyc_status device_wrap(void *context, void *address, size_t bytes, void **buffer, size_t *offset) {
    struct device *device = context;
    void *memory = NULL;
    TRY(device_lock(device));
    TRY(device_unlock(device, device->driver->find_memory(device, address, bytes, &memory)));
    struct buffer *made = *buffer = malloc(sizeof *made);
    if (!made) return host->fail(IVYC_ERROR_MEMORY, "out of memory");
    *offset = (uintptr_t)address - (uintptr_t)memory;
    *made = (struct buffer){
        .memory = memory, .serial = ++serial, .bytes = *offset + bytes, .wrapped = true};
    return IVYC_OK;
}

ivyc_status device_expose(void *context, void *buffer, void **address) {
    struct device *device = context;
    TRY(device_lock(device));
    ivyc_status status = check_buffer_valid(device, buffer);
    if (status == IVYC_OK) status = device_wait(device);
    *address = memory_of(buffer);
    return device_unlock(device, status);
}
