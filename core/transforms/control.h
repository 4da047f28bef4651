/* Loops, branches and calls: the control primitives whose bodies the transforms see through. */
#ifndef CORE_CONTROL_H
#define CORE_CONTROL_H

#include "core/graph/parts.h"
#include "core/graph/rules.h"

/* The parameters of a loop. At each step its body gets and gives the carried values, gets a slice
 * of each sliced input, and gives a slice of each other output. */
struct loop {
    struct nested nested;
    int64_t length;           /* at least 1; for a conditional body, the most steps */
    int64_t checkpoint_every; /* as in ivyc_scan_options */
    int64_t reverse;          /* if not 0, the first step has the last slices */
};
extern const struct primitive loop_primitive;

/* The parameters of these are a struct nested. */
extern const struct primitive branch_primitive; /* runs body 0 if input 0 is true, else body 1 */
extern const struct primitive call_primitive;  /* runs its body; a gradient keeps only its inputs */
extern const struct primitive apart_primitive; /* likewise, and the compiler keeps it by itself */

/* Runs body 0 on the node's inputs. */
control_runner run_first_body;

/* Applies a node whose inputs and outputs are those of its body 0. Gives the outputs, or NULL. */
ivyc_tensor **apply_as_node(const struct op *op, ivyc_tensor *const *inputs);

/* The rules that they all share. */
gradient_rule control_gradient;
bool control_tangent(const struct forward_step *step);
batching_rule batch_control;

/* A node that is about to be made, with its inputs and outputs in any order that suits its maker.
 */
struct blueprint {
    struct op op; /* its bodies are ignored */
    struct blueprint_input {
        ivyc_tensor *value; /* or NULL, for a place that is not used */
        enum role role;
        int next; /* for one that is carried: the output that gives its next value */
    } * inputs;
    int num_inputs, num_outputs;
    int condition; /* the input that chooses the branch or stops the loop, or -1 */
    /* Computes one of the bodies. An output that it leaves NULL is a place that is not used. */
    bool (*fill)(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs);
    const void *user;
};

/* With no condition, and no input in use. */
bool blueprint_begin(struct blueprint *blueprint, const struct op *op, int num_inputs,
                     int num_outputs);

/* Each gives false if the value is NULL. */
static inline bool set_input(const struct blueprint *blueprint, int i, const ivyc_tensor *value,
                             enum role role, int next) {
    blueprint->inputs[i] = (struct blueprint_input){(ivyc_tensor *)value, role, next};
    return value != NULL;
}

static inline bool set_shared(const struct blueprint *blueprint, int i, const ivyc_tensor *value) {
    return set_input(blueprint, i, value, SHARED, 0);
}

/* Builds the bodies and applies the node. Gives its outputs, or NULL on failure. Those before
 * `first_wanted` may be left out, with the work that only they need. */
ivyc_tensor **apply_blueprint(const struct blueprint *blueprint, int first_wanted);

/* Applies a body if the condition holds, and else gives zeros. */
ivyc_tensor **apply_only_if(const ivyc_tensor *condition, const struct body *body,
                            ivyc_tensor *const *inputs);

/* A loop's body, less the work that is the same at every step. */
struct hoisted {
    const struct body *prelude; /* that work, from the shared inputs; NULL if there is none */
    const struct body *rest;    /* has the prelude's outputs as more shared inputs */
};
bool hoist(const struct body *body, struct hoisted *hoisted);

/* Gives the inputs of `rest`, from those of the whole body. `run` is apply_body or run_body. */
ivyc_tensor **with_hoisted(const struct hoisted *hoisted, ivyc_tensor *const *inputs,
                           bool (*run)(const struct body *body, ivyc_tensor *const *inputs,
                                       ivyc_tensor **outputs));

#endif
