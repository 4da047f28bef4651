#include "tools/cases/cases.h"

/* The lists are strides, dilations, pads and output_shape. The numbers are the padding, the data
 * format and the groups. Those left out have their defaults. */
#define CONV_OPTIONS                                                                               \
    IVYC_CONV(.strides = LIST(0), .dilations = LIST(1), .pads = LIST(2), .output_shape = LIST(3),  \
              .padding = (ivyc_padding)INT(0), .data_format = (ivyc_data_format)INT(1),            \
              .groups = INT(2) ? INT(2) : 1)
#define CONVOLUTION(name) GIVES(name, ivyc_##name(X(0), X(1), CONV_OPTIONS))

GIVES(linear, ivyc_linear(X(0), X(1), X(2)))
GIVES_SEVERAL(quantise, 2, ivyc_quantise(X(0), INT(0), &results[0], &results[1]))
GIVES(quantised_linear, ivyc_quantised_linear(X(0), X(1), X(2), X(3)))
CONVOLUTION(conv1d)
CONVOLUTION(conv2d)
CONVOLUTION(conv3d)
CONVOLUTION(conv1d_transpose)
CONVOLUTION(conv2d_transpose)
CONVOLUTION(conv3d_transpose)
CONVOLUTION(depthwise_conv2d)

/* The lists are the window, strides, dilations and pads. The numbers are the padding, the data
 * format, and 1 to leave padding out of an average. */
#define POOL_OPTIONS                                                                               \
    IVYC_POOL(.strides = LIST(1), .dilations = LIST(2), .pads = LIST(3),                           \
              .padding = (ivyc_padding)INT(0), .data_format = (ivyc_data_format)INT(1),            \
              .count_padding = !INT(2))
GIVES(max_pool, ivyc_max_pool(X(0), LIST(0), POOL_OPTIONS))
GIVES(avg_pool, ivyc_avg_pool(X(0), LIST(0), POOL_OPTIONS))

GIVES_SEVERAL(lstm_update, 2,
              ivyc_lstm_update(X(0), X(1), X(2), X(3), X(4), X(5), &results[0], &results[1]))
GIVES(layer_norm, ivyc_layer_norm(X(0), LIST(0), X(1), X(2), REAL(0)))
GIVES(batch_norm, ivyc_batch_norm(X(0), X(1), X(2), X(3), X(4), INT(0),
                                  IVYC_BATCH_NORM(.channel_axis = INT(1))))
GIVES(dropout, ivyc_dropout(X(0), REAL(0), INT(1)))
GIVES(scaled_dot_product_attention,
      ivyc_scaled_dot_product_attention(
          X(0), X(1), X(2), X(3),
          IVYC_ATTENTION(.causal = INT(0), .scale = a->num_numbers > 1 ? REAL(1) : NAN)))
GIVES(cached_attention, ivyc_cached_attention(X(0), X(1), X(2), X(3), X(4), X(5), NULL))
GIVES(cross_entropy, ivyc_cross_entropy(X(0), X(1), (ivyc_loss_reduction)INT(0)))
GIVES(binary_cross_entropy, ivyc_binary_cross_entropy(X(0), X(1), (ivyc_loss_reduction)INT(0)))
GIVES(rms_norm, ivyc_rms_norm(X(0), LIST(0), X(1), REAL(0)))
GIVES(group_norm, ivyc_group_norm(X(0), INT(0), X(1), X(2), REAL(1)))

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
#define POOLS "x[D,2,2,1] (2)", \
    "x[2,6,2] (2)|x[1,5,4,3] (3,2) (2,1) 1|x[1,2,4,5] (2) () () (1) 2 1|x[1,2,3,4,2] (2,2,3) (1)|" \
    "x[0,4,1] (2)"

const struct function layer_functions[] = {
    {NAMED(linear), NUMBERS, 0, "x[1,D] x[2,D] x[2]",
     "x[3] x[2,3] x[2]|x[2,4,3] x[5,3] none|x[6,9] x[7,9] x[7]|x[0,3] x[2,3] x[2]"},
    {NAMED(quantise), FLOATS, EXACT | NO_GRADIENT, "x[R,R] R", "x[3,8] 4|x[2,64] 64|t[4,6] 1|x[0,4] 2"},
    {NAMED(quantised_linear), FLOATS, 0, "x[1,R] q[R,R] x[R,1] x[R]",
     "x[6] q[2,6] x[2,3] x[2]|x[2,2,32] q[5,32] x[5,2] none|x[9,16] q[3,16] x[3,1] x[3]|x[0,4] q[2,4] x[2,1] none"},
    {NAMED(conv1d), FLOATS, 0, CONV1D},
    {NAMED(conv2d), FLOATS, 0, CONV2D},
    {NAMED(conv3d), FLOATS, 0, CONV3D},
    {NAMED(conv1d_transpose), FLOATS, 0,
     CONV1D "|x[1,3,2] x[3,2,2] (2) () () (8)|x[1,3,2] x[3,2,2] (2) () () (5) 1"},
    {NAMED(conv2d_transpose), FLOATS, 0, CONV2D "|x[1,2,2,1] x[3,2,1,2] (2) () () (3,4) 1"},
    {NAMED(conv3d_transpose), FLOATS, 0, CONV3D},
    {NAMED(depthwise_conv2d), FLOATS, 0, "x[D,2,2,1] x[2,2,1] 1",
     "x[2,4,3,2] x[2,2,2]|x[1,4,5,9] x[3,2,9] (2,1) (1,2) 1|x[1,2,3,4] x[2,2,2] 1 1"},
    {NAMED(max_pool), FLOATS | TYPE(UINT8) | TYPE(INT32), 0,
     POOLS "|t[1,4,4,3] (2) (1)|e[1,8,2] (3) (1)|x[1,7,1] (2) (1) (3)"},
    {NAMED(avg_pool), FLOATS, 0, POOLS "|x[1,5,3,2] (3) (2) 1 0 1"},
    {NAMED(lstm_update), FLOATS, 0, "x[R,4,R] none none x[R,16] x[4,16] x[16]",
     "x[2,3,2] x[2,3] x[2,3] x[2,12] x[3,12] x[12]|x[3,2] none none x[2,4] x[1,4] none|"
     "x[2,0,2] x[1] x[1] x[2,4] x[1,4] none"},
    {NAMED(layer_norm), FLOATS, 0, "x[R,R] (-1) x[R] x[R] 1e-5",
     "x[2,5] (-1) x[5] x[5] 1e-5|x[2,3,4] (1,2) none none 0.1|x[0,3] (1) x[3] none 1e-5"},
    {NAMED(batch_norm), FLOATS, 0, "x[2,R,R] v[R] v[R]:1:2 x[R] x[R] 1 -1",
     "x[4,3] v[3] v[3]:1:2 x[3] x[3] 1 -1|x[2,3,4] none none none x[3] 1 1|"
     "x[2,2,3] x[3] x[3]:1:2 x[3] none 0 -1"},
    {NAMED(dropout), FLOATS, 0, "x[D] 0.5 1", "x[3,9] 0.3 1|x[5] 0.3 0|x[5] 1 1|x[0] 0.5 1"},
    {NAMED(scaled_dot_product_attention), FLOATS, 0, "x[R,R] x[R,R] x[R,R] none",
     "x[2,3,4] x[2,5,4] x[2,5,2] none|x[3,2] x[4,2] x[4,3] none 1 0.3|x[2,9,2] x[2,2] x[2,3] b[9,2]|"
     "x[3,2] x[4,2] x[4,1] x[4] 1|x[2,3] x[0,3] x[0,2] none|x[4,2,3] x[2,3,3] x[2,3,2] none 1"},
    {NAMED(cached_attention), FLOATS, 0, "3*x[R,R] none i[]:R:9999 none",
     "x[2,1,4] 2*x[2,6,4] none none i[]:2:5|x[2,4,2,3] 2*x[2,2,5,3] none i[2]:1:6 i[2]:0:3|"
     "x[3,2] x[4,2] x[4,1] x[4] n:3 none|x[3,2] 2*x[4,2] none n:9 n:-1|x[2,3] 2*x[0,3] none n:0 none"},
    {NAMED(cross_entropy), FLOATS, 0, "x[R,R] i[R]:0:R",
     "x[4,3] i[4]:0:3|x[2,3,5] i[2,3]:0:5 2|x[5] i[]:0:5 1|x[4,3] x[4,3]:0:1|x[0,3] i[0] 1"},
    {NAMED(binary_cross_entropy), FLOATS, 0, "x[D] x[D]:0:1",
     "x[2,5] x[2,5]:0:1|x[9]:-30:30 b[9] 2|t[5] x[5]:0:1 1|x[] s:1"},
    {NAMED(rms_norm), FLOATS, 0, "x[R,R] (-1) x[R] 1e-5",
     "x[2,5] (-1) x[5] 1e-5|x[2,3,4] (0,2) none 0.1|x[0,3] (1) x[3] 1e-5"},
    {NAMED(group_norm), FLOATS, 0, "x[R,R,8] 2 x[8] x[8] 1e-5",
     "x[2,3,2,6] 3 x[6] x[6] 1e-5|x[3,16] 1 none none 0.1|x[1,18,2] 2 x[2] none 0|x[0,2,4] 2 x[4] none 1e-5"},
    {0},
};
/* clang-format on */
