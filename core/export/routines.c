/* The files in routines/ as text. A paragraph of theirs that mentions T is written once for each
 * type, with these words replaced:
 *
 *     T   the type of an element in memory; at the end of a name, the type's own name
 *     V   the type of its value, which differs for a bool
 *     U   a type to multiply and add in, which wraps for integers
 *     W   the same, but as wide as there is */
#include "backends/generator/generator.h"
#include "core/export/listing.h"
#include "core/export/words.h"

#include <string.h>

#define FILE_TEXT(path) ".incbin \"" path "\"\n.byte 10\n"
#define ROUTINES(name) FILE_TEXT("core/export/routines/" name ".h")
/* clang-format off */
__asm__(".pushsection .rodata\n.hidden export_routines\n.global export_routines\nexport_routines:\n"
        ROUTINES("basics") ROUTINES("indexing") ROUTINES("lines") ROUTINES("matrices")
        ROUTINES("products") FILE_TEXT("include/private/fourier.h") ROUTINES("fourier")
        ".byte 0\n.popsection");
/* clang-format on */
extern const char export_routines[] __attribute__((visibility("hidden")));

static const char *replacement(struct phrase word, ivyc_dtype dtype) {
    if (is_word(word, "T")) return memory_type(dtype);
    if (is_word(word, "U")) return computes_in_float(dtype) ? value_type(dtype) : "u64";
    if (is_word(word, "W")) return computes_in_float(dtype) ? "double" : "u64";
    bool is_suffix = phrase_length(word) > 2 && memcmp(word.end - 2, "_T", 2) == 0;
    return is_suffix || is_word(word, "V") ? value_type(dtype) : NULL;
}

/* Gives whether anything was replaced. */
static bool write_in_type(FILE *out, struct phrase text, ivyc_dtype dtype) {
    const char *written = text.start;
    FOR_EACH_WORD(word, text) {
        const char *type = replacement(word, dtype);
        if (!type) continue;
        fprintf(out, "%.*s%s", (int)(word.end - 1 - written), written, type);
        written = word.end;
    }
    fwrite(written, 1, (size_t)(text.end - written), out);
    return written != text.start;
}

/* Types that are only stored go by their size, so several share a name. */
static bool is_first_of_its_name(ivyc_dtype dtype) {
    for (int other = 1; other < (int)dtype; other++)
        if (strcmp(value_type(other), value_type(dtype)) == 0) return false;
    return true;
}

void write_routines(FILE *out) {
    for (struct phrase text = next_paragraph(export_routines); *text.start;
         text = next_paragraph(text.end))
        for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++)
            if (is_first_of_its_name(dtype) && !write_in_type(out, text, dtype)) break;
}
