#include "tools/cases/cases.h"

/* The lists are strides, dilations, pads and output_shape. The numbers are the padding, the data
 * format and the groups. Those left out have their defaults. */
#define CONV_OPTIONS                                                                               \
    IVYC_CONV(.strides = LIST(0), .dilations = LIST(1), .pads = LIST(2), .output_shape = LIST(3),  \
              .padding = (ivyc_padding)INT(0), .data_format = (ivyc_data_format)INT(1),            \
              .groups = INT(2) ? INT(2) : 1)
#define CONVOLUTION(name) GIVES(name, ivyc_##name(X(0), X(1), CONV_OPTIONS))

GIVES(linear, ivyc_linear(X(0), X(1), X(2)))
CONVOLUTION(conv1d)
CONVOLUTION(conv2d)
CONVOLUTION(conv3d)
CONVOLUTION(conv1d_transpose)
CONVOLUTION(conv2d_transpose)
CONVOLUTION(conv3d_transpose)

/* clang-format off */
#define CONV1D "x[D,2,1] x[2,1,1] 1", \
    "x[2,5,2] x[3,2,3]|x[1,6,2] x[3,2,1] (2) 1|x[1,5,1] x[2,1,2] (3) 1|" \
    "x[1,7,2] x[2,2,2] (2) (3) (1,2) 2|x[2,4,5] x[2,2,6] 1 1 2|x[1,4,3] x[3,1,3] 1 0 3|" \
    "x[0,4,2] x[2,2,3]|x[1,4,0] x[2,0,3]"
#define CONV2D "x[D,2,2,1] x[2,2,1,1] 1", \
    "x[2,4,3,2] x[2,2,2,3]|x[1,4,5,1] x[3,2,1,2] (2,1) (1,2) 1|x[1,2,3,4] x[2,2,1,4] (2) 1 1 2|" \
    "x[1,3,3,2] x[2,2,2,1] () () (1,0,0,1) 2|x[1,2,2,3] x[1,1,3,2]"
#define CONV3D "x[D,2,2,2,1] x[2,2,2,1,1] 1", \
    "x[1,3,2,3,2] x[2,1,2,2,2]|x[2,2,2,3,1] x[2,2,2,1,1] (1,2,2) 1|" \
    "x[1,2,3,2,2] x[2,1,2,1,2] () (2,1,1) 1 1 2"

const struct function layer_functions[] = {
    {NAMED(linear), NUMBERS, 0, "x[1,D] x[2,D] x[2]",
     "x[3] x[2,3] x[2]|x[2,4,3] x[5,3] none|x[6,9] x[7,9] x[7]|x[0,3] x[2,3] x[2]"},
    {NAMED(conv1d), FLOATS, 0, CONV1D},
    {NAMED(conv2d), FLOATS, 0, CONV2D},
    {NAMED(conv3d), FLOATS, 0, CONV3D},
    {NAMED(conv1d_transpose), FLOATS, 0,
     CONV1D "|x[1,3,2] x[3,2,2] (2) () () (8)|x[1,3,2] x[3,2,2] (2) () () (5) 1"},
    {NAMED(conv2d_transpose), FLOATS, 0, CONV2D "|x[1,2,2,1] x[3,2,1,2] (2) () () (3,4) 1"},
    {NAMED(conv3d_transpose), FLOATS, 0, CONV3D},
    {0},
};
/* clang-format on */
