/* The ranks of one collective call, and how they come to succeed or fail together. */
#ifndef MPI_GROUP_H
#define MPI_GROUP_H

#include <ivyc/ivyc.h>
#include <ivyc/mpi.h>

struct group {
    const char *function;
    MPI_Comm comm;
    int rank, size;
    uint64_t digest; /* of all that the ranks must agree on */
};

/* After a failure here no message can be sent. Any later one must be brought to `agree`. */
ivyc_status open_group(struct group *group, const char *function, MPI_Comm comm);

void must_match(struct group *group, const void *data, size_t bytes);

/* Collective. Fails on every rank if `own` is a failure on any, or if their digests differ. */
ivyc_status agree(const struct group *group, ivyc_status own);

/* Records the error, unless `code` is MPI_SUCCESS. */
ivyc_status check_mpi(const struct group *group, int code);

#define FAIL(group, status, format, ...)                                                           \
    (ivyc_fail(status, "%s: " format, (group)->function, __VA_ARGS__), status)

#endif
