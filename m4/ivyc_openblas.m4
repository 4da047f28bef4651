# IVYC_BACKEND_OPENBLAS
# Decides whether and how to build the openblas backend, and sets openblas_summary.
AC_DEFUN([IVYC_BACKEND_OPENBLAS], [
  AC_REQUIRE([AC_CANONICAL_HOST])
  AC_ARG_WITH([openblas],
    [AS_HELP_STRING([--without-openblas], [leave out the openblas backend])])
  ivyc_openblas=no
  ivyc_x86_loops=no
  ivyc_simde=no
  AS_IF([test "x$with_openblas" = xno],
    [openblas_summary="no: --without-openblas was given"],
    [PKG_CHECK_MODULES([OPENBLAS], [openblas], [ivyc_openblas=yes],
      [openblas_summary="no: pkg-config does not find OpenBLAS (Debian: libopenblas-dev)"])])
  AS_IF([test "x$with_openblas,$ivyc_openblas" = xyes,no],
    [AC_MSG_ERROR([--with-openblas was given, but pkg-config does not find OpenBLAS])])

  AS_IF([test $ivyc_openblas = yes], [
    openblas_summary="yes, with baseline loops"
    AS_IF([test "x$host_cpu" = xx86_64], [
      ivyc_x86_loops=yes
      AC_DEFINE([HAVE_X86_LOOPS], [1], [Whether the AVX2 and AVX-512 loops are built.])
      openblas_summary="yes, with baseline, AVX2 and AVX-512 loops"
      AC_CHECK_HEADER([simde/simde-common.h], [ivyc_simde=yes])
    ])
    AC_OPENMP
    AS_IF([test "x$OPENMP_CFLAGS" = x], [openblas_summary="$openblas_summary, no OpenMP"])
    IVYC_CHECK_LIBMVEC
    AS_IF([test $ivyc_cv_libmvec = yes],
      [openblas_summary="$openblas_summary and libmvec"],
      [openblas_summary="$openblas_summary; no libmvec (it needs gcc, x86-64 and glibc 2.35)"])
  ])
  IVYC_CHECK_FFTW
  AM_CONDITIONAL([HAVE_OPENBLAS], [test $ivyc_openblas = yes])
  AM_CONDITIONAL([HAVE_X86_LOOPS], [test $ivyc_x86_loops = yes])
  AM_CONDITIONAL([HAVE_SIMDE], [test $ivyc_simde = yes])
])

# IVYC_CHECK_FFTW
# FFTW is under the GPL, so the backend links it only when asked to. If it is merely present, a test
# links it into a copy of the backend, which is never installed.
AC_DEFUN([IVYC_CHECK_FFTW], [
  AC_ARG_WITH([fftw],
    [AS_HELP_STRING([--with-fftw], [use FFTW, which is under the GPL, in the openblas backend])])
  ivyc_fftw=no
  AS_IF([test "x$with_fftw" != xno && test $ivyc_openblas = yes],
    [PKG_CHECK_MODULES([FFTW], [fftw3 >= 3.3.6 fftw3f], [ivyc_fftw=yes], [:])])
  AS_CASE(["$with_fftw,$ivyc_fftw"],
    [yes,yes], [openblas_summary="$openblas_summary; FFTW"],
    [yes,no], [AC_MSG_ERROR([--with-fftw needs the openblas backend, and FFTW (Debian: libfftw3-dev)])],
    [no,* | ,*], [],
    [AC_MSG_ERROR([--with-fftw takes no folder; add that of fftw3.pc to PKG_CONFIG_PATH])])
  AM_CONDITIONAL([HAVE_FFTW], [test $ivyc_fftw = yes])
  AM_CONDITIONAL([WITH_FFTW], [test "x$with_fftw" = xyes])
])

# IVYC_CHECK_LIBMVEC
# The loops need a compiler that takes the simd attribute, and a libmvec new enough to have tanh.
AC_DEFUN([IVYC_CHECK_LIBMVEC], [
  AC_CACHE_CHECK([for vector math from libmvec], [ivyc_cv_libmvec], [
    ivyc_saved_libs=$LIBS
    LIBS="-lmvec -lm $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[
      #if !__has_attribute(simd)
      #error no simd attribute
      #endif
      void _ZGVdN4v_tanh(void);]], [[_ZGVdN4v_tanh();]])],
      [ivyc_cv_libmvec=yes], [ivyc_cv_libmvec=no])
    LIBS=$ivyc_saved_libs
  ])
  AS_IF([test $ivyc_cv_libmvec = yes], [
    AC_DEFINE([HAVE_LIBMVEC], [1], [Whether the loops can call libmvec.])
    AC_SUBST([LIBMVEC], [-lmvec])
  ])
])
