/* A backend with a few float32 slots that are right but for the fault that its option names:
 * planted:short, or planted:device-short for one with memory of its own. */
#include <ivyc/backend.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A device buffer's bytes start this far past its handle, so the handle is no host address. */
enum { DEVICE_HEADER = 64 };

static const ivyc_host *services;
static const char *fault;
static size_t header;

static bool planted(const char *name) { return strcmp(fault, name) == 0; }

static float *cell(const ivyc_view *view, int64_t index) {
    float *at = (float *)((char *)view->buffer + header) + view->offset;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        at += index % view->shape[axis] * view->strides[axis];
        index /= view->shape[axis];
    }
    return at;
}

#define SLOT(name)                                                                                 \
    static ivyc_status name(__attribute__((unused)) void *context, const ivyc_view *const *in,     \
                            const ivyc_view *const *out,                                           \
                            __attribute__((unused)) const ivyc_settings *settings)

SLOT(elementwise) {
    int op = settings->op;
    if (out[0]->dtype != IVYC_FLOAT32 || (op != IVYC_OP_NEG && op != IVYC_OP_COS))
        return IVYC_ERROR_UNSUPPORTED;
    if (planted("refused") && services->vendor_refused("libplant", "elementwise") != IVYC_OK)
        return IVYC_ERROR_BACKEND;
    if (planted("crash")) raise(SIGKILL);
    if (planted("exit")) _Exit(EXIT_SUCCESS);
    int64_t count = out[0]->count;
    float *y = cell(out[0], 0);
    for (int64_t i = 0; i < count - planted("short"); i++)
        y[i] = op == IVYC_OP_NEG ? -*cell(in[0], i) : cosf(*cell(in[0], i));
    if (planted("past")) y[count] = 0;
    if (planted("before")) y[-1] = 0;
    if (planted("input")) *cell(in[0], 0) = 7;
    if (planted("last-bit")) y[count - 1] = nextafterf(y[count - 1], INFINITY);
    if (planted("inexact")) y[count / 2] *= 1 + 0x1p-20F;
    if (planted("gradient") && op == IVYC_OP_COS) y[count / 2] *= 1.001F;
    return planted("declines-late") ? IVYC_ERROR_UNSUPPORTED : IVYC_OK;
}

SLOT(copy) {
    if (in[0]->dtype != IVYC_FLOAT32 || out[0]->dtype != IVYC_FLOAT32)
        return IVYC_ERROR_UNSUPPORTED;
    if (planted("gap") && out[0]->rank == 1 && out[0]->count > 1 && out[0]->strides[0] == -2)
        cell(out[0], 0)[-1] = 0;
    for (int64_t i = 0; i < out[0]->count; i++) *cell(out[0], i) = *cell(in[0], i);
    return IVYC_OK;
}

/* These two go wrong only at sizes that the usual cases do not reach. */
enum { LARGE = 100000 };

SLOT(scan) {
    if (!planted("large") || in[0]->dtype != IVYC_FLOAT32 || in[0]->rank != 1 ||
        settings->op != IVYC_OP_MUL)
        return IVYC_ERROR_UNSUPPORTED;
    double product = 1;
    for (int64_t i = 0; i < in[0]->count; i++) {
        if (i < LARGE || !isnan(*cell(in[0], i))) product *= *cell(in[0], i);
        *cell(out[0], i) = (float)product;
    }
    return IVYC_OK;
}

SLOT(matmul) {
    if (!planted("large") || in[0]->dtype != IVYC_FLOAT32 || in[0]->rank != 3)
        return IVYC_ERROR_UNSUPPORTED;
    int64_t rows = out[0]->shape[1], columns = out[0]->shape[2], depth = in[0]->shape[2];
    for (int64_t i = 0; i < out[0]->count; i++) {
        const float *a = cell(in[0], i / columns * depth),
                    *b = cell(in[1], i / columns / rows * depth * columns + i % columns);
        float sum = 0;
        for (int64_t k = i == LARGE; k < depth; k++)
            sum += a[k * in[0]->strides[2]] * b[k * in[1]->strides[1]];
        *cell(out[0], i) = sum;
    }
    return IVYC_OK;
}

SLOT(gather) {
    if (!planted("any-index") || in[0]->dtype != IVYC_FLOAT32 || in[0]->rank != 1)
        return IVYC_ERROR_UNSUPPORTED;
    const int64_t *indices = (int64_t *)((char *)in[1]->buffer + header) + in[1]->offset;
    int64_t length = in[0]->count;
    for (int64_t i = 0; i < out[0]->count; i++)
        *cell(out[0], i) =
            *cell(in[0], (indices[i * in[1]->strides[0]] % length + length) % length);
    return IVYC_OK;
}

SLOT(descend) {
    if (out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    for (int64_t i = 0; i < out[0]->count - 1; i++)
        *cell(out[0], i) -= *cell(in[2], 0) * *cell(in[1], i);
    return IVYC_OK;
}

static void *allocate(void *context, size_t bytes) {
    (void)context;
    return malloc(header + bytes);
}

static void release(void *context, void *buffer) {
    (void)context;
    free(buffer);
}

static ivyc_status upload(void *context, void *buffer, size_t offset, const void *from,
                          size_t bytes) {
    (void)context;
    memcpy((char *)buffer + header + offset, from, bytes);
    return IVYC_OK;
}

static ivyc_status download(void *context, void *buffer, size_t offset, void *to, size_t bytes) {
    (void)context;
    memcpy(to, (char *)buffer + header + offset, bytes);
    return IVYC_OK;
}

static ivyc_status synchronize(void *context) {
    (void)context;
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = sizeof general,
                                               .copy = copy,
                                               .elementwise = elementwise,
                                               .gather = gather,
                                               .scan = scan,
                                               .matmul = matmul};
    static const ivyc_gradients_slots gradients = {.size = sizeof gradients, .descend = descend};
    static ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                   .size = sizeof backend,
                                   .name = "planted",
                                   .device = "cpu",
                                   .general = &general};
    services = host;
    fault = option;
    if (strncmp(option, "device-", strlen("device-")) == 0) {
        fault += strlen("device-");
        header = DEVICE_HEADER;
        backend.allocate = allocate;
        backend.release = release;
        backend.upload = upload;
        backend.download = download;
        backend.synchronize = synchronize;
    }
    if (planted("update")) backend.gradients = &gradients;
    if (planted("crash-at-load")) raise(SIGKILL);
    return &backend;
}
