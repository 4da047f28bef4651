/* Whoever compares results seeds the thread before each call. */
#include "tools/cases/cases.h"

GIVES_SEVERAL(seed, 0, (ivyc_seed((uint64_t)INT(0)), IVYC_OK))
GIVES(random_uniform, ivyc_random_uniform(REAL(0), REAL(1), LIST(0), a->dtype))

/* clang-format off */
const struct function random_functions[] = {
    {NAMED(seed), TYPE(INT64), EXACT, "1", "1"},
    {NAMED(random_uniform), FLOATS, EXACT, "0 1 (D)", "0 1 ()|0 1 (0)|-0.3 7.1 (3,5)|0 1 (301)"},
    {0},
};
/* clang-format on */
