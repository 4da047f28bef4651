#include "bench/workloads/products.h"

ivyc_status matrix_product(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_matmul(inputs[0], inputs[1]);
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

ivyc_status resnet_layers(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_tensor *const *images = inputs, *const *filters = inputs + RESNET_STAGES;
    for (int i = 0; i < RESNET_LAYERS; i++) {
        outputs[i] = ivyc_conv2d(images[i / 2], filters[i],
                                 IVYC_CONV(.strides = IVYC_INTS(1 + i % 2), .pads = IVYC_INTS(1)));
        if (!outputs[i]) return ivyc_last_status();
    }
    return IVYC_OK;
}
