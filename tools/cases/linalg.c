#include "tools/cases/cases.h"

OF_ONE(vector_to_skew_symmetric_matrix)

/* clang-format off */
const struct function linalg_functions[] = {
    {NAMED(vector_to_skew_symmetric_matrix), NUMBERS, EXACT, "x[D,3]", "x[3]|x[2,4,3]|x[0,3]"},
    {0},
};
/* clang-format on */
