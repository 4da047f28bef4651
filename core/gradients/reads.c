#include "core/gradients/reads.h"

#include "core/functions/indexing.h"
#include "core/functions/scatter_into.h"
#include "core/functions/views.h"

#include <string.h>

struct gathers {
    struct gathers *next; /* among those from the same value */
    const struct node *first;
    int size;
    /* What is waiting to be scattered, and how many elements those gradients have. */
    ivyc_tensor **grads, **indices;
    int held;
    int64_t elements;
};

/* What is known of each value of the tape. */
struct origin {
    const struct node *view; /* that makes it, or NULL */
    int first_equal;         /* the earliest value that is known to equal it */
    struct gathers *groups;
};

struct grouping {
    struct graph *tape;
    struct origin *origins;
    const struct node **table; /* a hash table of the views and reshapes met so far */
    size_t mask;
};

static bool is_small_read(const struct graph *tape, const struct node *node) {
    return (node->op.primitive->fusion == FUSE_VIEW || node->op.primitive == &gather_primitive) &&
           is_small_part(tape->values[node->first_output], tape->values[node->inputs[0]]);
}

/* Turns the map of a view of a view, which has this rank, into a map of the inner view's source. */
static void compose(struct index_map *map, int rank, const struct index_map *inner,
                    int inner_rank) {
    struct index_map joined = {0};
    memcpy(joined.start, inner->start, sizeof joined.start);
    for (int axis = 0; axis < inner_rank; axis++)
        if (inner->source[axis] >= 0)
            joined.start[inner->source[axis]] += map->start[axis] * inner->step[axis];
    for (int axis = 0; axis < rank; axis++) {
        int middle = (int)map->source[axis];
        joined.source[axis] = (int8_t)(middle < 0 ? -1 : inner->source[middle]);
        joined.step[axis] = middle < 0 ? 0 : map->step[axis] * inner->step[middle];
    }
    *map = joined;
}

/* Makes a view of a view read the source itself. An inner view that is a small part of its source
 * is left to collect the gradients of its own large parts. */
static void skip_inner_view(const struct grouping *grouping, struct node *node) {
    ivyc_tensor *const *values = grouping->tape->values;
    const struct node *inner = grouping->origins[node->inputs[0]].view;
    const ivyc_tensor *result = values[node->first_output], *middle = values[node->inputs[0]];
    if (!inner || middle->view.count < LEAST_LARGE_COUNT || result->view.count == 0 ||
        (is_small_read(grouping->tape, inner) && !is_small_part(result, middle)))
        return;
    /* The parameters lie in the tape's arena. */
    compose((struct index_map *)node->op.parameters, rank_of(result), inner->op.parameters,
            rank_of(middle));
    node->inputs[0] = inner->inputs[0];
}

static uint64_t hash_of(const struct graph *tape, const struct node *node) {
    const struct index_map *map =
        node->op.primitive->fusion == FUSE_VIEW ? node->op.parameters : NULL;
    const ivyc_tensor *result = tape->values[node->first_output];
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t hash = (uint64_t)node->inputs[0] * odd;
    for (int axis = 0; axis < rank_of(result); axis++)
        hash = (hash + (uint64_t)result->dims[axis] + (map ? (uint64_t)map->step[axis] << 32 : 0)) *
               odd;
    for (int axis = 0; map && axis < rank_of(tape->values[node->inputs[0]]); axis++)
        hash = (hash + (uint64_t)map->start[axis]) * odd;
    return hash >> 32;
}

/* The result of the first view or reshape that equals this one. */
static int first_equal_result(const struct grouping *grouping, const struct node *node) {
    ivyc_tensor *const *values = grouping->tape->values;
    for (size_t at = hash_of(grouping->tape, node);; at++) {
        const struct node **entry = &grouping->table[at & grouping->mask];
        if (!*entry) *entry = node;
        const struct node *other = *entry;
        if (other->op.primitive == node->op.primitive && other->inputs[0] == node->inputs[0] &&
            memcmp(other->op.parameters, node->op.parameters, node->op.size) == 0 &&
            same_ints(shape_of(values[other->first_output]), shape_of(values[node->first_output])))
            return other->first_output;
    }
}

static bool index_alike(const struct graph *tape, const struct node *a, const struct node *b) {
    return settings_of(&a->op)->axis == settings_of(&b->op)->axis &&
           tape->values[a->inputs[1]]->dims[1] == tape->values[b->inputs[1]]->dims[1];
}

/* The group that a gather joins, or NULL when memory is out. */
static struct gathers *join_group(const struct grouping *grouping, const struct node *gather) {
    struct gathers **link = &grouping->origins[gather->inputs[0]].groups;
    while (*link && !index_alike(grouping->tape, (*link)->first, gather)) link = &(*link)->next;
    if (!*link) {
        if (!(*link = ARENA_NEW(&grouping->tape->arena, struct gathers, 1))) return NULL;
        (*link)->first = gather;
    }
    (*link)->size++;
    return *link;
}

static bool visit(const struct grouping *grouping, struct node *node, struct gathers **group) {
    const struct primitive *primitive = node->op.primitive;
    if (primitive != &gather_primitive && primitive->fusion != FUSE_IDENTITY &&
        primitive->fusion != FUSE_VIEW && primitive->fusion != FUSE_RESHAPE)
        return true;
    node->inputs[0] = grouping->origins[node->inputs[0]].first_equal;
    if (primitive == &gather_primitive) return (*group = join_group(grouping, node)) != NULL;

    struct origin *origin = &grouping->origins[node->first_output];
    if (primitive->fusion == FUSE_VIEW) {
        skip_inner_view(grouping, node);
        origin->view = node;
    }
    origin->first_equal =
        primitive->fusion == FUSE_IDENTITY ? node->inputs[0] : first_equal_result(grouping, node);
    return true;
}

static bool make_room(struct graph *tape, struct gathers *group) {
    group->grads = ARENA_NEW(&tape->arena, ivyc_tensor *, group->size);
    group->indices = ARENA_NEW(&tape->arena, ivyc_tensor *, group->size);
    return group->grads && group->indices;
}

bool group_reads(struct graph *tape, struct gathers ***groups) {
    size_t small_reads = 0, rearrangements = 0, capacity = 1;
    for (const struct node *node = tape->nodes; node && node < tape->nodes + tape->num_nodes;
         node++) {
        small_reads += is_small_read(tape, node);
        rearrangements +=
            node->op.primitive->fusion == FUSE_VIEW || node->op.primitive->fusion == FUSE_RESHAPE;
    }
    if (small_reads < 2) return true;

    while (capacity < 2 * rearrangements) capacity *= 2;
    struct grouping grouping = {tape, ARENA_NEW(&tape->arena, struct origin, tape->num_values),
                                ARENA_NEW(&tape->arena, const struct node *, capacity),
                                capacity - 1};
    struct gathers **by_node = *groups = ARENA_NEW(&tape->arena, struct gathers *, tape->num_nodes);
    if (!grouping.origins || !grouping.table || !by_node) return false;
    for (int value = 0; value < tape->num_values; value++)
        grouping.origins[value].first_equal = value;
    for (int n = 0; n < tape->num_nodes; n++)
        if (!visit(&grouping, &tape->nodes[n], &by_node[n])) return false;
    for (int n = 0; n < tape->num_nodes; n++)
        if (by_node[n] && !by_node[n]->grads && !make_room(tape, by_node[n])) return false;
    return true;
}

static const ivyc_tensor *joined(ivyc_tensor *const *parts, int count, int axis) {
    return count == 1 ? parts[0] : ivyc_concatenate(parts, count, axis);
}

static bool scatter_held(struct gathers *group, const struct backward_step *step) {
    int axis = step_settings(step)->axis;
    const ivyc_tensor *updates = joined(group->grads, group->held, axis),
                      *indices = updates ? joined(group->indices, group->held, 0) : NULL;
    bool given = give_gathered(step, updates, indices);
    for (; group->held > 0; group->held--) {
        ivyc_free(group->grads[group->held - 1]);
        ivyc_free(group->indices[group->held - 1]);
    }
    group->elements = 0;
    return given;
}

bool gather_in_group(struct gathers *group, const struct backward_step *step) {
    ivyc_tensor **cotangent = &step->sums[step->node->first_output];
    if (*cotangent) {
        /* The tape may drop its own handle to the indices before they are used. */
        group->indices[group->held] = scope_adopt(tensor_snapshot(input_of(step, 1), true));
        if (!group->indices[group->held]) return false;
        group->elements += (*cotangent)->view.count;
        group->grads[group->held++] = *cotangent;
        *cotangent = NULL;
    }
    /* Once as much is held as the value has elements, a scatter costs no more than the gathers. */
    bool due = group->held > 0 &&
               (step->node == group->first || group->elements >= input_of(step, 0)->view.count);
    return !due || STATUS_CALL0(status_of(scatter_held(group, step))) == IVYC_OK;
}
