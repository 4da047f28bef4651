AC_PREREQ([2.69])
AC_INIT([libivyc], [0.1.0])

# Autoconf clears away core dumps with "rm -f core", which complains of our folder by that name.
rm () {
  for rm_argument
  do
    shift
    test "x$rm_argument" = xcore || set -- "$[@]" "$rm_argument"
  done
  command rm "$[@]"
}

AC_CONFIG_SRCDIR([include/ivyc/ivyc.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_PATH_PROG([PYTHON], [python3], [:])

AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_ERROR([dlopen is needed to load backends])])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

# gcc clears a struct with "rep stos", whose start-up alone costs as much as a small call.
AC_CACHE_CHECK([whether $CC takes -mstringop-strategy], [ivyc_cv_stringop], [
  ivyc_saved_cflags=$CFLAGS
  CFLAGS="$CFLAGS -Werror -mstringop-strategy=libcall"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM], [ivyc_cv_stringop=yes], [ivyc_cv_stringop=no])
  CFLAGS=$ivyc_saved_cflags
])
AS_IF([test $ivyc_cv_stringop = yes], [AC_SUBST([STRINGOP_CFLAGS], [-mstringop-strategy=libcall])])

IVYC_BACKEND_OPENBLAS
IVYC_BACKEND_CUDA
IVYC_BACKEND_OPENCL
IVYC_MPI
IVYC_ONNX

AC_ARG_WITH([jansson], [AS_HELP_STRING([--without-jansson], [leave out safetensors files])])
AS_IF([test "x$with_jansson" = xno],
  [safetensors_summary="no: --without-jansson was given"],
  [PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [safetensors_summary=yes],
    [safetensors_summary="no: pkg-config does not find Jansson (Debian: libjansson-dev)"])])
AS_IF([test "x$safetensors_summary" = xyes],
  [AC_DEFINE([HAVE_JANSSON], [1], [Whether safetensors files are supported.])])
AM_CONDITIONAL([HAVE_JANSSON], [test "x$safetensors_summary" = xyes])

AC_ARG_WITH([libzip], [AS_HELP_STRING([--without-libzip], [leave out .npz files])])
AS_IF([test "x$with_libzip" = xno],
  [npz_summary="no: --without-libzip was given"],
  [PKG_CHECK_MODULES([LIBZIP], [libzip >= 1.6], [npz_summary=yes],
    [npz_summary="no: pkg-config does not find libzip, 1.6 or later (Debian: libzip-dev)"])])
AS_IF([test "x$with_libzip" = xyes && test "x$npz_summary" != xyes],
  [AC_MSG_ERROR([--with-libzip was given, but pkg-config does not find libzip, 1.6 or later])])
AS_IF([test "x$npz_summary" = xyes],
  [AC_DEFINE([HAVE_LIBZIP], [1], [Whether .npz files are supported.])])
AM_CONDITIONAL([HAVE_LIBZIP], [test "x$npz_summary" = xyes])

AC_ARG_WITH([dlpack], [AS_HELP_STRING([--without-dlpack], [leave out DLPack])])
AS_IF([test "x$with_dlpack" = xno],
  [dlpack_summary="no: --without-dlpack was given"],
  [AC_CHECK_TYPE([DLDevice], [dlpack_summary=yes],
    [dlpack_summary="no: dlpack/dlpack.h, 0.6 or later, was not found (Debian: libdlpack-dev)"],
    [#include <dlpack/dlpack.h>])])
AS_IF([test "x$with_dlpack" = xyes && test "x$dlpack_summary" != xyes],
  [AC_MSG_ERROR([--with-dlpack was given, but dlpack/dlpack.h was not found])])
AM_CONDITIONAL([HAVE_DLPACK], [test "x$dlpack_summary" = xyes])

AS_IF([test "x$safetensors_summary" != xyes],
  [fashion_mnist_summary="no: its checkpoints need safetensors"],
  [PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.9], [fashion_mnist_summary=yes],
    [fashion_mnist_summary="no: pkg-config does not find zlib (Debian: zlib1g-dev)"])])
AM_CONDITIONAL([HAVE_FASHION_MNIST], [test "x$fashion_mnist_summary" = xyes])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [tests_summary=yes],
  [tests_summary="no: Check was not found (Debian: check)"])
AM_CONDITIONAL([HAVE_CHECK], [test "x$tests_summary" = xyes])

AC_CONFIG_FILES([Makefile ivyc.pc mpi/ivyc-mpi.pc onnx/ivyc-onnx.pc])
AC_OUTPUT

AS_ECHO(["
libivyc $PACKAGE_VERSION will install into $prefix

  backend ref:       yes
  backend openblas:  $openblas_summary
  backend cuda:      $cuda_summary
  backend opencl:    $opencl_summary
  safetensors:       $safetensors_summary
  .npz:              $npz_summary
  DLPack:            $dlpack_summary
  libivyc-mpi:       $mpi_summary
  libivyc-onnx:      $onnx_summary
  fashion_mnist:     $fashion_mnist_summary
  tests:             $tests_summary
"])
