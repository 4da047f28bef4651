/* RNN, GRU and LSTM. Each direction is one ivyc_scan over the steps. */
#include "onnx/operators/operators.h"

#include <string.h>

enum { X, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_STATE, FIRST_CELL, PEEPHOLES };

/* One direction of one layer. */
struct layer {
    struct call *call;
    const struct cell_kind *kind;
    int direction;
    int64_t width;
    ivyc_tensor *weights, *bias, *peepholes; /* for the state; the last two may be IVYC_NONE */
};

struct cell_kind {
    int gates, states, activations;
    /* From the input's share of the gates, it replaces the states. */
    void (*step)(const struct layer *layer, ivyc_tensor *gates, ivyc_tensor **states);
};

static ivyc_tensor *gate_of(const struct layer *layer, const ivyc_tensor *x, int axis, int first,
                            int end) {
    return x == IVYC_NONE ? IVYC_NONE
                          : slice_axis(x, axis, first * layer->width, end * layer->width, 1);
}

/* The layer's activation of this number. If it lists none, the first of several is a sigmoid. */
static ivyc_tensor *activate(const struct layer *layer, int number, const ivyc_tensor *x) {
    const Onnx__AttributeProto *names = find_attribute(layer->call->node->proto, "activations");
    char initial = number == 0 && layer->kind->activations > 1 ? 'S' : 'T';
    if (names)
        initial =
            (char)names->strings[layer->direction * layer->kind->activations + number].data[0];
    return (initial == 'S' ? ivyc_sigmoid : initial == 'R' ? ivyc_relu : ivyc_tanh)(x);
}

static ivyc_tensor *open_gate(const struct layer *layer, int number, const ivyc_tensor *x) {
    double bound = float_attribute(layer->call, "clip", 0);
    return activate(layer, number,
                    bound > 0 ? ivyc_clip(x, ivyc_scalar(-bound), ivyc_scalar(bound)) : x);
}

/* The state's share of some gates. */
static ivyc_tensor *recur(const struct layer *layer, const ivyc_tensor *state, int first, int end) {
    return ivyc_linear(state, gate_of(layer, layer->weights, 0, first, end),
                       gate_of(layer, layer->bias, 0, first, end));
}

static void rnn_step(const struct layer *layer, ivyc_tensor *gates, ivyc_tensor **h) {
    *h = open_gate(layer, 0, ivyc_add(gates, recur(layer, *h, 0, 1)));
}

/* The gates are update, reset and candidate. */
static void gru_step(const struct layer *layer, ivyc_tensor *gates, ivyc_tensor **h) {
    ivyc_tensor *both =
        open_gate(layer, 0, ivyc_add(gate_of(layer, gates, 1, 0, 2), recur(layer, *h, 0, 2)));
    ivyc_tensor *update = gate_of(layer, both, 1, 0, 1), *reset = gate_of(layer, both, 1, 1, 2);
    ivyc_tensor *recalled = int_attribute(layer->call, "linear_before_reset", 0)
                                ? ivyc_mul(reset, recur(layer, *h, 2, 3))
                                : recur(layer, ivyc_mul(reset, *h), 2, 3);
    ivyc_tensor *candidate =
        open_gate(layer, 1, ivyc_add(gate_of(layer, gates, 1, 2, 3), recalled));
    *h = ivyc_add(ivyc_mul(ivyc_sub(ivyc_scalar(1), update), candidate), ivyc_mul(update, *h));
}

static ivyc_tensor *peeping_gate(const struct layer *layer, const ivyc_tensor *gates, int number,
                                 const ivyc_tensor *cell) {
    ivyc_tensor *x = gate_of(layer, gates, 1, number, number + 1);
    if (layer->peepholes != IVYC_NONE)
        x = ivyc_add(x, ivyc_mul(gate_of(layer, layer->peepholes, 0, number, number + 1), cell));
    return open_gate(layer, 0, x);
}

static void lstm_step(const struct layer *layer, ivyc_tensor *gates, ivyc_tensor **states) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE, GATES };
    gates = ivyc_add(gates, recur(layer, states[0], 0, GATES));
    states[1] = ivyc_add(ivyc_mul(peeping_gate(layer, gates, FORGET, states[1]), states[1]),
                         ivyc_mul(peeping_gate(layer, gates, INPUT, states[1]),
                                  open_gate(layer, 1, gate_of(layer, gates, 1, CANDIDATE, GATES))));
    states[0] =
        ivyc_mul(peeping_gate(layer, gates, OUTPUT, states[1]), activate(layer, 2, states[1]));
}

/* The inputs are the states, the gates and, if there are lengths, which examples are still going.
 */
static ivyc_status take_step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct layer *layer = user;
    int states = layer->kind->states;
    memcpy(outputs, inputs, (size_t)states * sizeof(ivyc_tensor *));
    layer->kind->step(layer, inputs[states], outputs);
    outputs[states] = outputs[0];
    for (int i = 0; i <= states && has_input(layer->call, LENGTHS); i++)
        outputs[i] =
            ivyc_where(inputs[states + 1], outputs[i], i < states ? inputs[i] : ivyc_scalar(0));
    for (int i = 0; i <= states; i++)
        if (!outputs[i]) return ivyc_last_status();
    return IVYC_OK;
}

static bool has_batch_first(const struct call *c) { return int_attribute(c, "layout", 0); }

static ivyc_tensor *for_direction(const struct layer *layer, int input) {
    const struct call *c = layer->call;
    bool is_second_axis = (input == FIRST_STATE || input == FIRST_CELL) && has_batch_first(c);
    return has_input(c, input)
               ? ivyc_slice(IN(input), "%s%d", is_second_axis ? ":, " : "", layer->direction)
               : IVYC_NONE;
}

/* `results` gets the last states, and then h at every step. */
static bool run_direction(struct layer *layer, const ivyc_tensor *x, ivyc_tensor **results) {
    struct call *c = layer->call;
    int states = layer->kind->states, gates = layer->kind->gates, count = states + 1;
    ivyc_tensor *biases = for_direction(layer, BIASES), *inputs[4];
    layer->weights = for_direction(layer, STATE_WEIGHTS);
    layer->bias = gate_of(layer, biases, 0, gates, 2 * gates);
    layer->peepholes = for_direction(layer, PEEPHOLES);
    for (int i = 0; i < states; i++)
        inputs[i] = has_input(c, FIRST_STATE + i)
                        ? for_direction(layer, FIRST_STATE + i)
                        : ivyc_zeros(IVYC_INTS(ivyc_dim(x, 1), layer->width), DTYPE(x));
    inputs[states] =
        ivyc_linear(x, for_direction(layer, INPUT_WEIGHTS), gate_of(layer, biases, 0, 0, gates));
    if (has_input(c, LENGTHS))
        inputs[count++] = ivyc_less(positions(x, 0), along_axis(IN(LENGTHS), 1, 3));
    return ivyc_scan(IVYC_FUNCTION(take_step, layer, count, states + 1), inputs, states, results,
                     IVYC_SCAN(.reverse = layer->direction == 1 ||
                                          is_mode(c, "direction", "reverse"))) == IVYC_OK;
}

static ivyc_tensor *run_layer(struct call *c, const struct cell_kind *kind) {
    int directions = 1 + is_mode(c, "direction", "bidirectional"), states = kind->states;
    const Onnx__AttributeProto *names = find_attribute(c->node->proto, "activations");
    int64_t width = ivyc_dim(IN(STATE_WEIGHTS), -1);
    if (RANK(IN(X)) != 3 || RANK(IN(INPUT_WEIGHTS)) != 3 || RANK(IN(STATE_WEIGHTS)) != 3 ||
        ivyc_dim(IN(STATE_WEIGHTS), 0) != directions ||
        ivyc_dim(IN(STATE_WEIGHTS), 1) / kind->gates != width ||
        ivyc_dim(IN(INPUT_WEIGHTS), 1) != ivyc_dim(IN(STATE_WEIGHTS), 1))
        return REJECT(
            "its input or its weights do not have the shapes of a layer in %d direction(s)",
            directions);
    if (names && names->n_strings < (size_t)directions * (size_t)kind->activations)
        return REJECT("it lists too few activations");
    ivyc_tensor *x = has_batch_first(c) ? ivyc_swapaxes(IN(X), 0, 1) : IN(X), *results[3][2];
    for (int direction = 0; direction < directions; direction++) {
        ivyc_tensor *own[3];
        if (!run_direction(&(struct layer){c, kind, direction, .width = width}, x, own))
            return NULL;
        for (int i = 0; i <= states; i++) results[i][direction] = own[i];
    }
    for (int i = 0; i < states; i++)
        if (wants_output(c, 1 + i))
            c->out[1 + i].tensor = ivyc_cast(ivyc_stack(results[i], directions, has_batch_first(c)),
                                             DTYPE(given_input(c, X)));
    ivyc_tensor *every = ivyc_stack(results[states], directions, 1);
    return has_batch_first(c) ? move_axis(every, 2, 0) : every;
}

OPERATOR(rnn) { return run_layer(c, &(struct cell_kind){1, 1, 1, rnn_step}); }
OPERATOR(gru) { return run_layer(c, &(struct cell_kind){3, 1, 2, gru_step}); }
OPERATOR(lstm) { return run_layer(c, &(struct cell_kind){4, 2, 3, lstm_step}); }

#define LAYER                                                                                      \
    "activations:S=Sigmoid|Tanh|Relu clip:f direction:s=forward|reverse|bidirectional "            \
    "hidden_size:i layout:i=0|1 "

/* clang-format off */
const struct operator_record recurrent_operators[] = {
    {"RNN", rnn, {3, 6}, 2, ARITHMETIC, .constants = BIT(FIRST_STATE),
     .attributes = LAYER, .since = 7},
    {"GRU", gru, {3, 6}, 2, ARITHMETIC, .constants = BIT(FIRST_STATE),
     .attributes = LAYER "linear_before_reset:i", .since = 7},
    {"LSTM", lstm, {3, 8}, 3, ARITHMETIC, .constants = BIT(FIRST_STATE) | BIT(FIRST_CELL),
     .attributes = LAYER "input_forget:i=0", .since = 7},
    {0},
};
/* clang-format on */
