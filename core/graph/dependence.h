/* Which values depend on which. A node that owns bodies is seen through, output by output. */
#ifndef CORE_DEPENDENCE_H
#define CORE_DEPENDENCE_H

#include "core/graph/body.h"

/* Fills body->dependence. */
bool find_dependence(struct body *body);

/* How a body's output depends on its input. Each may be one past the last, for external calls. */
static inline uint8_t *dependence_in(const struct body *body, int output, int input) {
    return &body->dependence[(size_t)output * ((size_t)body->trace.num_inputs + 1) + (size_t)input];
}

/* The same for a node of a graph. */
unsigned node_dependence(const struct graph *graph, const struct node *node, int output, int input);

/* Gives each node's outputs the union of the marks of the inputs that they depend on in this way,
 * and `called_out` if they depend on an external call. `marks` has an entry for each value. */
void spread_marks(const struct graph *graph, enum dependence how, uint64_t called_out,
                  uint64_t *marks);

/* The union of the marks of what an output of a node depends on. */
uint64_t marks_reaching(const struct graph *graph, const struct node *node, int output,
                        enum dependence how, uint64_t called_out, const uint64_t *marks);

/* Marks the inputs on which the node's wanted outputs depend, and those that its external calls
 * need. `wanted` has an entry for each output, and `needed` one for each value. */
void mark_inputs(const struct graph *graph, const struct node *node, enum dependence how,
                 const bool *wanted, bool *needed);

#endif
