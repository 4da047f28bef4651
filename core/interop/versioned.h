/* The versioned form of a DLPack tensor, also for a dlpack.h from before 1.0, which lacks it. */
#ifndef CORE_VERSIONED_H
#define CORE_VERSIONED_H

#include <dlpack/dlpack.h>

/* The major version is the layout below. A minor one only adds codes and flags. */
enum { KNOWN_MAJOR_VERSION = 1, FLAG_READ_ONLY = 1 << 0, FLAG_IS_COPIED = 1 << 1 };

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#elif DLPACK_MAJOR_VERSION != 1
#error "this dlpack.h has an unknown major version; configure with --without-dlpack"
#endif

#endif
