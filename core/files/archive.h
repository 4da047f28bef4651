/* What every format of archive shares. A format's own struct starts with an ivyc_archive. */
#ifndef CORE_ARCHIVE_H
#define CORE_ARCHIVE_H

#include "core/files/input.h"
#include "core/runtime/tensor.h"

/* Text that may hold NULs, and has one more after its end. */
struct metadata {
    const char *text; /* NULL if the key is absent */
    size_t length;
};

/* One of an archive's tensors. */
struct member {
    const char *name; /* the format keeps it alive */
    int place;        /* the format's own number for it */
};

struct archive_format {
    /* The size of the format's own struct, which starts zeroed. */
    size_t size;
    /* Checks the file and lists its members. */
    bool (*open)(ivyc_archive *archive);
    /* Threads may call it at once. */
    ivyc_tensor *(*load)(const ivyc_archive *archive, const struct member *member);
    /* May be NULL, for a format that has no metadata. */
    struct metadata (*metadata)(const ivyc_archive *archive, const char *key);
    /* Frees what `open` made, even if it failed part of the way. May be NULL. */
    void (*release)(ivyc_archive *archive);
};

/* In a build without the library that a format needs, its `open` says so. */
extern const struct archive_format safetensors_format, shard_index_format, npz_format;

struct ivyc_archive {
    const struct archive_format *format;
    /* It stays open, so a save to the same path cannot change what the archive loads. */
    struct input input;
    struct member *members; /* from malloc; sorted by name once the archive is open */
    int count;
};

/* Opens a safetensors file, and refuses an index, which could list itself. */
ivyc_archive *open_shard(const char *path);

/* NULL, with no error, if the archive has no such tensor. */
const struct member *find_member(const ivyc_archive *archive, const char *name);

#endif
