/* The table of a GPU backend, and the bracket around each of its slots. */
#include "backends/device/shared.h"
#include "backends/device/slots.h"

#include <stdlib.h>
#include <string.h>

const ivyc_host *host;

static bool forked;

static void note_fork(void) { forked = true; }
static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

bool is_forked(void) { return forked; }

bool check_not_forked(void) {
    if (forked)
        host->fail(IVYC_ERROR_BACKEND, "a GPU cannot be used in a child that was forked after its "
                                       "parent opened one; fork first, or exec");
    return !forked;
}

ivyc_status device_lock(struct device *device) {
    if (!check_not_forked()) return IVYC_ERROR_BACKEND;
    pthread_mutex_lock(&device->shared->lock);
    ivyc_status status = device->driver->enter(device);
    if (status != IVYC_OK) pthread_mutex_unlock(&device->shared->lock);
    return status;
}

ivyc_status device_unlock(struct device *device, ivyc_status status) {
    device->driver->leave(device);
    pthread_mutex_unlock(&device->shared->lock);
    return status;
}

struct signature {
    device_slot *run;
    int inputs, outputs;
    bool computes; /* and so needs the device to have its types */
};

static ivyc_status check_types(const struct device *device, const ivyc_view *const *views,
                               int count) {
    for (int i = 0; i < count && !device->has_float64; i++)
        if (views[i]->dtype == IVYC_FLOAT64)
            return host->fail(IVYC_ERROR_DTYPE, "the device %s has no float64; cast to float32",
                              device->place);
    return IVYC_OK;
}

static ivyc_status run_slot(struct device *device, struct signature slot,
                            const ivyc_view *const *in, const ivyc_view *const *out,
                            const ivyc_settings *settings) {
    if (slot.computes) TRY(check_types(device, in, slot.inputs));
    TRY(device_lock(device));
    ivyc_status status = slot.run(device, in, out, settings);
    device->shared->scratch_used = 0;
    struct suspicion suspicion = {.tickets = hand_in_ticket(device)};
    for (int i = 0; i < slot.inputs; i++) gather_suspicion(&suspicion, in[i]->buffer);
    for (int i = 0; i < slot.outputs; i++) cast_suspicion(device, &suspicion, out[i]->buffer);
    return device_unlock(device, status);
}

enum { MOVES, COMPUTES };

/* SLOT(name, inputs, outputs, whether it computes) */
#define GENERAL_SLOTS(SLOT)                                                                        \
    SLOT(copy, 1, 1, MOVES)                                                                        \
    SLOT(elementwise, operands_of(settings->op), 1, COMPUTES)                                      \
    SLOT(reduce, 1, 1, COMPUTES)                                                                   \
    SLOT(matmul, 2, 1, COMPUTES)                                                                   \
    SLOT(iota, 0, 1, COMPUTES)                                                                     \
    SLOT(concatenate, (int)settings->inputs, 1, MOVES)                                             \
    SLOT(gather, 2, 1, MOVES)                                                                      \
    SLOT(scatter, 2, 1, COMPUTES)                                                                  \
    SLOT(scan, 1, 1, COMPUTES)                                                                     \
    SLOT(recurrence, 2, 1, COMPUTES)                                                               \
    SLOT(arg_reduce, 1, 1, COMPUTES)                                                               \
    SLOT(sort, 1, 2, COMPUTES)                                                                     \
    SLOT(mean, 1, 1, COMPUTES)
#define LINALG_SLOTS(SLOT)                                                                         \
    SLOT(skew_symmetric, 1, 1, COMPUTES)                                                           \
    SLOT(svd, 1, 3, COMPUTES)                                                                      \
    SLOT(eigh, 1, 2, COMPUTES)                                                                     \
    SLOT(qr, 1, 2, COMPUTES)                                                                       \
    SLOT(cholesky, 1, 1, COMPUTES)                                                                 \
    SLOT(solve, 2, 1, COMPUTES)                                                                    \
    SLOT(det, 1, 1, COMPUTES)                                                                      \
    SLOT(solve_tridiagonal, 4, 1, COMPUTES)
#define IMAGE_SLOTS(SLOT) SLOT(bilinear_resample, 2, 1, COMPUTES)
#define LAYERS_SLOTS(SLOT)                                                                         \
    SLOT(conv, 2, 1, COMPUTES)                                                                     \
    SLOT(conv_input, 2, 1, COMPUTES)                                                               \
    SLOT(conv_filters, 2, 1, COMPUTES)                                                             \
    SLOT(max_pool, 1, 2, COMPUTES)
#define GRADIENTS_SLOTS(SLOT) SLOT(descend, 3, 1, COMPUTES) SLOT(adam, 5, 3, COMPUTES)
#define RANDOM_SLOTS(SLOT) SLOT(uniform, 2, 1, COMPUTES) SLOT(integers, 2, 1, COMPUTES)

#define BRACKET(name, inputs, outputs, computes)                                                   \
    static ivyc_status name##_slot(void *context, const ivyc_view *const *in,                      \
                                   const ivyc_view *const *out, const ivyc_settings *settings) {   \
        return run_slot(context, (struct signature){device_##name, inputs, outputs, computes}, in, \
                        out, settings);                                                            \
    }
#define ENTRY(name, ...) .name = name##_slot,
#define GROUP_OF(group, SLOTS, ...)                                                                \
    SLOTS(BRACKET)                                                                                 \
    static const ivyc_##group##_slots group##_slots = {.size = sizeof group##_slots,               \
                                                       SLOTS(ENTRY) __VA_ARGS__}

GROUP_OF(general, GENERAL_SLOTS, );
GROUP_OF(linalg, LINALG_SLOTS, );
GROUP_OF(image, IMAGE_SLOTS, );
GROUP_OF(layers, LAYERS_SLOTS, .activation = elementwise_slot);
GROUP_OF(gradients, GRADIENTS_SLOTS, );
GROUP_OF(random, RANDOM_SLOTS, );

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
    return device_unlock(device, status == IVYC_OK ? open_ledger(device) : status);
}

const ivyc_backend *device_open(struct device *device) {
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    pthread_once(&watching, watch_for_forks);
    struct shared *shared = device->shared = calloc(1, sizeof *shared);
    if (!shared) {
        host->fail(IVYC_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    shared->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    shared->ledger.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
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
                                   .general = &general_slots,
                                   .linalg = &linalg_slots,
                                   .image = &image_slots,
                                   .layers = &layers_slots,
                                   .gradients = &gradients_slots,
                                   .random = &random_slots,
                                   .extension = extension,
                                   .recycle = clear_suspicion,
                                   .wait = device_wait,
                                   .lacks_float64 = !device->has_float64,
                                   .wrap = device->driver->find_memory ? device_wrap : NULL,
                                   .expose = device->driver->find_memory ? device_expose : NULL,
                                   .dlpack_type = device->dlpack_type,
                                   .dlpack_id = device->dlpack_id};
    if (get_ready(device) != IVYC_OK) {
        forget_modules(device);
        free(shared);
        return NULL;
    }
    shared->older = newest;
    newest = device;
    return &shared->table;
}
