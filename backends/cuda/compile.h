/* Compiles kernels with NVRTC, through the disk cache. This needs no driver and no card. */
#ifndef BACKENDS_CUDA_COMPILE_H
#define BACKENDS_CUDA_COMPILE_H

#include <ivyc/types.h>

/* Gives an image for cuModuleLoadData, to be freed: a cubin, or PTX for an architecture that NVRTC
 * does not know. The source is in the shared dialect, and sm_90 is architecture 90. */
ivyc_status compile_image(const char *source, int architecture, void **image);

#endif
