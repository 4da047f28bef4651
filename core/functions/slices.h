/* NumPy's basic indexing, written as text. */
#ifndef CORE_SLICES_H
#define CORE_SLICES_H

#include "core/graph/layout.h"

#include <stdarg.h>

struct selection {
    struct index_map map;
    struct dims shape;
};

/* The part of x that the text, formatted with the arguments, selects. */
bool select_by_text(const ivyc_tensor *x, const char *format, va_list arguments,
                    struct selection *part) IVYC_PRINTF(2, 0);

/* `value` as it would be assigned to a part of x that has this shape. */
const ivyc_tensor *fit_to_part(const ivyc_tensor *value, const ivyc_tensor *x, ivyc_ints shape);

#endif
