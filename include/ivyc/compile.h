/* Functions that are traced once, and then run as fused kernels or replayed. */
#ifndef IVYC_COMPILE_H
#define IVYC_COMPILE_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A callback, and the plans that have been traced from it. */
typedef struct ivyc_compiled ivyc_compiled;

/* Fills every output, or returns an error. It runs in a scope of its own, and its outputs may be
 * any handles. A NULL output fails the call and keeps its cause, so it needs no check here. */
typedef ivyc_status (*ivyc_fn)(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

/* Wraps fn for ivyc_call, without calling it. The result belongs to the caller. Any call may trace,
 * so what `user` points to must last as long as there are calls. */
IVYC_API ivyc_compiled *ivyc_compile_fn(ivyc_fn fn, void *user, int num_inputs, int num_outputs);

/* Runs a compiled function, tracing it first if these input shapes, types and backends are new.
 * Inputs, variables and the random stream are read at each call; whatever else the callback reads
 * from C is fixed at the trace. Any other tensor from outside is an error, unless ivyc_constant
 * marks it. Variables change all or none. Threads may share a compiled function. It keeps the 256
 * plans that were used last, and traces again for one that has gone.
 *
 * `outputs` may be the `inputs` array, which a failure then leaves as it was. The handles that it
 * held are not freed, so let a scope own them. A NULL fn fails the call, keeps the last error and
 * writes no output. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_call(ivyc_compiled *fn, ivyc_tensor *const *inputs,
                                             ivyc_tensor **outputs);

/* While this is on, each ivyc_call runs the callback itself, on real values that it can print or a
 * debugger can stop at. Nothing is then fixed, and a failure leaves earlier assignments done. The
 * plans are kept for when it is turned off. NULL is ignored. */
IVYC_API void ivyc_compiled_set_eager(ivyc_compiled *fn, bool eager);

/* Names fn in timing logs, in place of its callback's symbol or address. The name is copied, and
 * logs show its first 200 bytes. A NULL or empty name takes it away. A NULL fn is ignored. */
IVYC_API void ivyc_compiled_set_name(ivyc_compiled *fn, const char *name);

/* x's present values, which a traced callback may use without taking them as an input. No
 * gradient passes back to x. */
IVYC_API ivyc_tensor *ivyc_constant(const ivyc_tensor *x);

/* How many times the callback has been traced. -1 for NULL. */
IVYC_API int ivyc_compiled_traces(const ivyc_compiled *fn);

/* The next three describe the latest plan that ivyc_call ran. This is how many kernels it runs:
 * passes over memory by generated code, and library calls. -1 for NULL, or before any plan. */
IVYC_API int ivyc_compiled_kernels(const ivyc_compiled *fn);

/* Why it replays the calls one by one even outside a gradient. NULL if it does not, for NULL, or
 * before any plan. The text lasts as long as fn. */
IVYC_API const char *ivyc_compiled_fallback(const ivyc_compiled *fn);

/* The source of its generated kernels, which lasts as long as fn. NULL if there is none. */
IVYC_API const char *ivyc_compiled_source(const ivyc_compiled *fn);

/* Frees a compiled function and its plans. NULL is ignored. */
IVYC_API void ivyc_compiled_free(ivyc_compiled *fn);

IVYC_END

#endif
