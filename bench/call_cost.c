/* For each line read, prints the nanoseconds that a one-element float32 ivyc_add takes with its
 * ivyc_free, the same for a compiled square, and how many times they called malloc. bench/overhead
 * takes turns with it. */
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

static ivyc_status square(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_square(inputs[0]);
    return IVYC_OK;
}

static int complain(const char *problem) {
    fprintf(stderr, "call-cost: %s\n", problem);
    return EXIT_FAILURE;
}

int main(void) {
    ivyc_tensor *a = ivyc_ones(IVYC_INTS(1), IVYC_FLOAT32), *result;
    ivyc_compiled *compiled = ivyc_compile_fn(square, NULL, 1, 1);
    if (ivyc_call(compiled, &a, &result) != IVYC_OK) return complain(ivyc_last_error());
    if (ivyc_compiled_fallback(compiled)) return complain(ivyc_compiled_fallback(compiled));
    if (allocations == 0) return complain("malloc is not being counted");
    ivyc_free(result);

    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        long before = allocations;
        double start = seconds();
        for (int i = 0; i < CALLS; i++) ivyc_free(ivyc_add(a, a));
        double middle = seconds();
        for (int i = 0; i < CALLS && ivyc_call(compiled, &a, &result) == IVYC_OK; i++)
            ivyc_free(result);
        double end = seconds();
        if (ivyc_last_status() != IVYC_OK) return complain(ivyc_last_error());
        printf("%.2f %.2f %ld\n", (middle - start) / CALLS * 1e9, (end - middle) / CALLS * 1e9,
               allocations - before);
    }
    ivyc_compiled_free(compiled);
    ivyc_free(a);
    return EXIT_SUCCESS;
}
