#include "tests/transforms/program.h"

/* The plain toolkit's work grows several times over with each order of derivative. */
enum { HIGHEST_ORDER = 4, EVERYTHING = MAY_DRAW | MAY_READ | MAY_ASSIGN };

static const struct {
    const char *name;
    int order;
    unsigned permits; /* to its children */
} kinds[KINDS] = {
    [LEAF] = {"leaf", 0, 0},
    [VMAP] = {"vmap", 0, MAY_DRAW | MAY_READ},
    [SCAN] = {"scan", 0, EVERYTHING},
    [WHILE_LOOP] = {"while_loop", 0, MAY_READ | MAY_ASSIGN},
    [COND] = {"cond", 0, MAY_READ | MAY_ASSIGN},
    [RECOMPUTE] = {"recompute", 0, MAY_DRAW | MAY_READ},
    [CUSTOM_GRADIENT] = {"custom_gradient", 0, 0},
    [CALL] = {"call", 0, EVERYTHING},
    [TAPE] = {"execute_with_gradients", 1, EVERYTHING},
    [VJP] = {"vjp", 1, EVERYTHING},
    [JVP] = {"jvp", 1, MAY_DRAW | MAY_READ},
    [JACOBIAN] = {"jacobian", 1, MAY_DRAW | MAY_READ},
    [HESSIAN] = {"hessian", 2, MAY_DRAW | MAY_READ},
};

/* SplitMix64. */
static uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

int choose(uint64_t *state, int count) { return (int)(next_bits(state) % (uint64_t)count); }

/* Loops, branches and batches have the most ways to go wrong, so they come twice as often. */
static enum kind choose_kind(uint64_t *state, int order) {
    for (;;) {
        int drawn = VMAP + choose(state, KINDS - VMAP + COND);
        enum kind kind = drawn < KINDS ? drawn : VMAP + drawn - KINDS;
        if (order + kinds[kind].order <= HIGHEST_ORDER) return kind;
    }
}

/* A node above the usual depth is a gradient of all that follows. */
static struct node *grow(struct program *program, uint64_t *state, int depth, int order,
                         unsigned permissions) {
    struct node *node = &program->nodes[program->num_nodes++];
    enum kind kind = depth == 0 ? LEAF : depth > DEPTH ? TAPE : choose_kind(state, order);
    *node = (struct node){.kind = kind,
                          .permissions = permissions,
                          .seed = next_bits(state),
                          .closed_frame = {.program = program, .node = node},
                          .closed = {run_node, &node->closed_frame, 2, 2},
                          .compiled = ivyc_compile_fn(run_node, &node->closed_frame, 2, 2)};
    for (int i = 0; i < (kind == COND ? 2 : kind != LEAF); i++)
        node->children[i] = grow(program, state, depth - 1, order + kinds[kind].order,
                                 permissions & kinds[kind].permits);
    return node;
}

void program_make(struct program *program, int seed, const struct toolkit *toolkit) {
    uint64_t state = (uint64_t)seed << 32;
    program->toolkit = toolkit;
    program->variable = ivyc_variable(ivyc_ones(IVYC_INTS(LENGTH), IVYC_FLOAT64));
    program->num_nodes = 0;
    grow(program, &state, DEPTH + choose(&state, 2), 0, EVERYTHING);
}

void program_free(struct program *program) {
    for (int i = 0; i < program->num_nodes; i++) ivyc_compiled_free(program->nodes[i].compiled);
    ivyc_free(program->variable);
}

static void print_node(const struct node *node, FILE *file) {
    fputs(kinds[node->kind].name, file);
    for (int i = 0; i < 2 && node->children[i]; i++) {
        fputs(i == 0 ? "(" : ", ", file);
        print_node(node->children[i], file);
    }
    if (node->children[0]) fputs(")", file);
}

void program_print(const struct program *program, FILE *file) { print_node(program->nodes, file); }
