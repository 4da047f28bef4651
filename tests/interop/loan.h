/* A DLPack tensor, as another library would lend it. */
#ifndef TESTS_INTEROP_LOAN_H
#define TESTS_INTEROP_LOAN_H

#include <dlpack/dlpack.h>
#include <ivyc/types.h>

enum { DLPACK_BOOL = 6 };

static int loans_returned;

static inline void return_loan(DLManagedTensor *loan) {
    (void)loan;
    loans_returned++;
}

/* Of float32 on the host. The lists must outlast it. */
static inline DLManagedTensor loan_of(void *data, ivyc_ints shape, const int64_t *strides) {
    DLTensor tensor = {.data = data,
                       .device = {kDLCPU, 0},
                       .ndim = shape.count,
                       .dtype = {kDLFloat, 32, 1},
                       .shape = (int64_t *)shape.values,
                       .strides = (int64_t *)strides};
    return (DLManagedTensor){tensor, NULL, return_loan};
}

#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})

#endif
