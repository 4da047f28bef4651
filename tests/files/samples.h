/* What the suites for files share. Their fixtures come from make_fixtures.py. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "tests/support.h"

/* A LOOP_TEST over this many rows meets every type as IVYC_BOOL + row. */
enum { NUM_DTYPES = IVYC_UINT64 - IVYC_BOOL + 1 };

/* The values of most fixtures. Every type but bool holds them exactly. */
ivyc_tensor *sample(ivyc_dtype dtype);

/* The path of a fixture, valid until the next call. */
const char *fixture(const char *name, const char *suffix);

void write_bytes(const char *path, const void *bytes, size_t count);
size_t size_of_file(const char *path);

/* Loads each shortened form of a file, which must be refused, and each with one byte changed,
 * which may be. Every message must name the path. */
void assert_survives_damage(const char *original, ivyc_tensor *(*load)(const char *path));

/* Compiles and calls a callback of one input and one output, whose user pointer is `user`. */
ivyc_status call_compiled(ivyc_fn callback, void *user, ivyc_tensor *input, ivyc_tensor **output);

#endif
