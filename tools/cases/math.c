#include "tools/cases/cases.h"

OF_TWO(add)
OF_TWO(sub)
OF_TWO(mul)
OF_TWO(div)
OF_TWO(floor_div)
OF_TWO(pow)
OF_TWO(atan2)
OF_ONE(neg)
OF_ONE(sign)
OF_ONE(square)
OF_ONE(sqrt)
OF_ONE(exp)
OF_ONE(expm1)
OF_ONE(log)
OF_ONE(log1p)
OF_ONE(erf)
OF_ONE(sin)
OF_ONE(cos)
OF_ONE(tan)
OF_ONE(asin)
OF_ONE(acos)
OF_ONE(atan)
OF_ONE(sinh)
OF_ONE(cosh)
OF_ONE(tanh)
OF_ONE(asinh)
OF_ONE(acosh)
OF_ONE(atanh)
OF_ONE(log2)
OF_TWO(hypot)
OF_TWO(bitwise_and)
OF_TWO(bitwise_or)
OF_TWO(bitwise_xor)
OF_ONE(bitwise_not)
OF_TWO(shift_left)
OF_TWO(shift_right)

/* clang-format off */
#define BITS "i[D]:-99:99 i[D]:0:9", "x[67] x[67]|x[2,1,5] x[3,1]|x[5] n:2|e[16,1] e[16]"

const struct function math_functions[] = {
    {NAMED(add), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(sub), NUMBERS, EXACT, TWO_OPERANDS("")},
    {NAMED(mul), COMPUTING, EXACT, TWO_OPERANDS("")},
    {NAMED(div), COMPUTING, 0, TWO_OPERANDS(":0.5:9")},
    {NAMED(floor_div), NUMBERS, 0, TWO_OPERANDS("")},
    {NAMED(pow), NUMBERS, 0, TWO_OPERANDS(":0.5:4")},
    {NAMED(atan2), COMPUTING, 0, TWO_OPERANDS("")},
    {NAMED(neg), NUMBERS, EXACT, ONE_OPERAND("")},
    {NAMED(sign), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(square), NUMBERS, EXACT, ONE_OPERAND("")},
    {NAMED(sqrt), COMPUTING, 0, ONE_OPERAND(":0.1:9")},
    {NAMED(exp), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(expm1), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(log), COMPUTING, 0, ONE_OPERAND(":0.1:9")},
    {NAMED(log1p), COMPUTING, 0, ONE_OPERAND(":-0.9:9")},
    {NAMED(erf), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(sin), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(cos), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(tan), COMPUTING, 0, ONE_OPERAND(":-1.4:1.4")},
    {NAMED(asin), COMPUTING, 0, ONE_OPERAND(":-0.9:0.9")},
    {NAMED(acos), COMPUTING, 0, ONE_OPERAND(":-0.9:0.9")},
    {NAMED(atan), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(sinh), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(cosh), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(tanh), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(asinh), COMPUTING, 0, ONE_OPERAND("")},
    {NAMED(acosh), COMPUTING, 0, ONE_OPERAND(":1.1:9")},
    {NAMED(atanh), COMPUTING, 0, ONE_OPERAND(":-0.9:0.9")},
    {NAMED(log2), COMPUTING, 0, ONE_OPERAND(":0.1:9")},
    {NAMED(hypot), FLOATS | TYPE(INT32), 0, TWO_OPERANDS("")},
    {NAMED(bitwise_and), INTEGERS | TYPE(BOOL), EXACT, BITS},
    {NAMED(bitwise_or), INTEGERS | TYPE(BOOL), EXACT, BITS},
    {NAMED(bitwise_xor), INTEGERS | TYPE(BOOL), EXACT, BITS},
    {NAMED(bitwise_not), INTEGERS | TYPE(BOOL), EXACT, "i[D]:-99:99", "x[67]|x[0,3]|e[16]"},
    {NAMED(shift_left), INTEGERS, EXACT, BITS "|x[70]:1:99 x[70]:0:70"},
    {NAMED(shift_right), INTEGERS, EXACT, BITS "|x[70]:1:99 x[70]:0:70"},
    {0},
};
/* clang-format on */
