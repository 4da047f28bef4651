/* Sliding windows over one to three spatial axes, in the slots' form: channels last, and always
 * three spatial axes, the first ones having length 1. */
#ifndef CORE_CONVOLUTION_H
#define CORE_CONVOLUTION_H

#include "core/graph/primitive.h"

extern const struct primitive conv_primitive;

/* That, or one of its two adjoints, with a result of this shape. */
const ivyc_tensor *convolve(const struct primitive *which, const ivyc_tensor *a,
                            const ivyc_tensor *b, ivyc_ints shape, const ivyc_settings *window);

/* Data with this many spatial axes, into the slots' form and back. The first checks the rank. */
const ivyc_tensor *to_slot_form(const ivyc_tensor *x, int spatial, ivyc_data_format format);
const ivyc_tensor *from_slot_form(const ivyc_tensor *x, int spatial, ivyc_data_format format);

/* Reads a list with one value for all the spatial axes or one for each, none below `least`. An
 * empty list leaves `values` as they are. */
bool read_per_axis(ivyc_ints list, int spatial, int64_t least, const char *what, int64_t values[3]);

/* Checks the options and works out the window, and the lengths that it gives, for data of these
 * spatial lengths and a kernel of these sizes. */
bool place_window(const ivyc_conv_options *options, int spatial, const int64_t lengths[3],
                  const int64_t kernel[3], ivyc_settings *window, int64_t results[3]);

#endif
