/* Small whole powers, which are products, and many times faster than pow. */
#ifndef CORE_POWERS_H
#define CORE_POWERS_H

#include "core/runtime/tensor.h"

/* The exponent, if `base` holds floats and `exponent` is a fixed scalar that is -2, -1, 1, 2, 3
 * or 4. Else 0. Either may be NULL. */
int small_exponent(const ivyc_tensor *base, const ivyc_tensor *exponent);

/* For one of those exponents. It rounds at most three times, and so is within 3 ULP. */
const ivyc_tensor *small_power(const ivyc_tensor *x, int exponent);

#endif
