/* Images, laid out as [batch..., height, width, channels]. */
#ifndef IVYC_IMAGE_H
#define IVYC_IMAGE_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Samples x at the points of warp [batch..., any..., 2], each a (column, row) in pixels with whole
 * numbers at pixel centres. Points outside clamp to the edge. The result has warp's shape with
 * the channels last. Gradients reach both operands. */
IVYC_API ivyc_tensor *ivyc_bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp);

IVYC_END

#endif
