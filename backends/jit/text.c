#include "backends/jit/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct sink {
    char **text;
    size_t *length, capacity;
};

static ssize_t append(void *cookie, const char *bytes, size_t count) {
    struct sink *sink = cookie;
    size_t length = *sink->length + count;
    if (length >= sink->capacity) {
        char *larger = realloc(*sink->text, 2 * length + 1);
        if (!larger) return 0;
        *sink->text = larger;
        sink->capacity = 2 * length + 1;
    }
    memcpy(*sink->text + *sink->length, bytes, count);
    (*sink->text)[ *sink->length = length] = '\0';
    return (ssize_t)count;
}

static int close_sink(void *cookie) {
    append(cookie, "", 0); /* even an empty text has its terminator */
    free(cookie);
    return 0;
}

FILE *open_text(char **text, size_t *length) {
    struct sink *sink = malloc(sizeof *sink);
    if (!sink) return NULL;
    *sink = (struct sink){text, length, 0};
    *text = NULL;
    *length = 0;
    FILE *out =
        fopencookie(sink, "w", (cookie_io_functions_t){.write = append, .close = close_sink});
    if (!out) free(sink);
    return out;
}

char *finish_text(FILE *out, char **text) {
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed) return *text;
    free(*text);
    return NULL;
}
