/* One rank's values to all. */
#include "mpi/parcel.h"

#include <string.h>

static ivyc_status prepare(struct group *group, struct parcel *parcel, int root) {
    ivyc_status status = describe_parcel(parcel, group);
    if (status != IVYC_OK) return status;
    if (root < 0 || root >= group->size)
        return FAIL(group, IVYC_ERROR_ARGUMENT, "the root is %d, and there are %d ranks", root,
                    group->size);
    must_match(group, &root, sizeof root);
    return pack(parcel, group, group->rank == root);
}

static ivyc_status broadcast(struct group *group, struct parcel *parcel, int root) {
    ivyc_status status = agree(group, prepare(group, parcel, root));
    for (size_t start = 0; start < parcel->bytes && status == IVYC_OK; start += MESSAGE_BYTES)
        status = check_mpi(group, MPI_Bcast(parcel->data + start, bytes_in_message(parcel, start),
                                            MPI_BYTE, root, group->comm));
    return status == IVYC_OK ? unpack(parcel) : status;
}

ivyc_tensor *ivyc_mpi_broadcast(const ivyc_tensor *x, int root, MPI_Comm comm) {
    struct group group;
    if (open_group(&group, "mpi_broadcast", comm) != IVYC_OK) return NULL;
    struct parcel parcel = {.tensors = (ivyc_tensor *const *)&x, .count = 1};
    ivyc_tensor *result = broadcast(&group, &parcel, root) == IVYC_OK ? parcel.received[0] : NULL;
    free_parcel(&parcel);
    return result;
}

static ivyc_status assign_received(const struct parcel *parcel) {
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < parcel->count; i++) {
        if (status == IVYC_OK) status = ivyc_assign(parcel->tensors[i], parcel->received[i]);
        ivyc_free(parcel->received[i]);
    }
    return status;
}

ivyc_status ivyc_mpi_broadcast_params(ivyc_params *params, int root, MPI_Comm comm) {
    struct group group;
    ivyc_status status = open_group(&group, "mpi_broadcast_params", comm);
    if (status != IVYC_OK) return status;
    struct parcel parcel = {.tensors = ivyc_params_list(params),
                            .count = ivyc_params_count(params)};
    if (parcel.count < 0) return agree(&group, ivyc_last_status());
    for (int i = 0; i < parcel.count; i++) {
        const char *name = ivyc_params_name(params, i);
        must_match(&group, name, strlen(name) + 1);
    }
    status = broadcast(&group, &parcel, root);
    if (status == IVYC_OK) status = assign_received(&parcel);
    free_parcel(&parcel);
    return status;
}
