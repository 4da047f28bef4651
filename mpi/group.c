#include "mpi/group.h"

#include <stdio.h>
#include <string.h>

static const uint64_t fnv_basis = 0xcbf29ce484222325, fnv_prime = 0x100000001b3;

ivyc_status check_mpi(const struct group *group, int code) {
    if (code == MPI_SUCCESS) return IVYC_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return FAIL(group, IVYC_ERROR_IO, "MPI failed: %s", text);
}

static ivyc_status refuse(const struct group *group, const char *why) {
    return FAIL(group, IVYC_ERROR_ARGUMENT, "%s", why);
}

ivyc_status open_group(struct group *group, const char *function, MPI_Comm comm) {
    *group = (struct group){.function = function, .comm = comm, .digest = fnv_basis};
    must_match(group, function, strlen(function));
    int started = 0, ended = 0, joins_two_groups = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started) return refuse(group, "MPI is not initialised; call MPI_Init first");
    if (ended) return refuse(group, "MPI_Finalize has been called");
    if (comm == MPI_COMM_NULL) return refuse(group, "the communicator is MPI_COMM_NULL");
    int code = MPI_Comm_test_inter(comm, &joins_two_groups);
    if (joins_two_groups) return refuse(group, "an intercommunicator cannot be used");
    if (code == MPI_SUCCESS) code = MPI_Comm_rank(comm, &group->rank);
    if (code == MPI_SUCCESS) code = MPI_Comm_size(comm, &group->size);
    return check_mpi(group, code);
}

void must_match(struct group *group, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        group->digest = (group->digest ^ ((const unsigned char *)data)[i]) * fnv_prime;
}

static ivyc_status share_failure(const struct group *group, int culprit, ivyc_status own) {
    struct {
        ivyc_status status;
        char message[1020];
    } failure = {own, ""};
    (void)snprintf(failure.message, sizeof failure.message, "%s", ivyc_last_error());
    int code = MPI_Bcast(&failure, sizeof failure, MPI_BYTE, culprit, group->comm);
    if (own != IVYC_OK) return own;
    if (code != MPI_SUCCESS) return check_mpi(group, code);
    return FAIL(group, failure.status, "rank %d failed: %s", culprit, failure.message);
}

ivyc_status agree(const struct group *group, ivyc_status own) {
    enum { FIRST_FAILED, LEAST_DIGEST, LEAST_COMPLEMENT, FIELDS };
    int64_t digest = (int64_t)group->digest;
    int64_t least[FIELDS] = {own == IVYC_OK ? group->size : group->rank, digest, ~digest};
    int code = MPI_Allreduce(MPI_IN_PLACE, least, FIELDS, MPI_INT64_T, MPI_MIN, group->comm);
    if (code != MPI_SUCCESS) return check_mpi(group, code);
    if (least[FIRST_FAILED] < group->size)
        return share_failure(group, (int)least[FIRST_FAILED], own);
    if (least[LEAST_DIGEST] == ~least[LEAST_COMPLEMENT]) return IVYC_OK;
    return FAIL(group, IVYC_ERROR_SHAPE,
                "the %d ranks differ in their tensors' number, shapes, types or names, or in the "
                "function, root or operation",
                group->size);
}
