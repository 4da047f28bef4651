/* Reading the names in C source that has no strings. */
#ifndef CORE_EXPORT_WORDS_H
#define CORE_EXPORT_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* A stretch of text. */
struct phrase {
    const char *start, *end;
};

static inline int phrase_length(struct phrase text) { return (int)(text.end - text.start); }

/* The next identifier that is not in a comment. If there is none, it is empty and at the end. */
struct phrase next_word(const char *from, const char *end);

#define FOR_EACH_WORD(word, text)                                                                  \
    for (struct phrase word = next_word((text).start, (text).end); word.start < word.end;          \
         word = next_word(word.end, (text).end))

bool is_word(struct phrase word, const char *text);
bool is_word_character(char c);

/* The text up to and including the next empty line. */
struct phrase next_paragraph(const char *from);

#endif
