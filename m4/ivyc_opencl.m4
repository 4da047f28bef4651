# IVYC_BACKEND_OPENCL
# Decides whether to build the opencl backend, and sets opencl_summary.
AC_DEFUN([IVYC_BACKEND_OPENCL], [
  AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [leave out the opencl backend])])
  AS_IF([test "x$with_opencl" = xno],
    [opencl_summary="no: --without-opencl was given"],
    [PKG_CHECK_MODULES([OPENCL], [OpenCL clblast], [opencl_summary=yes],
      [opencl_summary="no: pkg-config does not find OpenCL and CLBlast"
       opencl_summary="$opencl_summary (Debian: ocl-icd-opencl-dev libclblast-dev)"])])
  AS_IF([test "x$with_opencl" = xyes && test "x$opencl_summary" != xyes],
    [AC_MSG_ERROR([--with-opencl was given, but pkg-config does not find OpenCL and CLBlast])])
  AM_CONDITIONAL([HAVE_OPENCL], [test "x$opencl_summary" = xyes])
])
