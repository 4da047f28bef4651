/* Calling a compiled function. A graph has its buffers built in, and the pool hands a loop the same
 * few again and again. So a set of places is run plainly the first time, recorded the second time,
 * and replayed from then on. */
#include "backends/device/shared.h"

#include <stdlib.h>

static void forget_recording(struct device *device, struct graph *graph) {
    if (graph->recording) device->driver->free_graph(device, graph->recording);
    graph->recording = NULL;
    graph->recordable = false;
}

void free_graphs(struct device *device, struct graphs *graphs) {
    for (struct graph *graph = graphs->kept; graph < graphs->kept + KEPT_GRAPHS; graph++) {
        forget_recording(device, graph);
        free(graph->key);
    }
}

static struct graph_key key_of(const struct kernel_place *place) {
    return (struct graph_key){((const struct buffer *)place->buffer)->serial, place->offset};
}

static bool matches(const struct graph *graph, const struct kernel_pass *pass) {
    for (int i = 0; i < pass->num_places && graph->key; i++)
        if (graph->key[i].serial != key_of(&pass->places[i]).serial ||
            graph->key[i].offset != pass->places[i].offset)
            return false;
    return graph->key != NULL;
}

/* The entry for these places, which may take over the least recently used. NULL if memory is out.
 */
static struct graph *entry_for(struct device *device, struct graphs *graphs,
                               const struct kernel_pass *pass) {
    struct graph *oldest = graphs->kept;
    for (struct graph *graph = graphs->kept; graph < graphs->kept + KEPT_GRAPHS; graph++) {
        if (matches(graph, pass)) return graph;
        if (graph->last_used < oldest->last_used) oldest = graph;
    }
    forget_recording(device, oldest);
    if (!oldest->key) oldest->key = calloc((size_t)pass->num_places + 1, sizeof *oldest->key);
    for (int i = 0; i < pass->num_places && oldest->key; i++)
        oldest->key[i] = key_of(&pass->places[i]);
    return oldest->key ? oldest : NULL;
}

/* Nothing runs meanwhile, so after a failure the work can still be done plainly. */
static void record(struct device *device, struct graphs *graphs, struct graph *graph,
                   const struct kernel_pass *pass) {
    if (device->driver->start_graph(device) == IVYC_OK) {
        ivyc_status status = pass->work(pass->user);
        graph->recording = device->driver->end_graph(device);
        if (status != IVYC_OK) forget_recording(device, graph);
    }
    graphs->refused = !graph->recording;
}

static ivyc_status enqueue(struct device *device, struct graphs *graphs,
                           const struct kernel_pass *pass) {
    struct shared *shared = device->shared;
    struct graph *graph = pass->watched || graphs->refused ? NULL : entry_for(device, graphs, pass);
    if (!graph) return pass->work(pass->user);
    graph->last_used = ++graphs->calls;
    if (graph->scratch_changes != shared->scratch_changes) forget_recording(device, graph);
    if (graph->recordable && !graph->recording) record(device, graphs, graph, pass);
    if (graph->recording) {
        shared->ledger.plan_may_fail = graph->may_fail;
        return device->driver->run_graph(device, graph->recording);
    }
    graph->scratch_changes = shared->scratch_changes;
    device->unrecordable = false;
    ivyc_status status = pass->work(pass->user);
    graph->recordable = status == IVYC_OK && !device->unrecordable;
    graph->may_fail = shared->ledger.plan_may_fail;
    return status;
}

/* A fault anywhere spoils all that the call writes, just as an error on a CPU gives no result. */
ivyc_status run_pass(struct device *device, struct graphs *graphs, const struct kernel_pass *pass) {
    struct ledger *ledger = &device->shared->ledger;
    ledger->in_plan = true;
    ledger->plan_may_fail = false;
    ivyc_status status = enqueue(device, graphs, pass);
    ledger->in_plan = false;
    ivyc_status moved = ledger->plan_may_fail ? move_plan_record(device) : IVYC_OK;

    struct suspicion suspicion = {.tickets = hand_in_ticket(device)};
    TRY(status);
    for (int i = 0; i < pass->num_places; i++) gather_suspicion(&suspicion, pass->places[i].buffer);
    for (int i = pass->num_places - pass->num_written; i < pass->num_places; i++)
        cast_suspicion(device, &suspicion, pass->places[i].buffer);
    return moved;
}
