/* A backend with memory of its own and no slots, so that all work takes a trip through the host.
 * It stores bytes scrambled, so a core that touched them directly would get wrong values. */
#include <ivyc/backend.h>
#include <stdlib.h>

enum { SCRAMBLE = 0xA5 };

struct buffer {
    size_t size;
    unsigned char bytes[];
};

static const ivyc_host *host;

static void *allocate(void *context, size_t bytes) {
    (void)context;
    struct buffer *buffer = bytes <= (size_t)1 << 30 ? malloc(sizeof *buffer + bytes) : NULL;
    if (buffer) buffer->size = bytes;
    return buffer;
}

static void release(void *context, void *buffer) {
    (void)context;
    free(buffer);
}

static ivyc_status move(const struct buffer *buffer, size_t offset, unsigned char *to,
                        const unsigned char *from, size_t bytes) {
    if (offset > buffer->size || bytes > buffer->size - offset)
        return host->fail(IVYC_ERROR_BACKEND, "%zu bytes at %zu overrun a device buffer of %zu",
                          bytes, offset, buffer->size);
    for (size_t i = 0; i < bytes; i++) to[i] = from[i] ^ SCRAMBLE;
    return IVYC_OK;
}

static ivyc_status upload(void *context, void *buffer, size_t offset, const void *from,
                          size_t bytes) {
    (void)context;
    return move(buffer, offset, ((struct buffer *)buffer)->bytes + offset, from, bytes);
}

static ivyc_status download(void *context, void *buffer, size_t offset, void *to, size_t bytes) {
    (void)context;
    return move(buffer, offset, to, ((struct buffer *)buffer)->bytes + offset, bytes);
}

static ivyc_status synchronize(void *context) {
    (void)context;
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    static const ivyc_backend backend = {
        .abi_version = IVYC_ABI_VERSION,
        .size = sizeof backend,
        .name = "device",
        .device = "pretend:0",
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .synchronize = synchronize,
    };
    (void)option;
    host = given_host;
    return &backend;
}
