/* Writing logs in the format that docs/timing-logs.md gives. */
#ifndef TIMING_LOG_H
#define TIMING_LOG_H

#include "timing/tally.h"

enum { LOG_FORMAT = 1 };

/* <kind 'name'>, with any control character in the name as a question mark. */
void write_header(FILE *file, const char *kind, const char *name);
void write_text(FILE *file, const char *key, const char *text);
void write_count(FILE *file, const char *key, int64_t count);
void write_seconds(FILE *file, const char *key, int64_t nanoseconds);

/* A section is its start, any keys of the caller's own, its totals and its stamps. */
void write_section_start(FILE *file, const char *backend, double probe_nanoseconds, int batch);
void write_totals(FILE *file, const struct tally *tally, int batch, const struct scale *scale);
void write_stamps(FILE *file, const struct stamp *stamps, size_t count, const struct scale *scale);

/* Replaces a log, making its folders. `write` gives all but the last line. */
ivyc_status write_log(const char *path, void (*write)(FILE *file, const void *user),
                      const void *user);

#endif
