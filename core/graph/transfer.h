/* Moving values between the host, scalars and backends. Nothing here is recorded. */
#ifndef CORE_TRANSFER_H
#define CORE_TRANSFER_H

#include "core/graph/primitive.h"

/* To another backend, or from a scalar to a backend and type. */
executor execute_transfer;

/* Gives a new handle these row-major bytes. */
ivyc_status fill_from_host(ivyc_tensor *x, const void *data);

/* Copies out the values of x in row-major order. */
ivyc_status read_to_host(const ivyc_tensor *x, void *out);

/* The bits of the first element of an x that is not empty. */
bool read_first_bits(const ivyc_tensor *x, uint64_t *bits);

/* A scalar's number as another type, which is not a 16-bit float nor of a lower kind. */
ivyc_status convert_scalar(ivyc_dtype from, const void *data, ivyc_dtype to, void *out);

#endif
