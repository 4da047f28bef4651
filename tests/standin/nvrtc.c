/* The stand-in NVRTC compiles nothing. Its image is a line that names the target, and the source.
 */
#include "tests/standin/standin.h"

#include <stdio.h>

static const int architectures[] = {75, 80, 86, 89, 90, 100, 120};
enum { NUM_ARCHITECTURES = sizeof architectures / sizeof *architectures };

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier) */
    char *source, *image;
    bool has_cubin;
};

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = CUDA_VERSION / 1000;
    *minor = CUDA_VERSION % 1000 / 10;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = NUM_ARCHITECTURES;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supported) {
    memcpy(supported, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int num_headers, const char *const *headers,
                               const char *const *header_names) {
    ENTER();
    (void)name, (void)headers, (void)header_names;
    REQUIRE(source && num_headers == 0);
    *program = zeroed(sizeof **program);
    (*program)->source = duplicate(source, strlen(source));
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    free((*program)->source);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    ENTER();
    static const char prefix[] = "--gpu-architecture=";
    const char *target = "compute_75";
    for (int i = 0; i < count; i++)
        if (strncmp(options[i], prefix, strlen(prefix)) == 0) target = options[i] + strlen(prefix);
    program->has_cubin = strncmp(target, "sm_", 3) == 0;
    if (asprintf(&program->image, "%s\n%s", target, program->source) < 0) abort();
    return NVRTC_SUCCESS;
}

static nvrtcResult give_image(nvrtcProgram program, bool cubin, size_t *bytes, char *image) {
    REQUIRE(program->image && (program->has_cubin || !cubin));
    if (bytes) *bytes = strlen(program->image) + 1;
    if (image) memcpy(image, program->image, strlen(program->image) + 1);
    return NVRTC_SUCCESS;
}

#define DEFINE_GETTERS(form, cubin)                                                                \
    nvrtcResult nvrtcGet##form##Size(nvrtcProgram program, size_t *bytes) {                        \
        ENTER();                                                                                   \
        return give_image(program, cubin, bytes, NULL);                                            \
    }                                                                                              \
    nvrtcResult nvrtcGet##form(nvrtcProgram program, char *image) {                                \
        ENTER();                                                                                   \
        return give_image(program, cubin, NULL, image);                                            \
    }

DEFINE_GETTERS(CUBIN, true)
DEFINE_GETTERS(PTX, false)
