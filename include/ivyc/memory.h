/* Who frees a tensor, and the pool that its memory comes from. */
#ifndef IVYC_MEMORY_H
#define IVYC_MEMORY_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A scope owns the tensors made on its thread while it is the innermost one open. */
typedef struct {
    int depth;
    unsigned serial;
} ivyc_scope;

/* Opens a scope inside the thread's current one. This cannot fail. */
IVYC_API ivyc_scope ivyc_scope_begin(void);

/* Frees what the scope and those inside it own, and closes them. A scope that is not open, or
 * that was opened outside the running callback, is left alone and an error is recorded. */
IVYC_API void ivyc_scope_end(ivyc_scope scope);

/* As ivyc_scope_end, but the scope stays open and keeps the survivors. NULL ones are skipped. */
IVYC_API void ivyc_scope_clear(ivyc_scope scope, ivyc_tensor *const *survivors, int count);

/* Hands x from the innermost scope to the one around it, or to the caller. A handle that the
 * innermost scope does not own already outlives it, and keeps its owner. Returns x. */
IVYC_API ivyc_tensor *ivyc_escape(ivyc_tensor *x);

/* Hands x to the caller, who must free it, on any thread. Returns x, or NULL with an error if a
 * scope of another thread owns it. */
IVYC_API ivyc_tensor *ivyc_keep(ivyc_tensor *x);

/* Frees x now, whoever owns it. One that a scope of another thread owns is left alone, and an error
 * is recorded. NULL and IVYC_NONE are ignored. */
IVYC_API void ivyc_free(ivyc_tensor *x);

/* The bytes of freed memory that the shared pool and this thread hold for reuse. */
IVYC_API size_t ivyc_pool_bytes(void);

/* Gives that memory back to the system. */
IVYC_API void ivyc_pool_trim(void);

/* Caps the shared pool, which starts at 1 GiB on the host and 16 GiB on devices. Each thread
 * holds up to 1 MiB more. */
IVYC_API void ivyc_set_pool_limit(size_t bytes);

IVYC_END

#endif
