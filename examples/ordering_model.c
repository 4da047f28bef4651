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
    *series = (struct series){.x = ivyc_variable(zeros),
                              .y = ivyc_variable(zeros),
                              .step = order == ADD_THEN_HALVE ? add_then_halve : halve_then_add};
    ivyc_free(zeros);
    if (compiled) series->compiled = ivyc_compile_fn(series->step, series, 0, 0);
    return series->x && series->y && (series->compiled || !compiled) ? IVYC_OK : ivyc_last_status();
}

ivyc_status series_sum(struct series *series, int64_t steps) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = ivyc_assign(series->x, ivyc_scalar(0));
    if (status == IVYC_OK) status = ivyc_assign(series->y, ivyc_scalar(1));
    for (int64_t i = 0; i < steps && status == IVYC_OK; i++) {
        status = series->compiled ? ivyc_call(series->compiled, NULL, NULL)
                                  : series->step(NULL, NULL, series);
        ivyc_scope_clear(scope, NULL, 0);
    }
    ivyc_scope_end(scope);
    return status;
}

void series_free(struct series *series) {
    ivyc_compiled_free(series->compiled);
    ivyc_free(series->x);
    ivyc_free(series->y);
}
