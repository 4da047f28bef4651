/* The one definition of each elementwise operation. Define IVYC_OPERATION, then include this file.
 *
 * IVYC_OPERATION(code, CODE_NAME, name, operands, typing, (float body), (integer body))
 *
 * A body is C statements on the operands a, b and c of type T. U is an unsigned type at least as
 * wide as T and as int, and math functions are type-generic. Bools use the integer body. Keep math
 * calls out of branches, so that loops vectorise. New codes go at the end.
 *
 * typing: ANY takes every type that computes, NUMERIC all but bool, and REAL floats alone. LOGICAL
 * takes no floats: logical_* get bools alone, bitwise_not and the shifts integers alone, and the
 * rest either. TEST is ANY with a bool result. SELECT is ANY, with a being a bool. ACTIVATION is
 * REAL, in the layers group. No typing will be added. */

/* clang-format off */
IVYC_OPERATION(0, ADD, add, 2, ANY, (return a + b;), (return (T)((U)a + (U)b);))
IVYC_OPERATION(1, SUB, sub, 2, NUMERIC, (return a - b;), (return (T)((U)a - (U)b);))
IVYC_OPERATION(2, MUL, mul, 2, ANY, (return a * b;), (return (T)((U)a * (U)b);))
IVYC_OPERATION(3, DIV, div, 2, REAL, (return a / b;), ())
IVYC_OPERATION(4, FLOOR_DIV, floor_div, 2, NUMERIC,
    (T rest = fmod(a, b);
     T quotient = (a - rest) / b - (T)(rest != 0 && (rest < 0) != (b < 0));
     T whole = floor(quotient);
     if (b == 0) return a / b;
     if (quotient == 0) return copysign((T)0, a / b);
     return quotient - whole > (T)0.5 ? whole + 1 : whole;),
    (if (b == 0) return 0;
     if (b < 0 && b + 1 == 0) return (T)(0 - (U)a);
     return (T)(a / b - (a % b != 0 && (a < 0) != (b < 0)));))
IVYC_OPERATION(5, FLOORMOD, floormod, 2, NUMERIC,
    (T rest = fmod(a, b);
     if (rest == 0) return copysign((T)0, b);
     return (rest < 0) != (b < 0) ? rest + b : rest;),
    (if (b == 0 || (b < 0 && b + 1 == 0)) return 0;
     T rest = (T)(a % b);
     return (T)(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);))
IVYC_OPERATION(6, POW, pow, 2, NUMERIC, (return pow(a, b);),
    (if (b < 0) return (T)((a < 0 ? a + 1 < 0 : a > 1) ? 0 : b % 2 ? a : a * a);
     U power = 1;
     for (U base = (U)a, rest = (U)b; rest != 0; rest /= 2, base *= base)
         if (rest % 2) power *= base;
     return (T)power;))
IVYC_OPERATION(7, NEG, neg, 1, NUMERIC, (return -a;), (return (T)(0 - (U)a);))
IVYC_OPERATION(8, SIGN, sign, 1, ANY, (return a != a ? a : (T)(a > 0) - (T)(a < 0);),
    (return (T)((a > 0) - (a < 0));))
IVYC_OPERATION(9, SQUARE, square, 1, NUMERIC, (return a * a;), (return (T)((U)a * (U)a);))
IVYC_OPERATION(10, SQRT, sqrt, 1, REAL, (return sqrt(a);), ())
IVYC_OPERATION(11, EXP, exp, 1, REAL, (return exp(a);), ())
IVYC_OPERATION(12, EXPM1, expm1, 1, REAL, (return expm1(a);), ())
IVYC_OPERATION(13, LOG, log, 1, REAL, (return log(a);), ())
IVYC_OPERATION(14, LOG1P, log1p, 1, REAL, (return log1p(a);), ())
IVYC_OPERATION(15, ERF, erf, 1, REAL, (return erf(a);), ())
IVYC_OPERATION(16, SIN, sin, 1, REAL, (return sin(a);), ())
IVYC_OPERATION(17, COS, cos, 1, REAL, (return cos(a);), ())
IVYC_OPERATION(18, TAN, tan, 1, REAL, (return tan(a);), ())
IVYC_OPERATION(19, ASIN, asin, 1, REAL, (return asin(a);), ())
IVYC_OPERATION(20, ACOS, acos, 1, REAL, (return acos(a);), ())
IVYC_OPERATION(21, ATAN, atan, 1, REAL, (return atan(a);), ())
IVYC_OPERATION(22, ATAN2, atan2, 2, REAL, (return atan2(a, b);), ())
IVYC_OPERATION(23, SINH, sinh, 1, REAL, (return sinh(a);), ())
IVYC_OPERATION(24, COSH, cosh, 1, REAL, (return cosh(a);), ())
IVYC_OPERATION(25, TANH, tanh, 1, REAL, (return tanh(a);), ())
IVYC_OPERATION(26, ASINH, asinh, 1, REAL, (return asinh(a);), ())
IVYC_OPERATION(27, ACOSH, acosh, 1, REAL, (return acosh(a);), ())
IVYC_OPERATION(28, ATANH, atanh, 1, REAL, (return atanh(a);), ())
IVYC_OPERATION(29, MINIMUM, minimum, 2, ANY, (T least = b < a ? b : a; return b != b ? b : least;),
    (return (T)(a < b ? a : b);))
IVYC_OPERATION(30, MAXIMUM, maximum, 2, ANY, (T most = b > a ? b : a; return b != b ? b : most;),
    (return (T)(a > b ? a : b);))
IVYC_OPERATION(31, CLIP, clip, 3, ANY,
    (T raised = a < b ? b : a, lowered = raised > c ? c : raised;
     T kept = b != b ? b : lowered;
     return c != c ? c : kept;),
    (T raised = (T)(a > b ? a : b); return (T)(raised < c ? raised : c);))
IVYC_OPERATION(32, ROUND, round, 1, ANY, (return rint(a);), (return a;))
IVYC_OPERATION(33, FLOOR, floor, 1, ANY, (return floor(a);), (return a;))
IVYC_OPERATION(34, CEIL, ceil, 1, ANY, (return ceil(a);), (return a;))
IVYC_OPERATION(35, ABS, abs, 1, ANY, (return fabs(a);), (return (T)(a < 0 ? 0 - (U)a : (U)a);))
IVYC_OPERATION(36, WHERE, where, 3, SELECT, (return a ? b : c;), (return (T)(a ? b : c);))
IVYC_OPERATION(37, EQUAL, equal, 2, TEST, (return a == b;), (return a == b;))
IVYC_OPERATION(38, NOT_EQUAL, not_equal, 2, TEST, (return a != b;), (return a != b;))
IVYC_OPERATION(39, LESS, less, 2, TEST, (return a < b;), (return a < b;))
IVYC_OPERATION(40, LESS_EQUAL, less_equal, 2, TEST, (return a <= b;), (return a <= b;))
IVYC_OPERATION(41, GREATER, greater, 2, TEST, (return a > b;), (return a > b;))
IVYC_OPERATION(42, GREATER_EQUAL, greater_equal, 2, TEST, (return a >= b;), (return a >= b;))
IVYC_OPERATION(43, LOGICAL_AND, logical_and, 2, LOGICAL, (), (return (T)(a & b);))
IVYC_OPERATION(44, LOGICAL_OR, logical_or, 2, LOGICAL, (), (return (T)(a | b);))
IVYC_OPERATION(45, LOGICAL_NOT, logical_not, 1, LOGICAL, (), (return (T)(a ^ 1);))
IVYC_OPERATION(46, ISNAN, isnan, 1, TEST, (return a != a;), (return 0;))
IVYC_OPERATION(47, ISFINITE, isfinite, 1, TEST, (return fabs(a) < (T)INFINITY;), (return 1;))
IVYC_OPERATION(48, RELU, relu, 1, NUMERIC, (return a < 0 ? (T)0 : a;), (return (T)(a < 0 ? 0 : a);))
IVYC_OPERATION(49, LEAKY_RELU, leaky_relu, 2, ACTIVATION, (return a > 0 ? a : a * b;), ())
IVYC_OPERATION(50, SIGMOID, sigmoid, 1, ACTIVATION, (return 1 / (1 + exp(-a));), ())
IVYC_OPERATION(51, SOFTPLUS, softplus, 1, ACTIVATION,
    (return log1p(exp(-fabs(a))) + (a > 0 ? a : (T)0);), ())
IVYC_OPERATION(52, GELU, gelu, 1, ACTIVATION,
    (return (T)0.5 * a * erfc(a * (T)-0.70710678118654752440);), ())
IVYC_OPERATION(53, SILU, silu, 1, ACTIVATION, (return a / (1 + exp(-a));), ())
IVYC_OPERATION(54, HYPOT, hypot, 2, REAL, (return hypot(a, b);), ())
IVYC_OPERATION(55, LOG2, log2, 1, REAL, (return log2(a);), ())
IVYC_OPERATION(56, ISINF, isinf, 1, TEST, (return fabs(a) == (T)INFINITY;), (return 0;))
IVYC_OPERATION(57, BITWISE_AND, bitwise_and, 2, LOGICAL, (), (return (T)(a & b);))
IVYC_OPERATION(58, BITWISE_OR, bitwise_or, 2, LOGICAL, (), (return (T)(a | b);))
IVYC_OPERATION(59, BITWISE_XOR, bitwise_xor, 2, LOGICAL, (), (return (T)(a ^ b);))
IVYC_OPERATION(60, BITWISE_NOT, bitwise_not, 1, LOGICAL, (), (return (T)~(U)a;))
IVYC_OPERATION(61, SHIFT_LEFT, shift_left, 2, LOGICAL, (),
    (return (T)((U)b < 8 * sizeof(U) ? (U)a << b : 0);))
IVYC_OPERATION(62, SHIFT_RIGHT, shift_right, 2, LOGICAL, (),
    (return (T)(a >> ((U)b < 8 * sizeof(U) ? (U)b : 8 * sizeof(U) - 1));))
IVYC_OPERATION(63, ELU, elu, 2, ACTIVATION,
    (T below = b * expm1(a > 0 ? (T)0 : a); return a > 0 ? a : below;), ())
IVYC_OPERATION(64, HARDSWISH, hardswish, 1, ACTIVATION,
    (T gate = a + 3 < 0 ? (T)0 : a + 3; return a * ((gate > 6 ? (T)6 : gate) / 6);), ())
IVYC_OPERATION(65, MISH, mish, 1, ACTIVATION,
    (T power = exp(a > 20 ? (T)20 : a), rise = power * (power + 2); return a * (rise / (rise + 2));), ())
/* clang-format on */

#undef IVYC_OPERATION
