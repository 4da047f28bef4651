/* What the suites that run cuda on the stand-in share. None of them runs on a card. */
#ifndef TESTS_STANDIN_COMPARE_H
#define TESTS_STANDIN_COMPARE_H

#include "tests/standin/calls.h"
#include "tests/support.h"

enum { MOST_TENSORS = 4 };

/* Even rows are float32 and odd ones float64. */
static inline ivyc_dtype dtype_of_row(int row) { return row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32; }

/* Uniform in [-1, 1), on ref. */
ivyc_tensor *noise(ivyc_ints shape, ivyc_dtype dtype);

/* x on the stand-in's first card. */
ivyc_tensor *on_standin(const ivyc_tensor *x);

/* The same shape, type and values, to a tolerance that suits the type. */
void assert_matches(const ivyc_tensor *found, const ivyc_tensor *expected);

/* fn gives the same outputs on the stand-in as on ref. The inputs are on ref, and end with NULL. */
void assert_agrees_with_ref(ivyc_fn fn, const void *user, ivyc_tensor *const *inputs);
#define INPUTS(...) ((ivyc_tensor *const[]){__VA_ARGS__, NULL})

#define ASSERT_CALLED(text) ck_assert_msg(standin_calls(text) > 0, "no call to %s", text)

#endif
