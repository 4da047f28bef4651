#include "core/runtime/dtype.h"

#include "core/runtime/error.h"

bool check_dtype(ivyc_dtype dtype) {
    return is_dtype(dtype) || FAIL_FALSE(IVYC_ERROR_DTYPE, "%d is not an element type", (int)dtype);
}

bool check_arithmetic(ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return false;
    if (has_arithmetic(dtype)) return true;
    const struct dtype_facts *facts = &dtype_facts[dtype];
    const char *advice = facts->size < 4 ? "float32, or to int32 for integer arithmetic"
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
