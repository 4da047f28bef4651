/* Moving bytes between the host and a device, through a ring of pinned stages. The host fills or
 * empties one stage while the device copies another. A write waits only if the ring is full. */
#include "backends/device/shared.h"

#include <string.h>

/* The ring grows, as far as memory allows, when all its stages are busy. */
static bool has_idle_stage(struct device *device) {
    struct stages *stages = &device->shared->stages;
    if (stages->busy < stages->count) return true;
    struct stage *stage = stages->count < STAGES ? device->driver->open_stage(device) : NULL;
    if (!stage) return false;
    for (int i = stages->count++; i > stages->next; i--) stages->ring[i] = stages->ring[i - 1];
    stages->ring[stages->next] = stage;
    return true;
}

static ivyc_status take_stage(struct device *device, struct stage **stage) {
    struct stages *stages = &device->shared->stages;
    if (has_idle_stage(device)) {
        stages->busy++;
    } else if (stages->count > 0) {
        TRY(device->driver->await(device, stages->ring[stages->next]));
    } else {
        host->fail(IVYC_ERROR_MEMORY, "out of pinned memory for transfers");
        return IVYC_ERROR_MEMORY;
    }
    *stage = stages->ring[stages->next];
    stages->next = (stages->next + 1) % stages->count;
    return IVYC_OK;
}

static size_t piece_at(size_t start, size_t bytes) {
    return bytes - start < STAGE_BYTES ? bytes - start : STAGE_BYTES;
}

ivyc_status write_memory(struct device *device, struct buffer *buffer, size_t offset,
                         const void *from, size_t bytes) {
    device->unrecordable = true;
    for (size_t start = 0; start < bytes; start += STAGE_BYTES) {
        struct stage *stage;
        TRY(take_stage(device, &stage));
        memcpy(stage->bytes, (const char *)from + start, piece_at(start, bytes));
        TRY(device->driver->send(device, stage, buffer->memory, offset + start,
                                 piece_at(start, bytes)));
    }
    return IVYC_OK;
}

static ivyc_status start_fetch(struct device *device, struct buffer *buffer, size_t offset,
                               size_t bytes, struct stage **stage) {
    TRY(take_stage(device, stage));
    return device->driver->fetch(device, *stage, buffer->memory, offset, bytes);
}

/* Each piece is asked for before the last is copied out, unless the ring has only one stage. */
ivyc_status read_memory(struct device *device, struct buffer *buffer, size_t offset, void *to,
                        size_t bytes) {
    struct stages *stages = &device->shared->stages;
    struct stage *ahead = NULL;
    device->unrecordable = true;
    for (size_t start = 0, next = STAGE_BYTES; start < bytes; start = next, next += STAGE_BYTES) {
        struct stage *stage = ahead;
        if (!stage)
            TRY(start_fetch(device, buffer, offset + start, piece_at(start, bytes), &stage));
        TRY(device->driver->await(device, stage));
        ahead = NULL;
        stages->busy = 1;
        if (next < bytes && has_idle_stage(device))
            TRY(start_fetch(device, buffer, offset + next, piece_at(next, bytes), &ahead));
        memcpy((char *)to + start, stage->bytes, piece_at(start, bytes));
        stages->busy--;
    }
    return IVYC_OK;
}

ivyc_status finish_queue(struct device *device) {
    device->unrecordable = true;
    TRY(device->driver->finish(device));
    device->shared->stages.busy = 0;
    return IVYC_OK;
}

void close_stages(struct device *device) {
    struct stages *stages = &device->shared->stages;
    if (stages->busy > 0) (void)device->driver->finish(device);
    while (stages->count > 0) device->driver->close_stage(device, stages->ring[--stages->count]);
}
