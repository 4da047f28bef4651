/* Backends that come from no file. */
#ifndef CORE_LOADER_H
#define CORE_LOADER_H

#include "core/runtime/backend.h"

/* From now on the name chooses this backend, which must last for ever. */
bool add_backend(const char *name, struct backend *backend);

#endif
