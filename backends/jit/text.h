/* Text that is written to memory through a stream. */
#ifndef BACKENDS_JIT_TEXT_H
#define BACKENDS_JIT_TEXT_H

#include <stdio.h>

/* As open_memstream, which drops what it has no memory for and then reports no error. */
FILE *open_text(char **text, size_t *length);

/* Closes the stream. Gives the text, to be freed, or NULL if any write failed. */
char *finish_text(FILE *out, char **text);

#endif
