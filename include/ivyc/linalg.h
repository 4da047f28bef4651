/* Linear algebra. Leading axes are batch axes, K is min(M, N), and integers and bools are taken as
 * the default float. Where results come through out-pointers, a NULL one is not wanted.
 *
 * Signs are the same on every backend. Each column of U and each eigenvector has its entry of
 * largest magnitude positive, or the first on a tie; so that rounding does not decide, magnitudes
 * within 256 epsilon of the largest, relative to it, tie. R has a non-negative diagonal.
 *
 * A matrix that holds NaN gives NaN throughout its own results, and so does one that holds an
 * infinity in svd, pinv, qr and eigh. Neither is an error, except to ivyc_cholesky. */
#ifndef IVYC_LINALG_H
#define IVYC_LINALG_H

#include <ivyc/types.h>

IVYC_BEGIN

/* x [..., M, N] = U diag(S) Vh, with U [..., M, K], S [..., K] descending and Vh [..., K, N]. The
 * columns of U and the rows of Vh are orthonormal at any rank. Gradients through them are finite
 * only where the singular values are distinct, and for M != N also not zero. So to keep a matrix
 * a rotation, replace it by U Vh between steps, and not inside the loss. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_svd(const ivyc_tensor *x, ivyc_tensor **u, ivyc_tensor **s,
                                            ivyc_tensor **vh);

/* x [..., M, N] = Q R, with orthonormal columns in Q [..., M, K] and R [..., K, N] upper
 * triangular. The gradient is NaN where R's diagonal has a zero. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_qr(const ivyc_tensor *x, ivyc_tensor **q, ivyc_tensor **r);

/* The ascending eigenvalues [..., N] of symmetric matrices, and their eigenvectors as the columns
 * of [..., N, N]. Only the lower triangle is read, but the gradient is symmetric, as in PyTorch.
 * Through the vectors it is finite only where the values are distinct. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_eigh(const ivyc_tensor *x, ivyc_tensor **values,
                                             ivyc_tensor **vectors);

/* The lower triangular L with L L^T = x. Only the lower triangle is read, but the gradient is
 * symmetric, as in PyTorch. A matrix that is not finite and positive definite is
 * IVYC_ERROR_NUMERICAL, and the message gives its place in the batch. */
IVYC_API ivyc_tensor *ivyc_cholesky(const ivyc_tensor *x);

/* The x with a x = b, for a [..., N, N] and b [..., N, P] or [N]: b is a vector only at rank 1.
 * Batch axes broadcast. It uses LU with partial pivoting. A pivot of exactly zero is
 * IVYC_ERROR_NUMERICAL, and the message gives the matrix's place in the batch. */
IVYC_API ivyc_tensor *ivyc_solve(const ivyc_tensor *a, const ivyc_tensor *b);

/* The inverse of square matrices. It fails as ivyc_solve does. */
IVYC_API ivyc_tensor *ivyc_inv(const ivyc_tensor *x);

/* The pseudo-inverse [..., N, M] of [..., M, N]. Singular values up to 10 max(M, N) epsilon times
 * the largest count as zero. Gradients are those at a constant rank. */
IVYC_API ivyc_tensor *ivyc_pinv(const ivyc_tensor *x);

/* The determinant of square matrices, and 1 for an empty one. At a singular matrix the first and
 * second derivatives hold too, but not higher ones. */
IVYC_API ivyc_tensor *ivyc_det(const ivyc_tensor *x);

/* The x with lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = rhs[i] along the last axis.
 * The operands broadcast to [..., n], and lower[0] and upper[n - 1] take no part. It does not
 * pivot, so it is for diagonally dominant or positive definite systems. A zero pivot gives
 * infinities or NaN, and no error. */
IVYC_API ivyc_tensor *ivyc_solve_tridiagonal(const ivyc_tensor *lower, const ivyc_tensor *diagonal,
                                             const ivyc_tensor *upper, const ivyc_tensor *rhs);

/* The named orders of ivyc_norm. */
#define IVYC_FROBENIUS 1e300
#define IVYC_NUCLEAR 2e300

/* Over one axis, or all elements for IVYC_ALL_AXES, the vector norm sum(|x|^order)^(1 / order).
 * INFINITY gives the largest magnitude, -INFINITY the smallest, and 0 the count of non-zeros.
 *
 * Over two axes (rows, columns), a matrix norm. 1 gives the largest sum of magnitudes in a column,
 * INFINITY that in a row, and 2 the largest singular value; their negatives give the smallest.
 * IVYC_NUCLEAR gives the sum of the singular values. IVYC_FROBENIUS gives the root of the sum of
 * squares, and also takes IVYC_ALL_AXES.
 *
 * Powers are not rescaled, so they can overflow, as in NumPy. The largest of nothing is 0, and the
 * smallest an error. Ties share the gradient, and that of a vector norm is 0 at zero. */
IVYC_API ivyc_tensor *ivyc_norm(const ivyc_tensor *x, double order, ivyc_ints axes, bool keepdims);

/* [..., 3] to [..., 3, 3]: (a, b, c) gives the rows (0, -c, b), (c, 0, -a), (-b, a, 0). */
IVYC_API ivyc_tensor *ivyc_vector_to_skew_symmetric_matrix(const ivyc_tensor *vector);

IVYC_END

#endif
