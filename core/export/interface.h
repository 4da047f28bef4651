/* What the user of exported code sees: its name, its header and its public functions. */
#ifndef CORE_EXPORT_INTERFACE_H
#define CORE_EXPORT_INTERFACE_H

#include "core/export/steps.h"

enum { LONGEST_NAME = 200 };

struct interface {
    const char *name;
    const struct trace *trace;
    struct callee whole; /* the function that does the work */
    bool casadi;
};

/* The operands are the inputs, and then the outputs. */
static inline int count_operands(const struct interface *interface) {
    return interface->trace->num_inputs + interface->trace->num_outputs;
}

static inline const ivyc_tensor *operand_model(const struct interface *interface, int i) {
    const struct trace *trace = interface->trace;
    int o = i - trace->num_inputs;
    return trace->graph.values[o < 0 ? trace->inputs[i].value : trace->outputs[o]];
}

static inline struct place operand_place(const struct interface *interface, int i) {
    int o = i - interface->whole.num_inputs;
    return o < 0 ? input_place(&interface->whole, i) : output_place(&interface->whole, o);
}

/* Refuses a name that the two files could not use. */
bool check_export_name(const char *name);

/* Each adds public functions to the listing. */
void add_entry(struct listing *listing, const struct interface *interface);
bool add_casadi_entries(struct listing *listing, const struct interface *interface);

void write_casadi_declarations(FILE *out, const char *name);

/* The two files. */
void write_c_header(FILE *out, const struct interface *interface);
bool write_c_source(FILE *out, const struct interface *interface, struct listing *listing);

#endif
