/* The table of a GPU backend, and what is done before and after each of its slots. */
#include "backends/device/shared.h"
#include "backends/groups.h"

#include <stdlib.h>
#include <string.h>

static ivyc_status check_types(const struct device *device, const ivyc_view *const *views,
                               int count) {
    for (int i = 0; i < count && !device->has_float64; i++)
        if (views[i]->dtype == IVYC_FLOAT64)
            return host->fail(IVYC_ERROR_DTYPE, "the device %s has no float64; cast to float32",
                              device->place);
    return IVYC_OK;
}

static ivyc_status run_slot(struct device *device, enum slot slot, device_slot *run,
                            const ivyc_view *const *in, const ivyc_view *const *out,
                            const ivyc_settings *settings) {
    int inputs = slot_inputs(slot, settings);
    if (!takes_any_type(slot)) TRY(check_types(device, in, inputs));
    TRY(device_lock(device));
    ivyc_status status = run(device, in, out, settings);
    device->shared->scratch_used = 0;
    struct fault_marks marks = {.unread_records = finish_slot_record(device)};
    for (int i = 0; i < inputs; i++) collect_fault_marks(&marks, in[i]->buffer);
    for (int i = 0; i < slot_facts[slot].outputs; i++)
        add_fault_marks(device, &marks, out[i]->buffer);
    return device_unlock(device, status);
}

#define WRAP_SLOT(group, member, NAME, inputs, outputs, work, need)                                \
    LINK_##need device_slot device_##member;                                                       \
    static ivyc_status member##_slot(void *context, const ivyc_view *const *in,                    \
                                     const ivyc_view *const *out, const ivyc_settings *settings) { \
        return run_slot(context, SLOT_##NAME, device_##member, in, out, settings);                 \
    }
EACH_SLOT(WRAP_SLOT)

static struct groups groups = {EACH_GROUP(GROUP_SIZE)};

static void fill_if_defined(ivyc_slot *entry, device_slot *defined, ivyc_slot wrapped) {
    if (defined) *entry = wrapped;
}

static void set_up_process(void) {
    watch_for_forks();
#define FILL_SLOT(group, member, ...)                                                              \
    fill_if_defined(&groups.group.member, device_##member, member##_slot);
    EACH_SLOT(FILL_SLOT)
}

static const void *extension(UNUSED void *context, const char *name) {
    return strcmp(name, KERNEL_EXTENSION) == 0 ? &device_compiler : NULL;
}

static struct device *newest;

const ivyc_backend *opened_already(const struct device *described) {
    for (const struct device *device = newest; device; device = device->shared->older)
        if (strcmp(device->place, described->place) == 0 &&
            strcmp(device->details, described->details) == 0)
            return &device->shared->table;
    return NULL;
}

static ivyc_status get_ready(struct device *device) {
    TRY(device_lock(device));
    ivyc_status status = load_updates(device);
    return device_unlock(device, status == IVYC_OK ? open_fault_log(device) : status);
}

const ivyc_backend *device_open(struct device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_process);
    struct shared *shared = device->shared = calloc(1, sizeof *shared);
    if (!shared) {
        host->fail(IVYC_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    shared->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    shared->fault_log.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    shared->table = (ivyc_backend){.abi_version = IVYC_ABI_VERSION,
                                   .size = sizeof shared->table,
                                   .name = device->name,
                                   .device = device->place,
                                   .details = device->details,
                                   .context = device,
                                   .allocate = device_allocate,
                                   .release = device_release,
                                   .upload = device_upload,
                                   .download = device_download,
                                   .synchronize = device_synchronize,
                                   .extension = extension,
                                   .recycle = clear_fault_marks,
                                   .wait = device_wait,
                                   .lacks_float64 = !device->has_float64,
                                   .wrap = device->driver->find_memory ? device_wrap : NULL,
                                   .expose = device->driver->find_memory ? device_expose : NULL,
                                   .dlpack_type = device->dlpack_type,
                                   .dlpack_id = device->dlpack_id,
                                   .compute_dtypes = DTYPES_WITH_ARITHMETIC,
                                   .num_operations = IVYC_OP_COUNT,
                                   EACH_GROUP(GROUP_POINTER)};
    if (get_ready(device) != IVYC_OK) {
        close_stages(device);
        forget_modules(device);
        free(shared);
        return NULL;
    }
    shared->older = newest;
    newest = device;
    return &shared->table;
}
