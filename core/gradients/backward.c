/* Reverse mode: run a function under a tape, then walk the tape backward. */
#include "core/gradients/backward.h"

#include "core/functions/operands.h"
#include "core/functions/reductions.h"
#include "core/gradients/reads.h"
#include "core/graph/trace.h"

#include <string.h>

static bool add_gradient(const struct backward_step *step, int input, const ivyc_tensor *gradient) {
    const ivyc_tensor *sum = sum_so_far(step, input);
    gradient = sum_to_shape(gradient, shape_of(input_of(step, input)));
    return replace_sum(step, input, sum ? ivyc_add(sum, gradient) : gradient);
}

static bool run_rule(const struct tape *tape, const struct backward_step *step) {
    const struct primitive *primitive = step->node->op.primitive;
    bool reached = false;
    for (int i = 0; i < step->node->num_outputs; i++) reached |= step->cotangents[i] != NULL;
    if (!reached) return true;
    if (!primitive->gradient)
        return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED, "%s has no gradient", primitive->name);
    struct blame outer = blame_node(step->node);
    this_thread.blame.is_gradient = true;
    this_thread.blame.drops_zeros |= tape->drops_zeros;
    bool done = STATUS_CALL0(status_of(primitive->gradient(step))) == IVYC_OK;
    this_thread.blame = outer;
    return done;
}

/* `group` is NULL unless the node is one of a group of gathers. */
static bool step_back(struct tape *tape, const struct node *node, struct gathers *group,
                      ivyc_tensor **grads) {
    struct graph *graph = &tape->graph;
    struct backward_step step = {node,  graph->values,        &grads[node->first_output],
                                 grads, tape->holds_gradient, add_gradient};
    if (!(group ? gather_in_group(group, &step) : run_rule(tape, &step))) return false;
    for (int place = node->first_output; place < node->first_output + node->num_outputs; place++) {
        ivyc_free(grads[place]);
        ivyc_free(graph->values[place]);
        graph->values[place] = NULL;
    }
    return true;
}

/* Takes over a handle, and adds it to the cotangent of a value if the tape tracks that. */
static bool seed(const struct graph *graph, ivyc_tensor **grads, const ivyc_tensor *value,
                 ivyc_tensor *cotangent) {
    int place = cotangent ? graph_find(graph, value->id) : -1;
    if (place < 0 || !(graph->values[place]->flags & TENSOR_TRACKED)) return true;
    return (grads[place] = grads[place] ? ivyc_add(grads[place], cotangent) : cotangent);
}

bool walk_back(struct tape *tape, ivyc_tensor *const *outputs, ivyc_tensor *const *cotangents,
               int count, ivyc_tensor **sums) {
    struct graph *graph = &tape->graph;
    size_t bytes = (size_t)graph->num_values * sizeof(ivyc_tensor *);
    ivyc_tensor **grads = scratch_allocate(bytes);
    if (!grads) return false;
    memset(grads, 0, bytes);
    for (int i = 0; i < tape->num_sources; i++) grads[i] = sums[i];

    note_gradient();
    struct gathers **groups = NULL;
    bool going = group_reads(graph, &groups);
    for (int i = 0; i < count && going; i++) going = seed(graph, grads, outputs[i], cotangents[i]);
    for (int n = graph->num_nodes - 1; n >= 0 && going; n--) {
        if (is_timed()) part_begin(PART_BACKWARD, graph->nodes[n].op.primitive->name);
        going = step_back(tape, &graph->nodes[n], groups ? groups[n] : NULL, grads);
        part_end();
    }
    for (int i = 0; i < tape->num_sources; i++) sums[i] = grads[i];
    scratch_release(grads);
    return going;
}

bool tape_watch(struct tape *tape, const ivyc_tensor *x) {
    if (!x || graph_add_value(&tape->graph, x, false) < 0) return false;
    tape->graph.values[tape->num_sources++]->flags |= TENSOR_TRACKED;
    return true;
}

static bool watch_sources(struct tape *tape, ivyc_tensor *const *xs, int count) {
    for (int i = 0; i < count; i++) {
        const ivyc_tensor *x = present_value(xs[i]);
        if (!x || !check_arithmetic(dtype_of(x))) return false;
        if (!is_float(dtype_of(x)))
            return FAIL_FALSE(IVYC_ERROR_DTYPE, "xs[%d] is %s; only floats have gradients", i,
                              DTYPE_TEXT(x));
        int earlier = graph_find(&tape->graph, x->id);
        if (earlier >= 0)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "xs[%d] and xs[%d] are the same tensor", earlier,
                              i);
        if (!tape_watch(tape, x)) return false;
    }
    return true;
}

static ivyc_tensor *record_loss(struct tape *tape, ivyc_loss_fn fn, void *user,
                                ivyc_tensor *const *xs) {
    if (!graph_open()) return NULL;
    this_thread.tape = tape;
    struct callback callback = callback_begin();
    const ivyc_tensor *loss = fn(xs, user);
    callback_end(&callback, IVYC_OK);
    this_thread.tape = tape->outer;
    graph_close();
    if (!loss && this_thread.failures == callback.failures)
        return FAIL_NULL(
            failure(), "the callback gave NULL without giving a cause through ivyc_fail%s%s",
            *ivyc_last_error() ? "; the error before that was " : "", ivyc_last_error());
    if (!check_operands(&loss, 1) || !check_arithmetic(dtype_of(loss))) return NULL;
    if (loss->view.count != 1)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "the result has shape %s; it must have one element",
                         SHAPE_TEXT(loss));
    if (!is_float(dtype_of(loss)))
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the result is %s; it must be a float",
                         DTYPE_TEXT(loss));
    /* The callback's temporaries go now, so that only what the tape keeps is held on the way back.
     */
    ivyc_tensor *kept = (loss = present_value(loss)) ? tensor_snapshot(loss, true) : NULL;
    scope_close(this_thread.scope_depth);
    this_thread.scope_depth++;
    return scope_adopt(kept);
}

/* `results` takes the gradients and then the value. */
static ivyc_status differentiate(ivyc_loss_fn fn, void *user, ivyc_tensor *const *xs, int count,
                                 ivyc_tensor **results) {
    if (!fn) return FAIL(IVYC_ERROR_ARGUMENT, "the callback is NULL");
    if (!check_operand_list(xs, count, 0)) return failure();
    struct tape tape = {.outer = this_thread.tape};
    ivyc_tensor *loss = watch_sources(&tape, xs, count) ? record_loss(&tape, fn, user, xs) : NULL;
    memset(results, 0, (size_t)count * sizeof(ivyc_tensor *));
    ivyc_tensor *one = (results[count] = identity_of(loss)) ? ivyc_ones_like(loss) : NULL;
    bool going = loss && one && walk_back(&tape, &loss, &one, 1, results);
    for (int i = 0; i < count && going; i++)
        going = results[i] || (results[i] = ivyc_zeros_like(tape.graph.values[i]));
    graph_free(&tape.graph);
    return status_of(going);
}

ivyc_status ivyc_execute_with_gradients(ivyc_loss_fn fn, void *user, ivyc_tensor *const *xs,
                                        int count, ivyc_tensor **value, ivyc_tensor **grads) {
    call_begin(__func__);
    int num_grads = count > 0 ? count : 0;
    ivyc_tensor **results =
        num_grads > 0 && !grads
            ? FAIL_NULL(IVYC_ERROR_ARGUMENT, "the list for the gradients is NULL")
            : scratch_allocate(((size_t)num_grads + 1) * sizeof(ivyc_tensor *));
    ivyc_status status = results ? differentiate(fn, user, xs, count, results) : failure();
    status = call_end_with_all(status, results, num_grads + (value != NULL));
    for (int i = 0; grads && i < num_grads; i++) grads[i] = results ? results[i] : NULL;
    if (value) *value = results ? results[num_grads] : NULL;
    scratch_release(results);
    return status;
}

ivyc_tensor *ivyc_stop_gradient(const ivyc_tensor *x) {
    return TENSOR_CALL(without_gradient(x), x);
}
