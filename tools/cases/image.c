#include "tools/cases/cases.h"

OF_TWO(bilinear_resample)
GIVES_SEVERAL(gradient_image, 2, ivyc_gradient_image(X(0), &results[0], &results[1]))
GIVES(stack_images, ivyc_stack_images(a->tensors, a->num_tensors, REAL(0), REAL(1)))
GIVES(resize, ivyc_resize(X(0), INT(0), INT(1), (ivyc_interpolation)INT(2)))
GIVES(random_crop, ivyc_random_crop(X(0), INT(0), INT(1)))

/* clang-format off */
const struct function image_functions[] = {
    {NAMED(bilinear_resample), FLOATS | TYPE(UINT8), 0, "x[D,2,2,1] x[D,2,2,2]:0:1",
     "x[3,4,2] x[5,2]:-1:4|x[2,3,4,1] x[2,2,3,2]:0:3|x[2,2,2,3] x[1,3,2]:0:1|x[1,1,2] x[2]|"
     "x[3,3,1] t[9,2]|x[0,2,2,1] x[0,3,2]"},
    {NAMED(gradient_image), NUMBERS, EXACT, "x[D,2,2,1]", "x[3,4,2]|x[2,1,3,1]|x[2,0,2,1]"},
    {NAMED(stack_images), STORED, EXACT, "D*x[2,2,1] 1 1",
     "4*x[2,2,1] 1 1|5*x[2,1,3,2] 2 1|3*x[2,1,1] 1 3|x[2,3,1] 1 4"},
    {NAMED(resize), FLOATS | TYPE(UINT8), 0, "x[R,R,1] 64 64 1",
     "x[2,3,2] 5 4 0|x[2,5,4,1] 2 3 0|x[2,3,2] 5 4 1|x[2,5,4,1] 2 3 1|x[1,1,1] 2 2 1|x[0,2,2,1] 3 3 1"},
    {NAMED(random_crop), FLOATS | TYPE(UINT8), EXACT, "x[D,3,3,1] 2 2",
     "x[2,3,5,4,2] 2 3|x[3,4,1] 3 1|x[0,2,2,1] 1 1"},
    {0},
};
/* clang-format on */
