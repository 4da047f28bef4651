#include "tools/verify/large.h"

#define LAYER(name) #name, FLOATS, true, NULL
#define NARROW_TOO(name) #name, FLOATS | TYPE(BFLOAT16) | TYPE(FLOAT16), true, NULL
#define FORWARD(name) #name, FLOATS, false, NULL

/* clang-format off */
const struct large_function large_functions[] = {
    {NARROW_TOO(conv2d), "x[8,28,28,64] x[3,3,64,64] 1|x[1,224,224,3] x[7,7,3,64] (2) 1|"
                    "x[4,256,14,14] x[1,1,256,512] 0 1|x[4,28,28,128] x[3,3,4,128] 1 0 32"},
    {NARROW_TOO(conv2d_transpose), "x[2,16,16,128] x[4,4,128,64] (2) 1"},
    {LAYER(depthwise_conv2d), "x[4,56,56,96] x[3,3,96] 1"},
    {LAYER(conv1d), "x[4,1000,80] x[3,80,64] () (2) 1"},
    {LAYER(conv3d), "x[1,16,16,16,16] x[3,3,3,16,32] 1"},
    {LAYER(max_pool), "x[2,112,112,64] (3) (2) 1"},
    {LAYER(avg_pool), "x[8,28,28,128] (2)"},
    {LAYER(linear), "x[128,768] x[1024,768] x[1024]"},
    {LAYER(batch_norm), "x[16,28,28,64] none none x[64] x[64] 1 -1"},
    {LAYER(layer_norm), "x[1024,768] (-1) x[768] x[768] 1e-5|x[2,300001] (-1) none none 1e-5"},
    {LAYER(rms_norm), "x[256,4096] (-1) x[4096] 1e-5"},
    {LAYER(group_norm), "x[2,32,32,320] 32 x[320] x[320] 1e-5"},
    {LAYER(softmax), "x[300,4100]:-9:9 -1|x[2,500001] -1|x[50000,10] -1"},
    {LAYER(cross_entropy), "x[32,32000]:-9:9 i[32]:0:32000"},
    {LAYER(scaled_dot_product_attention), "3*x[1,4,512,64] none 1|x[2,197,80] 2*x[2,300,80] b[197,300]"},
    {FORWARD(cached_attention), "x[1,8,1,128] 2*x[1,2,4096,128] none none i[]:3000:4000"},

    {"matmul", FLOATS | TYPE(BFLOAT16) | TYPE(FLOAT16), false, product_identities,
     "x[1024,1100] x[1100,1000]|x[48,197,64] x[48,64,197]|x[64,50000]:-1:1 x[50000,64]:-1:1"},
    {"svd", FLOATS, false, svd_identities, "x[100000,100]|x[2,200,300]|x[100,60,20]"},
    {"qr", FLOATS, false, qr_identities, "x[600,500]|x[100,60,40]"},
    {"eigh", FLOATS, false, eigh_identities, "p[300,300]|p[50,40,40]"},
    {FORWARD(cholesky), "p[600,600]|p[100,48,48]"},
    {FORWARD(solve), "w[600,600] x[600,40]|w[100,48,48] x[100,48,3]"},
    {FORWARD(slogdet), "w[2,300,300]"},

    {FORWARD(cumsum), "x[3000001] 0|x[3,100001,5] 1"},
    {FORWARD(cumprod), "x[1000001]:0.999:1.001 0"},
    {FORWARD(reduce_sum), "x[3000001]:0:1 all 0|x[100001,33] (0) 0"},
    {FORWARD(argmax), "x[3000001] 0"},
    {FORWARD(sort), "x[1000001] 0"},
    {FORWARD(argsort), "t[20,20001] 1"},
    {FORWARD(top_k), "x[8,150001] 50 -1|t[1000001] 200 0"},
    {LAYER(gather), "x[5000,64] i[20000]:0:5000 0"},
    {FORWARD(scatter_flat), "i[1000001]:0:3 x[1000001] 4 0|i[500001]:0:900000 x[500001] 900000 0|"
                            "i[500001]:0:1000 x[500001] 1000 2|i[500001]:0:99000 x[500001] 99000 3"},
    {0},
};
/* clang-format on */
