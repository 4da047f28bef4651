#include "core/compiler/draws.h"

#include "core/compiler/nests.h"

/* A smaller draw stays in the cache anyway. A normal one has a higher bar: each pair of uniform
 * numbers gives two elements that lie far apart, so a kernel does the pair's work twice. */
enum { FEWEST_UNIFORM = 1 << 15, FEWEST_NORMAL = 1 << 22, SHORTEST_ROW = 32 };

/* Each draw of a nest keeps its numbers on the stack, and a thread's may be small. */
enum { MOST_DRAWS = 3 };

/* The node that takes the stream's state, or NULL if the value is no draw. */
static const struct node *uniform_of(const struct build *build, const struct node *node) {
    if (node->op.primitive->drawing == DRAWS_FROM_PAIRS) node = build->values[node->inputs[0]].node;
    return node && node->op.primitive->drawing == DRAWS_FROM_STATE ? node : NULL;
}

static struct access elements_of(const struct build *build, int value, const struct term *term) {
    const ivyc_tensor *x = tensor_of(build, value);
    struct access place = dense_place(0, shape_of(x));
    return access_through(&term->map, rank_of(x), &place);
}

bool can_fuse_draw(const struct build *build, const struct node *node) {
    const struct value *state = &build->values[node->first_output];
    const struct term *term = state->terms;
    if (build->program->device || build->program->portable || !uniform_of(build, node) ||
        state->stored || state->pieces || !term || term->next ||
        term->nest->num_terms >= MOST_TERMS || term->nest->num_draws == MOST_DRAWS)
        return false;
    const ivyc_tensor *x = tensor_of(build, node->first_output);
    ivyc_ints loops = as_ints(&term->nest->loops);
    return x->view.count >= (node == uniform_of(build, node) ? FEWEST_UNIFORM : FEWEST_NORMAL) &&
           ints_product(loops) <= x->view.count && loops.values[loops.count - 1] >= SHORTEST_ROW &&
           elements_of(build, node->first_output, term).strides[loops.count - 1] == 1;
}

bool fuse_draw(struct build *build, const struct node *node) {
    const struct node *uniform = uniform_of(build, node);
    struct term *term = build->values[node->first_output].terms;
    build->values[node->first_output].terms = NULL;
    term->nest->num_draws++;
    struct kernel_term *definition =
        define(term, TERM_DRAW, dtype_of(tensor_of(build, node->first_output)));
    definition->access = elements_of(build, node->first_output, term);
    definition->num_operands = node == uniform ? 2 : 3;
    if (node != uniform) definition->bits = (uint64_t)tensor_of(build, node->inputs[0])->dims[1];
    const int operands[] = {uniform->inputs[0], uniform->inputs[1], node->inputs[1]};
    for (int i = 0; i < definition->num_operands; i++)
        if (!(term->operands[i] = load_first(build, term->nest, operands[i]))) return false;
    return true;
}
