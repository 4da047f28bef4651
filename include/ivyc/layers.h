/* Neural network layers. */
#ifndef IVYC_LAYERS_H
#define IVYC_LAYERS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* x [..., in] times the transpose of weight [out, in], plus bias [out] unless it is IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                  const ivyc_tensor *bias);

/* For length n, stride s and a window that spans e: VALID gives (n - e) / s + 1, rounded down.
 * SAME gives n / s, rounded up, with any odd cell of padding at the end. EXPLICIT is VALID after
 * adding `pads`, and giving those implies it. */
typedef enum { IVYC_VALID = 0, IVYC_SAME = 1, IVYC_EXPLICIT = 2 } ivyc_padding;

/* [batch, spatial..., channels] or [batch, channels, spatial...]. */
typedef enum { IVYC_CHANNELS_LAST = 0, IVYC_CHANNELS_FIRST = 1 } ivyc_data_format;

/* A list here holds one value for all the spatial axes or one for each. Empty is the default. */
typedef struct {
    size_t size;
    ivyc_ints strides;            /* 1 */
    ivyc_ints dilations;          /* 1 */
    ivyc_ints pads;               /* 0; may also be a (before, after) pair for each axis */
    ivyc_ints output_shape;       /* a transpose's spatial lengths, or its whole shape */
    int64_t groups;               /* 1 */
    ivyc_padding padding;         /* IVYC_VALID */
    ivyc_data_format data_format; /* IVYC_CHANNELS_LAST */
} ivyc_conv_options;

/* Options for one call, in C: IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME). */
#define IVYC_CONV(...)                                                                             \
    (&(ivyc_conv_options){.size = sizeof(ivyc_conv_options), .groups = 1, __VA_ARGS__})

/* The default options, to be changed field by field. Inline, so `size` is the caller's own. */
static inline ivyc_conv_options ivyc_conv_defaults(void) {
    ivyc_conv_options options = {sizeof options, {NULL, 0}, {NULL, 0},  {NULL, 0},
                                 {NULL, 0},      1,         IVYC_VALID, IVYC_CHANNELS_LAST};
    return options;
}

/* Cross-correlates x with filters [k, in / groups, out]. NULL options are the defaults. */
IVYC_API ivyc_tensor *ivyc_conv1d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The same with filters [kh, kw, in / groups, out]. */
IVYC_API ivyc_tensor *ivyc_conv2d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The same with filters [kd, kh, kw, in / groups, out]. */
IVYC_API ivyc_tensor *ivyc_conv3d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The adjoint of ivyc_conv1d. Filters are [k, in / groups, out], `in` being x's channels. The
 * length is n * s for SAME and (n - 1) * s + e less the pads otherwise, or any output_shape that
 * the forward convolution maps to n. */
IVYC_API ivyc_tensor *ivyc_conv1d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* The adjoint of ivyc_conv2d, likewise. */
IVYC_API ivyc_tensor *ivyc_conv2d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* The adjoint of ivyc_conv3d, likewise. */
IVYC_API ivyc_tensor *ivyc_conv3d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

IVYC_END

#endif
