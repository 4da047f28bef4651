/* The values that generator/ has written to expected/, a file for each module.
 *
 * A file is a run of records: the text "FUNCTION TYPE CASE", a NUL, a 32-bit count of bytes, and
 * that many bytes of entries. An entry is a byte each for its role, place, ivyc_dtype and rank, 16
 * bits for each length, and then the elements in row-major order. All is little-endian. */
#ifndef TESTS_ORACLE_EXPECTED_H
#define TESTS_ORACLE_EXPECTED_H

#include <ivyc/ivyc.h>

#define ORACLE_SEED UINT64_C(0x0123456789ABCDEF)

enum { MOST_ENTRIES = 32, HIGHEST_RANK = 16 };

/* The place counts results for the first two, and tensor arguments for the others. */
enum role { RESULT = 'r', SCALAR_RESULT = 's', VARIABLE = 'v', GRADIENT = 'g' };

struct entry {
    enum role role;
    int place, rank;
    ivyc_dtype dtype;
    int64_t lengths[HIGHEST_RANK];
    const unsigned char *elements;
    size_t bytes;
};

struct record {
    struct entry entries[MOST_ENTRIES];
    int count;
};

/* Fails the test if there is none. The record lasts until one from another file is asked for. */
void find_record(const char *file, const char *key, struct record *record);

/* The entry's values on the current backend. */
ivyc_tensor *entry_tensor(const struct entry *entry);

#endif
