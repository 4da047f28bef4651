#include "core/export/function.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16 };

/* No machine has more, and sums of such sizes cannot overflow. */
static const double most_work_bytes = 0x1p47;

struct place input_place(const struct callee *callee, int i) {
    struct place place = place_named("in%d", i);
    place.is_ours = i < callee->num_carried;
    return place;
}

struct place output_place(const struct callee *callee, int o) {
    return o < callee->num_carried ? input_place(callee, o) : place_named("out%d", o);
}

static void list_parameters(FILE *out, const struct callee *callee, const char *format_start,
                            const char *separator) {
    for (int i = 0; i < callee->num_inputs; i++)
        fprintf(out, "%s%s%s", format_start, input_place(callee, i).text, separator);
    for (int o = callee->num_carried; o < callee->num_outputs; o++)
        fprintf(out, "%s%s%s", format_start, output_place(callee, o).text, separator);
    fprintf(out, "%swork", format_start);
}

bool function_begin(struct function *f, struct listing *listing, const struct callee *callee) {
    *f = (struct function){.listing = listing, .depth = 1};
    if (!text_begin(listing, &f->text)) return false;
    fputs("APART int @(", f->text.out);
    list_parameters(f->text.out, callee, "char *", ", ");
    fputs(") {\n    int status = 0;\n    ", f->text.out);
    list_parameters(f->text.out, callee, "(void)", ", ");
    fputs(";\n", f->text.out);
    return true;
}

bool function_end(struct function *f, struct callee *callee) {
    fputs("    return status;\n}\n", f->text.out);
    free(f->blocks);
    callee->name = add_definition(f->listing, "part", &f->text);
    callee->work_bytes = f->work_bytes;
    return !f->listing->failed;
}

FILE *start_line(const struct function *f) {
    fprintf(f->text.out, "%*s", 4 * f->depth, "");
    return f->text.out;
}

void write_line(const struct function *f, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(start_line(f), format, values);
    fputc('\n', f->text.out);
    va_end(values);
}

void begin_block(struct function *f, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(start_line(f), format, values);
    fputs(" {\n", f->text.out);
    f->depth++;
    va_end(values);
}

void end_block(struct function *f) {
    f->depth--;
    write_line(f, "}");
}

struct place place_named(const char *format, ...) {
    struct place place = {0};
    va_list values;
    va_start(values, format);
    (void)vsnprintf(place.text, sizeof place.text, format, values);
    va_end(values);
    return place;
}

struct place place_after(const struct place *base, int64_t bytes) {
    return bytes == 0 ? place_named("%s", base->text)
                      : place_named("%s + %" PRId64, base->text, bytes);
}

struct place place_at(const struct place *base, const char *index, size_t bytes) {
    return place_named("%s + %s * %zu", base->text, index, bytes);
}

struct place take_block(struct function *f, int64_t count, size_t item_bytes) {
    struct place place = place_named("work");
    if (count == 0 || item_bytes == 0 || f->listing->failed) return place;
    if ((double)count * (double)item_bytes + (double)f->work_bytes > most_work_bytes)
        f->listing->failed = !FAIL_FALSE(
            IVYC_ERROR_MEMORY, "the workspace would be over 128 TiB; a gradient of ivyc_while_loop "
                               "needs room for the square root of most_steps, so lower that");
    else
        f->listing->failed = !GROW(f->blocks, f->num_blocks, f->capacity);
    if (f->listing->failed) return place;

    size_t bytes = ((size_t)count * item_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, start = 0;
    int gap = 0;
    while (gap < f->num_blocks && start + bytes > f->blocks[gap].start)
        start = f->blocks[gap++].end;
    memmove(&f->blocks[gap + 1], &f->blocks[gap],
            (size_t)(f->num_blocks++ - gap) * sizeof *f->blocks);
    f->blocks[gap] = (struct block){start, start + bytes};
    if (start + bytes > f->work_bytes) f->work_bytes = start + bytes;
    place = place_after(&place, (int64_t)start);
    place.is_ours = true;
    place.start = start;
    place.bytes = bytes;
    return place;
}

void give_back(struct function *f, const struct place *place) {
    if (place->bytes == 0) return;
    int i = 0;
    while (f->blocks[i].start != place->start) i++;
    memmove(&f->blocks[i], &f->blocks[i + 1], (size_t)(--f->num_blocks - i) * sizeof *f->blocks);
}

void write_memcpy(const struct function *f, const struct place *to, const struct place *from,
                  size_t bytes) {
    if (bytes > 0 && !same_place(to, from))
        write_line(f, "memcpy(%s, %s, %zu);", to->text, from->text, bytes);
}

void write_call(struct function *f, const struct callee *callee, const struct place *inputs,
                const struct place *outputs) {
    struct place work = take_block(f, 1, callee->work_bytes);
    fprintf(start_line(f), CHECKED_START "%s(", callee->name.text);
    for (int i = 0; i < callee->num_inputs; i++) fprintf(f->text.out, "%s, ", inputs[i].text);
    for (int o = callee->num_carried; o < callee->num_outputs; o++)
        fprintf(f->text.out, "%s, ", outputs[o].text);
    fprintf(f->text.out, "%s)" CHECKED_END, work.text);
    give_back(f, &work);
}
