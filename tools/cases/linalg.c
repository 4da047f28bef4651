#include "tools/cases/cases.h"

GIVES_SEVERAL(svd, 3, ivyc_svd(X(0), &results[0], &results[1], &results[2]))
GIVES_SEVERAL(qr, 2, ivyc_qr(X(0), &results[0], &results[1]))
GIVES_SEVERAL(eigh, 2, ivyc_eigh(X(0), &results[0], &results[1]))
OF_ONE(cholesky)
OF_TWO(solve)
OF_ONE(inv)
OF_ONE(pinv)
OF_ONE(det)
GIVES(solve_tridiagonal, ivyc_solve_tridiagonal(X(0), X(1), X(2), X(3)))
GIVES(norm, ivyc_norm(X(0), REAL(0), LIST(0), INT(1)))
OF_ONE(vector_to_skew_symmetric_matrix)

/* Sweep and cases. Backends have their own paths for 2 by 2, for up to 8 by 8, and for batches
 * of 4. */
#define SQUARE(kind)                                                                               \
    kind "[D,2,2]", kind "[1,1]|" kind "[3,2,2]|" kind "[2,1,3,3]|" kind "[9,9]|" kind             \
                         "[0,3,3]|" kind "[2,0,0]"
#define ANY_SHAPE SQUARE("w") "|w[2,5,3]|w[2,3,5]|w[4,1]|w[1,4]|w[3,0]|w[0,3]|w[11,4]|w[2,10]"
GIVES(solve_triangular, ivyc_solve_triangular(X(0), X(1), INT(0)))
OF_TWO(cholesky_solve)
OF_TWO(lstsq)
GIVES_SEVERAL(slogdet, 2, ivyc_slogdet(X(0), &results[0], &results[1]))
OF_ONE(matrix_exp)
GIVES(diagonal, ivyc_diagonal(X(0), INT(0)))
GIVES(diag, ivyc_diag(X(0), INT(0)))
OF_ONE(trace)

/* The orders 1e300 and 2e300 are IVYC_FROBENIUS and IVYC_NUCLEAR. */
/* clang-format off */
const struct function linalg_functions[] = {
    {NAMED(svd), FLOATS, 0, ANY_SHAPE},
    {NAMED(qr), FLOATS, 0, ANY_SHAPE},
    {NAMED(eigh), FLOATS, 0, SQUARE("p")},
    {NAMED(cholesky), FLOATS, 0, SQUARE("p") "|p[4,9,9]"},
    {NAMED(solve), FLOATS, 0, "w[D,2,2] x[D,2,2]",
     "w[1,1] x[1]|w[3,2,2] x[3,2,2]|w[2,3,3] x[3]|w[3,3] x[2,3,2]|w[2,1,3,3] x[2,3,1]"
     "|w[9,9] x[9,2]|w[1,9,9] x[2,9,1]|w[0,3,3] x[3]|w[0,0] x[0,2]|w[3,3] x[3,0]" "|w[4,9,9] x[4,9,2]"},
    {NAMED(inv), FLOATS, 0, SQUARE("w")},
    {NAMED(pinv), FLOATS, 0, ANY_SHAPE},
    {NAMED(det), FLOATS, 0, SQUARE("w") "|w[4,9,9]"},
    {NAMED(solve_tridiagonal), FLOATS, 0, "x[D,2]:-1:1 x[D,2]:3:5 x[D,2]:-1:1 x[D,2]",
     "x[1] x[1]:3:5 x[1] x[1]|x[7]:-1:1 x[7]:3:5 x[7]:-1:1 x[7]"
     "|x[11,3]:-1:1 x[11,3]:3:5 x[11,3]:-1:1 x[11,3]|x[4]:-1:1 x[2,1,4]:3:5 x[3,1]:-1:1 x[3,4]"
     "|s:-1 s:2.5 s:-1 x[2,5]|x[0,3] x[3]:3:5 x[3] x[3]|x[2,0] x[0] x[0] x[0]"},
    {NAMED(norm), FLOATS, 0, "x[D,2,2] 1e300 (-2,-1) 0",
     "x[] 2 all 0|x[2,3,4] 2 all 1|x[67] 2 (0) 0|x[3,5] 1 (-1) 1|x[3,5] inf (0) 0|x[3,5] -inf (1) 0"
     "|x[3,5] 3 (1) 0|x[3,5]:0.5:2 0.5 (1) 0|x[3,5]:0.5:2 -1 (0) 1|t[3,5] 0 (1) 0|t[9,2] 2 (1) 0"
     "|t[9,2] inf (1) 0|x[0,3] 2 (0) 0|x[2,3,4] 1e300 (0,2) 1|x[2,3,4] 1 (2,0) 0"
     "|x[2,3,4] -1 (1,2) 0|x[2,3,4] inf (-2,-1) 1|x[3,4] -inf (0,1) 0|w[2,3,4] 2 (1,2) 0"
     "|w[3,2,2] -2 (2,1) 1|w[4,3] 2e300 (0,1) 0"},
    {NAMED(vector_to_skew_symmetric_matrix), NUMBERS, EXACT, "x[D,3]", "x[3]|x[2,4,3]|x[0,3]"},
    {NAMED(solve_triangular), FLOATS, 0, "p[D,2,2] x[D,2,2] 1",
     "p[3,3] x[3] 1|p[2,1,3,3] x[2,3,2] 0|p[13,13] x[13,2] 1|p[13,13] x[13] 0|p[0,0] x[0,2] 1"},
    {NAMED(cholesky_solve), FLOATS, 0, "x[D,2,2] p[D,2,2]", "x[3] p[2,3,3]|x[2,9,2] p[9,9]"},
    {NAMED(lstsq), FLOATS, 0, "w[D,3,2] x[D,3,1]", "w[2,5,3] x[5]|w[2,4] x[3,2,2]|w[0,3] x[0]"},
    {NAMED(slogdet), FLOATS, 0, "w[D,2,2]", "w[3,2,2]|w[9,9]|w[2,0,0]"},
    {NAMED(matrix_exp), FLOATS, 0, "x[D,2,2]", "x[3,2,2]|x[5,5]:-1:1|x[2,0,0]"},
    {NAMED(diagonal), FLOATS | TYPE(INT32), EXACT, "x[R,R] 0", "x[2,3,4] 1|x[4,3] -2|x[2,2] 5"},
    {NAMED(diag), FLOATS | TYPE(INT32), EXACT, "x[R] 0", "x[3] 0|x[2,2] -1|x[0] 2"},
    {NAMED(trace), FLOATS | TYPE(INT32), 0, "x[D,2,2]", "x[2,3,4]|x[0,0]"},
    {0},
};
/* clang-format on */
