#!/bin/sh
# What the tests that start MPI processes share. They are skipped where there is no mpirun.
[ -n "$MPIRUN" ] || exit 77

# Shared memory only, under MPICH or Open MPI, as any user and on any number of cores.
export UCX_TLS=self,sm HYDRA_IFACE=lo OMPI_MCA_btl=self,vader OMPI_MCA_rmaps_base_oversubscribe=1 \
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 IVYC_NUM_THREADS=1
export ASAN_OPTIONS="detect_leaks=0:${ASAN_OPTIONS:-}"
