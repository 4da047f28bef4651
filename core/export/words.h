/* Reading the names in C source that has no strings. */
#ifndef CORE_EXPORT_WORDS_H
#define CORE_EXPORT_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* A stretch of text. */
struct stretch {
    const char *start, *end;
};

static inline int stretch_length(struct stretch span) { return (int)(span.end - span.start); }

/* The next identifier that is not in a comment. If there is none, it is empty and at the end. */
struct stretch next_word(const char *from, const char *end);

#define FOR_EACH_WORD(word, text)                                                                  \
    for (struct stretch word = next_word((text).start, (text).end); word.start < word.end;         \
         word = next_word(word.end, (text).end))

bool is_word(struct stretch word, const char *text);
bool is_word_character(char c);

/* The text up to and including the next empty line. */
struct stretch next_paragraph(const char *from);

#endif
