#include "core/runtime/elf.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

bool elf_is_cut_short(const char *path, size_t size) {
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool cut = false;
    if (fread(&header, sizeof header, 1, file) == 1 &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment &&
        fseeko(file, (off_t)header.e_phoff, SEEK_SET) == 0)
        for (int i = 0; i < header.e_phnum && !cut && fread(&segment, sizeof segment, 1, file) == 1;
             i++)
            cut = segment.p_type == PT_LOAD &&
                  (segment.p_offset > size || segment.p_filesz > size - segment.p_offset);
    fclose(file);
    return cut;
}
