/* Creating, casting, rearranging, indexing and multiplying tensors. */
#ifndef IVYC_GENERAL_H
#define IVYC_GENERAL_H

#include <ivyc/types.h>

IVYC_BEGIN

/* x converted to another type. An integer that does not fit wraps around. A float becomes an
 * integer by rounding toward zero: if it is out of range it gives the nearest end of the range, and
 * NaN gives 0. */
IVYC_API ivyc_tensor *ivyc_cast(const ivyc_tensor *x, ivyc_dtype dtype);

/* A tensor of zeros. */
IVYC_API ivyc_tensor *ivyc_zeros(ivyc_ints shape, ivyc_dtype dtype);

/* A tensor of ones. */
IVYC_API ivyc_tensor *ivyc_ones(ivyc_ints shape, ivyc_dtype dtype);

/* `value`, usually a scalar, cast to dtype and broadcast to the shape. */
IVYC_API ivyc_tensor *ivyc_full(ivyc_ints shape, const ivyc_tensor *value, ivyc_dtype dtype);

/* Zeros with x's shape, type and backend. */
IVYC_API ivyc_tensor *ivyc_zeros_like(const ivyc_tensor *x);

/* Ones with x's shape, type and backend. */
IVYC_API ivyc_tensor *ivyc_ones_like(const ivyc_tensor *x);

/* start, start + step, ... up to but not including stop. For an integer type, start and step must
 * be whole. */
IVYC_API ivyc_tensor *ivyc_arange(double start, double stop, double step, ivyc_dtype dtype);

/* `count` evenly spaced values from start to stop, including both. start and stop broadcast
 * together, and the values run along a new axis, at position `axis` in the result. */
IVYC_API ivyc_tensor *ivyc_linspace(const ivyc_tensor *start, const ivyc_tensor *stop,
                                    int64_t count, int axis, ivyc_dtype dtype);

/* Identity matrices, with the shape [batch..., n, n]. For a single matrix, pass IVYC_RANK0 as
 * batch. */
IVYC_API ivyc_tensor *ivyc_identity(int64_t n, ivyc_ints batch, ivyc_dtype dtype);

/* For each index, a vector of length depth that is 1 at that index and 0 elsewhere. The vectors
 * form a new last axis, and have the default float type. */
IVYC_API ivyc_tensor *ivyc_one_hot(const ivyc_tensor *indices, int64_t depth);

/* The order of a grid's axes, as in NumPy. With IJ, vector i runs along axis i. With XY, the first
 * two axes are exchanged. */
typedef enum { IVYC_XY = 0, IVYC_IJ = 1 } ivyc_indexing;

/* NumPy's meshgrid: makes `count` coordinate grids from `count` vectors, with no copy. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_meshgrid(ivyc_tensor *const *xs, int count,
                                                 ivyc_indexing indexing, ivyc_tensor **grids);

/* The same elements in row-major order under another shape. One length may be -1. */
IVYC_API ivyc_tensor *ivyc_reshape(const ivyc_tensor *x, ivyc_ints shape);

/* x with its elements adjacent in memory, in row-major order. It copies x unless they are so
 * already. The layout matters only when you share the memory with another library. */
IVYC_API ivyc_tensor *ivyc_contiguous(const ivyc_tensor *x);

/* Axis i of the result is axis axes[i] of x. IVYC_ALL_AXES reverses them. */
IVYC_API ivyc_tensor *ivyc_transpose(const ivyc_tensor *x, ivyc_ints axes);

/* x with two axes exchanged. */
IVYC_API ivyc_tensor *ivyc_swapaxes(const ivyc_tensor *x, int first, int second);

/* x with a new axis of length 1, at place `axis` in the result. */
IVYC_API ivyc_tensor *ivyc_expand_dims(const ivyc_tensor *x, int axis);

/* x without these axes, which must have length 1. IVYC_ALL_AXES drops all that do. */
IVYC_API ivyc_tensor *ivyc_squeeze(const ivyc_tensor *x, ivyc_ints axes);

/* x repeated to fill the shape, with no copy. */
IVYC_API ivyc_tensor *ivyc_broadcast_to(const ivyc_tensor *x, ivyc_ints shape);

/* x reversed along these axes. */
IVYC_API ivyc_tensor *ivyc_flip(const ivyc_tensor *x, ivyc_ints axes);

/* NumPy's roll: x shifted along the given axes, with the elements that fall off one end coming back
 * at the other. `shifts` has one value for each axis, or one for all. With IVYC_ALL_AXES, x is
 * shifted as if it were flattened. */
IVYC_API ivyc_tensor *ivyc_roll(const ivyc_tensor *x, ivyc_ints shifts, ivyc_ints axes);

/* NumPy's basic indexing, with no copy. `index` holds what you would write between the brackets:
 * integers, start:stop:step ranges, None and "...". It is formatted as by printf, as in "1:-2, %d:,
 * None, ..., ::-1". For an int64_t, such as ivyc_dim gives, use PRId64. */
IVYC_API ivyc_tensor *ivyc_slice(const ivyc_tensor *x, const char *index, ...) IVYC_PRINTF(2, 3);

/* A copy of x in which the part that `index` selects holds `value`. The index is as in ivyc_slice,
 * and the value is broadcast and cast to x's type. */
IVYC_API ivyc_tensor *ivyc_set_slice(const ivyc_tensor *x, const ivyc_tensor *value,
                                     const char *index, ...) IVYC_PRINTF(3, 4);

/* `length` entries of an axis, from an offset that is a tensor, and so may differ at each step of a
 * loop or call of a compiled function. The offset is one integer. A negative one counts from the
 * end. It is an index error for any of the entries to lie outside the axis. */
IVYC_API ivyc_tensor *ivyc_dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *offset,
                                         int64_t length, int axis);

/* A copy of x that holds `value` from an offset along an axis, as in ivyc_dynamic_slice. The part
 * is as long as `value` is along that axis, with their last axes aligned, or 1 if `value` lacks it.
 * The value is broadcast to the part, and cast to x's type. */
IVYC_API ivyc_tensor *ivyc_set_dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *value,
                                             const ivyc_tensor *offset, int axis);

/* Joins `count` tensors along an axis that they have. An ivyc_scalar among them fills one entry of
 * that axis. */
IVYC_API ivyc_tensor *ivyc_concatenate(ivyc_tensor *const *xs, int count, int axis);

/* Joins `count` tensors of one shape along a new axis. An ivyc_scalar among them is broadcast to
 * that shape, but a tensor of rank 0 is not. */
IVYC_API ivyc_tensor *ivyc_stack(ivyc_tensor *const *xs, int count, int axis);

/* Splits x into its slices along an axis, each without that axis. `count` must be the axis's
 * length. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_unstack(const ivyc_tensor *x, int axis,
                                                ivyc_tensor **pieces, int count);

/* Cuts an axis into `count` pieces of these lengths, or of equal length if the list is empty
 * (IVYC_RANK0). An uneven split is an error. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_split(const ivyc_tensor *x, ivyc_ints lengths, int axis,
                                              ivyc_tensor **pieces, int count);

/* NumPy's tile: the whole of x repeated times[i] times along each axis. If the list is shorter than
 * x's rank, it applies to the last axes. */
IVYC_API ivyc_tensor *ivyc_tile(const ivyc_tensor *x, ivyc_ints times);

/* Each entry of an axis repeated. `times` holds one count for all of them, or one for each. */
IVYC_API ivyc_tensor *ivyc_repeat(const ivyc_tensor *x, ivyc_ints times, int axis);

/* x with zeros around it. `widths` holds a (before, after) pair for each axis, first axis first. */
IVYC_API ivyc_tensor *ivyc_zero_pad(const ivyc_tensor *x, ivyc_ints widths);

/* As ivyc_zero_pad, with `value` in place of zero. */
IVYC_API ivyc_tensor *ivyc_constant_pad(const ivyc_tensor *x, ivyc_ints widths,
                                        const ivyc_tensor *value);

/* What ivyc_pad puts around a b c: c b | a b c | b a for REFLECT, a a | a b c | c c for EDGE, and
 * b c | a b c | a b for WRAP. */
typedef enum { IVYC_REFLECT = 0, IVYC_EDGE = 1, IVYC_WRAP = 2 } ivyc_pad_mode;

/* As ivyc_zero_pad, with x's own entries in place of zeros. A width may exceed its axis. */
IVYC_API ivyc_tensor *ivyc_pad(const ivyc_tensor *x, ivyc_ints widths, ivyc_pad_mode mode);

/* The matrices in x, with the elements above diagonal k set to zero. The main diagonal is k = 0,
 * and those above it have positive k. */
IVYC_API ivyc_tensor *ivyc_tril(const ivyc_tensor *x, int64_t k);

/* The matrices in x, with the elements below diagonal k set to zero. */
IVYC_API ivyc_tensor *ivyc_triu(const ivyc_tensor *x, int64_t k);

/* The smaller of each pair, or NaN if either is. */
IVYC_API ivyc_tensor *ivyc_minimum(const ivyc_tensor *a, const ivyc_tensor *b);

/* The larger of each pair, or NaN if either is. */
IVYC_API ivyc_tensor *ivyc_maximum(const ivyc_tensor *a, const ivyc_tensor *b);

/* minimum(maximum(x, low), high). Either bound may be IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_clip(const ivyc_tensor *x, const ivyc_tensor *low,
                                const ivyc_tensor *high);

/* The nearest whole number. Ties go to the even one. */
IVYC_API ivyc_tensor *ivyc_round(const ivyc_tensor *x);

/* The largest whole number not above x. */
IVYC_API ivyc_tensor *ivyc_floor(const ivyc_tensor *x);

/* The smallest whole number not below x. */
IVYC_API ivyc_tensor *ivyc_ceil(const ivyc_tensor *x);

/* The absolute value. */
IVYC_API ivyc_tensor *ivyc_abs(const ivyc_tensor *x);

/* The remainder of floor_div, with b's sign. An integer modulo 0 gives 0. */
IVYC_API ivyc_tensor *ivyc_floormod(const ivyc_tensor *a, const ivyc_tensor *b);

/* a where the condition is not zero, and b elsewhere. An infinite or NaN derivative in the branch
 * that is not chosen still makes the gradient NaN; gradients.md in the manual gives the cure. */
IVYC_API ivyc_tensor *ivyc_where(const ivyc_tensor *condition, const ivyc_tensor *a,
                                 const ivyc_tensor *b);

/* The indices of the elements that are not zero, as [count, rank] in row-major order. Its shape
 * depends on the data, so it cannot be compiled. */
IVYC_API ivyc_tensor *ivyc_indices_where(const ivyc_tensor *x);

/* The index of the first maximum along an axis, or of the first NaN. */
IVYC_API ivyc_tensor *ivyc_argmax(const ivyc_tensor *x, int axis);

/* The index of the first minimum along an axis, or of the first NaN. */
IVYC_API ivyc_tensor *ivyc_argmin(const ivyc_tensor *x, int axis);

/* x in ascending order along an axis. The sort is stable, with NaN as the largest. */
IVYC_API ivyc_tensor *ivyc_sort(const ivyc_tensor *x, int axis);

/* The indices that ivyc_sort takes its results from. */
IVYC_API ivyc_tensor *ivyc_argsort(const ivyc_tensor *x, int axis);

/* The k largest values along an axis, in descending order, and their indices. Equal values keep
 * their order. Either `values` or `indices` may be NULL. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_top_k(const ivyc_tensor *x, int64_t k, int axis,
                                              ivyc_tensor **values, ivyc_tensor **indices);

/* Where each value would go among ascending numbers [N]: the count of those that are less than it,
 * or if `right` is true at most it. NaN is the largest, as in ivyc_sort. With a batch [..., N] of
 * such rows, the values are [..., M], and the batch axes broadcast. The order is not checked.
 * Where int32 or int64 meets floats, here and in ivyc_interp, the work is done in float64. */
IVYC_API ivyc_tensor *ivyc_searchsorted(const ivyc_tensor *sorted, const ivyc_tensor *values,
                                        bool right);

/* At each x, the value on straight lines between the points (xp[i], fp[i]). Outside them, it is the
 * first or last fp. xp ascends, and it and fp have shapes as in ivyc_searchsorted. At a point, the
 * gradient by x is the slope on its right. */
IVYC_API ivyc_tensor *ivyc_interp(const ivyc_tensor *x, const ivyc_tensor *xp,
                                  const ivyc_tensor *fp);

/* The running sum along an axis. Integers and bools give int64. */
IVYC_API ivyc_tensor *ivyc_cumsum(const ivyc_tensor *x, int axis);

/* The running product along an axis. Integers and bools give int64. */
IVYC_API ivyc_tensor *ivyc_cumprod(const ivyc_tensor *x, int axis);

/* The matrix product over the last two axes; the others broadcast. A vector acts as a row on the
 * left and as a column on the right. */
IVYC_API ivyc_tensor *ivyc_matmul(const ivyc_tensor *a, const ivyc_tensor *b);

/* The cross product over the last axis, which has length 3. */
IVYC_API ivyc_tensor *ivyc_cross(const ivyc_tensor *a, const ivyc_tensor *b);

/* Einstein summation over `count` tensors, as in NumPy: "bij,bjk->bik", "ii", "...i,...i". The
 * operands are contracted from left to right. */
IVYC_API ivyc_tensor *ivyc_einsum(const char *equation, ivyc_tensor *const *xs, int count);

/* NumPy's take: picks entries along one axis of x. In the result, the axes of `indices` replace
 * that axis. On axis 0 of a table, it looks up embeddings. */
IVYC_API ivyc_tensor *ivyc_gather(const ivyc_tensor *x, const ivyc_tensor *indices, int axis);

/* Picks from each line of x along an axis, by that line's own indices, such as ivyc_argsort gives.
 * `indices` has x's rank, and their other axes broadcast. */
IVYC_API ivyc_tensor *ivyc_take_along_axis(const ivyc_tensor *x, const ivyc_tensor *indices,
                                           int axis);

/* The elements of x at these indices, counted as if x were flattened. The result has the shape of
 * `indices`. */
IVYC_API ivyc_tensor *ivyc_gather_flat(const ivyc_tensor *x, const ivyc_tensor *indices);

/* Picks from x by coordinates. `indices` is [..., K], and each of its rows indexes the first K axes
 * of x. The result's shape is that of `indices` without K, followed by the remaining axes of x. */
IVYC_API ivyc_tensor *ivyc_gather_nd(const ivyc_tensor *x, const ivyc_tensor *indices);

/* The reverse of ivyc_gather_nd: makes a tensor of this shape, and puts `updates` at the
 * coordinates in indices [..., K]. `updates` broadcasts to the shape that ivyc_gather_nd would
 * give. `combine` says what happens when several updates reach one cell. A cell that no update
 * reaches is 0, but a minimum or maximum is taken over the updates alone. */
IVYC_API ivyc_tensor *ivyc_scatter_nd(const ivyc_tensor *indices, const ivyc_tensor *updates,
                                      ivyc_ints shape, ivyc_combine combine);

/* ivyc_scatter_nd into a vector of this size, with one index for each update. */
IVYC_API ivyc_tensor *ivyc_scatter_flat(const ivyc_tensor *indices, const ivyc_tensor *updates,
                                        int64_t size, ivyc_combine combine);

/* A copy of x, with `updates` combined into it at the coordinates in indices [..., K], as in
 * ivyc_scatter_nd. x's own values take part in a sum, a minimum or a maximum. The updates are cast
 * to x's type. */
IVYC_API ivyc_tensor *ivyc_scatter_into(const ivyc_tensor *x, const ivyc_tensor *indices,
                                        const ivyc_tensor *updates, ivyc_combine combine);

IVYC_END

#endif
