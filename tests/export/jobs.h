/* Exports functions, builds them all in one run of the C compiler, and runs them. */
#ifndef TESTS_EXPORT_JOBS_H
#define TESTS_EXPORT_JOBS_H

#include "tests/transforms/helpers.h"

/* Exports f for these inputs. Its results must be `expected`, within a tolerance as for
 * ASSERT_CLOSE. The tensors must last until check_jobs. */
void add_job(const char *label, ivyc_function f, ivyc_tensor *const *inputs,
             ivyc_tensor *const *expected, double tolerance);

/* The same, expecting what f's callback gives when it is called directly. */
void add_eager_job(const char *label, ivyc_function f, ivyc_tensor *const *inputs,
                   double tolerance);

/* The latest job must instead return this status, for these other inputs. */
void expect_status(ivyc_tensor *const *inputs, ivyc_status status);

/* Warnings are errors. EXPORT_CC may name another compiler and its flags. */
void check_jobs(void);

#endif
