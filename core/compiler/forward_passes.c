/* A loop's gradient is a second loop, whose first pass takes the original's steps again. Where both
 * loops are in one head, the original can stack what that pass would keep, and the second loop then
 * needs only its backward pass. */
#include "core/compiler/build.h"
#include "core/transforms/passes.h"

/* The stacks last from one loop to the other, and hold every step. */
enum { MOST_STACKED_BYTES = 32 << 20 };

/* A loop, and a later one whose forward pass it can do. */
struct pair {
    const struct node *first, *second;
    const struct pass *forward, *backward;
    int *places;             /* by input of the forward pass: the first loop's that it is */
    const struct body *both; /* has the first loop's outputs, and then the forward pass's */
    ivyc_tensor **results;   /* of that body's loop */
};

static bool is_plain_loop(const struct node *node) {
    return node->op.primitive == &loop_primitive && !body_of(&node->op, 0)->conditional &&
           !may_vary(node);
}

static int count_outputs(const struct body *body) { return body->trace.num_outputs; }

static bool can_stack(const struct loop *loop, const struct schedule *schedule) {
    if (schedule->num_passes != 2 || schedule->passes[0].num_carried == 0) return false;
    const struct pass *forward = &schedule->passes[0];
    for (int o = forward->num_carried; o < count_outputs(forward->body); o++)
        if (is_scalar(output_model(forward->body, o))) return false;
    return loop->checkpoint_every == 1 ||
           (loop->checkpoint_every == 0 &&
            (double)schedule->kept_bytes * (double)loop->length <= MOST_STACKED_BYTES);
}

/* Carried values that start alike are matched in order. `carries_alike` checks that guess. */
static bool find_places(const struct pair *pair) {
    const struct body *first = body_of(&pair->first->op, 0),
                      *second = body_of(&pair->second->op, 0);
    for (int i = 0; i < pair->forward->body->trace.num_inputs; i++) {
        int input = pair->forward->sources[i].index;
        int place = i > 0 && i < pair->forward->num_carried ? pair->places[i - 1] + 1 : 0;
        while (place < pair->first->num_inputs &&
               (pair->first->inputs[place] != pair->second->inputs[input] ||
                role_of(first, place) != role_of(second, input)))
            place++;
        if (place == pair->first->num_inputs) return false;
        pair->places[i] = place;
    }
    return true;
}

static bool fill_with_both(const struct pair *pair) {
    const struct body *first = body_of(&pair->first->op, 0), *forward = pair->forward->body;
    int own = count_outputs(first), count = own + count_outputs(forward);
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, first->trace.num_inputs),
                **chosen = SCOPE_NEW(ivyc_tensor *, forward->trace.num_inputs),
                **outputs = SCOPE_NEW(ivyc_tensor *, count);
    bool going = inputs && chosen && outputs;
    for (int i = 0; i < first->trace.num_inputs && going; i++)
        going = (inputs[i] = trace_input(input_model(first, i), role_of(first, i)));
    for (int i = 0; i < forward->trace.num_inputs && going; i++)
        chosen[i] = inputs[pair->places[i]];
    going =
        going && apply_body(first, inputs, outputs) && apply_body(forward, chosen, outputs + own);
    for (int o = 0; o < count && going; o++) going = trace_output(outputs[o]);
    return going;
}

/* Values that start equal, and that each step computes in the same way, stay equal. */
static bool carries_alike(const struct pair *pair) {
    const int *outputs = pair->both->trace.outputs;
    for (int c = 0; c < pair->forward->num_carried; c++)
        if (outputs[pair->places[c]] != outputs[pair->first->num_outputs + c]) return false;
    return true;
}

/* `pairs` is by node, and both loops of a pair get it. False only on failure. */
static bool find_pair(const struct graph *graph, int n, struct pair **pairs) {
    const struct node *second = &graph->nodes[n];
    const struct loop *loop = second->op.parameters;
    const struct schedule *schedule = schedule_of(body_of(&second->op, 0));
    if (!schedule || !can_stack(loop, schedule)) return schedule != NULL;
    struct pair *pair = SCOPE_NEW(struct pair, 1);
    int *places = SCOPE_NEW(int, schedule->passes[0].body->trace.num_inputs);
    if (!pair || !places) return false;
    for (int k = n - 1; k >= 0 && !pairs[n]; k--) {
        const struct node *first = &graph->nodes[k];
        const struct loop *other = first->op.parameters;
        *pair = (struct pair){first, second, schedule->passes, schedule->passes + 1, places,
                              NULL,  NULL};
        if (pairs[k] || !is_plain_loop(first) || other->length != loop->length ||
            other->reverse != loop->reverse || !find_places(pair))
            continue;
        if (!(pair->both = BUILD_BODY(fill_with_both(pair)))) return false;
        if (carries_alike(pair)) pairs[k] = pairs[n] = pair;
    }
    return true;
}

static bool fill_first(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    (void)which;
    const struct pair *pair = user;
    if (!apply_body(pair->both, inputs, outputs)) return false;
    for (int c = 0; c < pair->forward->num_carried; c++)
        outputs[pair->first->num_outputs + c] = NULL;
    return true;
}

static bool apply_first(const struct part *part, struct pair *pair) {
    const struct node *node = pair->first;
    struct blueprint blueprint;
    if (!blueprint_begin(&blueprint, &node->op, node->num_inputs, count_outputs(pair->both)))
        return false;
    blueprint.fill = fill_first;
    blueprint.user = pair;
    for (int i = 0; i < node->num_inputs; i++)
        set_input(&blueprint, i, part_value(part, node->inputs[i]), role_of(pair->both, i), i);
    if (!(pair->results = apply_blueprint(&blueprint, 0))) return false;
    for (int o = 0; o < node->num_outputs; o++)
        part->values[node->first_output + o] = pair->results[o];
    return true;
}

static bool fill_second(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    (void)which;
    return apply_body(user, inputs, outputs);
}

static bool apply_second(const struct part *part, const struct pair *pair) {
    const struct node *node = pair->second;
    const struct body *whole = body_of(&node->op, 0), *body = pair->backward->body;
    const struct source *sources = pair->backward->sources;
    ivyc_tensor **stacks = pair->results + pair->first->num_outputs + pair->forward->num_carried;
    struct blueprint blueprint;
    if (!blueprint_begin(&blueprint, &node->op, body->trace.num_inputs, count_outputs(body)))
        return false;
    blueprint.fill = fill_second;
    blueprint.user = body;
    for (int i = 0; i < body->trace.num_inputs; i++) {
        int index = sources[i].index;
        if (sources[i].pass == 0)
            set_input(&blueprint, i, stacks[index], SLICED, i);
        else
            set_input(&blueprint, i, part_value(part, node->inputs[index]), role_of(whole, index),
                      i);
    }
    ivyc_tensor **results = apply_blueprint(&blueprint, 0),
                **made = part->values + node->first_output;
    if (!results) return false;
    int carried = pair->backward->num_carried;
    for (int c = 0; c < pair->forward->num_carried; c++)
        made[pair->forward->sources[c].index] = pair->results[pair->places[c]];
    for (int o = 0; o < count_outputs(body); o++)
        made[o < carried ? sources[o].index : whole->num_carried + o - carried] = results[o];
    return true;
}

static bool fill_head(const struct body *head, struct pair **pairs) {
    const struct trace *trace = &head->trace;
    struct part part;
    bool going = part_begin_of(&part, trace);
    for (int i = 0; i < trace->num_inputs && going; i++)
        going = (part.values[trace->inputs[i].value] = trace_input(input_model(head, i), SHARED));
    for (int n = 0; n < trace->graph.num_nodes && going; n++) {
        const struct node *node = &trace->graph.nodes[n];
        struct blame outer = blame_node(node);
        going = !pairs[n]                 ? part_apply_node(&part, node, NULL)
                : pairs[n]->first == node ? apply_first(&part, pairs[n])
                                          : apply_second(&part, pairs[n]);
        this_thread.blame = outer;
    }
    for (int o = 0; o < trace->num_outputs && going; o++)
        going = trace_output(part_value(&part, trace->outputs[o]));
    return going;
}

const struct body *with_shared_forward_passes(const struct body *head) {
    const struct graph *graph = &head->trace.graph;
    struct pair **pairs = SCOPE_NEW(struct pair *, graph->num_nodes);
    if (!pairs) return NULL;
    bool is_changed = false;
    for (int n = 0; n < graph->num_nodes; n++) {
        if (is_plain_loop(&graph->nodes[n]) && !find_pair(graph, n, pairs)) return NULL;
        is_changed |= pairs[n] != NULL;
    }
    return is_changed ? BUILD_BODY(fill_head(head, pairs)) : head;
}
