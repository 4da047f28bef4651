/* The stand-in driver's memory. A device address holds an allocation's number, which is never used
 * again, and an offset. The host faults if it follows one. */
#include "tests/standin/standin.h"

#include <sys/mman.h>
#include <unistd.h>

enum { OFFSET_BITS = 36, MOST_ALLOCATIONS = 1 << 22, ALIGNMENT = 256, NAN_BYTE = 0xFF };
enum { HANDLE_BYTES = 4 << 20 };
static const CUdeviceptr first_address = 1ULL << 62;

/* The bytes end as near as alignment allows to a page that faults. Another lies before them. */
static struct allocation {
    struct object object;
    unsigned char *mapping, *start;
    size_t mapped_bytes, bytes;
} * allocations[MOST_ALLOCATIONS];
static size_t num_allocations;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static bool charge(size_t bytes) {
    CUcontext context = current_context();
    if (bytes > card_bytes - context->used_bytes) return false;
    context->used_bytes += bytes;
    return true;
}

bool charge_for_handle(void) {
    require_no_capture();
    return charge(HANDLE_BYTES);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    ENTER();
    *free_bytes = card_bytes - current_context()->used_bytes;
    *total_bytes = card_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    ENTER();
    REQUIRE(bytes > 0 && num_allocations < MOST_ALLOCATIONS);
    require_no_strict_capture();
    if (!charge(bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t page = (size_t)getpagesize(), usable = round_up(bytes, page);
    struct allocation *made = allocations[num_allocations] = new_object(sizeof *made);
    made->bytes = bytes;
    made->mapped_bytes = usable + 2 * page;
    made->mapping = mmap(NULL, made->mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made->mapping == MAP_FAILED ||
        mprotect(made->mapping + page, usable, PROT_READ | PROT_WRITE) != 0)
        misuse("the host lacks the memory to stand in for the card's");
    memset(made->mapping + page, NAN_BYTE, usable);
    made->start = made->mapping + page + usable - round_up(bytes, ALIGNMENT);
    *address = first_address + (num_allocations++ << OFFSET_BITS);
    return CUDA_SUCCESS;
}

static size_t offset_of(CUdeviceptr address) { return address & ((1ULL << OFFSET_BITS) - 1); }

static struct allocation *allocation_of(CUdeviceptr address) {
    size_t number = (address - first_address) >> OFFSET_BITS;
    if (number >= num_allocations) misuse("a pointer is not to device memory");
    struct allocation *found = allocations[number];
    require_usable(found);
    for (size_t i = found->bytes; i % ALIGNMENT != 0; i++)
        if (found->start[i] != NAN_BYTE) misuse("a kernel has written past an allocation");
    return found;
}

void *reach(const void *address, size_t bytes, size_t alignment) {
    const struct allocation *allocation = allocation_of((CUdeviceptr)address);
    size_t offset = offset_of((CUdeviceptr)address);
    REQUIRE(offset % alignment == 0);
    REQUIRE(offset <= allocation->bytes && bytes <= allocation->bytes - offset);
    return allocation->start + offset;
}

void *reach_allocation(CUdeviceptr address, size_t *bytes) {
    REQUIRE(offset_of(address) == 0);
    *bytes = allocation_of(address)->bytes;
    return allocation_of(address)->start;
}

/* As the real one does, it gives zeros for an address that it does not know. */
/* NOLINTNEXTLINE(readability-non-const-parameter): cuda.h fixes the signature */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address) {
    ENTER();
    size_t number = (address - first_address) >> OFFSET_BITS;
    const struct allocation *found = number < num_allocations ? allocations[number] : NULL;
    bool known = found && !found->object.destroyed && offset_of(address) < found->bytes;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)data[i] = known ? CU_MEMORYTYPE_DEVICE : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)data[i] = known ? card_number_of(found->object.context) : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)data[i] = known ? address - offset_of(address) : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)data[i] = known ? found->bytes : 0;
        else
            misuse("the stand-in lacks this attribute");
    }
    return CUDA_SUCCESS;
}

void scribble(const void *address, size_t bytes) {
    if (bytes > 0) memset(reach(address, bytes, 1), NAN_BYTE, bytes);
}

/* The real one "may" wait for work that uses the memory, so this one does not. */
CUresult cuMemFree(CUdeviceptr address) {
    ENTER();
    REQUIRE(offset_of(address) == 0);
    require_no_strict_capture();
    struct allocation *allocation = allocation_of(address);
    munmap(allocation->mapping, allocation->mapped_bytes);
    allocation->object.context->used_bytes -= allocation->bytes;
    allocation->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    ENTER();
    REQUIRE(current_context() && flags == 0);
    require_no_strict_capture();
    *memory = zeroed(bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory) {
    ENTER();
    REQUIRE(current_context());
    free(memory);
    return CUDA_SUCCESS;
}

struct transfer {
    void *to;
    const void *from;
    size_t bytes;
};

static void copy_to_device(const void *arguments) {
    const struct transfer *transfer = arguments;
    memcpy(reach(transfer->to, transfer->bytes, 1), transfer->from, transfer->bytes);
}

static void copy_to_host(const void *arguments) {
    const struct transfer *transfer = arguments;
    memcpy(transfer->to, reach(transfer->from, transfer->bytes, 1), transfer->bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER();
    struct transfer transfer = {(void *)to, from, bytes};
    submit(stream, copy_to_device, &transfer, sizeof transfer);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    struct transfer transfer = {to, (void *)from, bytes};
    submit(stream, copy_to_host, &transfer, sizeof transfer);
    return CUDA_SUCCESS;
}

static void copy_on_device(const void *arguments) {
    const struct transfer *transfer = arguments;
    memcpy(reach(transfer->to, transfer->bytes, 1), reach(transfer->from, transfer->bytes, 1),
           transfer->bytes);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER();
    struct transfer transfer = {(void *)to, (void *)from, bytes};
    submit(stream, copy_on_device, &transfer, sizeof transfer);
    return CUDA_SUCCESS;
}
