/* The one check on a shared object that dlopen does not make. */
#ifndef CORE_ELF_H
#define CORE_ELF_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a file of this size has a segment past its end, which would load and then raise SIGBUS.
 */
bool elf_is_cut_short(const char *path, size_t size);

#endif
