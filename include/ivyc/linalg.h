/* Linear algebra. A matrix is the last two axes, M by N, and any axes before them form a batch. K
 * is min(M, N), and epsilon is that of the element type. Integers and bools are cast to the default
 * float. Where results come back through pointers, pass NULL for any that you do not want.
 *
 * Signs are the same on every backend. In each column of U and in each eigenvector, the entry of
 * largest magnitude is positive. If several tie, the first is positive. So that rounding does not
 * decide a sign, a magnitude counts as a tie if it is within 256 epsilon of the largest, relative
 * to it. The diagonal of R is never negative.
 *
 * If a matrix holds NaN, all its results are NaN, and the rest of the batch is unaffected. In svd,
 * pinv, qr and eigh, an infinity has the same effect. Only ivyc_cholesky treats these as errors. */
#ifndef IVYC_LINALG_H
#define IVYC_LINALG_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The singular value decomposition x = U diag(S) Vh, for x [..., M, N]. U is [..., M, K], S is
 * [..., K] in descending order, and Vh is [..., K, N]. The columns of U and the rows of Vh are
 * orthonormal even if x is singular. Gradients through U and Vh are finite only if the singular
 * values are distinct and, when M != N, not zero. A rotation's are all equal, so for those use
 * ivyc_nearest_rotation. */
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

/* Solves a x = b, for a [..., N, N]. b is [..., N, P], or a single vector [N]; only a b of rank 1
 * is taken as a vector. Batch axes broadcast. It uses LU with partial pivoting. A pivot of exactly
 * zero gives IVYC_ERROR_NUMERICAL, and the message says which matrix of the batch had it. */
IVYC_API ivyc_tensor *ivyc_solve(const ivyc_tensor *a, const ivyc_tensor *b);

/* ivyc_solve for a triangular a, in N^2 steps for each column of b. Only a's lower triangle is
 * read, or if `lower` is false its upper one. A zero on the diagonal is IVYC_ERROR_NUMERICAL. A NaN
 * in the triangle may leave finite the unknowns that do not depend on it. */
IVYC_API ivyc_tensor *ivyc_solve_triangular(const ivyc_tensor *a, const ivyc_tensor *b, bool lower);

/* Solves L L^T x = b, where `factor` is the L that ivyc_cholesky gives. b comes first, as in
 * PyTorch. Shapes and failures are those of ivyc_solve_triangular. */
IVYC_API ivyc_tensor *ivyc_cholesky_solve(const ivyc_tensor *b, const ivyc_tensor *factor);

/* The x that brings a x nearest to b, and the shortest such x if there are several. a is [..., M,
 * N], and b is [..., M, P] or a single vector [M]. As in NumPy, a singular value counts as zero if
 * it is at most max(M, N) epsilon times the largest. The gradient assumes that a's rank does not
 * change. */
IVYC_API ivyc_tensor *ivyc_lstsq(const ivyc_tensor *a, const ivyc_tensor *b);

/* The inverse of square matrices. It fails as ivyc_solve does. */
IVYC_API ivyc_tensor *ivyc_inv(const ivyc_tensor *x);

/* The pseudo-inverse [..., N, M] of x [..., M, N]. A singular value counts as zero if it is at most
 * 10 max(M, N) epsilon times the largest. The gradient assumes that the matrix's rank does not
 * change. */
IVYC_API ivyc_tensor *ivyc_pinv(const ivyc_tensor *x);

/* The determinant of square matrices. That of an empty matrix is 1. At a singular matrix, the first
 * and second derivatives are still right, but higher ones are not. */
IVYC_API ivyc_tensor *ivyc_det(const ivyc_tensor *x);

/* The sign of the determinant, and the logarithm of its magnitude, which does not overflow. A
 * singular matrix gives 0 and -INFINITY, and a gradient of NaN. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_slogdet(const ivyc_tensor *x, ivyc_tensor **sign,
                                                ivyc_tensor **log_magnitude);

/* The exponential of square matrices: I + x + x^2 / 2 + ... The time grows with the logarithm of
 * their norms. A matrix that is not finite gives NaN. */
IVYC_API ivyc_tensor *ivyc_matrix_exp(const ivyc_tensor *x);

/* Diagonal k of each matrix, as a vector. k is as in ivyc_tril. This and the next two keep integers
 * as integers. */
IVYC_API ivyc_tensor *ivyc_diagonal(const ivyc_tensor *x, int64_t k);

/* For each vector of x [..., N], the square matrix that has it as diagonal k, and zeros elsewhere.
 */
IVYC_API ivyc_tensor *ivyc_diag(const ivyc_tensor *x, int64_t k);

/* The sum of each matrix's main diagonal, as ivyc_reduce_sum gives it. */
IVYC_API ivyc_tensor *ivyc_trace(const ivyc_tensor *x);

/* Solves lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = rhs[i] along the last axis. The
 * operands broadcast to [..., n], and lower[0] and upper[n - 1] are ignored. It does not pivot, so
 * use it for diagonally dominant or positive definite systems. A zero pivot gives infinities or
 * NaN, and no error. */
IVYC_API ivyc_tensor *ivyc_solve_tridiagonal(const ivyc_tensor *lower, const ivyc_tensor *diagonal,
                                             const ivyc_tensor *upper, const ivyc_tensor *rhs);

/* The named orders of ivyc_norm. */
#define IVYC_FROBENIUS 1e300
#define IVYC_NUCLEAR 2e300

/* Over one axis, or over all elements with IVYC_ALL_AXES, this is the vector norm sum(|x|^order)^(1
 * / order). An order of INFINITY gives the largest magnitude, -INFINITY the smallest, and 0 the
 * number of elements that are not zero.
 *
 * Over two axes (rows, columns), it is a matrix norm. An order of 1 gives the largest sum of
 * magnitudes in a column, INFINITY the largest in a row, and 2 the largest singular value. Their
 * negatives give the smallest. IVYC_NUCLEAR gives the sum of the singular values. IVYC_FROBENIUS
 * gives the square root of the sum of squares, and also accepts IVYC_ALL_AXES.
 *
 * The squares inside a norm overflow or underflow only if the result does. With no elements, a norm
 * that takes the largest gives 0, and one that takes the smallest is an error. Ties share the
 * gradient equally. The gradient of a vector norm is 0 at the zero vector. */
IVYC_API ivyc_tensor *ivyc_norm(const ivyc_tensor *x, double order, ivyc_ints axes, bool keepdims);

/* [..., 3] to [..., 3, 3]: (a, b, c) gives the rows (0, -c, b), (c, 0, -a), (-b, a, 0). */
IVYC_API ivyc_tensor *ivyc_vector_to_skew_symmetric_matrix(const ivyc_tensor *vector);

IVYC_END

#endif
