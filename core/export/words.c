#include "core/export/words.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

struct phrase next_word(const char *from, const char *end) {
    while (from < end) {
        const char *start = from;
        while (from < end && is_word_character(*from)) from++;
        if (from > start && !is_digit(*start)) return (struct phrase){start, from};
        if (from == start) from = from[0] == '/' && from[1] == '*' ? strstr(from, "*/") : from + 1;
    }
    return (struct phrase){end, end};
}

bool is_word(struct phrase word, const char *text) {
    size_t length = (size_t)phrase_length(word);
    return strncmp(word.start, text, length) == 0 && text[length] == '\0';
}

struct phrase next_paragraph(const char *from) {
    const char *end = from;
    while (*end && (end - from < 2 || end[-1] != '\n' || end[-2] != '\n')) end++;
    return (struct phrase){from, end};
}
