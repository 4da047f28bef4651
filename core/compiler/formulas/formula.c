#include "core/compiler/formulas/formula.h"

#include "core/compiler/costs.h"
#include "core/functions/operations.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct writer {
    const struct tabulator *tabulator;
    struct formula *formula;
    int *numbers; /* by scalar: 1 + its place among the terms, or 0 */
    int *scalars; /* by term */
    int *stack;
    int *buffers; /* by value of the graph: 1 + its place among the inputs, or 0 */
};

/* Operands come just before their first use, so that few values are live at a time. */
static void number_scalars(const struct writer *writer, int root) {
    int depth = 0;
    if (!writer->numbers[root]) writer->stack[depth++] = root;
    while (depth > 0) {
        int top = writer->stack[depth - 1], next = -1;
        const struct scalar *scalar = &writer->tabulator->algebra.list[top];
        for (int i = 2; i >= 0 && is_computed(scalar); i--)
            if (scalar->operands[i] >= 0 && !writer->numbers[scalar->operands[i]])
                next = scalar->operands[i];
        if (next >= 0) {
            writer->stack[depth++] = next;
            continue;
        }
        writer->scalars[writer->formula->kernel.num_terms++] = top;
        writer->numbers[top] = writer->formula->kernel.num_terms;
        depth--;
    }
}

static int buffer_for(const struct writer *writer, int value) {
    struct formula *formula = writer->formula;
    if (!writer->buffers[value]) {
        formula->values[formula->num_inputs++] = value;
        writer->buffers[value] = formula->num_inputs;
    }
    return writer->buffers[value] - 1;
}

static struct kernel_term term_for(const struct writer *writer, const struct scalar *scalar) {
    struct kernel_term term = {
        .kind = scalar->kind, .dtype = scalar->dtype, .op = scalar->op, .bits = scalar->bits};
    if (scalar->kind == TERM_LOAD)
        term.access = (struct access){
            buffer_for(writer, scalar->operands[0]), (int64_t)scalar->bits, {scalar->stride}};
    for (int i = 0; i < 3 && is_computed(scalar) && scalar->operands[i] >= 0; i++)
        term.operands[term.num_operands++] = writer->numbers[scalar->operands[i]] - 1;
    return term;
}

/* Work at each point is shared among a vector's lanes, but loads and stores with gaps are not. */
static double cost_of_run(const struct kernel *kernel) {
    double points = (double)kernel->shape[0],
           vectors = points < FEWEST_LANES ? points : points / FEWEST_LANES, cost = 0;
    for (const struct kernel_term *term = kernel->terms; term < kernel->terms + kernel->num_terms;
         term++) {
        if (term->kind == TERM_LOAD) cost += term->access.strides[0] > 1 ? points : vectors / 2;
        if (term->num_operands > 0)
            cost += vectors *
                    (term->kind == TERM_CAST ? 1 : operation_primitives[term->op].kernel_cost);
    }
    for (int i = 0; i < kernel->num_stores; i++)
        cost += kernel->stores[i].access.strides[0] > 1 ? points : vectors;
    return cost;
}

static bool write_lists(struct build *build, const struct writer *writer,
                        const struct order *order) {
    const struct tabulator *tabulator = writer->tabulator;
    struct formula *formula = writer->formula;
    struct kernel *kernel = &formula->kernel;
    struct kernel_term *terms = ARENA_NEW(&build->arena, struct kernel_term, kernel->num_terms);
    struct kernel_store *stores = ARENA_NEW(&build->arena, struct kernel_store, kernel->num_stores);
    int *checks = ARENA_NEW(&build->arena, int, kernel->num_checks);
    formula->values =
        ARENA_NEW(&build->arena, int, kernel->num_terms + order->num_inputs + order->count);
    formula->checks = ARENA_NEW(&build->program->arena, struct check, kernel->num_checks);
    if (!terms || !stores || !checks || !formula->values || !formula->checks) return false;
    kernel->terms = terms;
    kernel->stores = stores;
    kernel->checks = checks;

    for (int i = 0; i < order->num_inputs; i++) buffer_for(writer, order->inputs[i].value);
    for (int i = 0; i < kernel->num_terms; i++) {
        terms[i] = term_for(writer, &tabulator->algebra.list[writer->scalars[i]]);
        if (terms[i].access.strides[0]) kernel->shape[0] = tabulator->points;
    }
    kernel->num_buffers = formula->num_inputs;
    for (const struct table *table = order->tables; table < order->tables + order->count; table++) {
        if (table->inner) kernel->shape[0] = tabulator->points;
        for (int i = 0; i < table->count; i++)
            *stores++ = (struct kernel_store){
                writer->numbers[table->scalars[i]] - 1,
                NO_FOLD,
                tabulator->algebra.list[table->scalars[i]].dtype,
                {kernel->num_buffers, offset_of(table, i, tabulator->points), {table->inner}},
                false};
        formula->values[kernel->num_buffers++] = order->values[table - order->tables];
    }
    for (int i = 0, count = 0; i < tabulator->num_checks; i++) {
        if (!order->has_checks[tabulator->checks[i].node]) continue;
        formula->checks[count] = tabulator->checks[i];
        checks[count++] = writer->numbers[tabulator->checks[i].scalar] - 1;
    }
    kernel->least_rows =
        kernel->shape[0] < LEAST_FORMULA_ROWS ? kernel->shape[0] : LEAST_FORMULA_ROWS;
    formula->cost = cost_of_run(kernel);
    return true;
}

struct formula *write_formula(struct build *build, const struct tabulator *tabulator,
                              const struct order *order) {
    size_t count = (size_t)tabulator->algebra.count;
    struct formula *formula = ARENA_NEW(&build->program->arena, struct formula, 1);
    int *memory =
        formula ? allocate_items(3 * count + (size_t)tabulator->graph->num_values, sizeof(int))
                : NULL;
    if (!memory) return NULL;
    struct writer writer = {tabulator,          formula,           memory, memory + count,
                            memory + 2 * count, memory + 3 * count};
    struct kernel *kernel = &formula->kernel;
    *kernel = (struct kernel){
        .kind = KERNEL_FORMULA, .rank = 1, .shape = {1}, .is_fast = tabulator->algebra.is_fast};
    for (const struct table *table = order->tables; table < order->tables + order->count; table++)
        for (int i = 0; i < table->count; i++, kernel->num_stores++)
            number_scalars(&writer, table->scalars[i]);
    for (int i = 0; i < tabulator->num_checks; i++) {
        if (!order->has_checks[tabulator->checks[i].node]) continue;
        number_scalars(&writer, tabulator->checks[i].scalar);
        kernel->num_checks++;
    }
    formula->length = kernel->num_stores;
    for (int i = 0; i < kernel->num_terms; i++) {
        const struct scalar *scalar = &tabulator->algebra.list[writer.scalars[i]];
        bool is_call = scalar->kind == TERM_OPERATION && calls_math(scalar->op, scalar->dtype);
        formula->length += is_call ? MATH_CALL_LENGTH : 1;
    }
    bool is_too_long = formula->length > LONGEST_FORMULA;
    bool done = is_too_long || write_lists(build, &writer, order);
    if (is_too_long || kernel->num_buffers >= KERNEL_BUFFERS) formula->cost = DBL_MAX;
    free(memory);
    return done ? formula : NULL;
}

/* How many elements of x one instruction of a nest deals with. */
static double width_in_nests(const ivyc_tensor *x) {
    int axis = rank_of(x) - 1;
    while (axis > 0 && x->dims[axis] == 1) axis--;
    return axis >= 0 && x->dims[axis] >= FEWEST_LANES ? lanes_of(dtype_of(x)) : 1;
}

double cost_in_memory(const ivyc_tensor *x) { return (double)x->view.count / width_in_nests(x); }

double cost_as_tensors(const struct graph *graph, const struct node *node) {
    const ivyc_tensor *y = graph->values[node->first_output],
                      *x =
                          graph
                              ->values[node->num_inputs > 0 ? node->inputs[0] : node->first_output];
    double count = (double)y->view.count;
    switch (node->op.primitive->fusion) {
    case FUSE_VIEW:
    case FUSE_RESHAPE: return 0;
    case FUSE_SET_VIEW:
    case FUSE_CONCATENATE: {
        double cost = 0;
        for (int i = 0; i < node->num_inputs; i++) {
            const ivyc_tensor *piece = graph->values[node->inputs[i]];
            cost += NEST_COST / 2.0 + cost_in_memory(piece);
        }
        return cost;
    }
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return NEST_COST + 4 * count + 2 * cost_in_memory(x);
    case FUSE_PRODUCT:
        return NEST_COST +
               count / (double)(length_of(y, -2) * length_of(y, -1)) *
                   product_cost(length_of(y, -2), length_of(x, -1), length_of(y, -1), dtype_of(y));
    case FUSE_SOLVE:
    case FUSE_CHOLESKY:
        return CALL_COST +
               4 * (double)(x->view.count + y->view.count) * (double)(length_of(x, -1) + 4);
    default: return NEST_COST / 8.0 + count * node->op.primitive->kernel_cost / width_in_nests(y);
    }
}

int64_t likely_batch(const struct graph *graph) {
    enum { MOST_LENGTHS = 32 };
    int64_t lengths[MOST_LENGTHS];
    double votes[MOST_LENGTHS] = {0};
    int count = 0, best = -1;
    for (int n = 0; n < graph->num_nodes; n++) {
        const ivyc_tensor *y = graph->values[graph->nodes[n].first_output];
        if (rank_of(y) == 0 || y->dims[0] < 2 || y->view.count / y->dims[0] > LARGEST_TABLE)
            continue;
        int place = 0;
        while (place < count && lengths[place] != y->dims[0]) place++;
        if (place == MOST_LENGTHS) continue;
        if (place == count) lengths[count++] = y->dims[0];
        votes[place]++;
        if (best < 0 || votes[place] > votes[best]) best = place;
    }
    return best < 0 ? 1 : lengths[best];
}

double shared_work(const struct formula *formula) {
    return formula->kernel.num_checks > 0 ? 0 : FEWEST_LANES * formula->cost;
}

int threads_for(const struct program *program, int64_t points, double work) {
    if (program->portable) return 1;
    int64_t threads = points / LEAST_FORMULA_ROWS;
    if (threads > program->compiler->threads) threads = program->compiler->threads;
    if ((double)threads > work / WORK_PER_THREAD) threads = (int64_t)(work / WORK_PER_THREAD);
    return threads > 1 ? (int)threads : 1;
}

ivyc_status report_fault(const struct formula *formula, int64_t fault) {
    const struct check *check = &formula->checks[fault % formula->kernel.num_checks];
    const char *text = check->is_cholesky ? "is not positive definite" : "is singular";
    const ivyc_tensor *x = check->matrices;
    if (rank_of(x) == 2) return FAIL(IVYC_ERROR_NUMERICAL, "the matrix %s", text);
    int64_t number =
        offset_of(&(struct table){.inner = check->inner}, check->number, formula->kernel.shape[0]) +
        fault / formula->kernel.num_checks * check->inner;
    struct dims place = {.count = rank_of(x) - 2};
    for (int axis = place.count - 1; axis >= 0; number /= x->dims[axis--])
        place.values[axis] = number % x->dims[axis];
    char indices[MAX_RANK * sizeof ", 9223372036854775807"];
    for (int axis = 0, used = 0; axis < place.count; axis++)
        used += snprintf(indices + used, sizeof indices - (size_t)used, "%s%" PRId64,
                         axis > 0 ? ", " : "", place.values[axis]);
    return FAIL(IVYC_ERROR_NUMERICAL, "the matrix at [%s] in the batch %s", indices, text);
}
