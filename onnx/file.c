/* From a path to the messages that protobuf-c unpacks. */
#include "onnx/model.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* protobuf-c has no limits of its own, on nesting or on memory. But it allocates for each message,
 * so the allocator can enforce them. */
enum { MOST_STACK_BYTES = 96 << 10, MOST_ALLOCATIONS = 1 << 22, MOST_GROWTH = 16 };

struct budget {
    uintptr_t stack_start;
    size_t bytes, allocations; /* that are left */
    const char *exceeded;
    bool is_out_of_memory;
};

static void *allocate_within(void *user, size_t bytes) {
    struct budget *budget = user;
    if (budget->stack_start - (uintptr_t)__builtin_frame_address(0) > MOST_STACK_BYTES)
        budget->exceeded = "its messages are nested too deeply";
    if (bytes > budget->bytes || budget->allocations == 0)
        budget->exceeded = "it has too many messages";
    if (budget->exceeded) return NULL;
    budget->bytes -= bytes;
    budget->allocations--;
    void *memory = malloc(bytes);
    budget->is_out_of_memory |= !memory;
    return memory;
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static Onnx__ModelProto *unpack(const uint8_t *bytes, size_t size) {
    static const char pointer_start[] = "version https://git-lfs";
    struct budget budget = {.stack_start = (uintptr_t)__builtin_frame_address(0),
                            .bytes = MOST_GROWTH * size + (64 << 20),
                            .allocations = MOST_ALLOCATIONS};
    Onnx__ModelProto *proto = onnx__model_proto__unpack(
        &(ProtobufCAllocator){allocate_within, release, &budget}, size, bytes);
    if (proto && proto->graph) return proto;
    free_model_file(proto);
    if (budget.is_out_of_memory)
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for its contents");
    else if (budget.exceeded)
        ivyc_fail(IVYC_ERROR_IO, "%s", budget.exceeded);
    else if (size >= strlen(pointer_start) &&
             memcmp(bytes, pointer_start, strlen(pointer_start)) == 0)
        ivyc_fail(IVYC_ERROR_IO, "it is a Git LFS pointer; fetch the model with `git lfs pull`");
    else
        ivyc_fail(IVYC_ERROR_IO,
                  size == 0 ? "it is empty" : "it is not an ONNX model, or is cut short");
    return NULL;
}

int open_plain_file(const char *path, int64_t *size) {
    /* Opening a pipe would otherwise wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0) {
        ivyc_fail(IVYC_ERROR_IO, "%s", strerror(errno));
    } else if (!S_ISREG(facts.st_mode)) {
        ivyc_fail(IVYC_ERROR_IO, "it is not a regular file");
    } else {
        *size = facts.st_size;
        return file;
    }
    if (file >= 0) close(file);
    return -1;
}

void *read_bytes(int file, int64_t offset, size_t count) {
    char *bytes = malloc(count + 1);
    if (!bytes) ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for %zu bytes", count);
    for (size_t done = 0; bytes && done < count;) {
        ssize_t got = pread(file, bytes + done, count - done, offset + (off_t)done);
        if (got > 0) done += (size_t)got;
        if (got > 0 || (got < 0 && errno == EINTR)) continue;
        ivyc_fail(IVYC_ERROR_IO, "%s", got < 0 ? strerror(errno) : "it is cut short");
        free(bytes);
        return NULL;
    }
    return bytes;
}

Onnx__ModelProto *read_model_file(const char *path) {
    int64_t size;
    int file = open_plain_file(path, &size);
    if (file < 0) return NULL;
    uint8_t *bytes = size <= INT32_MAX ? read_bytes(file, 0, (size_t)size) : NULL;
    if (size > INT32_MAX)
        ivyc_fail(IVYC_ERROR_IO,
                  "it is over ONNX's limit of 2 GiB; save its weights as external data");
    close(file);
    Onnx__ModelProto *proto = bytes ? unpack(bytes, (size_t)size) : NULL;
    free(bytes);
    return proto;
}

void free_model_file(Onnx__ModelProto *proto) {
    if (proto) onnx__model_proto__free_unpacked(proto, NULL);
}
