#include "tools/cases/cases.h"

const struct module modules[] = {
    {"general", general_functions},
    {"math", math_functions},
    {"logic", logic_functions},
    {"reductions", reduction_functions},
    {"linalg", linalg_functions},
    {"image", image_functions},
    {"layers", layer_functions},
    {"activations", activation_functions},
    {"gradients", gradient_functions},
    {"random", random_functions},
    {"transforms", transform_functions},
    {"geometry", geometry_functions},
    {"fft", fft_functions},
    {NULL, NULL},
};
