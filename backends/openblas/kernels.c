/* Generated kernels: C for this CPU, built by the system's compiler. */
#include "backends/generator/generator.h"
#include "backends/jit/jit.h"
#include "backends/openblas/openblas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)JIT_REASON_BYTES <= (int)REASON_BYTES, "the compiler's reason fits");

/* None of these changes a value. Contraction into FMA would, and would let a value that two kernels
 * compute differ between them. */
#define COMMON_FLAGS                                                                               \
    "-std=gnu11", "-O2", "-fopenmp-simd", "-ffp-contract=off", "-fno-math-errno",                  \
        "-fno-trapping-math", "-w"

static const char *const *compiler_flags(void) {
    static const char *const baseline[] = {COMMON_FLAGS, NULL};
    static const char *const avx2[] = {COMMON_FLAGS, "-march=haswell", "-mtune=native", NULL};
    static const char *const avx512[] = {COMMON_FLAGS, "-march=skylake-avx512", "-mtune=native",
                                         "-mprefer-vector-width=512", NULL};
    int bytes = loops.elementwise->vector_bytes;
    return bytes == 64 ? avx512 : bytes == 32 ? avx2 : baseline;
}

static bool compile(UNUSED void *context, const struct kernel *kernels, int count,
                    struct kernel_library *library, char reason[REASON_BYTES]) {
#ifdef HAVE_LIBMVEC
    static const char *const libraries[] = {"-lmvec", "-lm", NULL};
#else
    static const char *const libraries[] = {"-lm", NULL};
#endif
    int vector_bytes = loops.elementwise->vector_bytes;
    struct c_target target = {vector_bytes, vector_bytes >= 32, libraries[1] != NULL};
    if (!(library->source = generate_c(kernels, count, &target))) {
        (void)snprintf(reason, REASON_BYTES, "there was no memory for the kernels' source");
        return false;
    }
    if (!(library->handle = jit_load(library->source, compiler_flags(), libraries, reason)))
        return false;
    kernel_draw *_Atomic *const *draw = dlsym(library->handle, "place_of_draw");
    if (!draw || !(library->functions = dlsym(library->handle, "kernels"))) {
        (void)snprintf(reason, REASON_BYTES, "the compiler's output has no kernels");
        return false;
    }
    **draw = draw_for_kernel;
    return true;
}

static void release(struct kernel_library *library) {
    jit_unload(library->handle);
    free(library->source);
}

struct kernel_compiler compiler = {
    .compile = compile, .release = release, .in_parallel = in_parallel, .threads = 1};

const void *openblas_extension(UNUSED void *context, const char *name) {
    return strcmp(name, KERNEL_EXTENSION) == 0 ? &compiler : NULL;
}
