/* The private interface by which the core has one of our own backends compile kernels. It is not
 * installed, and both sides must come from the same release. */
#ifndef PRIVATE_KERNEL_H
#define PRIVATE_KERNEL_H

#include "include/private/dtypes.h"

#include <ivyc/backend.h>

/* The name under which ivyc_backend.extension gives a struct kernel_compiler. */
#define KERNEL_EXTENSION "kernels 1 of libivyc " PACKAGE_VERSION

enum {
    KERNEL_RANK = 16,
    KERNEL_TERMS = 1000,
    KERNEL_STORES = 24,
    KERNEL_PREFETCHES = 16,
    KERNEL_BUFFERS = KERNEL_TERMS + KERNEL_STORES,
    NO_FOLD = -1,
    REASON_BYTES = 512
};

/* At loop indices (i, j, ...), element offset + i * strides[0] + j * strides[1] + ... */
struct access {
    int buffer;
    int64_t offset;
    int64_t strides[KERNEL_RANK];
};

enum term_kind {
    TERM_LOAD,     /* the element at `access` */
    TERM_INDEX,    /* that element's number, with no buffer */
    TERM_DRAW,     /* that element of a random draw; see kernel_draw */
    TERM_LITERAL,  /* the value with these `bits` */
    TERM_CAST,     /* operand 0 in this type */
    TERM_OPERATION /* `op` of the operands */
};

/* One value at each point of a kernel. A type that does not compute is only loaded, stored and
 * cast, on a device only as device_casts says. */
struct kernel_term {
    enum term_kind kind;
    ivyc_dtype dtype;
    ivyc_operation op;
    int num_operands, operands[3]; /* earlier terms */
    struct access access;
    uint64_t bits;
};

/* Whether a device's kernel can hold this cast as a term. */
static inline bool device_casts(ivyc_dtype from, ivyc_dtype to) {
    return (computes(from) && computes(to)) || (is_half(from) && to == IVYC_FLOAT32) ||
           (from == IVYC_FLOAT32 && is_half(to));
}

static inline bool has_access(const struct kernel_term *term) {
    return term->kind == TERM_LOAD || term->kind == TERM_INDEX || term->kind == TERM_DRAW;
}

/* On the host, a kernel calls this for a TERM_DRAW. The term's operands load the first elements of
 * the last three arguments, and its `bits` are `pairs`. With no `moments` it gives elements of the
 * uniform or the integers slot. With them, it gives those of box_muller on `pairs` such pairs. */
enum { MOST_DRAWN = 1024 };
typedef void kernel_draw(int dtype, int64_t first, int64_t count, void *out, int64_t pairs,
                         const void *state, const void *range, const void *moments);

struct kernel_store {
    int term;
    int fold; /* NO_FOLD, or the operation that folds the reduced axes as the reduce slot does */
    ivyc_dtype dtype;
    struct access access;
    bool rough; /* a float64 sum that will be rounded to float32, and so needs no compensation */
};

/* A load or store of a nest, whose memory is probably not in the cache. */
struct kernel_prefetch {
    struct access access;
    int item_size;
};

enum kernel_kind {
    KERNEL_NEST,
    /* One loop over a batch, with any number of terms and stores, and no fold. No buffer is both
     * loaded and stored. After its buffers it takes a struct kernel_control, which may be NULL if
     * it has no checks. */
    KERNEL_FORMULA,
    /* A formula that runs for several steps. Its buffers are its inputs and then its outputs. The
     * first of each are carried: what a step stores there is what the next loads, and only the last
     * step's reaches memory. The others move by their strides after each step. */
    KERNEL_LOOP,
    /* A matrix product, whose last three loops are over rows, columns and the sum. Its two terms
     * load the factors, and its one store is dense. It may use FMA. */
    KERNEL_PRODUCT
};

/* In elements. A loop's loads whose points are not adjacent take the distance between them from
 * here. */
struct kernel_strides {
    int64_t step, point;
};

/* A matrix that a formula refuses if a bool term is true. Its place in a row-major `batch` is
 * first + point * step. */
struct kernel_check {
    int term;
    bool is_cholesky;
    int64_t first, step;
    ivyc_ints batch;
};

struct kernel_control {
    /* Starts as -1. On the host, if a check is true, it becomes point * num_checks + check, and the
     * kernel ends. On a device that is a late error. */
    int64_t fault;
    int64_t steps; /* of a loop; if it stops sooner, it sets this to those that it took */
    int64_t stops; /* if not 0, a loop of one point ends when its first carried value is false */
    const struct kernel_strides *strides; /* by buffer */
};

/* A nest of loops that computes its terms at each point and stores some. No two points store to one
 * element, except by a fold. No buffer is both loaded and stored, unless `in_place`: then no point
 * loads what another point stores. */
struct kernel {
    int rank; /* at least 1 */
    int64_t shape[KERNEL_RANK];
    unsigned reduced;   /* axes, as bits */
    int64_t least_rows; /* the shortest stretch of axis 0 that it will be asked to run */
    bool in_place;
    int num_buffers, num_terms, num_stores;
    const struct kernel_term *terms;
    const struct kernel_store *stores;
    const struct kernel_prefetch *prefetches;
    int num_prefetches;

    enum kernel_kind kind;
    bool is_fast;                      /* it may use FMA */
    const struct kernel_check *checks; /* of a formula or a loop */
    int num_checks;
    int num_inputs, num_carried; /* of a loop */
};

/* Runs a kernel from index `first` of axis 0 up to `end`. A reduced axis 0 is run whole. */
typedef void kernel_function(char *const *buffers, int64_t first, int64_t end);

/* Kernels that were compiled together. */
struct kernel_library {
    char *source;                /* or NULL */
    kernel_function **functions; /* on the host */
    void *handle;
};

/* A device's buffer, from a byte onward. */
struct kernel_place {
    void *buffer;
    int64_t offset;
};

/* One call of a compiled function on a device. `work` enqueues it all, through `launch` and the
 * slots, and touches only these places, of which it writes the last `num_written`. */
struct kernel_pass {
    const struct kernel_place *places;
    int num_places, num_written;
    ivyc_status (*work)(void *user);
    void *user;
    bool watched; /* so `work` must be called */
};

/* Each `context` is the backend's. */
struct kernel_compiler {
    /* Fills a zeroed library, which must be released even on failure. Failing is no error: it
     * gives the reason, and the core replays the calls instead. */
    bool (*compile)(void *context, const struct kernel *kernels, int count,
                    struct kernel_library *library, char reason[REASON_BYTES]);
    void (*release)(struct kernel_library *library);

    /* On the host. Calls work for each part from 0 to parts - 1, on up to `threads` threads, and
     * waits. */
    void (*in_parallel)(int parts, void (*work)(void *user, int part), void *user);
    int threads;

    /* On a device. `fits` says whether it can run a formula or a loop well. `run` may repeat what
     * `work` did on the same places instead of calling it. Only a loop is launched with a control,
     * and one that `stops` waits for the device. */
    bool (*fits)(void *context, const struct kernel *kernel);
    ivyc_status (*run)(const struct kernel_library *library, const struct kernel_pass *pass);
    ivyc_status (*launch)(const struct kernel_library *library, int kernel,
                          const struct kernel_place *places, struct kernel_control *control);
    /* Between a call with true and one with false, which nest, this thread's work fails as a whole.
     * It then needs only one record for late errors, and never waits for more. */
    void (*share_faults)(bool on);
};

/* Whether an operation calls the math library, whose vector and scalar forms round differently. */
static inline bool calls_math(ivyc_operation op, ivyc_dtype dtype) {
    enum { ANY, NUMERIC, LOGICAL, TEST, SELECT, REAL, ACTIVATION };
    static const bool real[] = {
#define IVYC_OPERATION(code, NAME, name, operands, typing, ...) [code] = (typing) >= REAL,
#include <ivyc/operations.h>
    };
    if (op == IVYC_OP_DIV || op == IVYC_OP_SQRT || op == IVYC_OP_LEAKY_RELU ||
        op == IVYC_OP_HARDSWISH)
        return false;
    return real[op] || (op == IVYC_OP_POW && is_float(dtype));
}

#endif
