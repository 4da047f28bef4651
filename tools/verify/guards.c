/* Each output is moved into an arena of the backend's own memory, with its strides and alignment
 * kept. The slot runs there, and the cells alone are copied back. */
#include "tools/verify/guards.h"

#include "include/private/tools.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 512, ALIGNMENT = 64, MOST_OUTPUTS = 3, MOST_IN_PLACE_INPUTS = 5 };

#define CHECK_ROOM(group, member, NAME, inputs, outputs, work, need)                               \
    _Static_assert((outputs) <= MOST_OUTPUTS &&                                                    \
                       (WORK_##work != WORK_UPDATES || (inputs) <= (int)MOST_IN_PLACE_INPUTS),     \
                   "there is room for the operands of " #member);
EACH_SLOT(CHECK_ROOM)

/* The first poison is a NaN in every float type, so it spoils a slot that reads its output. */
enum { GUARD = 0xA5, POISON = 0xFF, SECOND_POISON = 0x5A };

struct guarded_slot {
    ivyc_slot run;
    void *context;
    const struct slot_facts *facts;
    struct slot_count *count;
};

/* An output in its arena. Its span is the stretch from its lowest cell to its highest. */
struct arena {
    void *buffer;
    size_t capacity;
    unsigned char *before, *after; /* the buffer on the host, as the slot found and left it */
    unsigned char *span;           /* the real output's span, on the host */
    bool *is_cell;                 /* for each element of the arena */

    const ivyc_view *real;
    ivyc_view view;
    size_t item, bytes, span_bytes, real_start, start;
};

static const ivyc_backend *plugin;
static struct slot_usage *usage;
static struct guarded_slot guarded_slots[SLOT_COUNT];
static struct arena arenas[MOST_OUTPUTS];
static char fault[256];
static bool has_fault;

IVYC_PRINTF(1, 2) static void record_fault(const char *format, ...) {
    if (has_fault) return;
    has_fault = true;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(fault, sizeof fault, format, values);
    va_end(values);
}

const char *take_guard_fault(void) {
    const char *taken = has_fault ? fault : NULL;
    has_fault = false;
    return taken;
}

static ivyc_status write_buffer(void *buffer, size_t offset, const void *from, size_t bytes) {
    if (plugin->upload) return plugin->upload(plugin->context, buffer, offset, from, bytes);
    memcpy((char *)buffer + offset, from, bytes);
    return IVYC_OK;
}

static ivyc_status read_buffer(void *buffer, size_t offset, void *to, size_t bytes) {
    if (plugin->download) return plugin->download(plugin->context, buffer, offset, to, bytes);
    memcpy(to, (char *)buffer + offset, bytes);
    return IVYC_OK;
}

static ivyc_status reserve(struct arena *arena) {
    if (arena->bytes <= arena->capacity) return IVYC_OK;
    if (!plugin->release)
        free(arena->buffer);
    else if (arena->buffer)
        plugin->release(plugin->context, arena->buffer);
    free(arena->before);
    size_t capacity = (arena->bytes / ALIGNMENT + 1) * 2 * ALIGNMENT;
    arena->capacity = 0;
    arena->buffer = plugin->allocate ? plugin->allocate(plugin->context, capacity)
                                     : aligned_alloc(ALIGNMENT, capacity);
    arena->before = calloc(capacity, 3 + sizeof(bool));
    if (!arena->buffer || !arena->before)
        return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for a guarded output");
    arena->after = arena->before + capacity;
    arena->span = arena->after + capacity;
    arena->is_cell = (bool *)(arena->span + capacity);
    arena->capacity = capacity;
    return IVYC_OK;
}

static void mark_cells(bool *first, const ivyc_view *view, int axis) {
    if (axis == view->rank)
        *first = true;
    else
        for (int64_t i = 0; i < view->shape[axis]; i++)
            mark_cells(first + i * view->strides[axis], view, axis + 1);
}

static ivyc_status place(struct arena *arena, const ivyc_view *real) {
    int64_t first = real->offset, last = real->offset;
    for (int axis = 0; axis < real->rank; axis++)
        *(real->strides[axis] < 0 ? &first : &last) +=
            real->strides[axis] * (real->shape[axis] - 1);
    arena->real = real;
    arena->item = (size_t)real->item_size;
    arena->real_start = (size_t)first * arena->item;
    arena->span_bytes = (size_t)(last - first + 1) * arena->item;
    arena->start = GUARD_BYTES + arena->real_start % ALIGNMENT;
    arena->bytes = arena->start + arena->span_bytes + GUARD_BYTES;
    ivyc_status status = reserve(arena);
    if (status != IVYC_OK) return status;

    arena->view = *real;
    arena->view.buffer = arena->buffer;
    arena->view.offset += (int64_t)(arena->start / arena->item) - first;
    memset(arena->is_cell, 0, arena->bytes / arena->item * sizeof(bool));
    mark_cells(arena->is_cell + arena->view.offset, real, 0);
    return read_buffer(real->buffer, arena->real_start, arena->span, arena->span_bytes);
}

static ivyc_status fill(struct arena *arena, bool keeps_values, int poison) {
    if (plugin->recycle) plugin->recycle(plugin->context, arena->buffer);
    memset(arena->before, GUARD, arena->bytes);
    if (keeps_values)
        memcpy(arena->before + arena->start, arena->span, arena->span_bytes);
    else
        for (size_t at = arena->start; at < arena->start + arena->span_bytes; at += arena->item)
            if (arena->is_cell[at / arena->item]) memset(arena->before + at, poison, arena->item);
    return write_buffer(arena->buffer, 0, arena->before, arena->bytes);
}

/* The first changed element that is no cell, or the first cell that is unchanged. Gives whether
 * there is one, and its distance from the view's first element. */
static bool find_misplaced(const struct arena *arena, bool cell, int64_t *distance) {
    size_t from = arena->start, to = arena->start + arena->span_bytes;
    if (!cell && memcmp(arena->before, arena->after, from) != 0) from = 0;
    if (!cell && memcmp(arena->before + to, arena->after + to, GUARD_BYTES) != 0) to = arena->bytes;
    for (size_t at = from; at < to; at += arena->item) {
        if (arena->is_cell[at / arena->item] != cell) continue;
        if ((memcmp(arena->before + at, arena->after + at, arena->item) == 0) != cell) continue;
        *distance = (int64_t)(at / arena->item) - arena->view.offset;
        return true;
    }
    return false;
}

static ivyc_status copy_back(struct arena *arena) {
    for (size_t at = 0; at < arena->span_bytes; at += arena->item)
        if (arena->is_cell[(arena->start + at) / arena->item])
            memcpy(arena->span + at, arena->after + arena->start + at, arena->item);
    return write_buffer(arena->real->buffer, arena->real_start, arena->span, arena->span_bytes);
}

static void check_writes(const struct guarded_slot *slot, int output, ivyc_status status) {
    const struct arena *arena = &arenas[output];
    int64_t distance;
    if (find_misplaced(arena, false, &distance))
        record_fault("%s wrote outside output %d, of %" PRId64 " elements, at offset %" PRId64,
                     slot->count->name, output, arena->view.count, distance);
    if (status != IVYC_ERROR_UNSUPPORTED) return;
    if (slot->facts->work == WORK_UPDATES)
        record_fault("%s declined, which an update may not", slot->count->name);
    if (memcmp(arena->before, arena->after, arena->bytes) != 0)
        record_fault("%s declined after writing to output %d", slot->count->name, output);
}

/* Whether a slot's outputs hold values before it runs. */
static bool keeps_values(const struct guarded_slot *slot) {
    return slot->facts->work == WORK_UPDATES || slot->facts->work == WORK_AMENDS;
}

static ivyc_status run_in_arenas(const struct guarded_slot *slot, const ivyc_view *const *in,
                                 const ivyc_settings *settings, int poison) {
    bool in_place = slot->facts->work == WORK_UPDATES;
    const ivyc_view *out[MOST_OUTPUTS], *moved_in[MOST_IN_PLACE_INPUTS];
    for (int i = 0; in_place && i < slot->facts->inputs; i++) moved_in[i] = in[i];
    for (int i = 0; i < slot->facts->outputs; i++) {
        ivyc_status status = fill(&arenas[i], keeps_values(slot), poison);
        if (status != IVYC_OK) return status;
        out[i] = moved_in[i] = &arenas[i].view;
    }
    memcpy(usage->running, slot->count->name, sizeof usage->running);
    ivyc_status status = slot->run(slot->context, in_place ? moved_in : in, out, settings);
    usage->running[0] = '\0';
    for (int i = 0; i < slot->facts->outputs; i++) {
        ivyc_status read = read_buffer(arenas[i].buffer, 0, arenas[i].after, arenas[i].bytes);
        if (read != IVYC_OK) return read;
        check_writes(slot, i, status);
    }
    return status;
}

/* Whether a cell that holds the first poison now also holds the second after another run. A right
 * result can look like either, but not like both. */
static ivyc_status check_all_written(const struct guarded_slot *slot, const ivyc_view *const *in,
                                     const ivyc_settings *settings, int output) {
    struct arena *arena = &arenas[output];
    int64_t distance;
    if (!find_misplaced(arena, true, &distance)) return IVYC_OK;
    unsigned char *first_run = malloc(arena->bytes);
    if (!first_run) return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for a guarded output");
    memcpy(first_run, arena->after, arena->bytes);
    ivyc_status status = run_in_arenas(slot, in, settings, SECOND_POISON);
    for (size_t at = 0; at < arena->bytes && status == IVYC_OK; at += arena->item) {
        if (!arena->is_cell[at / arena->item]) continue;
        bool poisoned_twice = true;
        for (size_t i = at; i < at + arena->item; i++)
            poisoned_twice &= first_run[i] == POISON && arena->after[i] == SECOND_POISON;
        if (poisoned_twice)
            record_fault("%s left output %d, of %" PRId64 " elements, unwritten at offset %" PRId64,
                         slot->count->name, output, arena->view.count,
                         (int64_t)(at / arena->item) - arena->view.offset);
    }
    free(first_run);
    return status == IVYC_OK ? run_in_arenas(slot, in, settings, POISON) : status;
}

static ivyc_status run_guarded(void *context, const ivyc_view *const *in,
                               const ivyc_view *const *out, const ivyc_settings *settings) {
    const struct guarded_slot *slot = context;
    int outputs = slot->facts->outputs;
    unsigned refusals = ivyc_private_vendor_refusals();
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < outputs && status == IVYC_OK; i++) status = place(&arenas[i], out[i]);
    if (status == IVYC_OK) status = run_in_arenas(slot, in, settings, POISON);
    slot->count->calls++;
    slot->count->refused += ivyc_private_vendor_refusals() != refusals;
    slot->count->declined += status == IVYC_ERROR_UNSUPPORTED;
    for (int i = 0; i < outputs && status == IVYC_OK && !keeps_values(slot); i++)
        status = check_all_written(slot, in, settings, i);
    for (int i = 0; i < outputs && status == IVYC_OK; i++) status = copy_back(&arenas[i]);
    return status;
}

static void wrap(int number, ivyc_slot *run, void **context) {
    struct guarded_slot *slot = &guarded_slots[number];
    *slot = (struct guarded_slot){*run, *context, &slot_facts[number], &usage->slots[number - 1]};
    usage->count = number;
    (void)snprintf(slot->count->name, sizeof slot->count->name, "%s", slot->facts->name);
    slot->count->optional = slot->facts->need == NEED_OPTIONAL;
    slot->count->empty = !*run;
    if (slot->count->empty) return;
    *run = run_guarded;
    *context = slot;
}

ivyc_status guard_backend(const char *name, struct slot_usage *shared_usage) {
    usage = shared_usage;
    plugin = ivyc_private_backend(name);
    return plugin ? ivyc_private_wrap_backend(name, GUARDED_BACKEND, wrap) : ivyc_last_status();
}
