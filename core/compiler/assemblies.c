#include "core/compiler/assemblies.h"

#include "core/functions/views.h"

/* Edges run more slowly than the rest, most of all across the vectors, and each adds code. */
enum {
    WIDEST_EDGE = 2,
    LEAST_CUT_POINTS = 1 << 12,
    LENGTH_FOR_AN_EDGE = 16,
    MOST_PARTS = 27,
    MOST_EDGE_TERMS = 2000
};

void read_assembly(const struct build *build, const struct node *node, struct assembly *assembly) {
    bool joins = fusion_of(node) == FUSE_CONCATENATE;
    assembly->rank = rank_of(tensor_of(build, node->first_output));
    assembly->num_boxes = joins ? node->num_inputs : 1;
    assembly->base = joins ? -1 : node->inputs[0];
    assembly->fillers = joins ? node->inputs : node->inputs + 1;
    int64_t joined = 0;
    for (int i = 0; i < assembly->num_boxes; i++) {
        struct box *box = &assembly->boxes[i];
        box->shape = shape_of(tensor_of(build, assembly->fillers[i]));
        if (joins) {
            int axis = settings_of(&node->op)->axis;
            map_identity(&box->map, assembly->rank);
            box->map.start[axis] = joined;
            joined += box->shape.values[axis];
        } else {
            box->map = *(const struct index_map *)node->op.parameters;
        }
    }
}

int sole_source(const struct assembly *assembly, ivyc_ints loops, struct loop_map *map) {
    int64_t first[MAX_RANK], end[MAX_RANK];
    for (int i = 0; i < assembly->num_boxes; i++) {
        if (!map_meets_box(map, assembly->rank, loops, &assembly->boxes[i], first, end)) continue;
        for (int loop = 0; loop < loops.count; loop++)
            if (end[loop] - first[loop] != loops.values[loop]) return -1;
        *map = map_into_box(map, &assembly->boxes[i]);
        return assembly->fillers[i];
    }
    return assembly->base;
}

struct cut {
    int loop;
    int64_t at;
};

/* Lists the places where a term passes into or out of a box. Gives their number. */
static int list_crossings(const struct assembly *assembly, const struct term *term,
                          struct cut *cuts) {
    ivyc_ints loops = as_ints(&term->nest->loops);
    int64_t first[MAX_RANK], end[MAX_RANK];
    int count = 0;
    for (int i = 0; i < assembly->num_boxes; i++) {
        if (!map_meets_box(&term->map, assembly->rank, loops, &assembly->boxes[i], first, end))
            continue;
        for (int loop = 0; loop < loops.count; loop++) {
            if (first[loop] > 0) cuts[count++] = (struct cut){loop, first[loop]};
            if (end[loop] < loops.values[loop]) cuts[count++] = (struct cut){loop, end[loop]};
        }
    }
    return count;
}

enum { MOST_CROSSINGS = 2 * MAX_RANK * MOST_FUSED_BOXES };

static int64_t width_of(const struct draft *nest, struct cut cut) {
    int64_t rest = nest->loops.values[cut.loop] - cut.at;
    return cut.at < rest ? cut.at : rest;
}

static bool is_thin(const struct draft *nest, struct cut cut) {
    return nest->loops.values[cut.loop] >= width_of(nest, cut) * LENGTH_FOR_AN_EDGE;
}

/* The gain is in the large nests. Small ones are cut only so that the value need not be stored. */
static bool is_worth_cutting(const struct build *build, const struct assembly *assembly,
                             int value) {
    struct cut cuts[MOST_CROSSINGS];
    unsigned edges[MAX_RANK] = {0}; /* by loop: a bit for each place where it is cut */
    int most_terms = 0, parts = 1;
    bool gains = false;
    for (const struct term *term = build->values[value].terms; term; term = term->next) {
        const struct draft *nest = term->nest;
        bool is_large = ints_product(as_ints(&nest->loops)) >= LEAST_CUT_POINTS && !nest->is_edge;
        gains |= is_large;
        for (int i = list_crossings(assembly, term, cuts) - 1; i >= 0; i--) {
            int64_t width = width_of(nest, cuts[i]);
            if (nest->reduced || width > WIDEST_EDGE || (is_large && !is_thin(nest, cuts[i])))
                return false;
            if (is_large) edges[cuts[i].loop] |= 1U << (2 * width + (width == cuts[i].at));
            if (nest->num_terms > most_terms) most_terms = nest->num_terms;
        }
    }
    for (int loop = 0; loop < MAX_RANK && parts <= MOST_PARTS; loop++)
        parts *= 1 + __builtin_popcount(edges[loop]);
    return gains && parts <= MOST_PARTS &&
           build->num_edge_terms + parts * most_terms <= MOST_EDGE_TERMS;
}

bool cut_off_edges(struct build *build, const struct assembly *assembly, int value) {
    /* On a device each edge would be one more launch. */
    if (build->program->device || !is_worth_cutting(build, assembly, value)) return true;
    struct cut cuts[MOST_CROSSINGS];
    for (const struct term *term = build->values[value].terms;
         term && build->num_edge_terms <= 2 * MOST_EDGE_TERMS;) {
        if (list_crossings(assembly, term, cuts) == 0) {
            term = term->next;
            continue;
        }
        if (!cut_nest(build, term->nest, cuts[0].loop, cuts[0].at)) return false;
        term = build->values[value].terms;
    }
    return true;
}
