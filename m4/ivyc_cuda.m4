# IVYC_BACKEND_CUDA
# Decides whether and how to build the cuda backend, and sets cuda_summary.
AC_DEFUN([IVYC_BACKEND_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=DIR],
      [the CUDA toolkit's folder; --without-cuda leaves out the cuda backend])])
  AC_ARG_WITH([cudnn],
    [AS_HELP_STRING([--with-cudnn=DIR], [cuDNN's folder, if it is not the toolkit's])])
  AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit's folder, if --with-cuda does not give it])

  ivyc_cuda_lack=
  AS_IF([test "x$with_cuda" = xno], [ivyc_cuda_lack="--without-cuda was given"],
    [test "x$with_cudnn" = xno], [ivyc_cuda_lack="--without-cudnn was given"])
  AS_IF([test "x$ivyc_cuda_lack" = x], [IVYC_FIND_TOOLKIT])
  AS_IF([test "x$ivyc_cuda_lack" = x], [IVYC_FIND_CUDNN])

  AS_IF([test "x$ivyc_cuda_lack" = x], [cuda_summary="yes, with $ivyc_toolkit and $ivyc_cudnn"], [
    cuda_summary="no: $ivyc_cuda_lack"
    AS_CASE(["$with_cuda,$with_cudnn"], [no,* | ,no | ,], [],
      [AC_MSG_ERROR([the cuda backend was asked for, but $ivyc_cuda_lack])])
  ])
  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_LIBS])
  AC_SUBST([CUDA_STUBS])
  AC_SUBST([CUDNN_CPPFLAGS])
  AC_SUBST([CUDNN_LIBS])
  AM_CONDITIONAL([HAVE_CUDA], [test "x$ivyc_cuda_lack" = x])
])

# IVYC_VENDOR_FLAGS(ROOT, HEADER, LIBRARY-FILE)
# Sets ivyc_cppflags and ivyc_ldflags to reach those files under ROOT, and ivyc_library_folder. Each
# is empty if the file is not there, or is where the system looks anyway.
AC_DEFUN([IVYC_VENDOR_FLAGS], [
  ivyc_cppflags= ivyc_ldflags= ivyc_library_folder=
  AS_IF([test "x$1" != x/usr], [
    AS_IF([test -f "$1/include/$2"], [ivyc_cppflags="-isystem $1/include"])
    for ivyc_folder in "$1/lib" "$1/lib64"; do
      AS_IF([test -f "$ivyc_folder/$3"], [
        ivyc_library_folder=$ivyc_folder
        ivyc_ldflags="-L$ivyc_folder -Wl,-rpath,$ivyc_folder"
      ])
    done
  ])
])

# IVYC_TRY_VENDOR(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-IT-LINKS)
AC_DEFUN([IVYC_TRY_VENDOR], [
  ivyc_saved_cppflags=$CPPFLAGS ivyc_saved_libs=$LIBS
  CPPFLAGS="$1 $CPPFLAGS" LIBS="$2 $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([$3], [$4])], [$5])
  CPPFLAGS=$ivyc_saved_cppflags LIBS=$ivyc_saved_libs
])

# IVYC_FIND_TOOLKIT
# Sets CUDA_CPPFLAGS, CUDA_LIBS and CUDA_STUBS, or else ivyc_cuda_lack.
AC_DEFUN([IVYC_FIND_TOOLKIT], [
  AC_MSG_CHECKING([for the CUDA toolkit])
  AS_CASE([$with_cuda], ['' | yes], [
    ivyc_nvcc=$(command -v nvcc) && ivyc_nvcc=$(readlink -f "$ivyc_nvcc")
    ivyc_roots="$CUDA_HOME ${ivyc_nvcc%/bin/*} /usr/local/cuda"
  ], [ivyc_roots=$with_cuda])
  ivyc_toolkit= ivyc_tried=
  for ivyc_root in $ivyc_roots; do
    ivyc_tried="$ivyc_tried${ivyc_tried:+, }$ivyc_root"
    test -f "$ivyc_root/include/cuda.h" || continue
    ivyc_root=$(cd "$ivyc_root" && pwd)
    IVYC_VENDOR_FLAGS([$ivyc_root], [cuda.h], [libnvrtc.so])
    CUDA_CPPFLAGS=$ivyc_cppflags
    CUDA_LIBS="$ivyc_ldflags -lnvrtc"
    CUDA_STUBS=${ivyc_library_folder:+$ivyc_library_folder/stubs}
    IVYC_TRY_VENDOR([$CUDA_CPPFLAGS], [$CUDA_LIBS -lcublas -lcufft -lcusolver], [[
      #include <cublas_v2.h>
      #include <cuda.h>
      #include <cufft.h>
      #include <cusolverDn.h>
      #include <nvrtc.h>
      #if CUDA_VERSION < 12000
      #error too old
      #endif]], [[
      return nvrtcVersion(0, 0) + cublasCreate(0) + cufftCreate(0) + cusolverDnCreate(0);]],
      [ivyc_toolkit=$ivyc_root])
    test "x$ivyc_toolkit" = x || break
  done
  AC_MSG_RESULT([${ivyc_toolkit:-no}])
  AS_IF([test "x$ivyc_toolkit" = x], [
    ivyc_cuda_lack="there is no CUDA 12 or later, with NVRTC, cuBLAS, cuFFT and cuSOLVER,"
    ivyc_cuda_lack="$ivyc_cuda_lack in $ivyc_tried (--with-cuda=DIR names it)"
  ])
])

# IVYC_FIND_CUDNN
# Sets CUDNN_CPPFLAGS and CUDNN_LIBS, or else ivyc_cuda_lack. The library is linked by its full
# name, since NVIDIA's Python package has no libcudnn.so.
AC_DEFUN([IVYC_FIND_CUDNN], [
  AC_MSG_CHECKING([for cuDNN 9])
  AS_CASE([$with_cudnn], ['' | yes], [
    ivyc_package=$("$PYTHON" -c 'import nvidia.cudnn as c; print(*c.__path__)' 2>/dev/null)
    ivyc_roots="$ivyc_toolkit $ivyc_package"
  ], [ivyc_roots=$with_cudnn])
  ivyc_cudnn= ivyc_tried=
  for ivyc_root in $ivyc_roots; do
    ivyc_tried="$ivyc_tried${ivyc_tried:+, }$ivyc_root"
    test -d "$ivyc_root" || continue
    ivyc_root=$(cd "$ivyc_root" && pwd)
    IVYC_VENDOR_FLAGS([$ivyc_root], [cudnn.h], [libcudnn.so.9])
    # Another cuDNN must not stand in for the one that was named.
    AS_CASE(["$with_cudnn,$ivyc_root,$ivyc_ldflags"], [,* | yes,* | *,/usr,], [], [*,], [continue])
    CUDNN_CPPFLAGS=$ivyc_cppflags
    CUDNN_LIBS="$ivyc_ldflags -l:libcudnn.so.9"
    IVYC_TRY_VENDOR([$CUDNN_CPPFLAGS $CUDA_CPPFLAGS], [$CUDNN_LIBS $CUDA_LIBS], [[
      #include <cudnn.h>
      #if CUDNN_MAJOR != 9
      #error another version
      #endif]], [[return cudnnCreate(0);]],
      [ivyc_cudnn="cuDNN in ${ivyc_library_folder:-a system folder}"])
    test "x$ivyc_cudnn" = x || break
  done
  AC_MSG_RESULT([${ivyc_cudnn:-no}])
  AS_IF([test "x$ivyc_cudnn" = x],
    [ivyc_cuda_lack="there is no cuDNN 9 in $ivyc_tried (--with-cudnn=DIR names it)"])
])
