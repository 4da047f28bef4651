/* A random program is a tree. Each node is a function from two float64 vectors to two more. It
 * mixes its inputs by a few random operations, applies a transform to its children, and mixes the
 * results. The children capture some of its tensors. */
#ifndef TESTS_TRANSFORMS_PROGRAM_H
#define TESTS_TRANSFORMS_PROGRAM_H

#include "tests/transforms/toolkit.h"

#include <stdio.h>

enum { LENGTH = 3, DEPTH = 3, MOST_NODES = 2 << DEPTH, MOST_CAPTURES = 2 * (DEPTH + 1) };

enum kind {
    LEAF,
    VMAP,
    SCAN,
    WHILE_LOOP,
    COND,
    RECOMPUTE,
    CUSTOM_GRADIENT,
    CALL,
    TAPE,
    VJP,
    JVP,
    JACOBIAN,
    HESSIAN,
    KINDS
};

enum permission { MAY_DRAW = 1, MAY_READ = 2, MAY_ASSIGN = 4 };

/* What a node's callback gets as `user`. */
struct frame {
    struct program *program;
    struct node *node;
    ivyc_tensor *captures[MOST_CAPTURES];
    int num_captures;
};

struct node {
    enum kind kind;
    unsigned permissions;
    uint64_t seed; /* of the operations, and of the transform's settings */
    struct node *children[2];

    /* The node with no captures, for the callers that may have none and must keep it. */
    struct frame closed_frame;
    ivyc_function closed;
    ivyc_compiled *compiled;
};

struct program {
    const struct toolkit *toolkit;
    ivyc_tensor *variable;
    struct node nodes[MOST_NODES]; /* the first is the root */
    int num_nodes;
};

void program_make(struct program *program, int seed, const struct toolkit *toolkit);
void program_free(struct program *program);
void program_print(const struct program *program, FILE *file);

/* The callback of every node, which takes a frame as `user`. */
ivyc_status run_node(ivyc_tensor *const *in, ivyc_tensor **out, void *user);

/* The next number, from 0 to count - 1, of the sequence whose state is given. */
int choose(uint64_t *state, int count);

#endif
