/* The steps of writing a kernel in C. c_source.c calls c_rows.c, that calls c_loops.c, and that
 * calls the others. Those call only c_writer.c and terms.c. */
#ifndef BACKENDS_C_STEPS_H
#define BACKENDS_C_STEPS_H

#include "backends/generator/c_writer.h"

enum { LINE_BYTES = 64 }; /* of the cache */

/* The bytes of the widest type that follows any loop. */
int widest_varying(const struct kernel *kernel, const unsigned *varies);

/* Sets the axis that runs in blocks, and how wide they are. */
void choose_lanes(struct c_writer *w);

/* If a kernel transposes, the axis along which the rest of each lane's cache line lies. Its loop
 * should come to those elements before the line leaves the cache. Else -1. */
int axis_across_lanes(const struct c_writer *w);

/* For the present stage of a block: the first three before its loop over lanes, and the last after.
 */
void prefetch_lanes(const struct c_writer *w);
void gather_lanes(const struct c_writer *w);
void declare_scattered(const struct c_writer *w);
void scatter_lanes(const struct c_writer *w);

/* For draws: before all loops, before a block's loop over lanes, and in place of write_term. */
void declare_supplies(const struct c_writer *w);
void renew_supplies(const struct c_writer *w);
void write_draw(const struct c_writer *w, int number);

/* Writes a term whose second operand is a constant, if that gives it a cheaper form. */
bool write_with_constant(const struct c_writer *w, int number);

/* Before the reduced loops, at each point, after each block, and after those loops. */
void start_folds(struct c_writer *w);
void write_stores(const struct c_writer *w);
void count_terms(struct c_writer *w);
void finish_folds(struct c_writer *w);

/* The definition of math_NAME for this type, or NULL for a function that is left to the library. */
const char *inline_math(const char *name, ivyc_dtype dtype);

/* Gives each term that is computed along the axis a stage, and the others -1. Returns how many. */
int assign_stages(const struct kernel *kernel, const unsigned *varies, int axis, int vector_bytes,
                  int *stages);

/* Roughly, what a term takes for each vector. */
int instructions_of(const struct kernel_term *term);

/* A kernel's loops from loop `outer` on, at the place in the source where `around` has come to. */
void write_c_loops(const struct c_writer *around, const struct kernel *kernel, int outer);

/* The statements of one kernel's function. The first two give false when memory is out. */
bool write_c_nest(FILE *out, const struct kernel *kernel, const struct c_target *target);
bool write_c_formula(FILE *out, const struct kernel *kernel, const struct c_target *target);
void write_c_product(FILE *out, const struct kernel *kernel, const struct c_target *target);

#endif
