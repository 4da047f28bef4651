#include "core/export/listing.h"

#include "backends/generator/portable.h"
#include "core/export/words.h"

#include <stdlib.h>
#include <string.h>

static bool lacks_memory(struct listing *listing) {
    if (!listing->failed) record_error(IVYC_ERROR_MEMORY, "out of memory for the source code");
    listing->failed = true;
    return false;
}

bool text_begin(struct listing *listing, struct text *text) {
    return !listing->failed &&
           ((text->out = open_text(&text->bytes, &text->length)) || lacks_memory(listing));
}

/* The caller then owns the bytes, which are NULL on failure. */
static bool text_end(struct listing *listing, struct text *text) {
    text->bytes = finish_text(text->out, &text->bytes);
    text->out = NULL;
    return text->bytes || lacks_memory(listing);
}

bool listing_begin(struct listing *listing) {
    *listing = (struct listing){0};
    if (!text_begin(listing, &listing->text)) return false;
    write_portable_operations(listing->text.out);
    write_routines(listing->text.out);
    return true;
}

void listing_free(struct listing *listing) {
    if (listing->text.out) (void)fclose(listing->text.out);
    free(listing->text.bytes);
    for (int i = 0; i < listing->num_numbered; i++) free(listing->numbered[i]);
    free(listing->numbered);
}

struct name add_definition(struct listing *listing, const char *kind, struct text *text) {
    struct name name = {""};
    if (!text_end(listing, text)) return name;
    int number = 0;
    while (number < listing->num_numbered && strcmp(listing->numbered[number], text->bytes) != 0)
        number++;
    (void)snprintf(name.text, sizeof name.text, "%s%d", kind, number);
    bool is_new = number == listing->num_numbered && !listing->failed;
    if (is_new && GROW(listing->numbered, listing->num_numbered, listing->capacity)) {
        const char *mark = strchr(listing->numbered[listing->num_numbered++] = text->bytes, '@');
        fprintf(listing->text.out, "%.*s%s", (int)(mark - text->bytes), text->bytes, name.text);
        fputs(mark + 1, listing->text.out);
        fputc('\n', listing->text.out);
    } else {
        listing->failed |= is_new;
        free(text->bytes);
    }
    return name;
}

struct definition {
    struct phrase name, text;
    bool is_used;
};

struct definitions {
    struct definition *list, **by_name;
    int count;
};

/* A macro's name, or else the last word before a bracket or an "=". It is empty for a comment. */
static struct phrase defined_name(struct phrase text) {
    struct phrase previous = {text.start, text.start};
    FOR_EACH_WORD(word, text) {
        char following = word.end[word.end[0] == ' '];
        if (is_word(previous, "define") || (strchr("([{=", following) && !is_word(word, "defined")))
            return word;
        previous = word;
    }
    return (struct phrase){text.end, text.end};
}

static int by_name(const void *first, const void *second) {
    struct phrase a = (*(struct definition *const *)first)->name,
                  b = (*(struct definition *const *)second)->name;
    int longer = phrase_length(a) - phrase_length(b);
    return longer != 0 ? longer : memcmp(a.start, b.start, (size_t)phrase_length(a));
}

static struct definition *find(const struct definitions *all, struct phrase word) {
    const struct definition *key = &(struct definition){.name = word};
    struct definition **found =
        bsearch(&key, all->by_name, (size_t)all->count, sizeof key, by_name);
    return found ? *found : NULL;
}

static bool is_public(struct phrase word) {
    return strncmp(word.start, PUBLIC, strlen(PUBLIC)) == 0;
}

static bool split(struct definitions *all, const char *source) {
    int capacity = 0;
    for (struct phrase text; *(text = next_paragraph(source)).start; source = text.end) {
        if (!GROW(all->list, all->count, capacity)) return false;
        struct phrase name = defined_name(text);
        if (name.start < name.end)
            all->list[all->count++] = (struct definition){name, text, is_public(name)};
    }
    if (!(all->by_name = allocate_items((size_t)all->count, sizeof *all->by_name))) return false;
    for (int i = 0; i < all->count; i++) all->by_name[i] = &all->list[i];
    qsort(all->by_name, (size_t)all->count, sizeof *all->by_name, by_name);
    return true;
}

static void mark_used(const struct definitions *all) {
    for (int i = all->count - 1; i >= 0; i--) {
        if (!all->list[i].is_used) continue;
        FOR_EACH_WORD(word, all->list[i].text) {
            struct definition *used = find(all, word);
            if (used) used->is_used = true;
        }
    }
}

/* The generator's short names for types become those of <stdint.h>. */
static void write_word(FILE *out, const struct definitions *all, struct phrase word,
                       const char *name) {
    static const char *const types[][2] = {{"u8", "uint8_t"},   {"u16", "uint16_t"},
                                           {"u32", "uint32_t"}, {"u64", "uint64_t"},
                                           {"i32", "int32_t"},  {"i64", "int64_t"}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (!is_word(word, types[i][0])) continue;
        fputs(types[i][1], out);
        return;
    }
    if (is_public(word)) {
        fputs(name, out);
        word.start += strlen(PUBLIC);
    } else if (find(all, word)) {
        fprintf(out, "%s_", name);
    }
    fwrite(word.start, 1, (size_t)phrase_length(word), out);
}

bool write_listing(FILE *out, struct listing *listing, const char *name) {
    struct definitions all = {0};
    bool going = text_end(listing, &listing->text) && split(&all, listing->text.bytes);
    if (going) mark_used(&all);
    for (int i = 0; going && i < all.count; i++) {
        if (!all.list[i].is_used) continue;
        const char *written = all.list[i].text.start;
        FOR_EACH_WORD(word, all.list[i].text) {
            fwrite(written, 1, (size_t)(word.start - written), out);
            write_word(out, &all, word, name);
            written = word.end;
        }
        fwrite(written, 1, (size_t)(all.list[i].text.end - written), out);
    }
    free(all.list);
    free(all.by_name);
    return going;
}
