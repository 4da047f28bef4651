/* libivyc-mpi: sending tensors between processes. It is a library of its own: `pkg-config
 * ivyc-mpi`.
 *
 * Every rank of the communicator must make the same call, between MPI_Init and MPI_Finalize, with
 * tensors of the same shapes and types. If they differ, or if one rank has a NULL tensor or another
 * bad argument, the call fails on every rank, and they can all carry on. Values travel through the
 * CPU's memory, so each rank may use any backend. A result is on the same backend as its operand.
 * No gradient passes through these functions, and they cannot be used in a compiled function. */
#ifndef IVYC_MPI_H
#define IVYC_MPI_H

#include <ivyc/training.h>
#include <mpi.h>

IVYC_BEGIN

/* Gives every rank the root's x. On the other ranks, x only sets the result's shape, type and
 * backend. */
IVYC_API ivyc_tensor *ivyc_mpi_broadcast(const ivyc_tensor *x, int root, MPI_Comm comm);

/* Assigns the root's values to every rank's variables, whose names and order must agree too. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_mpi_broadcast_params(ivyc_params *params, int root,
                                                             MPI_Comm comm);

/* IVYC_SUM, IVYC_MIN or IVYC_MAX of each element over the ranks, in x's type. NaN propagates. */
IVYC_API ivyc_tensor *ivyc_mpi_all_reduce(const ivyc_tensor *x, ivyc_combine combine,
                                          MPI_Comm comm);

/* Averages each of `count` float tensors, such as gradients, over the ranks. They are all sent
 * together. `means` may be the same array as `xs`. A failure then leaves the array as it was. On
 * success the old handles in it are not freed, so let a scope own them. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_mpi_average(ivyc_tensor *const *xs, int count,
                                                    ivyc_tensor **means, MPI_Comm comm);

IVYC_END

#endif
