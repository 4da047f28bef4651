# IVYC_MPI
# Decides whether to build libivyc-mpi, and sets mpi_summary.
AC_DEFUN([IVYC_MPI], [
  AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=PACKAGE],
    [build libivyc-mpi on this pkg-config package (default: mpi, mpich or ompi, if found)])])
  AC_ARG_VAR([MPIRUN], [the command that starts the MPI tests])
  AS_CASE([$with_mpi],
    [no], [ivyc_mpi_packages=],
    [yes|""], [ivyc_mpi_packages="mpi mpich ompi"],
    [ivyc_mpi_packages=$with_mpi])
  MPI_PACKAGE=
  for ivyc_package in $ivyc_mpi_packages; do
    PKG_CHECK_EXISTS([$ivyc_package], [MPI_PACKAGE=$ivyc_package; break])
  done
  AC_SUBST([MPI_PACKAGE])
  AS_IF([test -n "$MPI_PACKAGE"],
    [PKG_CHECK_MODULES([MPI], [$MPI_PACKAGE])
     AC_PATH_PROGS([MPIRUN], [mpirun.$MPI_PACKAGE mpirun mpiexec])
     mpi_summary=yes],
    [test "x$with_mpi" = xno], [mpi_summary="no: --without-mpi was given"],
    [test -n "$with_mpi"], [AC_MSG_ERROR([pkg-config does not find $ivyc_mpi_packages])],
    [mpi_summary="no: pkg-config does not find MPI (Debian: libmpich-dev)"])
  AM_CONDITIONAL([HAVE_MPI], [test "x$mpi_summary" = xyes])
])
