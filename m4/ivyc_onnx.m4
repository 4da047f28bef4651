# IVYC_ONNX
# Decides whether to build libivyc-onnx, and sets onnx_summary.
AC_DEFUN([IVYC_ONNX], [
  AC_ARG_WITH([onnx], [AS_HELP_STRING([--with-onnx=FILE],
    [build libivyc-onnx from this onnx.proto (default: the system's, if found)])])
  AC_ARG_VAR([PROTOC_C], [protobuf-c's compiler])
  AC_PATH_PROG([PROTOC_C], [protoc-c])
  AS_CASE([$with_onnx], [yes|no|""], [ONNX_PROTO=/usr/include/onnx/onnx.proto], [ONNX_PROTO=$with_onnx])
  AC_SUBST([ONNX_PROTO])
  AS_IF([test "x$with_onnx" = xno], [onnx_summary="no: --without-onnx was given"],
    [test ! -f "$ONNX_PROTO"], [onnx_summary="no: there is no $ONNX_PROTO (Debian: libonnx-dev)"],
    [test -z "$PROTOC_C"], [onnx_summary="no: protoc-c was not found (Debian: protobuf-c-compiler)"],
    [PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c >= 1.3], [onnx_summary=yes],
      [onnx_summary="no: pkg-config does not find protobuf-c (Debian: libprotobuf-c-dev)"])])
  AS_IF([test -n "$with_onnx" && test "x$with_onnx" != xno && test "x$onnx_summary" != xyes],
    [AC_MSG_ERROR([--with-onnx was given, but ${onnx_summary@%:@no: }])])
  AM_CONDITIONAL([HAVE_ONNX], [test "x$onnx_summary" = xyes])
])
