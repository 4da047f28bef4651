/* The types and macros that every module uses. */
#ifndef IVYC_TYPES_H
#define IVYC_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define IVYC_API __attribute__((visibility("default")))
#define IVYC_MUST_USE __attribute__((warn_unused_result))
#define IVYC_PRINTF(text, arguments) __attribute__((format(printf, text, arguments)))
#else
#define IVYC_API
#define IVYC_MUST_USE
#define IVYC_PRINTF(text, arguments)
#endif

/* The options macros list the defaults and then the caller's settings, which override them. The
 * warning about that cannot be turned off inside an expression. */
#if defined(__GNUC__) && !defined(__cplusplus)
#pragma GCC diagnostic ignored "-Woverride-init"
#endif

#ifdef __cplusplus
#define IVYC_BEGIN extern "C" {
#define IVYC_END }
#else
#define IVYC_BEGIN
#define IVYC_END
#endif

/* A handle to an array of numbers that never changes, unless it is a variable. */
typedef struct ivyc_tensor ivyc_tensor;

/* A shape, or a list of axes or lengths. Functions copy what they need of it. */
typedef struct {
    const int64_t *values;
    int count;
} ivyc_ints;

#ifdef __cplusplus
extern "C++" {
#include <array>
#include <set>
/* C++ has no literal that lasts for its block, so a thread keeps each distinct list until it ends.
 */
template <typename... Values> ivyc_ints ivyc_ints_of(Values... values) {
    static thread_local std::set<std::array<int64_t, sizeof...(Values)>> lists;
    const std::array<int64_t, sizeof...(Values)> list = {{static_cast<int64_t>(values)...}};
    return ivyc_ints{lists.insert(list).first->data(), static_cast<int>(list.size())};
}
}
#define IVYC_INTS(...) ivyc_ints_of(__VA_ARGS__)
#define IVYC_RANK0 (ivyc_ints{nullptr, 0})
#define IVYC_ALL_AXES (ivyc_ints{nullptr, -1})
#else
#define IVYC_INTS(...)                                                                             \
    ((ivyc_ints){(const int64_t[]){__VA_ARGS__},                                                   \
                 (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))})
#define IVYC_RANK0 ((ivyc_ints){NULL, 0})
#define IVYC_ALL_AXES ((ivyc_ints){NULL, -1})
#endif

/* The first six compute. The others can be stored, viewed and cast. A bool is one byte. */
typedef enum {
    IVYC_BOOL = 1,
    IVYC_UINT8 = 2,
    IVYC_INT32 = 3,
    IVYC_INT64 = 4,
    IVYC_FLOAT32 = 5,
    IVYC_FLOAT64 = 6,
    IVYC_FLOAT16 = 7,
    IVYC_BFLOAT16 = 8,
    IVYC_INT8 = 9,
    IVYC_INT16 = 10,
    IVYC_UINT16 = 11,
    IVYC_UINT32 = 12,
    IVYC_UINT64 = 13
} ivyc_dtype;

typedef enum {
    IVYC_OK = 0,
    IVYC_ERROR_SHAPE = 1,      /* shapes or axes that do not fit, or a size that overflows */
    IVYC_ERROR_DTYPE = 2,      /* a type that the function does not take */
    IVYC_ERROR_ARGUMENT = 3,   /* any other bad argument, or a call that is not allowed here */
    IVYC_ERROR_INDEX = 4,      /* an index out of range */
    IVYC_ERROR_NUMERICAL = 5,  /* a singular matrix, or an iteration that did not converge */
    IVYC_ERROR_MEMORY = 6,     /* out of host or device memory */
    IVYC_ERROR_BACKEND = 7,    /* a backend that cannot load or has failed, or two backends mixed */
    IVYC_ERROR_IO = 8,         /* a file that cannot be read or written, or is malformed */
    IVYC_ERROR_UNSUPPORTED = 9 /* valid work that this backend does not do */
} ivyc_status;

/* How updates to one cell combine in a scatter. With IVYC_REPLACE the last one wins. */
typedef enum { IVYC_SUM = 0, IVYC_MIN = 1, IVYC_MAX = 2, IVYC_REPLACE = 3 } ivyc_combine;

#endif
