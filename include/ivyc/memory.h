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

/* Closes the scope and any inside it, and frees their tensors. If the scope is not open, this only
 * records an error. The same goes for a callback that tries to end a scope that was opened outside
 * it. */
IVYC_API void ivyc_scope_end(ivyc_scope scope);

/* As ivyc_scope_end, but the scope stays open, and the `count` survivors are not freed. A survivor
 * may be NULL. */
IVYC_API void ivyc_scope_clear(ivyc_scope scope, ivyc_tensor *const *survivors, int count);

/* Moves x from the innermost scope to the one around it, or to the caller if there is none. If the
 * innermost scope does not own x, nothing changes. Returns x. */
IVYC_API ivyc_tensor *ivyc_escape(ivyc_tensor *x);

/* Takes x out of its scope. You must then free it, and may do so on any thread. Returns x, or NULL
 * with an error if a scope of another thread owns it. */
IVYC_API ivyc_tensor *ivyc_keep(ivyc_tensor *x);

/* Frees x now, even if a scope owns it. If that scope is another thread's, this only records an
 * error. NULL and IVYC_NONE are ignored. */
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
