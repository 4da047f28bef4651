/* The access to backends' tables and to the pool that the ivyc command and the tests need. */
#include "include/private/tools.h"

#include "core/runtime/call.h"
#include "core/runtime/loader.h"

#include <stdlib.h>
#include <string.h>

const ivyc_backend *ivyc_private_backend(const char *name) {
    const struct backend *backend = backend_named(name);
    return backend ? &backend->plugin : NULL;
}

ivyc_status ivyc_private_wrap_backend(const char *name, const char *alias,
                                      ivyc_slot_wrapper *wrap) {
    const struct backend *original = backend_named(name);
    struct backend *copy = original && reference_backend() ? allocate_items(1, sizeof *copy) : NULL;
    if (!copy) return failure();
    *copy = *original;
    for (int slot = NO_SLOT + 1; slot < SLOT_COUNT; slot++)
        wrap(slot, &copy->plain[slot].run, &copy->plain[slot].context);
    /* Otherwise IVYC_TIME would lead around the wrapper. */
    memcpy(copy->timed, copy->plain, sizeof copy->timed);
    if (add_backend(alias, copy)) return IVYC_OK;
    free(copy);
    return failure();
}

void ivyc_private_stop_pooling(void) { switches.pooling = false; }

unsigned ivyc_private_vendor_refusals(void) { return this_thread.vendor_refusals; }
