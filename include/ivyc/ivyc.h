/* libivyc: the whole public API. Each module's header documents its functions.
 *
 * These rules hold for every function, unless its own comment says otherwise.
 * - A tensor result is a new handle. It belongs to the thread's innermost open scope, or to the
 *   caller if none is open (see memory.h).
 * - A call that fails returns NULL or an error status, and records the cause (see errors.h). Any
 *   results that it would have stored through pointers are set to NULL.
 * - A NULL tensor argument makes the call fail, and keeps the error that is already recorded. So a
 *   nested expression needs only one check.
 * - Operands broadcast as in NumPy, and mixed types promote as in PyTorch. A negative axis or index
 *   counts from the end. Indices are returned as int64.
 * - No function takes ownership of a handle that it is given. A list whose count is 0 may be NULL.
 * - A pointer to options may be NULL, for the defaults. The comment on each field of an options
 *   struct starts with its default.
 * - In comments, [..., M, N] is a shape whose last two axes have the lengths M and N. */
#ifndef IVYC_IVYC_H
#define IVYC_IVYC_H

#include <ivyc/activations.h>
#include <ivyc/compile.h>
#include <ivyc/data.h>
#include <ivyc/errors.h>
#include <ivyc/export.h>
#include <ivyc/fft.h>
#include <ivyc/files.h>
#include <ivyc/general.h>
#include <ivyc/geometry.h>
#include <ivyc/gradients.h>
#include <ivyc/image.h>
#include <ivyc/interop.h>
#include <ivyc/layers.h>
#include <ivyc/linalg.h>
#include <ivyc/logic.h>
#include <ivyc/math.h>
#include <ivyc/memory.h>
#include <ivyc/random.h>
#include <ivyc/reductions.h>
#include <ivyc/tensor.h>
#include <ivyc/timing.h>
#include <ivyc/training.h>
#include <ivyc/transforms.h>
#include <ivyc/types.h>
#include <ivyc/version.h>

#endif
