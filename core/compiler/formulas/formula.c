#include "core/compiler/formulas/formula.h"

#include "core/compiler/costs.h"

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

static bool write_lists(struct build *build, const struct writer *writer,
                        const struct order *order) {
    const struct tabulator *tabulator = writer->tabulator;
    struct formula *formula = writer->formula;
    struct kernel *kernel = &formula->kernel;
    struct kernel_term *terms = ARENA_NEW(&build->arena, struct kernel_term, kernel->num_terms);
    struct kernel_store *stores = ARENA_NEW(&build->arena, struct kernel_store, kernel->num_stores);
    struct kernel_check *checks =
        ARENA_NEW(&build->program->arena, struct kernel_check, kernel->num_checks);
    formula->values =
        ARENA_NEW(&build->arena, int, kernel->num_terms + order->num_inputs + order->count);
    if (!terms || !stores || !checks || !formula->values) return false;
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
    for (int i = 0; i < tabulator->num_checks; i++) {
        const struct check *check = &tabulator->checks[i];
        if (!order->has_checks[check->node]) continue;
        *checks++ = (struct kernel_check){
            writer->numbers[check->scalar] - 1, check->is_cholesky,
            offset_of(&(struct table){.inner = check->inner}, check->number, kernel->shape[0]),
            check->inner, ints_part(shape_of(check->matrices), 0, rank_of(check->matrices) - 2)};
    }
    kernel->least_rows =
        kernel->shape[0] < LEAST_FORMULA_ROWS ? kernel->shape[0] : LEAST_FORMULA_ROWS;
    formula->cost = cost_of_formula(build->program, kernel);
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
    *kernel = (struct kernel){.kind = order->is_loop ? KERNEL_LOOP : KERNEL_FORMULA,
                              .rank = 1,
                              .shape = {1},
                              .is_fast = tabulator->algebra.is_fast,
                              .num_inputs = order->num_inputs,
                              .num_carried = order->num_carried};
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
    const struct program *program = build->program;
    if (!done || is_too_long || kernel->num_buffers >= KERNEL_BUFFERS ||
        (program->device && !program->compiler->fits(program->device->plugin.context, kernel)))
        formula->cost = DBL_MAX;
    free(memory);
    return done ? formula : NULL;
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
    const struct kernel_check *check = &formula->kernel.checks[fault % formula->kernel.num_checks];
    const char *text = check->is_cholesky ? "is not positive definite" : "is singular";
    if (check->batch.count == 0) return FAIL(IVYC_ERROR_NUMERICAL, "the matrix %s", text);
    int64_t number = check->first + fault / formula->kernel.num_checks * check->step;
    struct dims place = {.count = check->batch.count};
    for (int axis = place.count - 1; axis >= 0; number /= check->batch.values[axis--])
        place.values[axis] = number % check->batch.values[axis];
    char indices[MAX_RANK * sizeof ", 9223372036854775807"];
    for (int axis = 0, used = 0; axis < place.count; axis++)
        used += snprintf(indices + used, sizeof indices - (size_t)used, "%s%" PRId64,
                         axis > 0 ? ", " : "", place.values[axis]);
    return FAIL(IVYC_ERROR_NUMERICAL, "the matrix at [%s] in the batch %s", indices, text);
}
