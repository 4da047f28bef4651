/* Whoever compares results seeds the thread before each call. */
#include "tools/cases/cases.h"

GIVES_SEVERAL(seed, 0, (ivyc_seed((uint64_t)INT(0)), IVYC_OK))
GIVES(random_uniform, ivyc_random_uniform(REAL(0), REAL(1), LIST(0), a->dtype))
GIVES(random_normal, ivyc_random_normal(REAL(0), REAL(1), LIST(0), a->dtype))
GIVES(randint, ivyc_randint(INT(0), INT(1), LIST(0), a->dtype))
OF_ONE(shuffle)
GIVES(multinomial, ivyc_multinomial(X(0), INT(0), INT(1)))

/* clang-format off */
const struct function random_functions[] = {
    {NAMED(seed), TYPE(INT64), EXACT, "1", "1"},
    {NAMED(random_uniform), FLOATS, EXACT, "0 1 (D)", "0 1 ()|0 1 (0)|-0.3 7.1 (3,5)|0 1 (301)"},
    {NAMED(random_normal), FLOATS, 0, "0 1 (D)", "0 1 ()|0 1 (0)|3 0.5 (3,5)|0 1 (301)"},
    {NAMED(randint), NUMBERS, EXACT, "0 100 (D)", "0 2 ()|0 5 (0)|3 250 (3,5)|0 7 (301)"},
    {NAMED(shuffle), STORED, EXACT, "x[D]", "x[9]|x[70,2]|x[0,2]"},
    {NAMED(multinomial), NUMBERS, EXACT, "x[R]:1:9 D 1", "x[5]:1:9 20 1|x[2,3,6]:1:9 4 0|x[1]:1:9 3 1|x[0,3] 2 1"},
    {0},
};
/* clang-format on */
