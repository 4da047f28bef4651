/* Numbers and tensors, from and to JSON. A tensor is a number, or nested lists of numbers. A
 * failure gives false or NULL, and ivyc_last_error has the cause. */
#ifndef GRADBENCH_VALUES_H
#define GRADBENCH_VALUES_H

#include <ivyc/ivyc.h>
#include <jansson.h>

/* In a shape that is asked for, a length that the JSON decides. */
enum { ANY_LENGTH = -1 };

bool read_number(const json_t *object, const char *key, double *number);

/* Reads an integer that is at least `least`. */
bool read_count(const json_t *object, const char *key, int64_t least, int64_t *count);

/* Reads a float64 tensor, which must have this shape, of rank 2 at most. */
ivyc_tensor *read_tensor(const json_t *object, const char *key, ivyc_ints shape);

/* A float tensor gives reals, and any other gives integers. JSON has no NaN or infinity, so they
 * are an error. */
json_t *tensor_to_json(const ivyc_tensor *x);

#endif
