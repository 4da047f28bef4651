/* Threads may multiply by one tensor at once, so its list only grows until it has a sole user. */
#include "core/runtime/kept_forms.h"

#include "core/runtime/storage.h"

#include <string.h>

enum {
    MOST_AXES = 5,
    MOST_FORMS = 256, /* of one storage, each of which may be of another slice */
    /* Times over that a storage's elements are kept: enough for a matrix and its transpose. */
    MOST_COVERINGS = 2
};

/* It has no padding, so that its bytes can be compared. */
struct form_key {
    bool (*fill)(void *form, const void *user);
    const void *data;
    size_t bytes;
    int64_t variant, dtype, shape[MOST_AXES], strides[MOST_AXES];
};

struct kept_form {
    struct kept_form *next;
    struct form_key key;
    size_t source_bytes;
    atomic_bool is_claimed; /* some thread has begun to fill it */
    void *_Atomic memory;   /* NULL until it is filled */
};

static bool can_keep(const struct storage *storage, const ivyc_view *view) {
    return storage && !storage->device && !storage->external &&
           storage->capacity > LARGEST_SMALL_BYTES && view->rank <= MOST_AXES &&
           (uintptr_t)view->buffer - (uintptr_t)storage->buffer < storage->capacity;
}

static void note_first_use(struct storage *storage, const struct form_key *key, size_t bytes) {
    struct kept_form *form = scratch_allocate(sizeof *form);
    if (!form) return;
    *form = (struct kept_form){.next = storage->kept_forms, .key = *key, .source_bytes = bytes};
    while (!atomic_compare_exchange_weak(&storage->kept_forms, &form->next, form)) continue;
}

static const void *fill_form(struct kept_form *form, const void *user) {
    if (atomic_exchange(&form->is_claimed, true)) return form->memory;
    void *memory = scratch_allocate(form->key.bytes);
    if (memory && form->key.fill(memory, user)) {
        form->memory = memory;
        return memory;
    }
    scratch_release(memory);
    form->is_claimed = false;
    return NULL;
}

const void *kept_form(const ivyc_view *weights, bool (*fill)(void *form, const void *user),
                      const void *user, int64_t variant, size_t bytes) {
    struct storage *storage = this_thread.weights;
    if (!can_keep(storage, weights)) return NULL;
    struct form_key key = {fill, ivyc_view_data(weights), bytes, variant, weights->dtype, {0}, {0}};
    memcpy(key.shape, weights->shape, (size_t)weights->rank * sizeof(int64_t));
    memcpy(key.strides, weights->strides, (size_t)weights->rank * sizeof(int64_t));
    /* An axis of length 1 may have any stride. */
    for (int axis = 0; axis < weights->rank; axis++)
        if (key.shape[axis] == 1) key.strides[axis] = 0;

    struct kept_form *found = NULL;
    size_t own_bytes = (size_t)weights->count * (size_t)weights->item_size, covered = own_bytes;
    int count = 0;
    for (struct kept_form *form = storage->kept_forms; form; form = form->next, count++) {
        if (memcmp(&form->key, &key, sizeof key) == 0) found = form;
        if (form == found && form->memory) return form->memory;
        if (form->memory) covered += form->source_bytes;
    }
    if (!found && count < MOST_FORMS) note_first_use(storage, &key, own_bytes);
    return found && covered <= MOST_COVERINGS * storage->capacity ? fill_form(found, user) : NULL;
}

void drop_kept_forms(struct storage *storage) {
    for (struct kept_form *form = atomic_exchange(&storage->kept_forms, NULL), *next; form;
         form = next) {
        next = form->next;
        scratch_release(form->memory);
        scratch_release(form);
    }
}
