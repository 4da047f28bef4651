/* The reference backend: the meaning of each slot in plain C, written to be read. It computes
 * floats in double and integers in int64, and rounds or wraps once, when it stores. */
#ifndef BACKENDS_REF_H
#define BACKENDS_REF_H

#include "backends/cpu/common.h"

/* An element by its place in the view's buffer, converted as a cast would. load_whole is not for
 * floats, and keeps the bits of a uint64. */
double load_real(const ivyc_view *view, int64_t at);
int64_t load_whole(const ivyc_view *view, int64_t at);
void store_real(const ivyc_view *view, int64_t at, double value);
void store_whole(const ivyc_view *view, int64_t at, int64_t value);

/* One elementwise operation on numbers. */
double operate_on_reals(int op, double a, double b, double c);
int64_t operate_on_wholes(int op, int64_t a, int64_t b, int64_t c);

#define DECLARE_SLOT(group, member, ...) SLOT(ref_##member);
EACH_SLOT(DECLARE_SLOT)

#endif
