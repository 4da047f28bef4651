#include "tools/cases/cases.h"

OF_TWO(equal)
OF_TWO(not_equal)
OF_TWO(less)
OF_TWO(less_equal)
OF_TWO(greater)
OF_TWO(greater_equal)
OF_TWO(logical_and)
OF_TWO(logical_or)
OF_ONE(logical_not)
OF_ONE(isnan)
OF_ONE(isfinite)
GIVES(allclose, ivyc_allclose(X(0), X(1), REAL(0), REAL(1)))
OF_ONE(isinf)

/* clang-format off */
const struct function logic_functions[] = {
    {NAMED(equal), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(not_equal), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(less), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(less_equal), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(greater), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(greater_equal), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(logical_and), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(logical_or), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(logical_not), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(isnan), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(isfinite), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(allclose), COMPUTING, EXACT, "x[D] x[D] 1e-5 1e-8",
     "x[2,3] x[3] 0 20|x[2,3] x[3] 0.1 0|x[4]:1:2 x[4]:1:2 1 0|e[15] e[15] 0 0|e[16] e[16] 1 1|"
     "x[0] x[0] 0 0"},
    {NAMED(isinf), COMPUTING, EXACT, "x[D]", "x[0,3]|e[2,37]"},
    {0},
};
/* clang-format on */
