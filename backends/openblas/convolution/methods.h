/* The ways to work out a convolution. slots.c chooses among them, and none calls another. */
#ifndef BACKENDS_OPENBLAS_CONVOLUTION_METHODS_H
#define BACKENDS_OPENBLAS_CONVOLUTION_METHODS_H

#include "backends/openblas/convolution/problem.h"

ivyc_status convolve_depthwise(struct convolution *conv);
ivyc_status convolve_by_products(struct convolution *conv); /* gives x or y */
ivyc_status find_filters_by_products(struct convolution *conv);

/* For a whole layer. IVYC_ERROR_UNSUPPORTED if the method does not suit it, or a result is not
 * finite. */
ivyc_status convolve_by_winograd(struct convolution *conv);

/* Puts NaN in the result wherever a zero of the padding meets an infinity or a NaN. */
ivyc_status multiply_padding(const struct convolution *conv);

#endif
