/* What the suites that walk the case list share. A trial is one case of one function in one type.
 * They report every trial that goes wrong before the test fails, since one fault spoils many. */
#ifndef TESTS_ORACLE_TRIALS_H
#define TESTS_ORACLE_TRIALS_H

#include "tests/support.h"
#include "tools/cases/cases.h"

enum { MOST_OPERANDS = 16 };

struct trial {
    const char *module;
    const struct function *function;
    ivyc_dtype dtype;
    const char *text;
    char key[256]; /* "FUNCTION TYPE CASE" */
};

int count_modules(void);

/* Each visit has a scope of its own. Gives their number. */
int each_trial(const struct module *module, unsigned types, void (*visit)(const struct trial *));

/* Prints the problem, unless it is NULL. `how` and `place` say what was being compared. */
void report(const struct trial *trial, const char *how, int place, const char *problem);
void fail_if_reported(void);

/* Seeds the stream and calls the function. Gives the number of results, or -1. */
int run_trial(const struct trial *trial, struct arguments *a, ivyc_tensor **results);

bool is_scalar(const ivyc_tensor *x);
bool is_float_tensor(const ivyc_tensor *x);
bool is_variable(ivyc_tensor *x);

/* The sum of y's elements, each with a fixed weight of its own, on the test's backend. */
ivyc_tensor *weighted_sum(const ivyc_tensor *y, int place);

/* Floats may be off by `ulps` units in the last place, plus `relative` times the expected value,
 * plus `absolute`. With `signed_zeros`, a zero must have the expected sign. */
struct tolerance {
    double ulps, relative, absolute;
    bool signed_zeros;
};

/* For results that are sums of several rounded terms of about the size of 1. */
struct tolerance rounding_tolerance(ivyc_dtype dtype);

/* NULL if x has the expected shape, type and values. Other types than floats must be equal. */
const char *difference(const ivyc_tensor *x, const ivyc_tensor *expected, struct tolerance within);

#endif
