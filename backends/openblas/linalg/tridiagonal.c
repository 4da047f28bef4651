#include "backends/openblas/linalg/linalg.h"

enum { OPERANDS = 4 };

SLOT(openblas_solve_tridiagonal) {
    const ivyc_view *x = out[0];
    int last = x->rank - 1;
    int64_t n = x->shape[last];
    struct walk rows;
    walk_over(&rows, in, OPERANDS, FIRST_AXES(last));
    struct walk_axis systems = walk_take_row(&rows);
    void *scratch = host->allocate((size_t)(n * smaller(systems.length, MOST_SYSTEMS)) * 2 *
                                   (size_t)x->item_size);
    if (!scratch) return IVYC_ERROR_MEMORY;
    int64_t done = 0;
    do {
        for (int64_t first = 0; first < systems.length; first += MOST_SYSTEMS) {
            int64_t lanes = smaller(systems.length - first, MOST_SYSTEMS);
            struct diagonals diagonals = {.dtype = x->dtype};
            for (int i = 0; i < OPERANDS; i++)
                diagonals.operands[i] =
                    (struct lane_operand){element_at(in[i], rows.at[i] + first * systems.steps[i]),
                                          in[i]->strides[last], systems.steps[i]};
            loops.tridiagonal(&diagonals, n, lanes, scratch, element_at(x, x->offset + done * n));
            done += lanes;
        }
    } while (walk_next(&rows));
    host->release(scratch);
    return IVYC_OK;
}
