/* Workloads that spend their time in a backend's vendor libraries, and one that only streams
 * through memory. None takes user data. */
#ifndef BENCH_PRODUCTS_H
#define BENCH_PRODUCTS_H

#include <ivyc/ivyc.h>

/* One output from two inputs. */
ivyc_status matrix_product(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);
ivyc_status scaled_sum(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

enum { RESNET_STAGES = 4, RESNET_LAYERS = 2 * RESNET_STAGES - 1 };

/* Each distinct 3x3 layer of ResNet-18, once. The inputs are the images of each stage, channels
 * last, and then the filters of each layer. Layer 2s keeps the shape of stage s, and layer 2s + 1
 * takes the same images to the next stage's shape. */
ivyc_status resnet_layers(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

/* The same inputs are followed by a cotangent for each layer. For each layer in turn, the outputs
 * are its result and the gradients of its images and its filters. */
ivyc_status resnet_gradients(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

#endif
