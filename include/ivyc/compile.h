/* Compiled functions. The first call traces a callback: it runs it on tensors that have no values,
 * to record its operations. The recording is compiled into a plan, which that call and later ones
 * run. A plan merges operations into generated loops, called kernels. Where it cannot, it replays
 * the operations one by one. */
#ifndef IVYC_COMPILE_H
#define IVYC_COMPILE_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A callback, and the plans that have been traced from it. */
typedef struct ivyc_compiled ivyc_compiled;

/* The function to compile. It sets every output, or returns an error. It runs in a scope of its
 * own, and an output may be a new handle or an existing one. It need not check its outputs for
 * NULL: a NULL output makes ivyc_call fail with the error that caused it. */
typedef ivyc_status (*ivyc_fn)(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

/* Makes a compiled function from fn, without calling fn yet. The result belongs to the caller. Any
 * ivyc_call may have to trace fn, so what `user` points to must stay valid until the last call. */
IVYC_API ivyc_compiled *ivyc_compile_fn(ivyc_fn fn, void *user, int num_inputs, int num_outputs);

/* Runs a compiled function. It traces the callback first if it has no plan for these input shapes,
 * types and backends. It keeps the 256 most recently used plans. Threads may share a compiled
 * function.
 *
 * Each call uses the current inputs, variables and random state. Any C value that the callback
 * reads is fixed when it is traced. It is an error for the callback to use any other tensor that
 * was made outside it, unless that came from ivyc_constant. If the call fails, no variable changes.
 *
 * `outputs` may be the same array as `inputs`. A failure then leaves the array as it was. On
 * success the old handles in it are not freed, so let a scope own them. If fn is NULL, the call
 * fails, keeps the last error and writes no output. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_call(ivyc_compiled *fn, ivyc_tensor *const *inputs,
                                             ivyc_tensor **outputs);

/* Turns eager mode on or off, for debugging. While it is on, each ivyc_call runs the callback
 * itself on real values, which you can print or look at in a debugger. So do its loops and
 * branches. C values are then read at every call, and a failure does not undo earlier assignments.
 * The plans are kept for when it is turned off. A NULL fn is ignored. */
IVYC_API void ivyc_compiled_set_eager(ivyc_compiled *fn, bool eager);

/* Lets fn's kernels round differently from eager calls, to run faster. They may then merge a
 * product and a sum into FMA, multiply by a reciprocal in place of dividing, and drop a product
 * with a constant zero even if the other factor is NaN or infinite. Otherwise those still
 * propagate. It is off at first. Each setting has its own plans, and a function that is called
 * inside another follows the outer one's. A NULL fn is ignored. */
IVYC_API void ivyc_compiled_set_fast_math(ivyc_compiled *fn, bool on);

/* Names fn in timing logs, in place of its callback's symbol or address. The name is copied, and
 * logs show its first 200 bytes. A NULL or empty name takes it away. A NULL fn is ignored. */
IVYC_API void ivyc_compiled_set_name(ivyc_compiled *fn, const char *name);

/* The present values of x, as a tensor that a compiled function's callback may use without taking
 * it as an input. No gradient passes back to x. */
IVYC_API ivyc_tensor *ivyc_constant(const ivyc_tensor *x);

/* How many times the callback has been traced. -1 for NULL. */
IVYC_API int ivyc_compiled_traces(const ivyc_compiled *fn);

/* How many kernels and library calls are in the latest plan that ivyc_call ran. A kernel is one
 * pass over memory by generated code. Those in a loop count once. -1 if fn is NULL or has no plan
 * yet. */
IVYC_API int ivyc_compiled_kernels(const ivyc_compiled *fn);

/* Why the latest plan, or a loop or branch in it, replays its operations one by one. NULL if none
 * does, or if fn is NULL or has no plan yet. The text lasts as long as fn. */
IVYC_API const char *ivyc_compiled_fallback(const ivyc_compiled *fn);

/* The source code of the latest plan's kernels, or NULL if it has none. The text lasts as long as
 * fn. */
IVYC_API const char *ivyc_compiled_source(const ivyc_compiled *fn);

/* Frees a compiled function and its plans. NULL is ignored. */
IVYC_API void ivyc_compiled_free(ivyc_compiled *fn);

IVYC_END

#endif
