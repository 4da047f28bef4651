#include "core/graph/body.h"

#include "core/graph/dependence.h"
#include "core/graph/simplify.h"

#include <stdlib.h>
#include <string.h>

unsigned effects_of(const struct op *op) {
    unsigned effects = op->primitive->effects;
    for (int i = 0; op->primitive->control && i < 2 && body_of(op, i); i++)
        effects |= body_of(op, i)->effects;
    return effects;
}

/* Has the innermost scope hold a reference that the caller gives up, even on failure. */
static bool hold_in_scope(struct storage *storage) {
    ivyc_tensor *holder = storage ? scope_adopt(handle_new(NULL, IVYC_UINT8, IVYC_RANK0)) : NULL;
    if (holder)
        holder->storage = storage;
    else if (storage)
        storage_release(storage);
    return holder != NULL;
}

void *scope_allocate(size_t count, size_t item_size) {
    struct storage *storage = storage_new(NULL, count * item_size);
    return storage && hold_in_scope(storage) ? memset(storage->buffer, 0, count * item_size) : NULL;
}

void *attach(const struct body *body, void *data, void (*release)(void *data)) {
    struct storage *attachment = storage_wrap(NULL, data, 0), *none = NULL;
    if (!attachment) {
        release(data);
        return NULL;
    }
    storage_set_deleter(attachment, release, data);
    if (!atomic_compare_exchange_strong(&((struct body *)body)->attachment, &none, attachment))
        storage_release(attachment);
    return attachment_of(body);
}

static void body_free(void *user) {
    struct body *body = user;
    if (body->attachment) storage_release(body->attachment);
    trace_free(&body->trace);
    free(body);
}

bool body_begin(void) {
    struct body *body = allocate_items(1, sizeof *body);
    if (!body || !(body->owner = storage_wrap(NULL, body, 0))) {
        free(body);
        return false;
    }
    storage_set_deleter(body->owner, body_free, body);
    if (!hold_in_scope(body->owner) || !nesting_enter()) return false;
    call_begin(__func__);
    trace_begin(&body->trace);
    return true;
}

static void summarise(struct body *body) {
    const struct graph *graph = &body->trace.graph;
    for (int value = 0; value < graph->num_values && !body->backend; value++)
        body->backend = graph->values[value]->backend;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct op *op = &graph->nodes[n].op;
        body->effects |= effects_of(op) & ~(unsigned)WRITES;
        if (!op->primitive->control) continue;
        body->has_custom_gradient |= op->primitive->control->is_custom;
        for (int i = 0; i < 2 && body_of(op, i); i++)
            body->has_custom_gradient |= body_of(op, i)->has_custom_gradient;
    }
    while (body->num_carried < body->trace.num_inputs &&
           is_carried(body->trace.inputs[body->num_carried].role))
        body->num_carried++;
}

struct body *body_end(bool succeeded) {
    struct body *body = open_body();
    trace_end(&body->trace);
    body->trace.may_not_run = true;
    if (succeeded && (succeeded = simplify(&body->trace))) {
        summarise(body);
        succeeded = find_dependence(body);
    }
    call_end(IVYC_OK);
    nesting_leave();
    return succeeded ? body : NULL;
}
