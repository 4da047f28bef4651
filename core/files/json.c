/* When Jansson cannot grow its buffer for a token, it drops bytes and goes on: to a wrong name or
 * number, or past the end of the buffer. So it is fed "[0.000...,TEXT]". The zeros, which are safe
 * to drop, grow the buffer for the longest token, and the feed stops if that fails. */
#include "core/files/json.h"

#include "core/runtime/c_locale.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { OPENING, ZEROS, COMMA, TEXT, CLOSING, PIECES };

struct feed {
    struct piece {
        const char *bytes; /* NULL for zeros */
        size_t left;
    } pieces[PIECES];
    int next;
};

/* No token, with the bytes that are read ahead of it, is longer than this. */
static size_t bound_on_tokens(const char *text, size_t length) {
    enum { SLACK = 8 };
    size_t longest = 0, start = 0;
    for (size_t i = 0; i < length; i += 1 + (text[i] == '\\')) {
        if (i - start > longest) longest = i - start;
        if (text[i] == '"') start = i;
    }
    return longest + SLACK;
}

static size_t supply(void *buffer, size_t room, void *user) {
    struct feed *feed = user;
    while (feed->next < PIECES && feed->pieces[feed->next].left == 0) feed->next++;
    if (feed->next == PIECES || (feed->next <= COMMA && errno == ENOMEM)) return 0;
    struct piece *piece = &feed->pieces[feed->next];
    size_t count = piece->left < room ? piece->left : room;
    piece->left -= count;
    if (piece->bytes) {
        memcpy(buffer, piece->bytes, count);
        piece->bytes += count;
    } else {
        for (size_t i = 0; i < count; i++) ((char *)buffer)[i] = '0';
    }
    return count;
}

static json_t *parse_once(const char *text, size_t length, json_error_t *error,
                          bool *out_of_memory) {
    size_t zeros = bound_on_tokens(text, length), before = strlen("[0.,") + zeros;
    struct feed feed = {{{"[0.", 3}, {NULL, zeros}, {",", 1}, {text, length}, {"]", 1}}, OPENING};
    locale_t hosts = enter_c_locale(); /* Jansson aborts if a decimal point has two bytes */
    errno = 0;
    json_t *pair =
        json_load_callback(supply, &feed, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, error);
    *out_of_memory = !pair && (errno == ENOMEM || feed.next < TEXT);
    uselocale(hosts);

    size_t position = (size_t)error->position > before ? (size_t)error->position - before : 0;
    error->position = (int)(position < length ? position : length);
    if (json_array_size(pair) > 2)
        (void)snprintf(error->text, sizeof error->text, "there is more than one value");
    json_t *value = json_array_size(pair) == 2 ? json_incref(json_array_get(pair, 1)) : NULL;
    json_decref(pair);
    return value;
}

json_t *parse_json(const char *text, size_t length, json_error_t *error, bool *out_of_memory) {
    json_t *value = parse_once(text, length, error, out_of_memory);
    /* malloc may set errno on its way to success. */
    return *out_of_memory ? parse_once(text, length, error, out_of_memory) : value;
}

const char *json_plain_string(const json_t *json) {
    const char *text = json_string_value(json);
    return text && strlen(text) == json_string_length(json) ? text : NULL;
}
