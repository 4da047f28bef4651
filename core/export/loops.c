/* A loop as C loops, which follow its schedule as core/transforms/loop.c does. The steps are cut
 * into segments of a fixed length. A pass that a later one reads keeps its values for one segment,
 * and a checkpoint for each.
 *
 * In the C code, `steps` is the loop's length, a segment runs from step `first` up to `end`, and
 * keptP is the first step of the segment whose values pass P has. */
#include "core/export/steps.h"
#include "core/transforms/passes.h"

#include <inttypes.h>
#include <math.h>

/* Each list is by the pass's outputs. */
struct pass_writer {
    struct callee callee;
    bool is_read_later;
    struct place *results;  /* the loop's own places for what it carries, or for its stacks */
    struct place *repeated; /* what it carries while it runs a segment again */
    struct place *stores;   /* checkpoints of what it carries, and a segment of what it keeps */
};

struct loop_writer {
    struct function *f;
    const struct loop *loop;
    const struct schedule *schedule;
    struct place *inputs;
    struct pass_writer *passes;
    int64_t segment;
};

static size_t output_bytes(const struct pass *pass, int o) {
    return bytes_of(output_model(pass->body, o));
}

static bool is_last(const struct loop_writer *w, int p) { return p == w->schedule->num_passes - 1; }

/* By default, the length that needs the least memory. */
static int64_t choose_segment_length(const struct loop_writer *w) {
    double kept = 0, carried = 0;
    for (int p = 0; !is_last(w, p); p++) {
        const struct pass *pass = &w->schedule->passes[p];
        for (int o = 0; o < pass->body->trace.num_outputs; o++)
            *(o < pass->num_carried ? &carried : &kept) += (double)output_bytes(pass, o);
    }
    int64_t length = w->loop->length, every = w->loop->checkpoint_every;
    if (every == 1 || kept == 0) return length;
    double best = every > 1 ? (double)every : ceil(sqrt((double)length * carried / kept));
    return best >= (double)length ? length : best < 1 ? 1 : (int64_t)best;
}

static bool prepare_pass(const struct loop_writer *w, int p, const struct place *outputs) {
    const struct pass *pass = &w->schedule->passes[p];
    struct pass_writer *own = &w->passes[p];
    int count = pass->body->trace.num_outputs, carried = pass->num_carried;
    own->is_read_later = !is_last(w, p) && count > carried;
    if (!(own->results = SCOPE_NEW(struct place, 3 * count))) return false;
    own->repeated = own->results + count;
    own->stores = own->repeated + count;
    int64_t segments = (w->loop->length - 1) / w->segment + 1;
    for (int o = 0; o < count; o++) {
        if (o < carried)
            own->results[o] = outputs[pass->sources[o].index];
        else if (is_last(w, p))
            own->results[o] = outputs[w->schedule->hoisted.rest->num_carried + o - carried];
        if (!own->is_read_later) continue;
        if (o < carried) own->repeated[o] = take_block(w->f, 1, output_bytes(pass, o));
        own->stores[o] =
            take_block(w->f, o < carried ? segments : w->segment, output_bytes(pass, o));
    }
    if (own->is_read_later) write_line(w->f, "i64 kept%d = -1;", p);
    return write_body(w->f->listing, pass->body, carried, &own->callee);
}

static struct place slice_of(const struct loop_writer *w, const struct place *stack, size_t bytes) {
    return place_at(stack, w->loop->reverse ? "(steps - 1 - t)" : "t", bytes);
}

static struct place kept_value(const struct loop_writer *w, int p, int o) {
    return place_at(&w->passes[p].stores[o], "(t - first)",
                    output_bytes(&w->schedule->passes[p], o));
}

static struct place input_of_pass(const struct loop_writer *w, const struct pass *pass, int i) {
    struct source source = pass->sources[i];
    if (source.pass >= 0)
        return kept_value(w, source.pass,
                          w->schedule->passes[source.pass].num_carried + source.index);
    const struct place *input = &w->inputs[source.index];
    return role_of(w->schedule->hoisted.rest, source.index) == SLICED
               ? slice_of(w, input, bytes_of(input_model(pass->body, i)))
               : *input;
}

/* A pass either runs for the first time and leaves a checkpoint, or runs again from that. */
static bool run_segment(const struct loop_writer *w, int p, bool again) {
    const struct pass *pass = &w->schedule->passes[p];
    const struct pass_writer *own = &w->passes[p];
    const struct place *carried = again ? own->repeated : own->results;
    int num_inputs = own->callee.num_inputs, num_outputs = own->callee.num_outputs;
    struct place *inputs = SCOPE_NEW(struct place, num_inputs + num_outputs);
    if (!inputs) return false;
    struct place *outputs = inputs + num_inputs,
                 segment = place_named("first / %" PRId64, w->segment);
    for (int c = 0; c < pass->num_carried && own->is_read_later; c++) {
        struct place checkpoint = place_at(&own->stores[c], segment.text, output_bytes(pass, c));
        write_memcpy(w->f, again ? &carried[c] : &checkpoint, again ? &checkpoint : &carried[c],
                     output_bytes(pass, c));
    }
    for (int i = 0; i < num_inputs; i++)
        inputs[i] = i < pass->num_carried ? carried[i] : input_of_pass(w, pass, i);
    for (int o = pass->num_carried; o < num_outputs; o++)
        outputs[o] = is_last(w, p) ? slice_of(w, &own->results[o], output_bytes(pass, o))
                                   : kept_value(w, p, o);

    begin_block(w->f, pass->backward ? "for (i64 t = end - 1; t >= first; t--)"
                                     : "for (i64 t = first; t < end; t++)");
    write_call(w->f, &own->callee, inputs, outputs);
    if (p == 0 && !again && w->schedule->hoisted.rest->conditional)
        write_line(w->f, "if (!*(%s)) steps = end = t + 1;", carried[0].text);
    end_block(w->f);
    if (own->is_read_later) write_line(w->f, "kept%d = first;", p);
    return true;
}

/* Makes the earlier passes that pass p needs, directly or not, have their values for a segment. */
static bool recall_for(const struct loop_writer *w, int p) {
    bool *needed = SCOPE_NEW(bool, p + 1);
    if (!needed) return false;
    needed[p] = true;
    for (int q = p; q > 0; q--) {
        const struct pass *pass = &w->schedule->passes[q];
        for (int i = 0; i < pass->body->trace.num_inputs && needed[q]; i++)
            if (pass->sources[i].pass >= 0) needed[pass->sources[i].pass] = true;
    }
    for (int q = 0; q < p; q++) {
        if (!needed[q]) continue;
        begin_block(w->f, "if (kept%d != first)", q);
        if (!run_segment(w, q, true)) return false;
        end_block(w->f);
    }
    return true;
}

static bool run_pass(const struct loop_writer *w, int p) {
    const struct pass *pass = &w->schedule->passes[p];
    int64_t segment = w->segment;
    if (pass->num_carried == 0 && !is_last(w, p)) return true;
    if (pass->backward)
        begin_block(w->f,
                    "for (i64 first = (steps - 1) / %" PRId64 " * %" PRId64
                    "; first >= 0; first -= %" PRId64 ")",
                    segment, segment, segment);
    else
        begin_block(w->f, "for (i64 first = 0; first < steps; first += %" PRId64 ")", segment);
    write_line(w->f, "i64 end = steps - first < %" PRId64 " ? steps : first + %" PRId64 ";",
               segment, segment);
    if (!recall_for(w, p) || !run_segment(w, p, false)) return false;
    end_block(w->f);
    return true;
}

/* Adds the work that is the same at every step to the loop's own inputs, which are this many. */
static bool run_prelude(const struct loop_writer *w, int own) {
    const struct hoisted *hoisted = &w->schedule->hoisted;
    struct place *shared = SCOPE_NEW(struct place, own);
    struct callee callee;
    if (!shared || !write_body(w->f->listing, hoisted->prelude, 0, &callee)) return false;
    for (int i = 0, count = 0; i < own; i++)
        if (role_of(hoisted->rest, i) == SHARED) shared[count++] = w->inputs[i];
    for (int o = 0; o < callee.num_outputs; o++)
        w->inputs[own + o] = take_block(w->f, 1, bytes_of(output_model(hoisted->prelude, o)));
    write_call(w->f, &callee, shared, w->inputs + own);
    return true;
}

static void give_all_back(const struct loop_writer *w, int own) {
    for (int i = own; i < w->schedule->hoisted.rest->trace.num_inputs; i++)
        give_back(w->f, &w->inputs[i]);
    for (const struct pass_writer *pass = w->passes; pass < w->passes + w->schedule->num_passes;
         pass++) {
        for (int o = 0; o < pass->callee.num_outputs; o++) {
            give_back(w->f, &pass->repeated[o]);
            give_back(w->f, &pass->stores[o]);
        }
    }
}

bool write_loop(struct function *f, const struct op *op, const struct place *inputs,
                const struct place *outputs) {
    const struct body *body = body_of(op, 0);
    struct loop_writer w = {.f = f, .loop = op->parameters, .schedule = schedule_of(body)};
    if (!w.schedule || !(w.passes = SCOPE_NEW(struct pass_writer, w.schedule->num_passes)) ||
        !(w.inputs = SCOPE_NEW(struct place, w.schedule->hoisted.rest->trace.num_inputs)))
        return false;
    w.segment = choose_segment_length(&w);
    int own = body->trace.num_inputs;
    for (int i = 0; i < own; i++) w.inputs[i] = inputs[i];
    for (int c = 0; c < body->num_carried; c++)
        write_memcpy(f, &outputs[c], &inputs[c], bytes_of(input_model(body, c)));

    if (body->conditional)
        begin_block(f, "if (*(%s))", inputs[0].text);
    else
        begin_block(f, "/* a loop */");
    write_line(f, "i64 steps = %" PRId64 ";", w.loop->length);
    bool going = !w.schedule->hoisted.prelude || run_prelude(&w, own);
    for (int p = 0; p < w.schedule->num_passes && going; p++) going = prepare_pass(&w, p, outputs);
    for (int p = 0; p < w.schedule->num_passes && going; p++) going = run_pass(&w, p);
    end_block(f);
    if (going) give_all_back(&w, own);
    return going;
}
