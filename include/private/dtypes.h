/* The one table of element types, for the core and for our own backends. No code may rely on the
 * order of ivyc_dtype's values. */
#ifndef PRIVATE_DTYPES_H
#define PRIVATE_DTYPES_H

#include <ivyc/types.h>

/* In promotion order: a higher kind always wins. */
enum kind { KIND_BOOL, KIND_INTEGER, KIND_FLOAT };

/* The length of an array that is indexed by type. Entry 0 stands for no type. */
enum { DTYPE_LIMIT = 14 };

static const struct dtype_facts {
    const char *name;
    int size; /* in bytes */
    enum kind kind;
    /* Two types promote to the one with the higher number, or to float32 if they tie. 0 for a type
     * that is only stored. */
    int promotion;
    ivyc_dtype accumulator; /* what sums and products are worked out in */
    int64_t least, most;    /* the integers that it holds with no gap, as far as int64 reaches */
} dtype_facts[DTYPE_LIMIT] = {
    [IVYC_BOOL] = {"bool", 1, KIND_BOOL, 1, IVYC_INT64, 0, 1},
    [IVYC_UINT8] = {"uint8", 1, KIND_INTEGER, 2, IVYC_INT64, 0, UINT8_MAX},
    [IVYC_INT32] = {"int32", 4, KIND_INTEGER, 3, IVYC_INT64, INT32_MIN, INT32_MAX},
    [IVYC_INT64] = {"int64", 8, KIND_INTEGER, 4, IVYC_INT64, INT64_MIN, INT64_MAX},
    [IVYC_FLOAT32] = {"float32", 4, KIND_FLOAT, 6, IVYC_FLOAT64, -(1 << 24), 1 << 24},
    [IVYC_FLOAT64] = {"float64", 8, KIND_FLOAT, 7, IVYC_FLOAT64, -(1LL << 53), 1LL << 53},
    [IVYC_FLOAT16] = {"float16", 2, KIND_FLOAT, 5, IVYC_FLOAT32, -2048, 2048},
    [IVYC_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT, 5, IVYC_FLOAT32, -256, 256},
    [IVYC_INT8] = {"int8", 1, KIND_INTEGER, 0, IVYC_INT64, INT8_MIN, INT8_MAX},
    [IVYC_INT16] = {"int16", 2, KIND_INTEGER, 0, IVYC_INT64, INT16_MIN, INT16_MAX},
    [IVYC_UINT16] = {"uint16", 2, KIND_INTEGER, 0, IVYC_INT64, 0, UINT16_MAX},
    [IVYC_UINT32] = {"uint32", 4, KIND_INTEGER, 0, IVYC_INT64, 0, UINT32_MAX},
    [IVYC_UINT64] = {"uint64", 8, KIND_INTEGER, 0, IVYC_INT64, 0, INT64_MAX},
};

static inline bool is_dtype(ivyc_dtype dtype) {
    return (unsigned)dtype < DTYPE_LIMIT && dtype_facts[dtype].name;
}

/* The rest take a valid type. */
static inline bool is_float(ivyc_dtype dtype) { return dtype_facts[dtype].kind == KIND_FLOAT; }

static inline int dtype_bytes(ivyc_dtype dtype) { return dtype_facts[dtype].size; }

/* Whether it is one of the two 16-bit floats. */
static inline bool is_half(ivyc_dtype dtype) { return is_float(dtype) && dtype_bytes(dtype) == 2; }

/* Whether functions do arithmetic on the type. The others are only stored, moved and cast. */
static inline bool has_arithmetic(ivyc_dtype dtype) { return dtype_facts[dtype].promotion > 0; }

/* Whether that arithmetic is done in the type itself. A 16-bit float's is done in float32. */
static inline bool computes(ivyc_dtype dtype) { return has_arithmetic(dtype) && !is_half(dtype); }

static inline bool is_signed(ivyc_dtype dtype) { return dtype_facts[dtype].least < 0; }

/* The bits that a float stores after its point, or 0 for another kind of type. */
static inline int fraction_bits(ivyc_dtype dtype) {
    return is_float(dtype) ? __builtin_ctzll((uint64_t)dtype_facts[dtype].most) - 1 : 0;
}

static inline bool computes_in_float(ivyc_dtype dtype) {
    return is_float(dtype) && computes(dtype);
}

/* The smallest type that holds both, as in PyTorch. Each has arithmetic or is 0, or they are the
 * same. */
static inline ivyc_dtype wider_dtype(ivyc_dtype a, ivyc_dtype b) {
    if (a != b && is_half(a) && is_half(b)) return IVYC_FLOAT32;
    return !b || dtype_facts[a].promotion > dtype_facts[b].promotion ? a : b;
}

#endif
