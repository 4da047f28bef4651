#include "bench/workloads/products.h"

ivyc_status matrix_product(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_matmul(inputs[0], inputs[1]);
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

ivyc_status scaled_sum(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_add(inputs[0], ivyc_mul(ivyc_scalar(2), inputs[1]));
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

static ivyc_status layer(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *number) {
    outputs[0] =
        ivyc_conv2d(inputs[0], inputs[1],
                    IVYC_CONV(.strides = IVYC_INTS(1 + *(int *)number % 2), .pads = IVYC_INTS(1)));
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

ivyc_status resnet_layers(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < RESNET_LAYERS && status == IVYC_OK; i++)
        status =
            layer((ivyc_tensor *[]){inputs[i / 2], inputs[RESNET_STAGES + i]}, &outputs[i], &i);
    return status;
}

ivyc_status resnet_gradients(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    ivyc_tensor *const *filters = inputs + RESNET_STAGES, *const *cotangents =
                                                              filters + RESNET_LAYERS;
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < RESNET_LAYERS && status == IVYC_OK; i++, outputs += 3)
        status =
            ivyc_vjp(IVYC_FUNCTION(layer, &i, 2, 1), (ivyc_tensor *[]){inputs[i / 2], filters[i]},
                     &cotangents[i], outputs, outputs + 1);
    return status;
}
