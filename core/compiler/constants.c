#include "core/compiler/constants.h"

#include "core/functions/operands.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SHARED_BYTES = 4 << 10,     /* smaller copies cost less than looking for them */
    LEAST_UNCOPIED_BYTES = 256 << 10, /* smaller constants fit the cache better when dense */
    LEAST_UNCOPIED_ROW = 32           /* shorter rows vectorise well only when they are merged */
};

/* `original` holds on to its storage, so no one writes to that or uses its address again. */
struct shared_copy {
    struct shared_copy *next;
    ivyc_tensor *original, *dense;
    int users;
};

static struct shared_copy *copies;
static pthread_mutex_t copies_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_copies(void) { pthread_mutex_lock(&copies_lock); }
static void unlock_copies(void) { pthread_mutex_unlock(&copies_lock); }

__attribute__((constructor)) static void keep_copies_whole_across_fork(void) {
    pthread_atfork(lock_copies, unlock_copies, unlock_copies);
}

static bool same_view(const ivyc_tensor *a, const ivyc_tensor *b) {
    return a->storage == b->storage && a->view.offset == b->view.offset &&
           dtype_of(a) == dtype_of(b) && same_ints(shape_of(a), shape_of(b)) &&
           memcmp(a->view.strides, b->view.strides, (size_t)rank_of(a) * sizeof(int64_t)) == 0;
}

/* Counts one more user of x's copy. If it has none, `fresh` becomes that, unless it is NULL. */
static struct shared_copy *join_users(const ivyc_tensor *x, struct shared_copy *fresh) {
    lock_copies();
    struct shared_copy *copy = copies;
    while (copy && !same_view(copy->original, x)) copy = copy->next;
    if (!copy && fresh) {
        fresh->next = copies;
        copies = copy = fresh;
    }
    if (copy) copy->users++;
    unlock_copies();
    return copy;
}

static void free_copy(struct shared_copy *copy) {
    ivyc_free(copy->original);
    ivyc_free(copy->dense);
    free(copy);
}

/* The copying is done outside the lock. Of two threads that race, one drops its copy. */
static struct shared_copy *shared_copy_of(const ivyc_tensor *x) {
    struct shared_copy *copy = join_users(x, NULL);
    if (copy) return copy;
    struct shared_copy *fresh = allocate_items(1, sizeof *fresh);
    if (!fresh) return NULL;
    if ((fresh->original = tensor_snapshot(x, true)) &&
        (fresh->dense = ivyc_keep(without_gradient(adapted_copy(x)))))
        copy = join_users(x, fresh);
    if (copy != fresh) free_copy(fresh);
    return copy;
}

bool hold_constant(const struct build *build, int value) {
    struct buffer *buffer = &build->program->buffers[buffer_of(build, value)];
    const ivyc_tensor *x = tensor_of(build, value);
    if (x->view.dense || build->values[value].keeps_strides)
        buffer->constant = tensor_snapshot(x, true);
    else if (bytes_of(x) < LEAST_SHARED_BYTES)
        buffer->constant = ivyc_keep(without_gradient(adapted_copy(x)));
    else if ((buffer->shared_copy = shared_copy_of(x)))
        buffer->constant = buffer->shared_copy->dense;
    return buffer->constant != NULL;
}

void release_constant(struct buffer *buffer) {
    struct shared_copy *copy = buffer->shared_copy;
    if (!copy) {
        ivyc_free(buffer->constant);
        return;
    }
    lock_copies();
    bool was_last = --copy->users == 0;
    struct shared_copy **link = &copies;
    while (was_last && *link != copy) link = &(*link)->next;
    if (was_last) *link = copy->next;
    unlock_copies();
    if (was_last) free_copy(copy);
}

/* Whether the copies of views of x's storage are already larger than the stretch of it that they
 * come from. That happens when each plan cuts a different part from one constant. */
static bool is_copied_enough(const ivyc_tensor *x) {
    int64_t copied = 0, start = INT64_MAX, end = 0;
    bool has_copy = false;
    lock_copies();
    for (const struct shared_copy *copy = copies; copy; copy = copy->next) {
        const ivyc_tensor *other = copy->original;
        if (other->storage != x->storage) continue;
        struct access place = {.offset = other->view.offset};
        memcpy(place.strides, other->view.strides, (size_t)rank_of(other) * sizeof(int64_t));
        int64_t least, greatest, size = other->view.item_size;
        access_range(&place, shape_of(other), 0, &least, &greatest);
        if (least * size < start) start = least * size;
        if ((greatest + 1) * size > end) end = (greatest + 1) * size;
        copied += (int64_t)bytes_of(other);
        has_copy |= same_view(other, x);
    }
    unlock_copies();
    return copied > 0 && !has_copy && copied > end - start;
}

/* Whether kernels read the view as fast as a dense copy: it has long rows of adjacent elements, or
 * only repeats elements that are adjacent. */
static bool is_read_in_order(const ivyc_view *view) {
    int64_t row = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] == 1 || view->strides[axis] == 0) continue;
        if (view->strides[axis] != row) return row >= LEAST_UNCOPIED_ROW;
        row *= view->shape[axis];
    }
    return true;
}

static bool is_faster_when_dense(const struct node *node, const ivyc_view *input) {
    int last = input->rank - 1;
    switch (node->op.primitive->layout) {
    case ROW_MAJOR_MATRICES:
        return input->strides[last] != 1 || input->strides[last - 1] < input->shape[last];
    case ALL_DENSE: return true;
    default: return !is_read_in_order(input);
    }
}

static bool needs_copy(const struct build *build, const struct node *node, const ivyc_tensor *x) {
    int64_t strides[MAX_RANK];
    if (fusion_of(node) == FUSE_RESHAPE &&
        !strides_for_reshape(&x->view, shape_of(tensor_of(build, node->first_output)), strides))
        return true;
    /* The host packs these from any layout, and keeps them. */
    if (node->op.primitive->has_weights && x == tensor_of(build, node->inputs[1]) &&
        !build->program->device && dtype_of(x) != IVYC_FLOAT64 && rank_of(x) == 2)
        return false;
    return !build->program->portable && is_faster_when_dense(node, &x->view) &&
           !is_copied_enough(x);
}

/* An exported constant is stored with its gaps, so it keeps only strides that make it smaller. */
static bool is_worth_its_strides(const struct build *build, const ivyc_tensor *x) {
    if (!build->program->portable) return bytes_of(x) >= LEAST_UNCOPIED_BYTES;
    int64_t span = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        span += llabs(x->view.strides[axis]) * (x->dims[axis] - 1);
    return x->view.count > 0 && span < x->view.count;
}

void choose_constant_layouts(struct build *build) {
    const struct graph *graph = build->graph;
    for (int value = 0; value < graph->num_values; value++) {
        const ivyc_tensor *x = tensor_of(build, value);
        build->values[value].keeps_strides = x->storage && !x->view.dense &&
                                             !build->values[value].is_result &&
                                             is_worth_its_strides(build, x);
    }
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        for (const int *input = node->inputs; input < node->inputs + node->num_inputs; input++)
            if (build->values[*input].keeps_strides &&
                needs_copy(build, node, tensor_of(build, *input)))
                build->values[*input].keeps_strides = false;
    }
}
