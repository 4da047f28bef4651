/* If, Loop and Scan, as libivyc's branches and loops. A branch on a known condition is taken at the
 * trace. A Loop whose shapes change from step to step is traced one step at a time. */
#include "onnx/operators/operators.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_UNROLLED_STEPS = 1 << 12 };

/* A body, as the user data of a callback. */
struct body {
    struct call *call;
    const struct graph *graph;
    int carried;
    bool counts_only; /* a Loop whose condition stays true */
};

static struct held *held_for(const struct call *c, const struct value *value) {
    return &c->run->values[value->number];
}

static ivyc_tensor **new_list(struct call *c, int count) {
    return call_memory(c, count, sizeof(ivyc_tensor *));
}

/* Runs a body on tensors. Its outputs are handles of their own. */
static ivyc_status run_body(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct body *body = user;
    const struct graph *graph = body->graph;
    for (int i = 0; i < graph->num_inputs; i++)
        *held_for(body->call, graph->inputs[i]) = (struct held){.tensor = inputs[i]};
    if (!run_graph(body->call->run, graph)) return ivyc_last_status();
    for (int o = 0; o < graph->num_outputs; o++) {
        const struct held *held = held_for(body->call, graph->outputs[o]);
        if (held->sequence)
            return ivyc_fail(IVYC_ERROR_UNSUPPORTED, "a body that runs on data gives a sequence");
        if (!(outputs[o] = alias_of(held->tensor))) return ivyc_last_status();
    }
    return IVYC_OK;
}

static ivyc_tensor *give(struct call *c, ivyc_tensor *const *outputs) {
    for (int o = 0; o < c->num_outputs; o++)
        if (!(c->out[o].tensor = outputs[o])) return NULL;
    return IVYC_NONE;
}

OPERATOR(branch) {
    struct body bodies[] = {{c, .graph = c->node->bodies[0]}, {c, .graph = c->node->bodies[1]}};
    if (c->in[0].is_known) {
        const struct graph *taken = bodies[number_input(c, 0, 0) == 0].graph;
        if (!run_graph(c->run, taken)) return NULL;
        for (int o = 0; o < c->num_outputs; o++) c->out[o] = *held_for(c, taken->outputs[o]);
        return IVYC_NONE;
    }
    ivyc_tensor **outputs = new_list(c, c->num_outputs);
    return outputs && ivyc_cond(IN(0), IVYC_FUNCTION(run_body, &bodies[0], 0, c->num_outputs),
                                IVYC_FUNCTION(run_body, &bodies[1], 0, c->num_outputs), NULL,
                                outputs) == IVYC_OK
               ? give(c, outputs)
               : NULL;
}

/* Entry i of a list of axes or directions, or 0 if there is no list. */
static int64_t entry_of(struct call *c, const char *name, int i) {
    ivyc_ints list = ints_attribute(c, name);
    if (list.count > 0 && i >= list.count) REJECT("%s is too short", name);
    return i < list.count ? list.values[i] : 0;
}

static ivyc_tensor *in_direction(const ivyc_tensor *x, bool is_reversed) {
    return ivyc_flip(x, is_reversed ? IVYC_INTS(0) : IVYC_RANK0);
}

OPERATOR(scan) {
    int carried = c->num_inputs - (int)int_attribute(c, "num_scan_inputs", 0);
    ivyc_tensor **inputs = new_list(c, c->num_inputs), **outputs = new_list(c, c->num_outputs);
    if (!inputs || !outputs) return NULL;
    for (int i = 0; i < c->num_inputs; i++) {
        inputs[i] = IN(i);
        if (i < carried) continue;
        int axis = checked_axis(c, entry_of(c, "scan_input_axes", i - carried), RANK(IN(i)));
        inputs[i] = in_direction(move_axis(IN(i), axis, 0),
                                 entry_of(c, "scan_input_directions", i - carried));
    }
    struct body body = {c, .graph = c->node->bodies[0]};
    if (ivyc_scan(IVYC_FUNCTION(run_body, &body, c->num_inputs, c->num_outputs), inputs, carried,
                  outputs, NULL) != IVYC_OK)
        return NULL;
    for (int o = carried; o < c->num_outputs; o++)
        outputs[o] = move_axis(
            in_direction(outputs[o], entry_of(c, "scan_output_directions", o - carried)), 0,
            checked_axis(c, entry_of(c, "scan_output_axes", o - carried), RANK(outputs[o])));
    return give(c, outputs);
}

/* A Loop's state is its body's inputs: the step's number, the condition and the carried values. */
static ivyc_status take_step(ivyc_tensor *const *state, ivyc_tensor **next, void *user) {
    const struct body *body = user;
    ivyc_status status = run_body(state, next + 1, user);
    if (status != IVYC_OK) return status;
    next[LOOP_COUNT] = ivyc_add(state[LOOP_COUNT], ivyc_scalar_int(1));
    next[LOOP_CONDITION] =
        body->counts_only ? state[LOOP_CONDITION]
                          : ivyc_reshape(next[LOOP_CONDITION], ivyc_shape(state[LOOP_CONDITION]));
    return next[LOOP_COUNT] && next[LOOP_CONDITION] ? IVYC_OK : ivyc_last_status();
}

static ivyc_status goes_on(ivyc_tensor *const *state, ivyc_tensor **answer, void *user) {
    const struct call *c = ((const struct body *)user)->call;
    *answer =
        has_input(c, LOOP_COUNT)
            ? ivyc_logical_and(state[LOOP_CONDITION], ivyc_less(state[LOOP_COUNT], IN(LOOP_COUNT)))
            : state[LOOP_CONDITION];
    return *answer ? IVYC_OK : ivyc_last_status();
}

static ivyc_tensor *first_condition(const struct call *c) {
    return has_input(c, LOOP_CONDITION) ? IN(LOOP_CONDITION) : ivyc_ones(IVYC_RANK0, IVYC_BOOL);
}

/* `steps` is the most that it takes, or INT64_MAX if that is not known. */
static ivyc_tensor *run_rolled(struct call *c, struct body *body, int64_t steps, bool is_counted) {
    int count = LOOP_CARRIED + body->carried, results = LOOP_CARRIED + c->num_outputs;
    ivyc_tensor **state = new_list(c, count), **last = new_list(c, results);
    if (!state || !last) return NULL;
    state[LOOP_COUNT] = ivyc_zeros(IVYC_RANK0, IVYC_INT64);
    state[LOOP_CONDITION] = first_condition(c);
    for (int i = LOOP_CARRIED; i < count; i++) state[i] = IN(i);
    ivyc_function step = IVYC_FUNCTION(take_step, body, count, results);
    ivyc_status status = is_counted
                             ? ivyc_scan(step, state, count, last, IVYC_SCAN(.length = steps))
                             : ivyc_while_loop(IVYC_FUNCTION(goes_on, body, count, 1), step, state,
                                               steps == INT64_MAX ? INT32_MAX : steps, last);
    return status == IVYC_OK ? give(c, last + LOOP_CARRIED) : NULL;
}

/* Takes the carried values from `out`, and puts the next ones there. */
static bool unroll_step(struct call *c, const struct body *body, int64_t step) {
    ivyc_tensor *known[] = {known_integer(step, IVYC_INT64), known_integer(true, IVYC_BOOL)};
    if (!known[LOOP_COUNT] || !known[LOOP_CONDITION]) return false;
    for (int i = 0; i < body->graph->num_inputs; i++)
        *held_for(c, body->graph->inputs[i]) =
            i < LOOP_CARRIED ? (struct held){.tensor = known[i], .is_known = true}
                             : c->out[i - LOOP_CARRIED];
    if (!run_graph(c->run, body->graph)) return false;
    for (int o = 0; o < c->num_outputs; o++) c->out[o] = *held_for(c, body->graph->outputs[o + 1]);
    return true;
}

static bool is_still_true(struct call *c, const struct held *condition) {
    if (!condition->is_known || !condition->tensor)
        return fail_call(
            c, IVYC_ERROR_UNSUPPORTED,
            "its shapes change, or it carries a sequence, so its steps cannot depend on data");
    if (DTYPE(condition->tensor) != IVYC_BOOL) return REJECT("its condition is not a bool");
    double truth = ivyc_item(condition->tensor);
    if (isnan(truth)) fail_call(c, ivyc_last_status(), "%s", ivyc_last_error());
    return truth == 1;
}

static ivyc_tensor *run_unrolled(struct call *c, const struct body *body, int64_t steps) {
    int stacked = c->num_outputs - body->carried, taken = 0;
    ivyc_tensor **pieces =
        call_memory(c, (int64_t)stacked * MOST_UNROLLED_STEPS, sizeof(ivyc_tensor *));
    if (!pieces) return NULL;
    for (int o = 0; o < body->carried; o++) c->out[o] = c->in[LOOP_CARRIED + o];
    for (bool goes = !has_input(c, LOOP_CONDITION) || is_still_true(c, &c->in[LOOP_CONDITION]);
         goes && taken < steps; taken++) {
        if (taken == MOST_UNROLLED_STEPS)
            return fail_call(c, IVYC_ERROR_UNSUPPORTED,
                             "it must be unrolled, and would take more than %d steps",
                             MOST_UNROLLED_STEPS);
        if (!unroll_step(c, body, taken)) return NULL;
        for (int i = 0; i < stacked; i++)
            pieces[i * MOST_UNROLLED_STEPS + taken] = c->out[body->carried + i].tensor;
        goes = body->counts_only || is_still_true(c, held_for(c, body->graph->outputs[0]));
    }
    if (taken == 0 && stacked > 0)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED,
                         "it takes no step, so its outputs have no shape");
    for (int i = 0; i < stacked; i++) {
        c->out[body->carried + i] = (struct held){
            .tensor = ivyc_stack(pieces + (ptrdiff_t)i * MOST_UNROLLED_STEPS, taken, 0)};
        if (!c->out[body->carried + i].tensor) return NULL;
    }
    return IVYC_NONE;
}

OPERATOR(loop) {
    struct body body = {c, c->node->bodies[0], c->node->bodies[0]->num_inputs - LOOP_CARRIED,
                        keeps_condition(c->node)};
    bool has_count = has_input(c, LOOP_COUNT),
         knows_count = has_count && c->in[LOOP_COUNT].is_known, unrolls = c->node->unrolls;
    bool knows_start = !has_input(c, LOOP_CONDITION) || c->in[LOOP_CONDITION].is_known;
    ivyc_ints given = knows_count ? ints_input(c, LOOP_COUNT) : IVYC_RANK0;
    int64_t steps = given.count == 0 ? INT64_MAX : given.values[0] > 0 ? given.values[0] : 0;
    if (knows_start && number_input(c, LOOP_CONDITION, 1) == 0) steps = 0;
    if (c->status != IVYC_OK) return NULL;
    if (!has_count && body.counts_only && steps > 0) return REJECT("it would never end");
    for (int i = LOOP_CARRIED; i < c->num_inputs; i++) unrolls |= c->in[i].sequence != NULL;
    bool is_counted = body.counts_only && knows_count && knows_start;
    if (!unrolls && !is_counted && c->num_outputs > body.carried)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED, "its outputs' lengths depend on data");
    ivyc_tensor *done = unrolls ? NULL : run_rolled(c, &body, steps, is_counted);
    if (done || (!unrolls && !(is_counted && ivyc_last_status() == IVYC_ERROR_SHAPE))) return done;
    if (has_count && !knows_count)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED,
                         "it must be unrolled, so its count of steps cannot depend on data");
    return run_unrolled(c, &body, steps);
}

/* clang-format off */
const struct operator_record control_operators[] = {
    {"If", branch, {1, 1}, MOST_OPERANDS, STRUCTURAL, .attributes = "then_branch:g! else_branch:g!"},
    {"Loop", loop, {0, MOST_OPERANDS}, MOST_OPERANDS, STRUCTURAL, .attributes = "body:g!"},
    {"Scan", scan, {1, MOST_OPERANDS}, MOST_OPERANDS, STRUCTURAL, .since = 9,
     .attributes = "body:g! num_scan_inputs:i! scan_input_axes:I scan_input_directions:I "
                   "scan_output_axes:I scan_output_directions:I"},
    {0},
};
/* clang-format on */
