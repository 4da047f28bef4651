/* libivyc: the whole public API. Each module's header documents its functions.
 *
 * These rules hold for every function unless its own comment says otherwise.
 * - A tensor result is a new handle. It belongs to the thread's innermost open scope, or to the
 *   caller when none is open (see memory.h).
 * - A call that fails returns NULL or a status, and records the cause (see errors.h). Results
 *   that come back through out-pointers are then NULL.
 * - A NULL tensor argument makes the call fail and keeps the error already recorded, so a nested
 *   expression needs one check.
 * - Operands broadcast as in NumPy and promote as in PyTorch. A negative axis or index counts from
 *   the end. Indices come back as int64.
 * - Nothing takes over a handle that it is given, and a list with a count of 0 may be NULL.
 * - Options may be NULL, for the defaults. Their fields' comments start with those. */
#ifndef IVYC_IVYC_H
#define IVYC_IVYC_H

#include <ivyc/activations.h>
#include <ivyc/compile.h>
#include <ivyc/data.h>
#include <ivyc/errors.h>
#include <ivyc/files.h>
#include <ivyc/general.h>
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
#include <ivyc/types.h>
#include <ivyc/version.h>

#endif
