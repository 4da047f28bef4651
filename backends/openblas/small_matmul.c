/* Products whose second factor stays in the first cache. */
#include "backends/openblas/reader.h"

#include <string.h>

enum { MOST_FACTOR_BYTES = 16 << 10, FEWEST_COLUMNS = 4, MOST_PRODUCTS = 1 << 18 };

static int64_t padded_length(int64_t n, int item_size) {
    int64_t lanes = loops.elementwise->vector_bytes / item_size;
    return (n + lanes - 1) / lanes * lanes;
}

bool is_small_product(int64_t m, int64_t n, int64_t k, int item_size) {
    return m > 1 && n >= FEWEST_COLUMNS &&
           padded_length(n, item_size) <= MOST_FACTOR_BYTES / item_size / k &&
           m * n * k <= MOST_PRODUCTS;
}

static int64_t last_element(const ivyc_view *view) {
    int64_t last = view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] > 0) last += (view->shape[axis] - 1) * view->strides[axis];
    return last;
}

/* The loop reads whole vectors of b's rows. So b is packed unless its rows are adjacent elements,
 * and what follows them is still part of the operand. */
void multiply_small(const ivyc_view *a, const ivyc_view *b, const ivyc_view *c, int64_t first,
                    int64_t end) {
    int rows = c->rank - 2, columns = c->rank - 1, size = c->item_size;
    struct small_product p = {.m = c->shape[rows],
                              .n = c->shape[columns],
                              .k = a->shape[columns],
                              .a_row_step = a->strides[rows],
                              .a_column_step = a->strides[columns]};
    int64_t width = padded_length(p.n, size), row_step = b->strides[rows],
            latest_start = last_element(b) - (p.k - 1) * row_step - (width - 1), packed_from = -1;
    _Alignas(WIDEST_VECTOR) char packed[MOST_FACTOR_BYTES];
    struct walk matrices;
    walk_over(&matrices, VIEWS(a, b, c), FIRST_AXES(rows));
    walk_skip(&matrices, first);
    for (; first < end; first++, walk_next(&matrices)) {
        int64_t start = matrices.at[1];
        bool is_in_place = b->strides[columns] == 1 && row_step >= 0 && start <= latest_start;
        if (!is_in_place && packed_from < 0) memset(packed, 0, (size_t)(p.k * width * size));
        for (int64_t i = 0; i < p.k && !is_in_place && start != packed_from; i++)
            copy_run(size, packed + i * width * size, 1, element_at(b, start + i * row_step),
                     b->strides[columns], p.n);
        if (!is_in_place) packed_from = start;
        p.a = element_at(a, matrices.at[0]);
        p.b = is_in_place ? element_at(b, start) : packed;
        p.b_row_step = is_in_place ? row_step : width;
        p.c = element_at(c, matrices.at[2]);
        p.c_room = (end - first) * p.m * p.n;
        loops.small_product(c->dtype, &p);
    }
}
