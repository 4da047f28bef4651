/* A listing is C source in which each paragraph defines one name, before any use of it. It starts
 * with all the routines. The file that is written has only what the public functions need, and
 * every name in it starts with the user's. */
#ifndef CORE_EXPORT_LISTING_H
#define CORE_EXPORT_LISTING_H

#include "backends/jit/text.h"
#include "core/runtime/call.h"

/* A name that starts with this is public. The user's name takes its place. */
#define PUBLIC "EXPORTED"

/* Text that is being written to memory. */
struct text {
    FILE *out;
    char *bytes;
    size_t length;
};

/* After a failure, whose cause has been recorded, writing goes on harmlessly to the end. */
struct listing {
    struct text text;
    char **numbered; /* the definitions that add_definition was given */
    int num_numbered, capacity;
    bool is_fast; /* the function has fast math */
    bool failed;
};

struct name {
    char text[24];
};

/* Each listing_begin needs a listing_free, even if it fails. */
bool listing_begin(struct listing *listing);
void listing_free(struct listing *listing);

/* Fails if the listing has. Each that succeeds needs an add_definition. */
bool text_begin(struct listing *listing, struct text *text);

/* Finishes a text that has "@" for its name, and no empty line. Gives the name, which is `kind` and
 * a number. Equal definitions share one. */
struct name add_definition(struct listing *listing, const char *kind, struct text *text);

/* Ends the listing, and writes what is used of it. */
bool write_listing(FILE *out, struct listing *listing, const char *name);

/* Writes every routine, in each type. */
void write_routines(FILE *out);

#endif
