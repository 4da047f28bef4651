#include "core/functions/batching.h"
#include "core/functions/views.h"
#include "core/graph/transfer.h"
#include "core/transforms/loop_run.h"

#include <string.h>

/* The list comes from the pool, so that a loop which has run before allocates nothing. */
bool shelve(struct shelf *shelf, ivyc_tensor *x) {
    if (!x) return false;
    if (shelf->count == shelf->capacity) {
        int64_t capacity = 2 * shelf->capacity + 16;
        ivyc_tensor **larger = scratch_allocate((size_t)capacity * sizeof(ivyc_tensor *));
        if (!larger) return false;
        if (shelf->count > 0)
            memcpy(larger, shelf->handles, (size_t)shelf->count * sizeof(ivyc_tensor *));
        scratch_release(shelf->handles);
        *shelf = (struct shelf){larger, shelf->count, capacity};
    }
    shelf->handles[shelf->count++] = x;
    return true;
}

static ivyc_tensor *new_stack(const ivyc_tensor *model, int64_t length, struct backend *backend) {
    struct dims room;
    ivyc_tensor *stack = tensor_new(is_scalar(model) ? backend : model->backend, dtype_of(model),
                                    led_by(&room, length, shape_of(model)));
    return stack && tensor_allocate(stack) ? stack : NULL;
}

/* Stacks are made once. A pass that repeats and keeps nothing writes each step over the first. */
bool start_keeping(const struct loop_run *run, int p, int64_t segment) {
    const struct pass *pass = &run->schedule->passes[p];
    struct shelf *kept = &run->passes[p].kept;
    run->passes[p].kept_segment = segment;
    if (is_last_pass(run, p)) return true;
    int64_t length = run->length < run->segment_length ? run->length : run->segment_length;
    while (kept->count > 0 &&
           (!run->keeps_stacks || (segment >= 0 && kept->handles[0]->dims[0] < length)))
        tensor_free(kept->handles[--kept->count]);
    bool going = true;
    while (run->keeps_stacks && kept->count < count_kept(pass) && going)
        going =
            shelve(kept, new_stack(output_model(pass->body, pass->num_carried + (int)kept->count),
                                   length, run->schedule->hoisted.rest->backend));
    return going;
}

/* Where a value lies at a step, and how that moves as the steps go on. */
struct place {
    ivyc_tensor *tensor;
    int64_t index; /* along its axis 0, or -1 if it is the value itself */
    int direction;
};

static struct place place_in_stack(const struct loop_run *run, ivyc_tensor *stack, int64_t t) {
    return run->loop->reverse ? (struct place){stack, run->length - 1 - t, -1}
                              : (struct place){stack, t, 1};
}

static struct place kept_place(const struct loop_run *run, int p, int index, int64_t t) {
    const struct pass *pass = &run->schedule->passes[p];
    const struct progress *progress = &run->passes[p];
    if (progress->kept_segment < 0) return (struct place){progress->kept.handles[index], 0, 0};
    int64_t met = pass->backward ? segment_end(run, progress->kept_segment) - 1 - t
                                 : t - progress->kept_segment * run->segment_length;
    return run->keeps_stacks
               ? (struct place){progress->kept.handles[index], met, pass->backward ? -1 : 1}
               : (struct place){progress->kept.handles[met * count_kept(pass) + index], -1, 0};
}

static struct place input_place(const struct loop_run *run, int p, int i, int64_t t) {
    const struct pass *pass = &run->schedule->passes[p];
    struct source source = pass->sources[i];
    if (i < pass->num_carried) return (struct place){run->passes[p].carried[i], -1, 0};
    if (source.pass >= 0) return kept_place(run, source.pass, source.index, t);
    return role_of(run->schedule->hoisted.rest, source.index) == SLICED
               ? place_in_stack(run, run->inputs[source.index], t)
               : (struct place){run->inputs[source.index], -1, 0};
}

/* For the outputs after the carried ones, which go into stacks. */
static struct place output_place(const struct loop_run *run, int p, int k, int64_t t) {
    return is_last_pass(run, p)
               ? place_in_stack(run, run->results[run->schedule->hoisted.rest->num_carried + k], t)
               : kept_place(run, p, k, t);
}

/* The value at a place, as a handle like the model. */
static ivyc_tensor *value_at(struct place place, const ivyc_tensor *model) {
    const ivyc_tensor *stack = place.tensor;
    if (place.index < 0) return place.tensor;
    ivyc_tensor *slice = tensor_like(model);
    if (!slice) return NULL;
    tensor_share(slice, stack);
    if (slice->view.count > 0) slice->view.offset += place.index * stack->view.strides[0];
    if (stack->view.dense) return slice;
    memcpy(strides_of(slice), stack->view.strides + 1, (size_t)rank_of(slice) * sizeof(int64_t));
    view_update_dense(&slice->view);
    return slice;
}

static bool write_at(struct place place, const ivyc_tensor *x) {
    const ivyc_tensor *stack = place.tensor;
    if (x->view.dense && !device_of(stack->backend)) {
        memcpy((char *)ivyc_view_data(&stack->view) + (size_t)place.index * bytes_of(x),
               ivyc_view_data(&x->view), bytes_of(x));
        return true;
    }
    const ivyc_tensor *slice = value_at(place, x);
    return slice && copy_view(stack->backend, &x->view, &slice->view) == IVYC_OK;
}

/* The steps run in a scope of their own, from which what must last is moved to the loop's. */
static void carry(struct progress *progress, int count, ivyc_tensor *const *next) {
    for (int c = 0; c < count; c++) {
        tensor_free(progress->carried[c]);
        (progress->carried[c] = next[c])->owner--;
    }
}

static bool take_step(const struct loop_run *run, int p, int64_t t) {
    const struct pass *pass = &run->schedule->passes[p];
    struct progress *progress = &run->passes[p];
    int num_inputs = pass->body->trace.num_inputs, carried = pass->num_carried;
    ivyc_tensor **inputs = run->operands, **outputs = inputs + num_inputs;
    for (int i = 0; i < num_inputs; i++) {
        if (!(inputs[i] = value_at(input_place(run, p, i, t), input_model(pass->body, i))))
            return false;
        if (i < carried) inputs[i]->flags |= TENSOR_EXPENDABLE;
    }
    if (!run_body(pass->body, inputs, outputs)) return false;
    carry(progress, carried, outputs);
    for (int k = 0; k < count_kept(pass) && (is_last_pass(run, p) || progress->kept_segment >= 0);
         k++) {
        ivyc_tensor *x = outputs[carried + k];
        bool is_stacked = is_last_pass(run, p) || run->keeps_stacks;
        if (!(is_stacked ? write_at(output_place(run, p, k, t), x) : shelve(&progress->kept, x)))
            return false;
        x->owner -= !is_stacked;
    }
    return true;
}

/* The values at a place over several steps, in the order that a pass meets them. */
static ivyc_tensor *values_from(struct place place, int64_t steps, bool backward) {
    const ivyc_tensor *stack = place.tensor;
    if (place.index < 0) return place.tensor;
    struct index_map map;
    struct dims shape;
    map_identity(&map, rank_of(stack));
    map.start[0] = place.index;
    map.step[0] = backward ? -place.direction : place.direction;
    return view_of(stack, &map,
                   led_by(&shape, steps, ints_part(shape_of(stack), 1, rank_of(stack))));
}

static bool repeat_steps(const struct loop_run *run, int p, int64_t t, struct stretch *stretch) {
    const struct pass *pass = &run->schedule->passes[p];
    int num_inputs = pass->body->trace.num_inputs, carried = pass->num_carried;
    ivyc_tensor **inputs = run->operands, **outputs = inputs + num_inputs;
    bool going = true;
    for (int i = 0; i < num_inputs && going; i++)
        going =
            (inputs[i] = values_from(input_place(run, p, i, t), stretch->steps, pass->backward));
    for (int c = 0; c < carried && going; c++)
        going = (outputs[c] = tensor_like(inputs[c])) && tensor_allocate(outputs[c]);
    for (int k = 0; k < count_kept(pass) && going; k++)
        going = (outputs[carried + k] =
                     values_from(output_place(run, p, k, t), stretch->steps, pass->backward));
    if (!going ||
        (stretch->steps = this_thread.runner->repeat(this_thread.runner, pass->body, stretch)) < 0)
        return false;
    carry(&run->passes[p], carried, outputs);
    return true;
}

int64_t take_steps(const struct loop_run *run, int p, int64_t first, int64_t end, bool stops) {
    bool backward = run->schedule->passes[p].backward;
    if (run->passes[p].repeats) {
        struct stretch stretch = {run->operands, end - first, stops};
        return STATUS_CALL0(
                   status_of(repeat_steps(run, p, backward ? end - 1 : first, &stretch))) == IVYC_OK
                   ? stretch.steps
                   : -1;
    }
    uint64_t goes_on = 1;
    int64_t taken = 0;
    for (; taken < end - first && goes_on; taken++)
        if (STATUS_CALL0(status_of(
                take_step(run, p, backward ? end - 1 - taken : first + taken))) != IVYC_OK ||
            (stops && !read_first_bits(run->passes[p].carried[0], &goes_on)))
            return -1;
    return taken;
}
