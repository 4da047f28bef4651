/* A list of tensors, end to end in one host buffer. */
#ifndef MPI_PARCEL_H
#define MPI_PARCEL_H

#include "mpi/group.h"

struct parcel {
    ivyc_tensor *const *tensors;
    int count;
    ivyc_dtype dtype; /* that all are cast to, or 0 if each keeps its own */
    char *data;
    size_t bytes;
    ivyc_tensor **received;
};

/* MPI counts in ints, so a longer parcel goes in pieces. Tests set a smaller size. */
#ifndef MESSAGE_BYTES
#define MESSAGE_BYTES (1 << 30)
#endif

static inline int bytes_in_message(const struct parcel *parcel, size_t start) {
    return parcel->bytes - start < MESSAGE_BYTES ? (int)(parcel->bytes - start) : MESSAGE_BYTES;
}

/* Checks the tensors, and adds their shapes and types to what the ranks must agree on. */
ivyc_status describe_parcel(struct parcel *parcel, struct group *group);

/* Makes the buffer, and unless this rank only receives, fills it. */
ivyc_status pack(struct parcel *parcel, const struct group *group, bool sends);

/* Fills `received` with new tensors like the old ones, all or none. */
ivyc_status unpack(struct parcel *parcel);

/* Leaves the received tensors alive. */
void free_parcel(struct parcel *parcel);

#endif
