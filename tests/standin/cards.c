/* The stand-in driver's cards and contexts. */
#include "tests/standin/standin.h"

#include <stdio.h>

enum { MOST_CARDS = 8, DEEPEST_STACK = 16 };

static struct CUctx_st contexts[MOST_CARDS];
static int num_cards;
size_t card_bytes;
int card_capability;

static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

CUresult cuInit(unsigned flags) {
    ENTER();
    num_cards = setting("STANDIN_CARDS", 1);
    card_bytes = (size_t)setting("STANDIN_MEMORY_MIB", 4096) << 20;
    card_capability = setting("STANDIN_CAPABILITY", 90);
    REQUIRE(flags == 0 && num_cards <= MOST_CARDS);
    return num_cards > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "a stand-in's error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    REQUIRE(num_cards > 0);
    *count = num_cards;
    return CUDA_SUCCESS;
}

/* A device's handle is not its ordinal, which the real driver does not promise either. */
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER();
    REQUIRE(ordinal >= 0 && ordinal < num_cards);
    *device = MOST_CARDS + ordinal;
    return CUDA_SUCCESS;
}

static int ordinal_of(CUdevice device) {
    REQUIRE(device >= MOST_CARDS && device < MOST_CARDS + num_cards);
    return device - MOST_CARDS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER();
    (void)snprintf(name, (size_t)length, "stand-in %d (not a GPU)", ordinal_of(device));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER();
    ordinal_of(device);
    *bytes = card_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER();
    ordinal_of(device);
    bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    if (!major && attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        misuse("the stand-in lacks this attribute");
    *value = major ? card_capability / 10 : card_capability % 10;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER();
    *context = &contexts[ordinal_of(device)];
    (*context)->retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER();
    CUcontext context = &contexts[ordinal_of(device)];
    REQUIRE(context->retained > 0);
    context->retained--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER();
    REQUIRE(context && context->retained > 0 && depth < DEEPEST_STACK);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *popped) {
    ENTER();
    CUcontext context = current_context();
    if (popped) *popped = context;
    depth--;
    return CUDA_SUCCESS;
}

CUcontext current_context(void) {
    if (depth == 0) misuse("this thread has no current context");
    return stack[depth - 1];
}

int card_number_of(CUcontext context) { return (int)(context - contexts); }

void *new_object(size_t bytes) {
    /* The list keeps leak checkers from counting what is kept on purpose. */
    static struct kept {
        struct kept *next;
        max_align_t object[];
    } * all;
    struct kept *kept = zeroed(sizeof *kept + bytes);
    kept->next = all;
    all = kept;
    struct object *object = (void *)kept->object;
    object->context = current_context();
    return object;
}

void require_usable(const void *handle) {
    const struct object *object = handle;
    if (!object) misuse("a handle is NULL");
    if (object->destroyed) misuse("it uses what has been freed or destroyed");
    if (object->context != current_context()) misuse("it uses what belongs to another context");
}
