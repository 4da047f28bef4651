#include "core/runtime/backend.h"
#include "core/runtime/error.h"
#include "core/runtime/storage.h"
#include "include/private/dtypes.h"

#include <stdlib.h>
#include <string.h>

/* What a plugin that states no types computes in. This set never grows. */
static const uint64_t default_dtypes = IVYC_DTYPE_BIT(IVYC_BOOL) | IVYC_DTYPE_BIT(IVYC_UINT8) |
                                       IVYC_DTYPE_BIT(IVYC_INT32) | IVYC_DTYPE_BIT(IVYC_INT64) |
                                       IVYC_DTYPE_BIT(IVYC_FLOAT32) | IVYC_DTYPE_BIT(IVYC_FLOAT64);

static bool lacks_a_type(const ivyc_backend *plugin) {
    for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++)
        if (computes(dtype) && !(plugin->compute_dtypes & IVYC_DTYPE_BIT(dtype))) return true;
    return false;
}

/* What one that states no operations has. */
enum { FIRST_OPERATIONS = IVYC_OP_SILU + 1 };

static bool takes_operations(enum slot slot) {
    return slot_facts[slot].inputs == INPUTS_OF_OPERATION;
}

static bool needs_filter(const ivyc_backend *plugin, enum slot slot) {
    return (!takes_any_type(slot) && lacks_a_type(plugin)) ||
           (takes_operations(slot) && plugin->num_operations < IVYC_OP_COUNT);
}

static ivyc_status run_filtered(void *context, const ivyc_view *const *in,
                                const ivyc_view *const *out, const ivyc_settings *settings) {
    const struct filtered_slot *filter = context;
    if (takes_operations(filter->slot) && settings->op >= filter->plugin->num_operations)
        return IVYC_ERROR_UNSUPPORTED;
    uint64_t used = 0;
    for (int i = 0; i < slot_inputs(filter->slot, settings); i++)
        used |= IVYC_DTYPE_BIT(in[i]->dtype);
    for (int i = 0; i < slot_facts[filter->slot].outputs; i++)
        used |= IVYC_DTYPE_BIT(out[i]->dtype);
    if (used & ~filter->plugin->compute_dtypes) return IVYC_ERROR_UNSUPPORTED;
    return filter->entry.run(filter->entry.context, in, out, settings);
}

void backend_fill_tables(struct backend *backend) {
    ivyc_backend *plugin = &backend->plugin;
    if (!plugin->wait) plugin->wait = plugin->synchronize;
    if (!plugin->compute_dtypes) plugin->compute_dtypes = default_dtypes;
    if (!plugin->num_operations) plugin->num_operations = FIRST_OPERATIONS;
#define READ_SLOT(group, member, NAME, ...)                                                        \
    if (plugin->group &&                                                                           \
        plugin->group->size >= offsetof(ivyc_##group##_slots, member) + sizeof(ivyc_slot))         \
        backend->plain[SLOT_##NAME] = (struct slot_entry){plugin->group->member, plugin->context};
    EACH_SLOT(READ_SLOT)
    for (int slot = NO_SLOT + 1; slot < SLOT_COUNT; slot++) {
        if (backend->plain[slot].run && needs_filter(plugin, slot)) {
            backend->filtered[slot] = (struct filtered_slot){backend->plain[slot], slot, plugin};
            backend->plain[slot] = (struct slot_entry){run_filtered, &backend->filtered[slot]};
        }
        backend->wrapped[slot] = (struct timed_slot){backend->plain[slot], plugin};
        if (backend->plain[slot].run) backend->timed[slot] = timing_wrap(&backend->wrapped[slot]);
    }
}

struct timer *hook_timer(void) {
    return this_thread.timer;
}

void hook_set_timer(struct timer *timer) { this_thread.timer = timer; }

bool layout_copy_begin(bool for_strides) {
    return is_timed() && timing_interrupt(this_thread.timer, for_strides ? SPAN_COPY : SPAN_LAYOUT);
}

void layout_copy_end(void) {
    if (is_timed()) timing_resume(this_thread.timer);
}

ivyc_status vendor_refused(const char *library, const char *slot) {
    this_thread.vendor_refusals++;
    if (switches.stricter)
        return FAIL(IVYC_ERROR_BACKEND,
                    "%s refuses %s for this case, and IVYC_STRICT=2 forbids the slower way",
                    library, slot);
    if (is_timed()) timing_note_refusal(this_thread.timer, slot);
    return IVYC_OK;
}

/* Makes sure that a plugin's failure has a message. */
static ivyc_status explained(ivyc_status status, unsigned failures_before,
                             const struct backend *backend, const char *what) {
    if (status != IVYC_OK && this_thread.failures == failures_before)
        record_error(status, "%s of backend '%s' failed with status %d", what, backend->plugin.name,
                     (int)status);
    return status;
}

ivyc_status try_slot(const struct backend *backend, const struct slot_call *call) {
    const struct slot_entry *entry = &(is_timed() ? backend->timed : backend->plain)[call->slot];
    if (!entry->run) return IVYC_ERROR_UNSUPPORTED;
    unsigned failures = this_thread.failures;
    ivyc_status status = entry->run(entry->context, call->in, call->out, call->settings);
    return status == IVYC_ERROR_UNSUPPORTED
               ? status
               : explained(status, failures, backend, slot_facts[call->slot].name);
}

/* Moves bytes one way or the other: exactly one of `from` and `to` is set. */
static ivyc_status transfer(const struct backend *backend, const ivyc_view *view, int64_t offset,
                            const void *from, void *to, size_t bytes) {
    if (bytes == 0) return IVYC_OK;
    size_t start = (size_t)offset * (size_t)view->item_size;
    ivyc_status status = IVYC_OK;
    if (is_timed()) timing_span_begin(this_thread.timer, SPAN_BACKEND);
    if (device_of(backend)) {
        const ivyc_backend *plugin = &backend->plugin;
        unsigned failures = this_thread.failures;
        status = from ? plugin->upload(plugin->context, view->buffer, start, from, bytes)
                      : plugin->download(plugin->context, view->buffer, start, to, bytes);
        if (from && status == IVYC_OK && is_timed()) status = plugin->wait(plugin->context);
        explained(status, failures, backend, "a transfer");
    } else if (from) {
        memcpy((char *)view->buffer + start, from, bytes);
    } else if (to) {
        memcpy(to, (char *)view->buffer + start, bytes);
    }
    if (is_timed()) timing_span_end(this_thread.timer);
    return status;
}

ivyc_status upload(const struct backend *backend, const ivyc_view *view, int64_t offset,
                   const void *from, size_t bytes) {
    return transfer(backend, view, offset, from, NULL, bytes);
}

ivyc_status download(const struct backend *backend, const ivyc_view *view, int64_t offset, void *to,
                     size_t bytes) {
    return transfer(backend, view, offset, NULL, to, bytes);
}

/* A host copy of the stretch of a device buffer that a view reaches. */
struct mirror {
    ivyc_view view;
    int64_t first;
    size_t bytes;
};

static ivyc_status mirror_on_host(const struct backend *device, const ivyc_view *view, bool wanted,
                                  struct mirror *mirror) {
    int64_t first = view->offset, last = view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        *(view->strides[axis] < 0 ? &first : &last) +=
            view->strides[axis] * (view->shape[axis] - 1);
    *mirror = (struct mirror){*view, first, (size_t)(last - first + 1) * (size_t)view->item_size};
    mirror->view.offset -= first;
    mirror->view.buffer = scratch_allocate(mirror->bytes);
    if (!mirror->view.buffer) return failure();
    return wanted ? download(device, view, first, mirror->view.buffer, mirror->bytes) : IVYC_OK;
}

/* `for_another` tells a fallback from work on scalars, which is ref's own. */
static ivyc_status run_on_reference(const struct slot_call *call, bool for_another) {
    const struct backend *reference = reference_backend();
    if (!reference) return failure();
    bool is_marked = for_another && is_timed();
    if (is_marked)
        timing_fallback_begin(this_thread.timer, strchr(slot_facts[call->slot].name, '.') + 1);
    ivyc_status status = try_slot(reference, call);
    if (is_marked) timing_span_end(this_thread.timer);
    if (status == IVYC_ERROR_UNSUPPORTED)
        record_error(status, "%s does not do %s; it may be from another release", reference->path,
                     slot_facts[call->slot].name);
    return status;
}

static ivyc_status run_through_host(const struct backend *device, const struct slot_call *call) {
    if (switches.strict)
        return FAIL(IVYC_ERROR_UNSUPPORTED,
                    "backend '%s' does not do %s for this case, and IVYC_STRICT forbids a trip "
                    "through the host",
                    device->plugin.name, slot_facts[call->slot].name);
    int count = call->inputs + call->outputs;
    struct mirror *mirrors = allocate_items((size_t)count, sizeof *mirrors);
    const ivyc_view **views = allocate_items((size_t)count, sizeof(const ivyc_view *));
    ivyc_status status = status_of(mirrors && views);

    adaptation_begin(SPAN_HOST_TRIP);
    for (int i = 0; i < count && status == IVYC_OK; i++) {
        const ivyc_view *view = i < call->inputs ? call->in[i] : call->out[i - call->inputs];
        /* A strided output has gaps, which must come back as they were. */
        bool wanted =
            i < call->inputs || !view->dense || slot_facts[call->slot].work == WORK_AMENDS;
        status = mirror_on_host(device, view, wanted, &mirrors[i]);
        views[i] = &mirrors[i].view;
    }
    adaptation_end();

    if (status == IVYC_OK) {
        struct slot_call on_host = *call;
        on_host.in = views;
        on_host.out = views + call->inputs;
        status = run_on_reference(&on_host, true);
    }

    adaptation_begin(SPAN_HOST_TRIP);
    for (int i = call->inputs; i < count && status == IVYC_OK; i++)
        status = upload(device, call->out[i - call->inputs], mirrors[i].first,
                        mirrors[i].view.buffer, mirrors[i].bytes);
    adaptation_end();

    for (int i = 0; mirrors && i < count; i++) scratch_release(mirrors[i].view.buffer);
    free(mirrors);
    free(views);
    return status;
}

ivyc_status run_slot(const struct backend *backend, const struct slot_call *call) {
    ivyc_status status = backend ? try_slot(backend, call) : IVYC_ERROR_UNSUPPORTED;
    if (LIKELY(status != IVYC_ERROR_UNSUPPORTED)) return status;
    if (device_of(backend)) return run_through_host(backend, call);
    return run_on_reference(call, backend != NULL);
}
