/* Taking turns on a device, and refusing it to a forked child. */
#include "backends/device/shared.h"

const ivyc_host *host;

static bool forked;

static void note_fork(void) { forked = true; }
void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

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
