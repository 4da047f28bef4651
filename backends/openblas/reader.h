/* Reading a strided operand as runs of adjacent elements. */
#ifndef BACKENDS_OPENBLAS_READER_H
#define BACKENDS_OPENBLAS_READER_H

#include "backends/openblas/openblas.h"

enum { CHUNK = 1024, LONG_ROW = 128, WIDEST_VECTOR = 64 };

/* Hands out one operand's elements in row-major order. */
struct reader {
    const ivyc_view *view;
    struct walk rows;
    struct walk_axis row;
    int64_t column;
    /* If not 0, the elements repeat this often, and `packed` is already full of them. */
    int64_t period;
    const char *filled_from; /* the element that `packed` is full of, or NULL */
    bool may_be_timed;       /* false once a chunk has been packed untimed */
    _Alignas(WIDEST_VECTOR) char packed[(CHUNK + LONG_ROW) * sizeof(double)];
};

/* For the elements from `first` to end - 1. */
void start_reading(struct reader *reader, const ivyc_view *view, int64_t first, int64_t end);

/* The next `count`, at most CHUNK: in place where they are adjacent, and else packed. */
const void *read_next(struct reader *reader, int64_t count);

#endif
