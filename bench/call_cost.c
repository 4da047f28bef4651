/* Prints the nanoseconds that a one-element float32 ivyc_add and its ivyc_free take, and how many
 * times they called malloc, once for each line read. bench/overhead takes turns with it. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 200000 };

static long allocations;

/* Counting stand-ins for every allocator that libivyc calls. They forward to glibc's own. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);

IVYC_API void *malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
IVYC_API void *calloc(size_t count, size_t bytes) {
    return allocations++, __libc_calloc(count, bytes);
}
IVYC_API void *realloc(void *old, size_t bytes) {
    return allocations++, __libc_realloc(old, bytes);
}

IVYC_API int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    allocations++;
    return (*memory = __libc_memalign(alignment, bytes)) == NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(void) {
    ivyc_tensor *a = ivyc_ones(IVYC_INTS(1), IVYC_FLOAT32), *warm = ivyc_add(a, a);
    if (ivyc_item(warm) != 2 || allocations == 0) {
        fprintf(stderr, "call-cost: %s\n",
                allocations ? ivyc_last_error() : "malloc is not being counted");
        return EXIT_FAILURE;
    }
    ivyc_free(warm);
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        long before = allocations;
        double start = seconds();
        for (int i = 0; i < CALLS; i++) ivyc_free(ivyc_add(a, a));
        double taken = seconds() - start;
        printf("%.2f %ld\n", taken / CALLS * 1e9, allocations - before);
    }
    ivyc_free(a);
    return EXIT_SUCCESS;
}
