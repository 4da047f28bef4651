/* What the parts of the stand-in for NVIDIA's libraries share. docs/cuda.md describes it.
 *
 * Where a real library would refuse a call, or promises nothing, the stand-in aborts, since a
 * caller may ignore a status. It returns an error only where a correct program could meet one. */
#ifndef TESTS_STANDIN_STANDIN_H
#define TESTS_STANDIN_STANDIN_H

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#include "tests/standin/calls.h"
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Starts an entry point: counts the call, and holds the one lock until it returns. */
#define ENTER() __attribute__((cleanup(end_call), unused)) int entered = begin_call(__func__)
int begin_call(const char *function);
void end_call(int *entered);

/* The entry point that is running, or whose queued work is. */
extern const char *current_call;

#define REQUIRE(condition) ((condition) ? (void)0 : misuse("it requires " #condition))
_Noreturn void misuse(const char *why);

/* Host memory, zeroed or copied. */
void *zeroed(size_t bytes);
void *duplicate(const void *from, size_t bytes);

struct CUctx_st {
    int retained;
    CUstream streams;
    size_t used_bytes;
};
extern size_t card_bytes;
extern int card_capability;
CUcontext current_context(void);
int card_number_of(CUcontext context);

/* Every handle starts with this. None is ever freed, so that a late use can be told. */
struct object {
    CUcontext context;
    bool destroyed;
};
void *new_object(size_t bytes);
void require_usable(const void *object);

struct cudnnContext {
    struct object object;
    CUstream stream;
};

/* Where the host keeps these device bytes, which must lie in one live allocation. */
void *reach(const void *address, size_t bytes, size_t alignment);
/* Fills a workspace, or what a routine is free to destroy, with NaN. */
void scribble(const void *address, size_t bytes);
/* The host's form of the whole allocation that starts at this address. */
void *reach_allocation(CUdeviceptr address, size_t *bytes);
/* Takes the memory that a library's handle needs. False if the card is too full. */
bool charge_for_handle(void);

/* Copies the arguments. The work runs as late as it may: when its stream is waited for. */
void submit(CUstream stream, void (*run)(const void *arguments), const void *arguments,
            size_t bytes);
void require_no_capture(void);
/* For calls that only the relaxed mode of capture allows. */
void require_no_strict_capture(void);

/* A column-major matrix on the device, of floats or doubles. */
struct matrix {
    const void *address;
    int rows, columns, leading;
    size_t item;
};
void *reach_matrix(struct matrix x);
/* x with the address that is entry i of a device's array of pointers. */
struct matrix listed_matrix(struct matrix x, int i);
double load_real(const void *array, size_t item, size_t index);
void store_real(void *array, size_t item, size_t index, double value);
double round_to_tf32(double value);

/* A 16-bit float has a sign, an exponent with this bias, and a fraction of these bits. */
struct half_format {
    int bias, bits;
};

static inline struct half_format half_format(bool is_bfloat16) {
    return is_bfloat16 ? (struct half_format){127, 7} : (struct half_format){15, 10};
}
double from_half(struct half_format f, int half);
uint16_t to_half(struct half_format f, double x);

/* LU and its use, which both cuBLAS and cuSOLVER offer. A batch's addresses are of pointers. */
struct lu {
    struct matrix a, b;
    const int *pivots;
    int *info;
    cublasOperation_t operation;
    bool batched;
    int count;
};
void factor_lu(const void *lu);
void solve_with_lu(const void *lu);

#endif
