#include "tests/oracle/expected.h"

#include "tests/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The build defines this. The default is for linters, which see one file at a time. */
#ifndef EXPECTED_FOLDER
#define EXPECTED_FOLDER "."
#endif

#define REGENERATE                                                                                 \
    "Define the function in tests/oracle/generator/ if it is new, and run `make "                  \
    "regenerate-oracle PYTHON=...` with a Python that has NumPy and PyTorch, or for jax.bin "      \
    "`make regenerate-oracle-transforms` with one that has JAX."

static struct {
    const char *name;
    const unsigned char *start, *end;
} loaded;

static void load(const char *file) {
    if (loaded.name == file) return;
    char path[4096];
    struct stat facts;
    (void)snprintf(path, sizeof path, "%s/%s.bin", EXPECTED_FOLDER, file);
    ck_assert_msg(stat(path, &facts) == 0, "%s is missing. " REGENERATE, path);
    loaded.name = file;
    loaded.start = (const unsigned char *)read_text(path);
    loaded.end = loaded.start + facts.st_size;
}

static size_t take_number(const unsigned char **at, int bytes) {
    size_t number = 0;
    for (int i = 0; i < bytes; i++) number |= (size_t)(*at)[i] << 8 * i;
    *at += bytes;
    return number;
}

static void take_entry(const unsigned char **at, struct entry *entry) {
    entry->role = (enum role)take_number(at, 1);
    entry->place = (int)take_number(at, 1);
    entry->dtype = (ivyc_dtype)take_number(at, 1);
    entry->rank = (int)take_number(at, 1);
    entry->bytes = ivyc_dtype_size(entry->dtype);
    for (int axis = 0; axis < entry->rank; axis++) {
        entry->lengths[axis] = (int64_t)take_number(at, 2);
        entry->bytes *= (size_t)entry->lengths[axis];
    }
    entry->elements = *at;
    *at += entry->bytes;
}

void find_record(const char *file, const char *key, struct record *record) {
    load(file);
    record->count = 0;
    for (const unsigned char *at = loaded.start; at < loaded.end;) {
        const char *name = (const char *)at;
        at += strlen(name) + 1;
        size_t bytes = take_number(&at, 4);
        const unsigned char *end = at + bytes;
        if (strcmp(name, key) == 0) {
            while (at < end && record->count < MOST_ENTRIES)
                take_entry(&at, &record->entries[record->count++]);
            if (at != end) ck_abort_msg("the record of \"%s\" is damaged or too long", key);
            return;
        }
        at = end;
    }
    ck_abort_msg("\"%s\" has no expected value. " REGENERATE, key);
}

ivyc_tensor *entry_tensor(const struct entry *entry) {
    return ivyc_array(entry->elements, entry->bytes, (ivyc_ints){entry->lengths, entry->rank},
                      entry->dtype);
}
