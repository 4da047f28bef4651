/* The kernel generator. terms.c writes what every target shares: types, operations and the
 * expression for each term. A target's own file wraps those in its loops. */
#ifndef BACKENDS_GENERATOR_H
#define BACKENDS_GENERATOR_H

#include "include/private/kernel.h"

#include <stdio.h>

/* The type in which a value is held, and the one in which it lies in memory. */
const char *value_type(ivyc_dtype dtype);
const char *memory_type(ivyc_dtype dtype);

/* The type that a fold accumulates in, and the value that it starts from. */
ivyc_dtype fold_dtype(const struct kernel_store *store, bool has_float64);
const char *fold_identity(const struct kernel_store *store);

/* Defines float_from, double_from and bits_from. Literals are written as their bits, which are
 * exact and which no locale changes. */
void write_bit_casts(FILE *out, bool has_float64);

/* Defines each operation that the kernels use. The target first defines
 * INLINE, the types i8 to u64, INFINITY, NAN, and the type-generic math functions. */
void write_operations(FILE *out, const struct kernel *kernels, int count, bool has_float64);

/* Defines the casts to and from 16-bit floats, if the kernels have any. A GPU's are only to and
 * from float32. */
void write_half_casts(FILE *out, const struct kernel *kernels, int count, bool from_any_type);
extern const char half_casts[]; /* those to and from float32 */
void write_operation(FILE *out, ivyc_operation op, ivyc_dtype dtype);

/* Whether the kernels call the math function of this name. */
bool kernels_mention(const struct kernel *kernels, int count, const char *name);

/* The name of the function for an operation on operands of this type. */
void write_operation_name(FILE *out, ivyc_operation op, ivyc_dtype dtype);

/* An access's element number, in the loop indices i0, i1, ... */
void write_index(FILE *out, const struct kernel *kernel, const struct access *access);

/* Declares term n as tn. Buffer n is bn. */
void write_term(FILE *out, const struct kernel *kernel, int number);

/* The type that a kernel loads from a buffer, or stores to it. */
ivyc_dtype buffer_dtype(const struct kernel *kernel, int buffer);

/* The loops that each term varies with, as bits. */
void find_variation(const struct kernel *kernel, unsigned *varies);

/* Each kernel's text, and the first kernel with the same, so that only that need be compiled. */
struct bodies {
    int count;
    char **texts;
    int *first_equal;
};

/* False when memory is out. The bodies must be freed either way. */
typedef bool body_writer(FILE *out, const struct kernel *kernel, const void *target);
bool write_bodies(struct bodies *bodies, const struct kernel *kernels, int count,
                  body_writer *write, const void *target);
void free_bodies(struct bodies *bodies);

/* The dialect of backends/device/kernels/common.h. */
struct device_target {
    bool has_float64;
    /* The kernel serves any shape. It takes a struct any_layout, and "loop" n is the element of
     * that layout's operand n. Else it takes a struct starts<number of buffers>. */
    bool any_layout;
    int width; /* of the packs of such a kernel */
};

/* The most elements of this size that a thread takes at a time. */
static inline int pack_width(int item_size) { return item_size <= 2 ? 8 : 16 / item_size; }

/* Sets how many points of a kernel for one shape are kept, and how many are reduced into each. A
 * point is a pack. */
void count_device_points(const struct kernel *kernel, int64_t *kept, int64_t *reduced);

/* A kernel's arguments and statements. It takes its buffers, then room for partial results if it
 * folds, and then its parameters. */
body_writer write_device_body;

/* The same for a formula or a loop. After its buffers it takes room for the steps that it took, the
 * fault records and a struct formula<number of buffers>. */
bool write_device_formula(FILE *out, const struct kernel *kernel);

/* The order in which it computes its terms, to be freed, and the most registers of 32 bits that
 * they then need at once. NULL when memory is out. */
int *order_terms(const struct kernel *kernel, int *registers);

static inline bool kernel_folds(const struct kernel *kernel) {
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD) return true;
    return false;
}

/* C for gcc or clang. */
struct c_target {
    int vector_bytes;
    bool has_fma, has_libmvec;
};

/* Source that defines `kernel_function *const kernels[]`, and `kernel_draw **const place_of_draw`,
 * whose target must be set before one runs. It is to be freed. NULL when memory is out. */
char *generate_c(const struct kernel *kernels, int count, const struct c_target *target);

#endif
