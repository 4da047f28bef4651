#include "tools/cases/cases.h"

OF_ONE(relu)
GIVES(leaky_relu, ivyc_leaky_relu(X(0), REAL(0)))
OF_ONE(sigmoid)
OF_ONE(softplus)
OF_ONE(gelu)
OF_ONE(silu)
GIVES(softmax, ivyc_softmax(X(0), INT(0)))
GIVES(log_softmax, ivyc_log_softmax(X(0), INT(0)))
GIVES(elu, ivyc_elu(X(0), REAL(0)))
OF_ONE(hardswish)
OF_ONE(mish)

/* clang-format off */
#define WIDE "|x[19]:-30:30"
#define ALONG_AN_AXIS "x[D] 0", \
    "x[] 0|x[5] 0|x[2,3,4] 1|x[2,35] -1|x[2,0] 1|x[2,4]:500:503 1|t[3,3] 0|e[8,2] 1"

const struct function activation_functions[] = {
    {NAMED(relu), NUMBERS, EXACT, ONE_OPERAND("")},
    {NAMED(leaky_relu), COMPUTING, 0, "x[D] 0.01", "x[] 0.01|x[0] 0.1|x[67] 0.2|e[16] 0.1|t[5] 0.1"},
    {NAMED(sigmoid), COMPUTING, 0, ONE_OPERAND("") WIDE},
    {NAMED(softplus), COMPUTING, 0, ONE_OPERAND("") WIDE},
    {NAMED(gelu), COMPUTING, 0, ONE_OPERAND("") WIDE},
    {NAMED(silu), COMPUTING, 0, ONE_OPERAND("") WIDE},
    {NAMED(softmax), COMPUTING, 0, ALONG_AN_AXIS},
    {NAMED(log_softmax), COMPUTING, 0, ALONG_AN_AXIS},
    {NAMED(elu), FLOATS | TYPE(INT32), 0, "x[D] 1", "x[] 1|x[67] 0.5|e[16] 1|t[5] 2"},
    {NAMED(hardswish), FLOATS | TYPE(INT32), 0, "x[D]", "x[]|x[67]:-5:5|e[16]"},
    {NAMED(mish), FLOATS | TYPE(INT32), 0, "x[D]", "x[]|x[67]|e[13]" WIDE},
    {0},
};
/* clang-format on */
