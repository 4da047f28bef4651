/* Calling a compiled function. A recorded graph is tied to buffer addresses, and in a loop the pool
 * hands out the same few buffers again and again. So the first call on a set of buffers launches
 * each kernel, the second records a graph, and later calls replay it. */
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

/* Recording runs nothing, so if it fails the kernels can still be launched one by one. */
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
        shared->fault_log.plan_may_fail = graph->may_fail;
        return device->driver->run_graph(device, graph->recording);
    }
    graph->scratch_changes = shared->scratch_changes;
    device->unrecordable = false;
    ivyc_status status = pass->work(pass->user);
    graph->recordable = status == IVYC_OK && !device->unrecordable;
    graph->may_fail = shared->fault_log.plan_may_fail;
    return status;
}

/* A fault in any kernel marks all the outputs, just as an error on a CPU gives no result. */
ivyc_status run_pass(struct device *device, struct graphs *graphs, const struct kernel_pass *pass) {
    struct fault_log *fault_log = &device->shared->fault_log;
    fault_log->in_plan = true;
    fault_log->plan_may_fail = false;
    ivyc_status status = enqueue(device, graphs, pass);
    fault_log->in_plan = false;
    ivyc_status moved = fault_log->plan_may_fail ? move_plan_record(device) : IVYC_OK;

    struct fault_marks marks = {.unread_records = finish_slot_record(device)};
    TRY(status);
    for (int i = 0; i < pass->num_places; i++) collect_fault_marks(&marks, pass->places[i].buffer);
    for (int i = pass->num_places - pass->num_written; i < pass->num_places; i++)
        add_fault_marks(device, &marks, pass->places[i].buffer);
    return moved;
}
