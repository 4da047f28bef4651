/* Linear algebra. Leading axes are batch axes. */
#ifndef IVYC_LINALG_H
#define IVYC_LINALG_H

#include <ivyc/types.h>

IVYC_BEGIN

/* [..., 3] to [..., 3, 3]: (a, b, c) gives the rows (0, -c, b), (c, 0, -a), (-b, a, 0). */
IVYC_API ivyc_tensor *ivyc_vector_to_skew_symmetric_matrix(const ivyc_tensor *vector);

IVYC_END

#endif
