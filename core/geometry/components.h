/* Functions of small vectors and matrices, written as formulas in their components. A component is
 * a tensor with one number for each item of a batch, so a formula is all elementwise work. The
 * compiler makes it one kernel, with its vector lanes across the batch. */
#ifndef CORE_GEOMETRY_COMPONENTS_H
#define CORE_GEOMETRY_COMPONENTS_H

#include "core/functions/operands.h"

typedef const ivyc_tensor *component;

enum { MOST_ITEM_OPERANDS = 3, MOST_COMPONENTS = 16 };

/* The last axes of an operand or a result. */
struct item {
    const char *name; /* for messages */
    int rank;
    int64_t shape[2];
};
extern const struct item quaternion_item, vector_item, matrix_item;

/* One call of a formula. Components are in row-major order. A result's may be scalars. */
struct components {
    component in[MOST_ITEM_OPERANDS][MOST_COMPONENTS], out[MOST_COMPONENTS];
    int64_t setting;
};

struct item_function {
    void (*formula)(struct components *c);
    const struct item *result, *operands[MOST_ITEM_OPERANDS];
};

/* Refuses an x whose last axes are not the item's. */
bool check_item(const ivyc_tensor *x, const struct item *item);

/* Checks and promotes the operands, and applies the formula to each item of their batch. */
const ivyc_tensor *apply_to_items(const struct item_function *function,
                                  const ivyc_tensor *const *operands, int64_t setting);

/* The whole body of a public function that is one formula. */
#define ITEM_CALL(function, ...)                                                                   \
    TENSOR_CALL(apply_to_items(function, TENSORS(__VA_ARGS__), 0), __VA_ARGS__)

/* The sum of a[i] b[i]. */
component dot(const component *a, const component *b, int count);

void cross(const component a[3], const component b[3], component result[3]);

void multiply_each(const component *x, component factor, int count, component *result);

/* Sets a 3 by 3 matrix to the cofactors of another, and gives the determinant. */
component find_cofactors(const component matrix[9], component cofactors[9]);

static inline component reciprocal(component x) { return ivyc_div(ivyc_scalar(1), x); }

/* x, for one of two forms between which a `where` will choose. Where the form is not chosen, it
 * gets 1 instead, so that no infinite derivative meets a cotangent of zero. */
static inline component if_chosen(component is_chosen, component x) {
    return may_be_differentiated() ? ivyc_where(is_chosen, x, ivyc_scalar(1)) : x;
}

static inline component unless_chosen(component is_chosen, component x) {
    return may_be_differentiated() ? ivyc_where(is_chosen, ivyc_scalar(1), x) : x;
}

#endif
