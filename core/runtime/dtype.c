#include "core/runtime/dtype.h"

#include "core/runtime/error.h"

const struct dtype_facts dtype_facts[IVYC_UINT64 + 1] = {
    [IVYC_BOOL] = {"bool", 1, KIND_BOOL, 0, 1},
    [IVYC_UINT8] = {"uint8", 1, KIND_INTEGER, 0, UINT8_MAX},
    [IVYC_INT32] = {"int32", 4, KIND_INTEGER, INT32_MIN, INT32_MAX},
    [IVYC_INT64] = {"int64", 8, KIND_INTEGER, INT64_MIN, INT64_MAX},
    [IVYC_FLOAT32] = {"float32", 4, KIND_FLOAT, 0, 0},
    [IVYC_FLOAT64] = {"float64", 8, KIND_FLOAT, 0, 0},
    [IVYC_FLOAT16] = {"float16", 2, KIND_FLOAT, 0, 0},
    [IVYC_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT, 0, 0},
    [IVYC_INT8] = {"int8", 1, KIND_INTEGER, INT8_MIN, INT8_MAX},
    [IVYC_INT16] = {"int16", 2, KIND_INTEGER, INT16_MIN, INT16_MAX},
    [IVYC_UINT16] = {"uint16", 2, KIND_INTEGER, 0, UINT16_MAX},
    [IVYC_UINT32] = {"uint32", 4, KIND_INTEGER, 0, UINT32_MAX},
    [IVYC_UINT64] = {"uint64", 8, KIND_INTEGER, 0, INT64_MAX},
};

static bool is_dtype(ivyc_dtype dtype) { return dtype >= IVYC_BOOL && dtype <= IVYC_UINT64; }

bool check_dtype(ivyc_dtype dtype) {
    return is_dtype(dtype) || FAIL_FALSE(IVYC_ERROR_DTYPE, "%d is not an element type", (int)dtype);
}

bool check_computes(ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return false;
    if (dtype <= IVYC_FLOAT64) return true;
    const struct dtype_facts *facts = &dtype_facts[dtype];
    const char *advice = is_float(dtype)   ? "float32"
                         : facts->size < 4 ? "float32, or to int32 for integer arithmetic"
                                           : "float64, or to int64 for integer arithmetic";
    return FAIL_FALSE(IVYC_ERROR_DTYPE, "%s is for storage only; cast it to %s", facts->name,
                      advice);
}

const char *ivyc_dtype_name(ivyc_dtype dtype) {
    return is_dtype(dtype) ? dtype_facts[dtype].name : NULL;
}

size_t ivyc_dtype_size(ivyc_dtype dtype) {
    return is_dtype(dtype) ? (size_t)dtype_facts[dtype].size : 0;
}
