/* Writing a trace as C functions. Failures are kept in the listing. Every value at a place is
 * dense, unless a view describes it. Such a view's offset counts from the place. */
#ifndef CORE_EXPORT_STEPS_H
#define CORE_EXPORT_STEPS_H

#include "core/compiler/program.h"
#include "core/export/function.h"

/* programs.c: plans a trace that has no variable and no draw, and adds its function. `body` is the
 * one that has the trace, or NULL. */
bool write_program(struct listing *listing, const struct trace *trace, const struct body *body,
                   int num_carried, struct callee *callee);

static inline bool write_body(struct listing *listing, const struct body *body, int num_carried,
                              struct callee *callee) {
    return body && write_program(listing, &body->trace, body, num_carried, callee);
}

/* head.c: runs a program's head. It sets each of `outputs` that does not come with a place, and
 * may change the others. */
bool write_head(struct function *f, const struct trace *head, const struct place *inputs,
                struct place *outputs);

/* loops.c: runs a node of loop_primitive. */
bool write_loop(struct function *f, const struct op *op, const struct place *inputs,
                const struct place *outputs);

/* calls.c: runs a task that is no kernel. `buffers` are the program's. */
bool write_slot(struct function *f, const struct task *task, const struct place *buffers);

/* moves.c: runs a kernel on these buffers. */
void write_kernel(struct function *f, const struct kernel *kernel, const struct place *buffers);

/* Copies between views of one shape and type. With a fold, `to` has length 1 on the axes that are
 * folded, and may be of a wider type. */
void write_copy(struct function *f, const struct place *to, const ivyc_view *to_view,
                const struct place *from, const ivyc_view *from_view, int fold);

/* A view's elements in row-major order. The place is to be given back. */
struct place dense_place_of(struct function *f, const struct place *base, const ivyc_view *view);

/* Casts elements as ivyc_cast does. */
void write_cast(struct function *f, const struct place *to, ivyc_dtype to_dtype,
                const struct place *from, ivyc_dtype from_dtype, int64_t count);

/* The type of an element, as a user sees it. */
struct name public_type(ivyc_dtype dtype);

/* constants.c: the place of a constant's first element, which is to be given back. Unless it is to
 * be `dense`, the others lie as its strides say. */
struct place write_constant(struct function *f, const ivyc_tensor *x, bool dense);

#endif
