/* CUDA graphs, recorded by stream capture. */
#include "backends/cuda/libraries.h"

/* The libraries move first, as what they do on a change of stream is no part of the graph. They
 * move back at their next use. In the relaxed mode, any thread may still allocate and free. */
ivyc_status cuda_start_graph(struct device *device) {
    struct card *card = card_of(device);
    TRY(move_libraries(card, card->capture_stream));
    TRY(DRIVER(cuStreamBeginCapture, card->capture_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    card->capturing = true;
    return IVYC_OK;
}

/* A failure is no error, since the work can still run without a graph. */
void *cuda_end_graph(struct device *device) {
    struct card *card = card_of(device);
    if (!card->capturing) return NULL;
    card->capturing = false;
    CUgraph recording = NULL;
    if (api.cuStreamEndCapture(card->capture_stream, &recording) != CUDA_SUCCESS || !recording)
        return NULL;
    CUgraphExec graph;
    if (api.cuGraphInstantiateWithFlags(&graph, recording, 0) != CUDA_SUCCESS) graph = NULL;
    (void)api.cuGraphDestroy(recording);
    return graph;
}

ivyc_status cuda_run_graph(struct device *device, void *graph) {
    return DRIVER(cuGraphLaunch, graph, stream_of(card_of(device)));
}

/* The driver frees a running graph when it ends. */
void cuda_free_graph(UNUSED struct device *device, void *graph) {
    (void)api.cuGraphExecDestroy(graph);
}
