/* Images, laid out as [batch..., height, width, channels]. */
#ifndef IVYC_IMAGE_H
#define IVYC_IMAGE_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Samples x at the points of warp [batch..., any..., 2], each a (column, row) in pixels with whole
 * numbers at pixel centres. Points outside clamp to the edge. The result is
 * [batch..., any..., channels]. Gradients reach both operands. */
IVYC_API ivyc_tensor *ivyc_bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp);

/* The next row minus this one, and the next column minus this one, with 0 in the last. Either
 * out-pointer may be NULL. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_gradient_image(const ivyc_tensor *x, ivyc_tensor **dy,
                                                       ivyc_tensor **dx);

/* Tiles `count` images of one shape, H by W, for a width-to-height ratio a:b. With
 * q = sqrt(count / (H / W * a / b)) there are ceil(q) rows and ceil(count / q) columns, filled
 * down each column first. Spare tiles are 0. One image comes back as it is. */
IVYC_API ivyc_tensor *ivyc_stack_images(ivyc_tensor *const *images, int count, double a, double b);

/* NEAREST keeps the type. BILINEAR gives floats, and does not smooth when it shrinks. */
typedef enum { IVYC_NEAREST = 0, IVYC_BILINEAR = 1 } ivyc_interpolation;

/* x at another size, with half-pixel centres. */
IVYC_API ivyc_tensor *ivyc_resize(const ivyc_tensor *x, int64_t height, int64_t width,
                                  ivyc_interpolation interpolation);

IVYC_END

#endif
