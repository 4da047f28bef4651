/* Products, solves and Cholesky factors of small matrices, as scalars. */
#include "core/compiler/costs.h"
#include "core/compiler/formulas/tables.h"

#include <string.h>

enum { LARGEST_FACTORED = 12, MOST_PRODUCTS = 4096 };

/* One matrix from each operand, and one of the result. a has `rows` and `depth`, and the result
 * `rows` and `columns`. */
struct problem {
    struct tabulator *tabulator;
    ivyc_dtype dtype;
    int rows, depth, columns;
    const int *a, *b;
    int *result, *work;
};

static int less_product(struct algebra *algebra, int x, int a, int b) {
    return binary(algebra, IVYC_OP_SUB, x, binary(algebra, IVYC_OP_MUL, a, b));
}

/* Whether b is the transpose of a, so that the result's two triangles are the same scalars. */
static bool is_symmetric(const struct problem *p) {
    bool is_same = p->rows == p->columns;
    for (int entry = 0; entry < p->rows * p->depth && is_same; entry++)
        is_same = p->a[entry] == p->b[entry % p->depth * p->columns + entry / p->depth];
    return is_same;
}

static int count_products(const struct problem *p) {
    const struct algebra *algebra = &p->tabulator->algebra;
    int count = 0;
    bool halves = is_symmetric(p);
    for (int k = 0; k < p->depth; k++) {
        int of_a = 0, of_b = 0;
        for (int i = 0; i < p->rows; i++) of_a += !vanishes(algebra, p->a[i * p->depth + k]);
        for (int j = 0; j < p->columns; j++) of_b += !vanishes(algebra, p->b[k * p->columns + j]);
        count += halves ? of_a * (of_a + 1) / 2 : of_a * of_b;
    }
    return count;
}

/* The sum runs in order, so that each term can be one fused multiply-add. */
static void multiply(const struct problem *p) {
    struct algebra *algebra = &p->tabulator->algebra;
    for (int entry = 0; entry < p->rows * p->columns; entry++) {
        int i = entry / p->columns, j = entry % p->columns;
        for (int k = 0; k < p->depth; k++) {
            int product =
                binary(algebra, IVYC_OP_MUL, p->a[i * p->depth + k], p->b[k * p->columns + j]);
            p->result[entry] =
                k == 0 ? product : binary(algebra, IVYC_OP_ADD, p->result[entry], product);
        }
    }
}

static int either(struct algebra *algebra, int found, int more) {
    return found < 0 ? more : binary(algebra, IVYC_OP_LOGICAL_OR, found, more);
}

/* Leaves the row with the largest entry of column k on top. There is no branch, so all the points
 * of a batch can do it at once. */
static void pivot(struct algebra *algebra, int *top, int *other, int k, int width) {
    if (has_failed(algebra) || other[k] == literal(algebra, algebra->list[other[k]].dtype, 0))
        return;
    int is_larger = binary(algebra, IVYC_OP_GREATER, unary(algebra, IVYC_OP_ABS, other[k]),
                           unary(algebra, IVYC_OP_ABS, top[k]));
    for (int j = k; j < width; j++) {
        int upper = operation(algebra, IVYC_OP_WHERE, is_larger, other[j], top[j]);
        other[j] = operation(algebra, IVYC_OP_WHERE, is_larger, top[j], other[j]);
        top[j] = upper;
    }
}

/* Row i of [a b]. */
static int *work_row(const struct problem *p, int i) {
    return p->work + (ptrdiff_t)i * (p->rows + p->columns);
}

/* Gaussian elimination. Gives whether a is singular. */
static int solve(const struct problem *p) {
    struct algebra *algebra = &p->tabulator->algebra;
    int n = p->rows, width = n + p->columns, singular = -1;
    for (int i = 0; i < n; i++) {
        memcpy(work_row(p, i), p->a + (ptrdiff_t)i * n, (size_t)n * sizeof(int));
        memcpy(work_row(p, i) + n, p->b + (ptrdiff_t)i * p->columns,
               (size_t)p->columns * sizeof(int));
    }
    for (int k = 0; k < n; k++) {
        int *top = work_row(p, k);
        for (int i = k + 1; i < n; i++) pivot(algebra, top, work_row(p, i), k, width);
        singular = either(algebra, singular,
                          binary(algebra, IVYC_OP_EQUAL, top[k], literal(algebra, p->dtype, 0)));
        for (int i = k + 1; i < n; i++) {
            int *row = work_row(p, i), factor = true_division(algebra, row[k], top[k]);
            for (int j = k + 1; j < width; j++)
                row[j] = less_product(algebra, row[j], factor, top[j]);
        }
    }
    for (int entry = n * p->columns - 1; entry >= 0; entry--) {
        int i = entry / p->columns, j = entry % p->columns, *row = work_row(p, i),
            rest = row[n + j];
        for (int k = n - 1; k > i; k--)
            rest = less_product(algebra, rest, row[k], p->result[k * p->columns + j]);
        p->result[entry] = true_division(algebra, rest, row[i]);
    }
    /* A matrix that has a NaN is no error. */
    for (int entry = 0; entry < n * n; entry++)
        p->work[entry] = unary(algebra, IVYC_OP_ABS, p->a[entry]);
    int has_nan =
        unary(algebra, IVYC_OP_ISNAN, folded(algebra, IVYC_OP_ADD, p->work, (int64_t)n * n));
    return binary(algebra, IVYC_OP_LOGICAL_AND, singular,
                  unary(algebra, IVYC_OP_LOGICAL_NOT, has_nan));
}

/* Gives whether a is not positive definite. */
static int factor(const struct problem *p) {
    struct algebra *algebra = &p->tabulator->algebra;
    int n = p->rows, *l = p->result, zero = literal(algebra, p->dtype, 0), refused = -1;
    for (int entry = 0; entry < n * n; entry++) {
        int i = entry / n, j = entry % n, rest = p->a[entry];
        for (int k = 0; k < j && j <= i; k++)
            rest = less_product(algebra, rest, l[i * n + k], l[j * n + k]);
        l[entry] = j > i    ? zero
                   : j == i ? unary(algebra, IVYC_OP_SQRT, rest)
                            : true_division(algebra, rest, l[j * n + j]);
        if (j != i) continue;
        int is_good =
            binary(algebra, IVYC_OP_LOGICAL_AND, binary(algebra, IVYC_OP_GREATER, rest, zero),
                   unary(algebra, IVYC_OP_ISFINITE, rest));
        refused = either(algebra, refused, unary(algebra, IVYC_OP_LOGICAL_NOT, is_good));
    }
    return refused;
}

static void add_check(struct tabulator *tabulator, struct check check) {
    if (GROW(tabulator->checks, tabulator->num_checks, tabulator->check_capacity))
        tabulator->checks[tabulator->num_checks++] = check;
    else
        tabulator->algebra.out_of_memory = true;
}

/* The batch may be along an axis before the matrices, along a's rows in a product, or along b's
 * columns. Gives the operand whose axis the result has, or NULL. */
static const struct point_shape *leader_of(const struct point_shape *a, const struct point_shape *b,
                                           enum fusion fusion) {
    int rank = a->dims.count;
    if (a->axis == b->axis) return a->axis < rank - 2 && a->repeats == b->repeats ? a : NULL;
    if (a->axis == rank - 2 && b->axis < 0 && fusion == FUSE_PRODUCT) return a;
    return a->axis < 0 && b->axis == rank - 1 ? b : NULL;
}

static struct problem problem_at(struct problem p, int number) {
    p.a += (ptrdiff_t)number * p.rows * p.depth;
    p.b += (ptrdiff_t)number * p.depth * p.columns;
    p.result += (ptrdiff_t)number * p.rows * p.columns;
    return p;
}

/* Without a batch to fill the vectors, a product that is not sparse is soon faster in tiles.
 * Keeping it among the scalars is still worth something, since the work around it is then one
 * kernel. */
static bool is_small_product(const struct problem *p, int count, const struct table *result) {
    int64_t products = 0;
    for (int number = 0; number < count; number++) {
        struct problem one = problem_at(*p, number);
        products += count_products(&one);
    }
    return products <= MOST_PRODUCTS &&
           (result->inner ||
            (double)products <=
                1.5 * count * product_cost(p->rows, p->depth, p->columns, p->dtype));
}

struct table table_of_matrices(struct tabulator *tabulator, const struct node *node,
                               const struct table *inputs) {
    enum fusion fusion = node->op.primitive->fusion;
    ivyc_tensor *const *values = tabulator->graph->values;
    int last = node->num_inputs - 1, rank = rank_of(values[node->first_output]);
    struct point_shape a, b, shape;
    struct table table;
    find_point_shape(tabulator, values[node->inputs[0]], inputs[0].inner, &a);
    find_point_shape(tabulator, values[node->inputs[last]], inputs[last].inner, &b);
    const struct point_shape *leader = leader_of(&a, &b, fusion);
    if (!leader || dtype_of(values[node->inputs[0]]) == IVYC_BOOL ||
        !new_table(tabulator, values[node->first_output], leader->axis, leader->repeats, &table,
                   &shape))
        return (struct table){0};

    struct problem p = {tabulator,
                        dtype_of(values[node->first_output]),
                        (int)a.dims.values[rank - 2],
                        (int)a.dims.values[rank - 1],
                        (int)b.dims.values[rank - 1],
                        inputs[0].scalars,
                        inputs[last].scalars,
                        table.scalars,
                        new_scalars(tabulator, inputs[0].count + table.count)};
    int count = table.count / (p.rows * p.columns);
    if (!p.work ||
        (fusion == FUSE_PRODUCT ? !is_small_product(&p, count, &table) : p.rows > LARGEST_FACTORED))
        return (struct table){0};
    for (int number = 0; number < count; number++) {
        struct problem one = problem_at(p, number);
        if (fusion == FUSE_PRODUCT)
            multiply(&one);
        else
            add_check(tabulator, (struct check){fusion == FUSE_SOLVE ? solve(&one) : factor(&one),
                                                fusion == FUSE_CHOLESKY, values[node->inputs[0]],
                                                number, inputs[0].inner / (p.rows * p.rows),
                                                (int)(node - tabulator->graph->nodes)});
    }
    return table;
}
