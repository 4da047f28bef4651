# Each folder lists what it builds in a Local.am.
ACLOCAL_AMFLAGS = -I m4
AUTOMAKE_OPTIONS = -Wno-portability-recursive

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)
# No contraction into FMA: results must not depend on the instruction set.
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -ffp-contract=off $(STRINGOP_CFLAGS) \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR_CFLAGS)

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
lib_LTLIBRARIES = libivyc.la
backend_LTLIBRARIES =
backenddir = $(libdir)
pkgconfig_DATA = ivyc.pc
CLEANFILES =
EXTRA_DIST = README.md quickstart

include abi/Local.am
include docs/Local.am
include core/Local.am
include timing/Local.am
include mpi/Local.am
include onnx/Local.am
include backends/Local.am
include tools/Local.am
include tools/gpu-trial/Local.am
include runtime_analysis/Local.am
include examples/Local.am
include bench/Local.am
include tests/Local.am
# Tests start in this order, and the longest is in this folder.
include tests/backends/device/Local.am
include tests/runtime/Local.am
include tests/graph/Local.am
include tests/functions/Local.am
include tests/gradients/Local.am
include tests/backends/openblas/Local.am
include tests/tools/Local.am
include tests/analyse/Local.am
include tests/accuracy/Local.am
include tests/linalg/Local.am
include tests/geometry/Local.am
include tests/timing/Local.am
include tests/training/Local.am
include tests/data/Local.am
include tests/docs/Local.am
include tests/fashion_mnist/Local.am
include tests/export/Local.am
include tests/files/Local.am
include tests/oracle/Local.am
include tests/verify/Local.am
include tests/install/Local.am
include tests/interop/Local.am
include tests/backends/jit/Local.am
include tests/mpi/Local.am
include tests/onnx/Local.am
include tests/compiler/Local.am
include tests/backends/cuda/Local.am
include tests/standin/Local.am
include tests/workloads/Local.am
include tests/faults/Local.am
include tests/stored/Local.am
include tests/threads/Local.am
include tests/fuzz/Local.am
include tests/limits/Local.am
