/* The loss of a stack of LSTM layers with diagonal weights, which predicts the next row of a
 * sequence. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

/* The inputs, for rows of b numbers. MAIN is [layers, 2, 4, b]: each layer's weights and biases,
 * for each gate. EXTRA is [3, b]: the input's weights, and the output's weights and biases. STATE
 * is [layers, 2, b]: each layer's hidden and cell values. SEQUENCE is [length, b]. */
enum { MAIN, EXTRA, STATE, SEQUENCE, NUM_INPUTS };

enum gate { FORGET, INPUT, OUTPUT, CHANGE };

static array affine(array parameters, enum gate gate, array x) {
    return add(mul(x, ivyc_slice(parameters, "0, %d", (int)gate)),
               ivyc_slice(parameters, "1, %d", (int)gate));
}

/* From the signal below and a layer's parameters and state, its own signal and next state. */
static ivyc_status layer(const array *inputs, array *outputs, void *user) {
    (void)user;
    array signal = inputs[0], parameters = inputs[1];
    array hidden = ivyc_slice(inputs[2], "0"), cell = ivyc_slice(inputs[2], "1");
    array kept = mul(cell, ivyc_sigmoid(affine(parameters, FORGET, signal)));
    array added = mul(ivyc_sigmoid(affine(parameters, INPUT, hidden)),
                      ivyc_tanh(affine(parameters, CHANGE, hidden)));
    cell = add(kept, added);
    outputs[0] = mul(ivyc_sigmoid(affine(parameters, OUTPUT, signal)), ivyc_tanh(cell));
    outputs[1] = ivyc_stack(IVYC_TENSORS(outputs[0], cell), 0);
    return status_of(outputs, 2);
}

/* From the state of all the layers and a signal, their next state and the top one's signal. */
static ivyc_status advance(const array *inputs, array *outputs, void *parameters) {
    array top_and_state[2];
    ivyc_status status =
        ivyc_scan(IVYC_FUNCTION(layer, NULL, 3, 2), IVYC_LIST(inputs[1], parameters, inputs[0]), 1,
                  top_and_state, NULL);
    if (status != IVYC_OK) return status;
    outputs[0] = top_and_state[1];
    outputs[1] = top_and_state[0];
    return IVYC_OK;
}

static ivyc_status loss(const array *inputs, array *value, void *user) {
    (void)user;
    array extra = inputs[EXTRA], state_and_tops[2];
    array signals = mul(ivyc_slice(inputs[SEQUENCE], ":-1"), ivyc_slice(extra, "0"));
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(advance, inputs[MAIN], 2, 2),
                                   IVYC_LIST(inputs[STATE], signals), 1, state_and_tops, NULL);
    if (status != IVYC_OK) return status;

    array scores = add(mul(state_and_tops[1], ivyc_slice(extra, "1")), ivyc_slice(extra, "2"));
    /* The 2 is part of the eval's definition. */
    array normaliser = ivyc_log(plus(2, ivyc_reduce_sum(ivyc_exp(scores), IVYC_INTS(1), true)));
    array losses = mul(ivyc_slice(inputs[SEQUENCE], "1:"), sub(normaliser, scores));
    value[0] = ivyc_reduce_mean(losses, IVYC_ALL_AXES, false);
    return status_of(value, 1);
}

/* The gradients by MAIN and EXTRA, as one vector. */
static ivyc_status gradient(const array *inputs, array *joined, void *user) {
    array grads[2];
    ivyc_status status = ivyc_jacobian(IVYC_FUNCTION(loss, user, NUM_INPUTS, 1), inputs,
                                       IVYC_INTS(MAIN, EXTRA), NULL, grads);
    if (status != IVYC_OK) return status;
    for (int i = 0; i < 2; i++) grads[i] = ivyc_reshape(grads[i], IVYC_INTS(-1));
    joined[0] = ivyc_concatenate(grads, 2, 0);
    return status_of(joined, 1);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    const json_t *input = request->input;
    array state = read_tensor(input, "state", IVYC_INTS(ANY_LENGTH, ANY_LENGTH));
    if (!state) return NULL;
    int64_t rows = ivyc_dim(state, 0), b = ivyc_dim(state, 1);
    array inputs[NUM_INPUTS] = {
        [MAIN] = ivyc_reshape(read_tensor(input, "main_params", IVYC_INTS(rows, 4 * b)),
                              IVYC_INTS(rows / 2, 2, 4, b)),
        [EXTRA] = read_tensor(input, "extra_params", IVYC_INTS(3, b)),
        [STATE] = ivyc_reshape(state, IVYC_INTS(rows / 2, 2, b)),
        [SEQUENCE] = read_tensor(input, "sequence", IVYC_INTS(ANY_LENGTH, b)),
    };
    return run_to_json(request, IVYC_FUNCTION(fn, NULL, NUM_INPUTS, 1), inputs);
}

json_t *lstm_objective(const struct request *request) { return evaluate(request, loss); }
json_t *lstm_jacobian(const struct request *request) { return evaluate(request, gradient); }
