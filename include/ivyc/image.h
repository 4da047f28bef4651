/* Images, laid out as [batch..., height, width, channels]. */
#ifndef IVYC_IMAGE_H
#define IVYC_IMAGE_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Samples the image x at the points in `warp`, by bilinear interpolation. `warp` is [batch...,
 * points..., 2], and each point is a (column, row) in pixels, with whole numbers at the pixels'
 * centres. A point outside the image is moved to its edge. The result is [batch..., points...,
 * channels]. It has gradients with respect to both x and warp. */
IVYC_API ivyc_tensor *ivyc_bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp);

/* The differences between neighbouring pixels. dy is the next row minus this one, and is 0 in the
 * last row. dx is the same for columns. Either pointer may be NULL. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_gradient_image(const ivyc_tensor *x, ivyc_tensor **dy,
                                                       ivyc_tensor **dx);

/* Arranges `count` images, each H by W, in a grid whose width and height are roughly in the ratio
 * a:b. With q = sqrt(count / (H / W * a / b)), the grid has ceil(q) rows and ceil(count / q)
 * columns. It is filled one column at a time, and any spare tiles are 0. A single image is returned
 * as it is. */
IVYC_API ivyc_tensor *ivyc_stack_images(ivyc_tensor *const *images, int count, double a, double b);

/* How ivyc_resize samples. NEAREST keeps the element type. BILINEAR gives floats, and does no
 * antialiasing when it shrinks an image. */
typedef enum { IVYC_NEAREST = 0, IVYC_BILINEAR = 1 } ivyc_interpolation;

/* x resized to this height and width. Pixels are sampled at their centres, as with PyTorch's
 * align_corners=False. */
IVYC_API ivyc_tensor *ivyc_resize(const ivyc_tensor *x, int64_t height, int64_t width,
                                  ivyc_interpolation interpolation);

/* A window of this height and width from each image, at a random place of its own. Every place is
 * equally likely. It draws the windows' first rows, and then their first columns, as ivyc_randint
 * does. */
IVYC_API ivyc_tensor *ivyc_random_crop(const ivyc_tensor *x, int64_t height, int64_t width);

IVYC_END

#endif
