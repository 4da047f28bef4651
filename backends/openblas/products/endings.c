#include "backends/openblas/products/endings.h"

static bool read_addend(const ivyc_view *view, struct addend *addend, void **scratch) {
    int last = view->rank - 1;
    addend->is_bias = view->strides[last] == 1 || view->shape[last] == 1;
    for (int axis = 0; axis < last; axis++)
        addend->is_bias &= view->strides[axis] == 0 || view->shape[axis] == 1;
    return (addend->data = addend->is_bias ? ivyc_view_data(view) : dense_data(view, scratch));
}

bool read_layer_end(struct layer_end *end, const ivyc_view *const *in, int operands,
                    const ivyc_settings *settings) {
    int op = settings->op & ~IVYC_FAST_MATH;
    *end = (struct layer_end){.ending = {.num_addends = (int)settings->inputs - operands,
                                         .rectifies = op == IVYC_OP_RELU}};
    if (op != IVYC_NO_ACTIVATION && op != IVYC_OP_RELU)
        end->ending.activation = loop_for((ivyc_operation)op, IVYC_FLOAT32);
    for (int i = 0; i < end->ending.num_addends; i++)
        if (!read_addend(in[operands + i], &end->ending.addends[i], &end->scratch[i])) return false;
    return true;
}

void release_layer_end(struct layer_end *end) {
    host->release(end->scratch[0]);
    host->release(end->scratch[1]);
}

void end_dense_rows(const struct ending *ending, float *y, int64_t row_step, int64_t first,
                    int64_t end_row, int64_t column, int64_t end) {
    enum { ROWS_AT_ONCE = 16 };
    if (ending->num_addends == 0 && !ending->rectifies && !ending->activation) return;
    int64_t rows[ROWS_AT_ONCE];
    for (int i = 0; i < ROWS_AT_ONCE; i++) rows[i] = i * row_step;
    for (; first < end_row; first += ROWS_AT_ONCE)
        loops.end_rows(ending,
                       &(struct result_rows){y, rows, smaller(ROWS_AT_ONCE, end_row - first),
                                             first * row_step + column, column, end - column});
}

struct whole_layer {
    const struct ending *ending;
    float *y;
    int64_t columns;
};

static ivyc_status end_stretch(void *user, int64_t first, int64_t end) {
    const struct whole_layer *layer = user;
    end_dense_rows(layer->ending, layer->y, layer->columns, first, end, 0, layer->columns);
    return IVYC_OK;
}

void end_whole_layer(const struct ending *ending, const ivyc_view *y) {
    struct whole_layer layer = {ending, ivyc_view_data(y), y->shape[y->rank - 1]};
    share(y->count / layer.columns, (ending->activation ? 1 : 0.2) * (double)layer.columns, 1,
          end_stretch, &layer);
}
