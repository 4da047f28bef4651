/* Writing one C function that has a part of the workspace to itself, as `char *work`. A function
 * that it calls gets a block of that part. */
#ifndef CORE_EXPORT_FUNCTION_H
#define CORE_EXPORT_FUNCTION_H

#include "core/export/listing.h"

/* Where a value lies. */
struct place {
    char text[96];       /* a C expression of the type char *, with no operator looser than + */
    bool is_ours;        /* the function may overwrite it */
    size_t start, bytes; /* of a block of the workspace; else `bytes` is 0 */
};

struct function {
    struct listing *listing;
    struct text text;
    int depth;
    struct block {
        size_t start, end;
    } * blocks; /* those in use, in order */
    int num_blocks, capacity;
    size_t work_bytes;
};

/* A function of the listing. It takes its inputs, the outputs that are not carried, and `work`, and
 * gives a status. Each of the first `num_carried` outputs overwrites the input of its number. */
struct callee {
    struct name name;
    int num_inputs, num_outputs, num_carried;
    size_t work_bytes;
};

/* Each function_begin that succeeds needs a function_end. The callee comes with its numbers, and
 * the latter gives it its name and its bytes. */
bool function_begin(struct function *f, struct listing *listing, const struct callee *callee);
bool function_end(struct function *f, struct callee *callee);

/* The function's parameters. */
struct place input_place(const struct callee *callee, int i);
struct place output_place(const struct callee *callee, int o);

/* Starts a line, which the caller finishes. */
FILE *start_line(const struct function *f);

/* Each writes a whole line. A block's line gets its brace here. */
void write_line(const struct function *f, const char *format, ...) IVYC_PRINTF(2, 3);
void begin_block(struct function *f, const char *format, ...) IVYC_PRINTF(2, 3);
void end_block(struct function *f);

struct place place_named(const char *format, ...) IVYC_PRINTF(1, 2);

/* The place that is this many bytes on, or `bytes` for each of `index`, a C expression. */
struct place place_after(const struct place *base, int64_t bytes);
struct place place_at(const struct place *base, const char *index, size_t bytes);

static inline bool same_place(const struct place *a, const struct place *b) {
    return __builtin_strcmp(a->text, b->text) == 0;
}

/* A block of the workspace for `count` items. Any place may be given back, but only once. */
struct place take_block(struct function *f, int64_t count, size_t item_bytes);
void give_back(struct function *f, const struct place *place);

/* Writes nothing if there is nothing to move. */
void write_memcpy(const struct function *f, const struct place *to, const struct place *from,
                  size_t bytes);

/* `outputs` has an entry for each, and those of the carried ones are ignored. */
void write_call(struct function *f, const struct callee *callee, const struct place *inputs,
                const struct place *outputs);

/* A call that gives a status stands between these. */
#define CHECKED_START "if ((status = "
#define CHECKED_END ") != 0) return status;\n"

#endif
