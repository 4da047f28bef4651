/* What the passes of program_build hand to each other. docs/compiler.md describes the passes, and
 * defines draft, nest, term, piece and use.
 *
 * A value that is kept in memory has a dense buffer of its own, known here by the value's place in
 * the graph; only a constant's may have other strides. A pass gives false when memory is out, or
 * after giving the program a reason. */
#ifndef CORE_BUILD_H
#define CORE_BUILD_H

#include "core/compiler/maps.h"
#include "core/compiler/program.h"

/* A value as one nest sees it, through one map. */
struct term {
    struct draft *nest;
    struct loop_map map;
    struct term *next;    /* among the value's open terms, and once defined among the nest's */
    struct term *same_as; /* if it turned out to repeat another */
    struct term *next_requested; /* among all the nest's */
    struct term *copy;           /* while its nest is being cut */
    int value;                   /* that it asks for, or -1 once it is defined */
    struct term *operands[3];
    struct kernel_term definition;
    bool live;
    int number;
};

/* A draft's load from a buffer, or store to one. A call's strides are by the operand's own axes. */
struct use {
    struct use *next_in_draft, *next_of_buffer;
    struct draft *draft;
    struct access access;
    bool stores;
    struct term *term; /* of a nest: the load, or what is stored */
    int fold;
    bool rough;
    const ivyc_tensor *operand; /* of a call: the shape and type */
    bool dropped;               /* a store of what is there already */
    bool saved;                 /* a store to a variable that may have to be undone */
};

/* A task while it is being planned: a loop nest, or a call. */
struct draft {
    struct draft *next;
    enum task_kind kind;
    struct op op;
    struct dims loops;
    unsigned reduced;
    struct term *terms;     /* operands before what uses them */
    struct term *requested; /* open ones too, the latest first */
    struct use *uses;       /* a call's are in reverse order */
    bool is_edge;           /* a thin nest that was cut off another */
    int num_terms, num_stores, num_draws;
    int level;    /* above that of every draft that reads its results */
    int position; /* in program order */

    int step;                    /* -1 until scheduled */
    struct candidate *candidate; /* while it is being scheduled */
    int64_t lead, lag;
    bool in_place, is_lowered;
};

struct value {
    const struct node *node;   /* that makes it, or NULL */
    int cost;                  /* roughly, in instructions, to compute an element from memory */
    const struct layer *layer; /* the call that makes it in place of that node, or NULL */
    struct term *terms;        /* that ask for it and are not yet defined */
    struct piece *pieces;      /* likewise */
    int views_above;           /* length of the chain of views above it; limits planning time */
    int holder;                /* the first value that has the same elements in the same order */
    bool stored;
    int level; /* the least that its writers may have */
    struct use *uses;
    int waiting_readers;
    bool is_result;              /* of the function: an output or a variable's last value */
    bool keeps_strides;          /* a constant that is read where it lies, though it is not dense */
    struct value *overwrites;    /* the earlier value whose buffer it takes over, or NULL */
    struct value *may_overwrite; /* the input whose buffer a run may give it, or NULL */
    struct value *successor;     /* the later value that takes over its buffer, or NULL */
    int settled; /* the last step that uses the values which had its buffer before it, or 0 */
    int buffer;  /* 1 + its number in the program, or 0 */
};

struct build {
    struct program *program;
    const struct body *body; /* whose trace it is, or NULL */
    bool is_fast;            /* as ivyc_compiled_set_fast_math says */
    const struct graph *graph;
    struct arena arena;
    struct value *values;
    struct draft *drafts;      /* in running order, once scheduled */
    struct draft **open_nests; /* those that may have room, in the order that nests.c searches */
    int num_drafts, num_terms, num_open_nests;
    int num_edge_terms;   /* that cutting nests has added */
    int last_call;        /* the last step that has a call, which may fail; or -1 */
    int first_final;      /* the first step that changes a variable for good, or -1 */
    double *work;         /* by step */
    bool saves;           /* some store may have to be undone */
    int *outputs, *lasts; /* the values whose buffers hold the outputs and variables' last values */
};

/* Records why the trace must be replayed, and gives false. */
bool give_up(struct build *build, const char *format, ...) IVYC_PRINTF(2, 3);

static inline const ivyc_tensor *tensor_of(const struct build *build, int value) {
    return build->graph->values[value];
}

static inline enum fusion fusion_of(const struct node *node) { return node->op.primitive->fusion; }

/* A value's buffer in the program, once they are numbered. -1 for a value that is not in memory. */
static inline int buffer_of(const struct build *build, int value) {
    return value < 0 ? -1 : build->values[value].buffer - 1;
}

/* The lengths that go with a use's strides. */
static inline ivyc_ints extent_of(const struct use *use) {
    return use->operand ? shape_of(use->operand) : as_ints(&use->draft->loops);
}

/* Whether a draft updates its output in place, at positions that only a run knows. */
static inline bool is_scatter_into(const struct draft *draft) {
    return draft->kind == TASK_SLOT && draft->op.primitive->fusion == FUSE_SCATTER_INTO;
}

static inline struct term *resolved(struct term *term) {
    while (term->same_as) term = term->same_as;
    return term;
}

/* Whether a node belongs to a device's prologue, and so is to the passes just another input. */
static inline bool is_in_prologue(const struct build *build, const struct node *node) {
    if (!build->program->device) return false;
    return node->op.primitive->effects & DRAWS ||
           (node->num_inputs > 0 && is_scalar(tensor_of(build, node->inputs[0])));
}

/* Replaces each fused primitive by its composed form, unless its slot would cost less. */
bool expand(struct build *build, ivyc_tensor *const *inputs);

/* The head, or one in which loops do the forward passes of their gradients. NULL on failure. */
const struct body *with_shared_forward_passes(const struct body *head);

/* If the expanded trace has control primitives, moves them and what they need to the head. */
bool split_off_head(struct build *build);

/* The fewest points of a formula's or a product's batch that one thread takes. */
enum { LEAST_FORMULA_ROWS = 16 };

static inline bool may_have_formulas(const struct build *build) {
    enum { MOST_NODES = 20000 };
    return build->graph->num_nodes <= MOST_NODES;
}

/* Sets the program's repeated formula, if it is for a pass of a loop and that costs least. */
bool form_repeated_formula(struct build *build);

/* Replaces work on small tensors by formulas, where that costs less. */
bool form_formulas(struct build *build);

/* Groups the nodes into drafts, and chooses the values to keep in memory. */
bool fuse(struct build *build);

/* Orders the drafts, and groups them into the program's steps. */
bool schedule(struct build *build);

/* The row of its buffer that a use starts at, if row i of its draft touches only the row i after
 * that. Else -1. */
int64_t row_of(const struct build *build, const struct use *use);

/* Lets variables' last values overwrite their first, a body's outputs its inputs, and slice updates
 * their bases, where that is safe. */
void update_in_place(struct build *build);

/* Points times terms. Below this, waking a thread can cost more than it saves. */
enum { WORK_PER_THREAD = 1 << 20 };

/* Numbers the buffers, and says when each is allocated and released, or is only a window. */
bool plan_buffers(struct build *build);

/* Changes the planned lifetimes so that nothing is allocated once this step has begun. */
bool allocate_early(struct build *build, int first_step);

/* For a use of the nest that is being lowered, whose live terms are known. */
bool is_worth_prefetching(const struct build *build, const struct use *use);

/* Turns the drafts into tasks, and gives the kernels that those run. */
bool lower(struct build *build, struct kernel **kernels, int *num_kernels);

/* Lists what must be saved before it is overwritten, once the tasks are there. */
bool list_undos(struct build *build);

/* Gives a start to each temporary that fits in `room` bytes, and raises *used to the last one's
 * end. */
bool lay_out_temporaries(struct build *build, size_t alignment, size_t room, size_t *used);

/* Moves all the temporaries to a workspace, or those that fit there to the stack, so that no step
 * allocates them. */
bool plan_for_host(struct build *build);

/* Lists the prologue, and lays the temporaries out in the workspace. */
bool plan_for_device(struct build *build);

#endif
