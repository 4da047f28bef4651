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

/* Private to the options macros. They list the defaults and then the caller's settings, which
 * override them. The warning about that is turned off for the one expression, and gcc takes a
 * pragma inside an expression only among the members of a struct. */

#ifdef __GNUC__
#define IVYC_ALLOW_OVERRIDES                                                                       \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Woverride-init\"")
#define IVYC_END_OVERRIDES _Pragma("GCC diagnostic pop")
#else
#define IVYC_ALLOW_OVERRIDES
#define IVYC_END_OVERRIDES
#endif
#define IVYC_ONE_AFTER(pragmas) sizeof(struct { pragmas char one; })
#define IVYC_OPTIONS(type, ...)                                                                    \
    (&(type[IVYC_ONE_AFTER(IVYC_ALLOW_OVERRIDES)]){                                                \
        {.size = sizeof(type), __VA_ARGS__}}[IVYC_ONE_AFTER(IVYC_END_OVERRIDES) - 1])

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

#ifndef __cplusplus

/* A list of one or more integers, such as IVYC_INTS(2, n). In C it lasts until its block ends. In
 * C++ each distinct list is kept until the program ends, so for values that keep changing, point an
 * ivyc_ints at an array of your own. */
#define IVYC_INTS(...)                                                                             \
    ((ivyc_ints){(const int64_t[]){__VA_ARGS__},                                                   \
                 (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))})

/* The empty list, and so the shape of a single number. */
#define IVYC_RANK0 ((ivyc_ints){NULL, 0})

/* Stands for every axis, where a function takes a list of them. */
#define IVYC_ALL_AXES ((ivyc_ints){NULL, -1})

/* Expands to two arguments: an array of tensors, which may be const, and its length. It works with
 * any function that takes such a pair, as in ivyc_concatenate(IVYC_TENSORS(a, b), 0). */
#define IVYC_TENSORS(...)                                                                          \
    (ivyc_tensor *const *)(const void *)(const ivyc_tensor *const[]){__VA_ARGS__},                 \
        (int)(sizeof((const ivyc_tensor *const[]){__VA_ARGS__}) / sizeof(ivyc_tensor *))

#else

extern "C++" {
#include <array>
#include <mutex>
#include <set>

/* These templates are private to the macros. C++ has no literal that lasts for its block, so each
 * distinct list is kept, and never destroyed: a static object's destructor may use one. */
template <size_t count> ivyc_ints ivyc_kept_ints(const std::array<int64_t, count> &list) {
    static struct Lists {
        std::mutex lock;
        std::set<std::array<int64_t, count>> all;
    } *const lists = new Lists;
    const std::lock_guard<std::mutex> guard(lists->lock);
    return ivyc_ints{lists->all.insert(list).first->data(), static_cast<int>(count)};
}

template <typename... Values> ivyc_ints ivyc_ints_of(Values... values) {
    return ivyc_kept_ints<sizeof...(Values)>({{static_cast<int64_t>(values)...}});
}

template <typename... Tensors>
std::array<ivyc_tensor *, sizeof...(Tensors)> ivyc_tensors_of(Tensors... tensors) {
    return {{const_cast<ivyc_tensor *>(static_cast<const ivyc_tensor *>(tensors))...}};
}

/* These count arguments by type. sizeof cannot, since they may hold lambdas. */
template <typename... Tensors> char (*ivyc_tally_of(Tensors...))[sizeof...(Tensors)] {
    return nullptr;
}
template <size_t count> int ivyc_count_of(char (*)[count]) { return count; }
}
#define IVYC_INTS(...) ivyc_ints_of(__VA_ARGS__)
#define IVYC_RANK0 (ivyc_ints{nullptr, 0})
#define IVYC_ALL_AXES (ivyc_ints{nullptr, -1})
#define IVYC_TENSORS(...)                                                                          \
    ivyc_tensors_of(__VA_ARGS__).data(), ivyc_count_of(true ? nullptr : ivyc_tally_of(__VA_ARGS__))

#endif

/* Element types. The first eight have arithmetic. The others can only be stored, viewed and cast. A
 * bool is one byte. A function of 16-bit floats works in float32, and rounds its result. */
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

/* What a call reports. A later release may add statuses, and element types too. */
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
