/* The process's malloc and its kin, which can be told to fail. They stand in front of libc's or a
 * sanitizer's, so they also serve libc itself, the loader and Jansson. */
#ifndef TESTS_FAULTS_ALLOCATOR_H
#define TESTS_FAULTS_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

/* What follows the first refusal. The library retries an allocation of storage, so it takes two to
 * fail that. Refusing all would hide a missing check behind the next one. */
enum shortage {
    BRIEF,   /* nothing */
    DOUBLED, /* that thread's next allocation is refused too */
    LASTING, /* every later allocation is refused */
    SHORTAGES
};

/* Refuses the nth allocation from now, counting from 1, on any thread. Those of OpenBLAS, and of
 * the OpenMP and Fortran runtimes, are never refused: they would end the process. */
void begin_shortage(int nth, enum shortage kind);

/* Gives whether anything was refused. */
bool end_shortage(void);

/* From the first mark on, blocks are counted and start as garbage. Those of the loader are left
 * out, since it keeps its tables for good, and so are those of libzip. */
uint64_t mark_blocks(void);

/* The size of a block that was allocated between two marks and is still held, or -1. */
int64_t block_held(uint64_t first_mark, uint64_t last_mark);

#endif
