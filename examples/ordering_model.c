#include "examples/ordering_model.h"

static ivyc_status add(struct series *series) {
    return ivyc_assign(series->x, ivyc_add(series->x, series->y));
}

static ivyc_status halve(struct series *series) {
    return ivyc_assign(series->y, ivyc_div(series->y, ivyc_scalar(2)));
}

static ivyc_status add_then_halve(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *series) {
    (void)inputs, (void)outputs;
    ivyc_status status = add(series);
    return status == IVYC_OK ? halve(series) : status;
}

static ivyc_status halve_then_add(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *series) {
    (void)inputs, (void)outputs;
    ivyc_status status = halve(series);
    return status == IVYC_OK ? add(series) : status;
}

ivyc_status series_init(struct series *series, ivyc_ints shape, enum series_order order,
                        bool compiled) {
    ivyc_tensor *zeros = ivyc_zeros(shape, IVYC_FLOAT32);
    ivyc_fn step = order == ADD_THEN_HALVE ? add_then_halve : halve_then_add;
    *series = (struct series){ivyc_variable(zeros), ivyc_variable(zeros),
                              ivyc_compile_fn(step, series, 0, 0)};
    ivyc_free(zeros);
    ivyc_compiled_set_eager(series->step, !compiled);
    return series->x && series->y && series->step ? IVYC_OK : ivyc_last_status();
}

ivyc_status series_sum(struct series *series, int64_t steps) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = ivyc_assign(series->x, ivyc_scalar(0));
    if (status == IVYC_OK) status = ivyc_assign(series->y, ivyc_scalar(1));
    for (int64_t i = 0; i < steps && status == IVYC_OK; i++)
        status = ivyc_call(series->step, NULL, NULL);
    ivyc_scope_end(scope);
    return status;
}

void series_free(struct series *series) {
    ivyc_compiled_free(series->step);
    ivyc_free(series->x);
    ivyc_free(series->y);
}
