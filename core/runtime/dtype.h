/* Facts about element types. */
#ifndef CORE_DTYPE_H
#define CORE_DTYPE_H

#include <ivyc/ivyc.h>

/* In promotion order: a higher kind always wins. */
enum kind { KIND_BOOL, KIND_INTEGER, KIND_FLOAT };

struct dtype_facts {
    const char *name;
    int size;
    enum kind kind;
    int64_t least, most; /* of an integer type, as far as int64 reaches */
};
extern const struct dtype_facts dtype_facts[IVYC_UINT64 + 1];

static inline bool is_float(ivyc_dtype dtype) { return dtype_facts[dtype].kind == KIND_FLOAT; }

/* Each records an error and gives false unless the value is a type, or one that computes. */
bool check_dtype(ivyc_dtype dtype);
bool check_computes(ivyc_dtype dtype);

/* The smallest type that holds both, as in PyTorch. Both compute, or they are the same. */
static inline ivyc_dtype wider_dtype(ivyc_dtype a, ivyc_dtype b) { return a > b ? a : b; }

#endif
