/* The stand-in driver's streams and events, and the graphs that are captured. */
#include "tests/standin/standin.h"

struct work {
    struct work *next;
    const char *call;
    void (*run)(const void *arguments);
    size_t bytes;
    max_align_t arguments[];
};

struct queue {
    struct work *first, *last;
};

struct CUstream_st {
    struct object object;
    struct queue pending;
    long started;  /* pieces of work, since it was made */
    CUstream next; /* in its context */
};

struct CUgraph_st {
    struct object object;
    struct queue nodes;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

static _Thread_local struct {
    CUstream stream;
    CUstreamCaptureMode mode;
    CUgraph graph;
} capture;

static void append(struct queue *queue, const struct work *work, const void *arguments) {
    struct work *copy = zeroed(sizeof *copy + work->bytes);
    *copy = (struct work){NULL, work->call, work->run, work->bytes};
    memcpy(copy->arguments, arguments, work->bytes);
    *(queue->first ? &queue->last->next : &queue->first) = copy;
    queue->last = copy;
}

static void append_all(struct queue *queue, const struct queue *from) {
    for (const struct work *work = from->first; work; work = work->next)
        append(queue, work, work->arguments);
}

static void clear(struct queue *queue) {
    for (struct work *work; (work = queue->first); free(work)) queue->first = work->next;
}

static struct queue *queue_for(CUstream stream) {
    if (!stream) misuse("the default stream is not ordered with non-blocking ones");
    require_usable(stream);
    if (!capture.stream) return &stream->pending;
    if (stream != capture.stream) misuse("work on another stream would be left out of the graph");
    return &capture.graph->nodes;
}

void submit(CUstream stream, void (*run)(const void *), const void *arguments, size_t bytes) {
    append(queue_for(stream), &(struct work){NULL, current_call, run, bytes}, arguments);
}

void require_no_capture(void) {
    if (capture.stream) misuse("it cannot be called during a capture");
}

void require_no_strict_capture(void) {
    if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED) require_no_capture();
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER();
    REQUIRE(flags == CU_STREAM_NON_BLOCKING);
    *stream = new_object(sizeof **stream);
    (*stream)->next = current_context()->streams;
    current_context()->streams = *stream;
    return CUDA_SUCCESS;
}

/* A place in a stream: after this many pieces of its work. */
struct mark {
    CUstream stream;
    long count;
};

struct CUevent_st {
    struct object object;
    struct mark mark;
};

static struct mark end_of(CUstream stream) {
    require_usable(stream);
    REQUIRE(stream != capture.stream);
    struct mark mark = {stream, stream->started};
    for (const struct work *work = stream->pending.first; work; work = work->next) mark.count++;
    return mark;
}

static void run_up_to(const void *place) {
    const struct mark *mark = place;
    for (CUstream stream = mark->stream; stream && stream->started < mark->count;) {
        struct work *work = stream->pending.first;
        stream->pending.first = work->next;
        stream->started++;
        current_call = work->call;
        work->run(work->arguments);
        free(work);
    }
}

static void drain(CUstream stream) {
    struct mark end = end_of(stream);
    run_up_to(&end);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER();
    REQUIRE(flags == CU_EVENT_DISABLE_TIMING);
    *event = new_object(sizeof **event);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER();
    require_usable(event);
    event->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER();
    require_usable(event);
    event->mark = end_of(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER();
    require_usable(event);
    require_no_capture();
    run_up_to(&event->mark);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER();
    require_usable(event);
    require_no_capture();
    REQUIRE(flags == 0);
    submit(stream, run_up_to, &event->mark, sizeof event->mark);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER();
    require_no_strict_capture();
    drain(stream);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER();
    require_no_capture();
    for (CUstream stream = current_context()->streams; stream; stream = stream->next)
        if (!stream->object.destroyed) drain(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER();
    drain(stream);
    stream->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER();
    require_usable(stream);
    require_no_capture();
    capture.stream = stream;
    capture.mode = mode;
    capture.graph = new_object(sizeof *capture.graph);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER();
    require_usable(stream);
    REQUIRE(stream == capture.stream);
    capture.stream = NULL;
    *graph = capture.graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags) {
    ENTER();
    require_usable(graph);
    REQUIRE(flags == 0);
    *made = new_object(sizeof **made);
    append_all(&(*made)->graph.nodes, &graph->nodes);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER();
    require_usable(executable);
    require_no_capture();
    append_all(queue_for(stream), &executable->graph.nodes);
    return CUDA_SUCCESS;
}

static CUresult destroy_graph(CUgraph graph) {
    require_usable(graph);
    clear(&graph->nodes);
    graph->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER();
    return destroy_graph(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    ENTER();
    return destroy_graph(&executable->graph);
}
