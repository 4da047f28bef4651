/* The steps of writing a kernel in C. c_source.c calls c_loops.c, which calls the others. Those
 * call only c_writer.c and terms.c. */
#ifndef BACKENDS_C_STEPS_H
#define BACKENDS_C_STEPS_H

#include "backends/generator/c_writer.h"

/* Sets the axis that runs in blocks, and how wide they are. */
void choose_lanes(struct c_writer *w);

/* For the present stage of a block: the first two before its loop over lanes, and the last after.
 */
void gather_lanes(const struct c_writer *w);
void declare_scattered(const struct c_writer *w);
void scatter_lanes(const struct c_writer *w);

/* Before the reduced loops, at each point, and after them. */
void start_folds(struct c_writer *w);
void write_stores(const struct c_writer *w);
void finish_folds(struct c_writer *w);

/* The definition of math_NAME for this type, or NULL for a function that is left to the library. */
const char *inline_math(const char *name, ivyc_dtype dtype);

/* Gives each term that is computed along the axis a stage, and the others -1. Returns how many. */
int assign_stages(const struct kernel *kernel, const unsigned *varies, int axis, int *stages);

/* Fills `wrapped`, with the last two loops made one where they can be. */
void wrap_rows(const struct kernel *kernel, struct wrapped *wrapped);

/* The statements of one kernel's function. */
void write_c_body(FILE *out, const struct wrapped *wrapped, const struct c_target *target);

/* The same for a formula or a loop, which gives false when memory is out, and for a product. */
bool write_c_formula(FILE *out, const struct kernel *kernel, const struct c_target *target);
void write_c_product(FILE *out, const struct kernel *kernel, const struct c_target *target);

#endif
