/* Replaces groups of nodes on small tensors by formulas.
 *
 * Nodes that have tables and feed each other form a region. A node that has none comes between
 * regions: what depends on it has a higher level than what it depends on. A region becomes one node
 * if its formula costs less than its nests and calls would. */
#include "core/compiler/costs.h"
#include "core/compiler/formulas/formula.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These keep the time for planning, and for the C compiler, in bounds. */
enum { MOST_REGIONS = 256, MOST_TERMS_IN_ALL = 2 * LONGEST_FORMULA };

/* What is known of each value. One that only rearranges values in memory is in no region. */
struct entry {
    struct table table;
    int level;
    int region;  /* a value of the same region, which leads in turn to its root; or -1 */
    bool leaves; /* it is used outside its region */
    struct formula *formula; /* of a root whose region is replaced */
};

struct attempt {
    struct tabulator tabulator;
    struct entry *entries;
    double saving;
};

static int root_of(struct entry *entries, int value) {
    while (entries[value].region >= 0 && entries[value].region != value)
        value = entries[value].region = entries[entries[value].region].region;
    return entries[value].region;
}

static bool only_rearranges(const struct node *node) {
    return fusion_of(node) == FUSE_VIEW || fusion_of(node) == FUSE_RESHAPE;
}

/* The table of an input, as a node at this level sees it. */
static struct table table_at(struct attempt *attempt, int value, int level) {
    struct entry *entry = &attempt->entries[value];
    if (entry->region >= 0 && entry->level < level)
        return table_in_memory(&attempt->tabulator, value, &entry->table);
    if (!entry->table.scalars) entry->table = table_in_memory(&attempt->tabulator, value, NULL);
    return entry->table;
}

static void visit(struct attempt *attempt, const struct node *node) {
    struct entry *entries = attempt->entries;
    int level = 0, made = node->first_output;
    for (int i = 0; i < node->num_inputs; i++)
        if (entries[node->inputs[i]].level > level) level = entries[node->inputs[i]].level;
    struct table *inputs = ARENA_NEW(&attempt->tabulator.arena, struct table, node->num_inputs),
                 table = {0};
    attempt->tabulator.algebra.out_of_memory |= !inputs;
    if (inputs && fusion_of(node) != FUSE_CALL) {
        for (int i = 0; i < node->num_inputs; i++)
            inputs[i] = table_at(attempt, node->inputs[i], level);
        table = table_of_node(&attempt->tabulator, node, inputs);
    }

    bool follows_region = false;
    for (int i = 0; i < node->num_inputs; i++) {
        int root = root_of(entries, node->inputs[i]);
        if (root < 0) continue;
        bool is_here = entries[node->inputs[i]].level == level;
        follows_region |= is_here;
        if (table.scalars && is_here)
            entries[root].region = entries[made].region = made;
        else
            entries[node->inputs[i]].leaves = true;
    }
    if (table.scalars && !only_rearranges(node)) entries[made].region = made;
    if (table.scalars) entries[made].table = table;
    for (int o = 0; o < node->num_outputs; o++)
        entries[made + o].level = level + (follows_region && !table.scalars);
}

/* A formula reads and writes whole tensors, which nests might have kept in registers or tiles. So
 * it must be clearly better. */
static bool price_region(struct build *build, struct attempt *attempt, int root, int *terms_left) {
    const struct graph *graph = build->graph;
    struct entry *entries = attempt->entries;
    struct arena *arena = &attempt->tabulator.arena;
    int *values = ARENA_NEW(arena, int, graph->num_nodes), count = 0;
    struct table *tables = ARENA_NEW(arena, struct table, graph->num_nodes);
    bool *is_member = ARENA_NEW(arena, bool, graph->num_nodes), is_awkward = false;
    if (!values || !tables || !is_member) return false;
    double cost = 0, moving = 0;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        int value = node->first_output;
        if (!(is_member[n] = root_of(entries, value) == root)) continue;
        cost += cost_as_tensors(build->program, node);
        is_awkward |= !is_inlined(node) && fusion_of(node) != FUSE_TRANSFER;
        if (!entries[value].leaves) continue;
        moving += cost_in_memory(build->program, graph->values[value]);
        values[count] = value;
        tables[count++] = entries[value].table;
    }
    if (!is_awkward) return true;
    struct formula *formula = write_formula(
        build, &attempt->tabulator,
        &(struct order){
            .values = values, .tables = tables, .count = count, .has_checks = is_member});
    if (!formula) return false;
    for (int i = 0; i < formula->num_inputs; i++)
        moving += cost_in_memory(build->program, graph->values[formula->values[i]]);
    cost -= cost_of_start(build->program);
    if (formula->cost > 0.8 * (cost + moving) || formula->length > *terms_left) return true;
    *terms_left -= formula->length;
    entries[root].formula = formula;
    attempt->saving += fmax(cost - formula->cost - NEST_COST, 1);
    return true;
}

static bool try_batch(struct build *build, struct attempt *attempt, int64_t points) {
    const struct trace *trace = build->program->trace;
    const struct graph *graph = &trace->graph;
    struct tabulator *tabulator = &attempt->tabulator;
    *tabulator = (struct tabulator){.algebra = {.is_fast = build->is_fast},
                                    .graph = graph,
                                    .points = points,
                                    .leaves_scalars = build->program->device != NULL};
    struct entry *entries = attempt->entries =
        ARENA_NEW(&tabulator->arena, struct entry, graph->num_values);
    if (!entries) return false;
    for (int value = 0; value < graph->num_values; value++) entries[value].region = -1;
    for (int n = 0; n < graph->num_nodes; n++) visit(attempt, &graph->nodes[n]);
    if (tabulator->algebra.out_of_memory || tabulator->algebra.is_full)
        return !tabulator->algebra.out_of_memory;

    for (int o = 0; o < trace->num_outputs; o++) entries[trace->outputs[o]].leaves = true;
    for (int i = 0; i < trace->num_variables; i++) entries[trace->variables[i].last].leaves = true;
    for (int value = 0, regions = 0, terms_left = MOST_TERMS_IN_ALL;
         value < graph->num_values && regions < MOST_REGIONS; value++) {
        if (entries[value].region != value) continue;
        if (!price_region(build, attempt, value, &terms_left)) return false;
        regions++;
    }
    return true;
}

static const struct primitive formula_primitive = {.name = "formula", .fusion = FUSE_FORMULA};
static const struct primitive checked_formula_primitive = {
    .name = "formula", .effects = MAY_FAIL, .fusion = FUSE_FORMULA};

/* A node of the new graph, whose values still have their old numbers. */
struct placed {
    struct node node;
    const int *outputs; /* of a formula; NULL for any other node */
    int level, position;
};

static int by_level(const void *first, const void *second) {
    const struct placed *a = first, *b = second;
    if (a->level != b->level) return a->level - b->level;
    return !a->outputs != !b->outputs ? !!a->outputs - !!b->outputs : a->position - b->position;
}

static bool place_formula(struct graph *graph, const struct formula *formula,
                          struct placed *placed) {
    int *inputs = ARENA_NEW(&graph->arena, int, formula->num_inputs);
    if (!inputs) return false;
    placed->node = (struct node){
        .op = {formula->kernel.num_checks > 0 ? &checked_formula_primitive : &formula_primitive,
               formula, sizeof *formula},
        .inputs = memcpy(inputs, formula->values, (size_t)formula->num_inputs * sizeof(int)),
        .num_inputs = formula->num_inputs,
        .num_outputs = formula->kernel.num_buffers - formula->num_inputs};
    placed->outputs = formula->values + formula->num_inputs;
    return true;
}

/* The passes that follow need a node's outputs to be neighbours, and to be in the nodes' order. */
static bool renumber(struct build *build, struct trace *trace, struct placed *placed, int count) {
    struct graph *graph = &trace->graph;
    int *numbers = ARENA_NEW(&build->arena, int, graph->num_values), next = 0;
    ivyc_tensor **old = ARENA_NEW(&build->arena, ivyc_tensor *, graph->num_values);
    if (!numbers || !old) return false;
    memcpy(old, graph->values, (size_t)graph->num_values * sizeof(ivyc_tensor *));
    for (const struct placed *p = placed; p < placed + count; p++)
        for (int o = 0; o < p->node.num_outputs; o++)
            numbers[p->outputs ? p->outputs[o] : p->node.first_output + o] = -1;
    for (int value = 0; value < graph->num_values; value++)
        if (numbers[value] == 0) numbers[value] = next++;
    for (int n = 0; n < count; n++) {
        struct node *node = &graph->nodes[n];
        *node = placed[n].node;
        for (int i = 0; i < node->num_inputs; i++) node->inputs[i] = numbers[node->inputs[i]];
        for (int o = 0; o < node->num_outputs; o++)
            numbers[placed[n].outputs ? placed[n].outputs[o] : node->first_output + o] = next++;
        node->first_output = next - node->num_outputs;
    }
    graph->num_nodes = count;
    for (int value = 0; value < graph->num_values; value++)
        graph->values[numbers[value]] = old[value];
    for (int i = 0; i < trace->num_inputs; i++)
        trace->inputs[i].value = numbers[trace->inputs[i].value];
    for (int o = 0; o < trace->num_outputs; o++) trace->outputs[o] = numbers[trace->outputs[o]];
    for (int i = 0; i < trace->num_variables; i++) {
        struct traced_variable *entry = &trace->variables[i];
        entry->first = numbers[entry->first];
        entry->last = numbers[entry->last];
    }
    return true;
}

static bool replace_regions(struct build *build, const struct attempt *attempt) {
    struct trace *trace = &build->program->expanded;
    struct graph *graph = &trace->graph;
    struct placed *placed = ARENA_NEW(&build->arena, struct placed, graph->num_nodes);
    if (!placed) return false;
    int count = 0;
    for (int n = 0; n < graph->num_nodes; n++) {
        int value = graph->nodes[n].first_output, root = root_of(attempt->entries, value);
        const struct formula *formula = root < 0 ? NULL : attempt->entries[root].formula;
        if (formula && root != value) continue;
        placed[count] = (struct placed){graph->nodes[n], NULL, attempt->entries[value].level, n};
        if (formula && !place_formula(graph, formula, &placed[count])) return false;
        count++;
    }
    qsort(placed, (size_t)count, sizeof *placed, by_level);
    return renumber(build, trace, placed, count);
}

bool form_formulas(struct build *build) {
    if (!may_have_formulas(build)) return true;
    struct attempt attempts[2] = {0};
    int64_t points = likely_batch(build->graph);
    bool going = try_batch(build, &attempts[0], 1) &&
                 (points == 1 || try_batch(build, &attempts[1], points));
    const struct attempt *best = &attempts[attempts[1].saving > attempts[0].saving];
    going = going && (best->saving == 0 || replace_regions(build, best));
    for (int i = 0; i < LENGTH(attempts); i++) tabulator_free(&attempts[i].tabulator);
    return going;
}
