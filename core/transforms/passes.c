#include "core/transforms/passes.h"

#include <stdlib.h>
#include <string.h>

/* Each list is by value of the body's graph. */
struct planner {
    struct schedule *schedule;
    const struct body *body;
    int *passes;              /* by carried value: the pass that carries it */
    bool *is_available;       /* it is an input, or worth keeping once a pass has computed it */
    struct source *sources;   /* of each available value; the index is -1 until it is kept */
    struct excerpt *excerpts; /* by pass */
};

/* Gives each carried value the earliest pass in its direction that comes after those of the values
 * that it depends on. Forward passes have the even numbers, and some may be empty. */
static int number_passes(const struct body *body, int *passes) {
    int count = 1;
    for (int c = 0; c < body->num_carried; c++) passes[c] = role_of(body, c) == CARRIED_BACKWARD;
    for (int round = 0, changed = 1; round < body->num_carried && changed; round++) {
        changed = 0;
        for (int c = 0; c < body->num_carried; c++) {
            for (int other = 0; other < body->num_carried; other++) {
                if (passes[other] <= passes[c] || !*dependence_in(body, c, other)) continue;
                passes[c] = passes[other] + (passes[other] - passes[c]) % 2;
                changed = 1;
            }
            if (passes[c] >= count) count = passes[c] + 1;
        }
    }
    return count;
}

/* Makes an available value an input of a pass. If another pass has it, that pass must keep it. */
static void read_value(const struct planner *planner, int p, int value) {
    struct source *source = &planner->sources[value];
    if (source->index < 0) {
        struct excerpt *keeper = &planner->excerpts[source->pass];
        source->index = keeper->num_outputs - planner->schedule->passes[source->pass].num_carried;
        excerpt_output(keeper, value);
        planner->schedule->kept_bytes += bytes_of(planner->body->trace.graph.values[value]);
        planner->schedule->num_kept++;
    }
    planner->schedule->passes[p].sources[planner->excerpts[p].num_inputs] = *source;
    excerpt_input(&planner->excerpts[p], value, SHARED);
}

static void list_carried(const struct planner *planner, int p) {
    const struct trace *trace = &planner->body->trace;
    struct pass *pass = &planner->schedule->passes[p];
    for (int c = 0; c < planner->body->num_carried; c++) {
        if (planner->passes[c] != p) continue;
        pass->sources[pass->num_carried++] = (struct source){-1, c};
        excerpt_input(&planner->excerpts[p], trace->inputs[c].value, SHARED)->is_given_up = true;
        excerpt_output(&planner->excerpts[p], trace->outputs[c]);
    }
}

static bool plan_pass(const struct planner *planner, int p) {
    const struct trace *trace = &planner->body->trace;
    const struct graph *graph = &trace->graph;
    struct pass *pass = &planner->schedule->passes[p];
    struct excerpt *excerpt = &planner->excerpts[p];
    struct part part;
    pass->backward = p % 2;
    pass->sources = ARENA_NEW(&planner->schedule->arena, struct source, graph->num_values);
    if (!pass->sources || !excerpt_begin(excerpt, trace) || !part_begin_of(&part, trace))
        return false;
    excerpt->is_step = true;
    list_carried(planner, p);
    bool is_last = p == planner->schedule->num_passes - 1;
    for (int o = planner->body->num_carried; o < trace->num_outputs && is_last; o++)
        excerpt_output(excerpt, trace->outputs[o]);

    for (int o = 0; o < excerpt->num_outputs; o++) part.needed[excerpt->outputs[o]] = true;
    part.drops_calls = excerpt->drops_calls = !is_last;
    part_mark(&part, planner->is_available);
    for (int value = 0; value < graph->num_values; value++)
        if (part.needed[value] && planner->is_available[value] && planner->sources[value].pass != p)
            read_value(planner, p, value);
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        for (int value = node->first_output; value < node->first_output + node->num_outputs;
             value++) {
            if (!part.wanted[value] || !is_worth_keeping(node)) continue;
            planner->is_available[value] = true;
            planner->sources[value] = (struct source){p, -1};
        }
    }
    return true;
}

static bool plan(struct schedule *schedule, const struct body *whole) {
    struct hoisted hoisted = {NULL, whole};
    if (whole->conditional && !hoist(whole, &hoisted)) return false;
    schedule->hoisted = hoisted;
    if (hoisted.prelude) {
        body_hold(hoisted.prelude);
        body_hold(hoisted.rest);
    }
    const struct body *body = hoisted.rest;
    int values = body->trace.graph.num_values;
    struct planner planner = {schedule,
                              body,
                              SCOPE_NEW(int, body->num_carried),
                              SCOPE_NEW(bool, values),
                              SCOPE_NEW(struct source, values),
                              NULL};
    if (!planner.passes || !planner.is_available || !planner.sources) return false;
    int count = number_passes(body, planner.passes);
    planner.excerpts = SCOPE_NEW(struct excerpt, count);
    schedule->passes = ARENA_NEW(&schedule->arena, struct pass, count);
    if (!planner.excerpts || !schedule->passes) return false;
    schedule->num_passes = count;

    for (int i = 0; i < body->trace.num_inputs; i++) {
        planner.is_available[body->trace.inputs[i].value] = true;
        planner.sources[body->trace.inputs[i].value] =
            i < body->num_carried ? (struct source){planner.passes[i], -1} : (struct source){-1, i};
    }
    bool going = true;
    for (int p = 0; p < count && going; p++) going = plan_pass(&planner, p);
    for (int p = 0; p < count && going; p++)
        going = (schedule->passes[p].body = body_hold(excerpt_body(&planner.excerpts[p])));
    for (int c = 0; c < body->num_carried && going; c++)
        if (planner.passes[c] < count - 1)
            schedule->checkpoint_bytes += bytes_of(input_model(body, c));
    return going;
}

static void schedule_free(void *data) {
    struct schedule *schedule = data;
    if (schedule->hoisted.prelude) {
        body_release(schedule->hoisted.prelude);
        body_release(schedule->hoisted.rest);
    }
    for (int p = 0; p < schedule->num_passes; p++) body_release(schedule->passes[p].body);
    arena_free(&schedule->arena);
    free(schedule);
}

const struct schedule *schedule_of(const struct body *body) {
    struct schedule *schedule = attachment_of(body);
    if (schedule || !(schedule = allocate_items(1, sizeof *schedule))) return schedule;
    if (STATUS_CALL0(status_of(plan(schedule, body))) == IVYC_OK)
        return attach(body, schedule, schedule_free);
    schedule_free(schedule);
    return NULL;
}
