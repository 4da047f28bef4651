#include "tools/cases/cases.h"

#define REDUCTION(name) GIVES(name, ivyc_##name(X(0), LIST(0), INT(0)))
REDUCTION(reduce_sum)
REDUCTION(reduce_prod)
REDUCTION(reduce_mean)
REDUCTION(reduce_min)
REDUCTION(reduce_max)
REDUCTION(reduce_all)
REDUCTION(reduce_any)
GIVES(reduce_var, ivyc_reduce_var(X(0), LIST(0), INT(0), INT(1)))
GIVES(reduce_std, ivyc_reduce_std(X(0), LIST(0), INT(0), INT(1)))
GIVES(logsumexp, ivyc_logsumexp(X(0), LIST(0), INT(0)))

/* clang-format off */
/* The axes, keepdims, and the correction, which is 0 unless given. */
#define AXES \
    "x[] all 0|x[5] all 0|x[2,3,4] (1) 0|x[2,3,4] (0,-1) 1|x[2,3] () 0|x[2,35]:0.5:1.5 (1) 0|" \
    "x[3,19] (0) 1|x[0,3] (1) 0|t[4,3] (0) 0|t[3,4] all 0|e[8,2] (1) 0"
#define EMPTY_AXIS "|x[2,0] (1) 0"

const struct function reduction_functions[] = {
    {NAMED(reduce_sum), COMPUTING, 0, "x[D] all 0", AXES EMPTY_AXIS "|x[2100] all 0|x[300,17] (0) 0"},
    {NAMED(reduce_prod), COMPUTING, 0, "x[D]:0.999:1.001 all 0", AXES EMPTY_AXIS},
    {NAMED(reduce_mean), COMPUTING, 0, "x[D] all 0", AXES EMPTY_AXIS},
    {NAMED(reduce_var), COMPUTING, 0, "x[D] all 0", AXES "|x[3,4] (1) 0 1|x[1] all 0 1"},
    {NAMED(reduce_std), COMPUTING, 0, "x[D] all 0", AXES "|x[3,4] (1) 0 1"},
    {NAMED(reduce_min), COMPUTING, 0, "x[D] all 0", AXES},
    {NAMED(reduce_max), COMPUTING, 0, "x[D] all 0", AXES},
    {NAMED(reduce_all), COMPUTING, EXACT, "b[D] all 0", AXES EMPTY_AXIS},
    {NAMED(reduce_any), COMPUTING, EXACT, "b[D] all 0", AXES EMPTY_AXIS},
    {NAMED(logsumexp), FLOATS | TYPE(INT32), 0, "x[D] all 0",
     "x[] all 0|x[2,3,4] (0,2) 1|x[2,35] (-1) 0|x[2,4]:800:803 (1) 0|x[2,0] (1) 0"},
    {0},
};
/* clang-format on */
