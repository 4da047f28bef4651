/* The DLPack functions of a build without its header. */
#include "core/runtime/call.h"

static void *refuse(const char *function) {
    call_begin(function);
    call_end(FAIL(IVYC_ERROR_UNSUPPORTED,
                  "this libivyc was built without dlpack.h (Debian: libdlpack-dev)"));
    return NULL;
}

ivyc_tensor *ivyc_from_dlpack(struct DLManagedTensor *source) {
    (void)source;
    return refuse(__func__);
}

struct DLManagedTensor *ivyc_to_dlpack(const ivyc_tensor *x) {
    (void)x;
    return refuse(__func__);
}

ivyc_tensor *ivyc_from_dlpack_versioned(struct DLManagedTensorVersioned *source) {
    (void)source;
    return refuse(__func__);
}

struct DLManagedTensorVersioned *ivyc_to_dlpack_versioned(const ivyc_tensor *x, bool copy) {
    (void)x, (void)copy;
    return refuse(__func__);
}
