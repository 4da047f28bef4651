#include "tools/cases/cases.h"

GIVES(fft, ivyc_fft(X(0), LIST(0)))
GIVES(ifft, ivyc_ifft(X(0), LIST(0)))
GIVES(rfft, ivyc_rfft(X(0), LIST(0)))
GIVES(irfft, ivyc_irfft(X(0), LIST(0), INT(0)))
GIVES(fft_frequencies, ivyc_fft_frequencies(INT(0), REAL(1), a->dtype))
OF_TWO(complex_mul)

/* 67 is the first prime that takes Bluestein's method. tests/functions/test_fourier.c has more
 * lengths. */
/* clang-format off */
const struct function fft_functions[] = {
    {NAMED(fft), FLOATS, 0, "x[R,R,2] all", "x[8,2] (0)|x[3,10,7,2] (0,-2)|x[67,2] all|x[0,4,2] (1)"},
    {NAMED(ifft), FLOATS | TYPE(INT32), 0, "x[D,2] (0)", "x[12,1,2] all|x[2] ()"},
    {NAMED(rfft), FLOATS, 0, "x[R,R] all", "x[3,8] all|x[5,2] (1,0)"},
    {NAMED(irfft), FLOATS, 0, "x[R,R,2] all R", "x[3,4,2] all 6|x[2,3,2] (0) 5|x[6,2] (-1) 1"},
    {NAMED(fft_frequencies), FLOATS, 0, "D 0.5", "6 1|5 0.25"},
    {NAMED(complex_mul), FLOATS, 0, "x[D,2] x[D,2]", "x[2] x[2]|x[9,2] x[9,2]|x[2,1,2] x[3,2]|x[0,2] x[2]"},
    {0},
};
/* clang-format on */
