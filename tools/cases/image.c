#include "tools/cases/cases.h"

OF_TWO(bilinear_resample)

/* clang-format off */
const struct function image_functions[] = {
    {NAMED(bilinear_resample), FLOATS | TYPE(UINT8), 0, "x[D,2,2,1] x[D,2,2,2]:0:1",
     "x[3,4,2] x[5,2]:-1:4|x[2,3,4,1] x[2,2,3,2]:0:3|x[2,2,2,3] x[1,3,2]:0:1|x[1,1,2] x[2]|"
     "x[3,3,1] t[9,2]|x[0,2,2,1] x[0,3,2]"},
    {0},
};
/* clang-format on */
