/* Discrete Fourier transforms, with NumPy's signs and scaling. They take n log n time for any
 * length n.
 *
 * A complex array is a real one with a last axis of length 2, which holds the real and imaginary
 * parts. Axes are counted without that one, so -1 is the axis before it. `axes` may be
 * IVYC_ALL_AXES. An axis to transform may not be empty. Integers give the default float. */
#ifndef IVYC_FFT_H
#define IVYC_FFT_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The transform of a complex array. Along each axis, entry k is the sum over j of
 * x[j] exp(-2 pi i j k / n). */
IVYC_API ivyc_tensor *ivyc_fft(const ivyc_tensor *x, ivyc_ints axes);

/* The inverse of ivyc_fft, which divides by n. */
IVYC_API ivyc_tensor *ivyc_ifft(const ivyc_tensor *x, ivyc_ints axes);

/* The transform of a real array. Of the last axis that is listed, it gives only the first
 * n / 2 + 1 entries, since the others are conjugates of those. */
IVYC_API ivyc_tensor *ivyc_rfft(const ivyc_tensor *x, ivyc_ints axes);

/* The inverse of ivyc_rfft. `length` is that of the last listed axis in the real result. As in
 * NumPy, x is first cut or padded with zeros to length / 2 + 1 entries there. */
IVYC_API ivyc_tensor *ivyc_irfft(const ivyc_tensor *x, ivyc_ints axes, int64_t length);

/* The frequency of each entry of a transform of n samples that are `spacing` apart, in cycles for
 * each unit of the spacing: 0, 1, ..., -2, -1, over n * spacing. For ivyc_rfft, take the absolute
 * values of the first n / 2 + 1. */
IVYC_API ivyc_tensor *ivyc_fft_frequencies(int64_t n, double spacing, ivyc_dtype dtype);

/* The product of two complex arrays. */
IVYC_API ivyc_tensor *ivyc_complex_mul(const ivyc_tensor *a, const ivyc_tensor *b);

IVYC_END

#endif
