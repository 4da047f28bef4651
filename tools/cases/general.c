#include "tools/cases/cases.h"

#include <math.h>
#include <stdlib.h>

/* The host's copy of the first operand, made on the first call. */
static void *host_copy(struct arguments *a, size_t bytes) {
    if (a->buffer) return a->buffer;
    void *copy = malloc(bytes + 1);
    if (!copy) ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for a copy on the host");
    if (copy && ivyc_to_host(X(0), copy, bytes, a->dtype) == IVYC_OK) return a->buffer = copy;
    free(copy);
    return NULL;
}

/* No case of ivyc_item holds a NaN. */
static ivyc_tensor *scalar_unless_failed(double item) {
    return isnan(item) ? NULL : ivyc_scalar(item);
}

#define BYTES ((size_t)ivyc_size(X(0)) * ivyc_dtype_size(a->dtype))

static ivyc_status square_of_input(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_square(inputs[0]);
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

static int call_call(struct arguments *a, ivyc_tensor **results) {
    if (!a->compiled) a->compiled = ivyc_compile_fn(square_of_input, NULL, 1, 1);
    return ivyc_call(a->compiled, a->tensors, results) == IVYC_OK ? 1 : -1;
}

/* A function is traced at its first call, so that is what this times. */
static int call_compile_fn(struct arguments *a, ivyc_tensor **results) {
    int count = call_call(a, results);
    ivyc_compiled_free(a->compiled);
    a->compiled = NULL;
    return count;
}

GIVES(array, host_copy(a, BYTES) ? ivyc_array(a->buffer, BYTES, ivyc_shape(X(0)), a->dtype) : NULL)
GIVES_SEVERAL(to_host, 0,
              host_copy(a, BYTES) ? ivyc_to_host(X(0), a->buffer, BYTES, a->dtype)
                                  : ivyc_last_status())
GIVES(scalar, ivyc_scalar(REAL(0)))
GIVES(scalar_int, ivyc_scalar_int(INT(0)))
GIVES(item, scalar_unless_failed(ivyc_item(X(0))))
GIVES(to_backend, ivyc_to_backend(X(0), "ref"))
GIVES(constant, ivyc_constant(X(0)))
GIVES(cast, ivyc_cast(X(0), (ivyc_dtype)INT(0)))
GIVES(zeros, ivyc_zeros(LIST(0), a->dtype))
GIVES(ones, ivyc_ones(LIST(0), a->dtype))
GIVES(full, ivyc_full(LIST(0), X(0), a->dtype))
OF_ONE(zeros_like)
OF_ONE(ones_like)
GIVES(arange, ivyc_arange(REAL(0), REAL(1), REAL(2), a->dtype))
GIVES(linspace, ivyc_linspace(X(0), X(1), INT(0), INT(1), a->dtype))
GIVES(identity, ivyc_identity(INT(0), LIST(0), a->dtype))
GIVES(one_hot, ivyc_one_hot(X(0), INT(0)))
GIVES(reshape, ivyc_reshape(X(0), LIST(0)))
OF_ONE(contiguous)
GIVES(transpose, ivyc_transpose(X(0), LIST(0)))
GIVES(swapaxes, ivyc_swapaxes(X(0), INT(0), INT(1)))
GIVES(expand_dims, ivyc_expand_dims(X(0), INT(0)))
GIVES(squeeze, ivyc_squeeze(X(0), LIST(0)))
GIVES(broadcast_to, ivyc_broadcast_to(X(0), LIST(0)))
GIVES(flip, ivyc_flip(X(0), LIST(0)))
GIVES(slice, ivyc_slice(X(0), "%s", a->text))
GIVES(set_slice, ivyc_set_slice(X(0), X(1), "%s", a->text))
GIVES(dynamic_slice, ivyc_dynamic_slice(X(0), X(1), INT(0), INT(1)))
GIVES(set_dynamic_slice, ivyc_set_dynamic_slice(X(0), X(1), X(2), INT(0)))
GIVES(concatenate, ivyc_concatenate(a->tensors, a->num_tensors, INT(0)))
GIVES(stack, ivyc_stack(a->tensors, a->num_tensors, INT(0)))
GIVES_SEVERAL(unstack, INT(1), ivyc_unstack(X(0), INT(0), results, INT(1)))
GIVES(zero_pad, ivyc_zero_pad(X(0), LIST(0)))
GIVES(constant_pad, ivyc_constant_pad(X(0), LIST(0), X(1)))
OF_TWO(minimum)
OF_TWO(maximum)
GIVES(clip, ivyc_clip(X(0), X(1), X(2)))
OF_ONE(round)
OF_ONE(floor)
OF_ONE(ceil)
OF_ONE(abs)
OF_TWO(floormod)
GIVES(where, ivyc_where(X(0), X(1), X(2)))
GIVES(cumsum, ivyc_cumsum(X(0), INT(0)))
GIVES(cumprod, ivyc_cumprod(X(0), INT(0)))
OF_TWO(matmul)
OF_TWO(gather_nd)
GIVES(scatter_nd, ivyc_scatter_nd(X(0), X(1), LIST(0), (ivyc_combine)INT(0)))
GIVES_SEVERAL(meshgrid, a->num_tensors,
              ivyc_meshgrid(a->tensors, a->num_tensors, (ivyc_indexing)INT(0), results))
GIVES(roll, ivyc_roll(X(0), LIST(0), LIST(1)))
GIVES_SEVERAL(split, INT(1), ivyc_split(X(0), LIST(0), INT(0), results, INT(1)))
GIVES(tile, ivyc_tile(X(0), LIST(0)))
GIVES(repeat, ivyc_repeat(X(0), LIST(0), INT(0)))
GIVES(tril, ivyc_tril(X(0), INT(0)))
GIVES(triu, ivyc_triu(X(0), INT(0)))
OF_ONE(indices_where)
GIVES(argmax, ivyc_argmax(X(0), INT(0)))
GIVES(argmin, ivyc_argmin(X(0), INT(0)))
GIVES(sort, ivyc_sort(X(0), INT(0)))
GIVES(argsort, ivyc_argsort(X(0), INT(0)))
GIVES_SEVERAL(top_k, 2, ivyc_top_k(X(0), INT(0), INT(1), &results[0], &results[1]))
OF_TWO(cross)
GIVES(einsum, ivyc_einsum(a->text, a->tensors, a->num_tensors))
GIVES(gather, ivyc_gather(X(0), X(1), INT(0)))
OF_TWO(gather_flat)
GIVES(scatter_flat, ivyc_scatter_flat(X(0), X(1), INT(0), (ivyc_combine)INT(1)))
GIVES(pad, ivyc_pad(X(0), LIST(0), (ivyc_pad_mode)INT(0)))
GIVES(take_along_axis, ivyc_take_along_axis(X(0), X(1), INT(0)))
GIVES(scatter_into, ivyc_scatter_into(X(0), X(1), X(2), (ivyc_combine)INT(0)))
GIVES(searchsorted, ivyc_searchsorted(X(0), X(1), INT(0)))
GIVES(interp, ivyc_interp(X(0), X(1), X(2)))

/* clang-format off */
#define SCANS "x[] 0|x[7] 0|x[2,3,4] 1|x[2,3,4] -1|x[2,0] 1|t[3,5] 1|e[8,2] 1"
#define TRIANGLES "x[3,3] 0|x[2,3,4] 1|x[4,2] -1|x[0,2] 0|e[4,4] 0"
#define ORDERINGS "x[] 0|x[7] 0|x[2,5,3] 1|x[2,70] -1|t[3,6] 1|t[70] 0|e[32] 0|e[64] 0|e[8,2] 1|x[0,3] 1"

const struct function general_functions[] = {
    {NAMED(array), STORED, EXACT | NO_GRADIENT | EAGER_ONLY, "x[D]", "x[]|x[0,2]|x[2,3]|e[16]"},
    {NAMED(to_host), STORED, EXACT | NO_GRADIENT | EAGER_ONLY, "x[D]", "x[]|x[0,2]|x[2,3]"},
    {NAMED(scalar), TYPE(FLOAT64), EXACT, "0.5", "0.1"},
    {NAMED(scalar_int), TYPE(INT64), EXACT, "2", "-7"},
    {NAMED(item), COMPUTING, EXACT | NO_GRADIENT | EAGER_ONLY, "x[1]", "x[]|x[1,1]"},
    {NAMED(to_backend), STORED, EXACT, "x[D]", "x[]|x[0,2]|x[2,3]"},
    {NAMED(constant), STORED, EXACT | NO_GRADIENT | EAGER_ONLY, "x[D]", "x[2,3]"},
    {NAMED(cast), STORED, EXACT | NO_GRADIENT, "x[D] 6",
     "e[16] 1|e[16] 2|e[16] 3|e[16] 4|e[16] 5|e[16] 6|e[16] 7|e[16] 8|e[16] 9|e[16] 10|e[16] 11|"
     "e[16] 12|e[16] 13|x[3,23] 3|x[3,23] 5|x[9] 7|x[9] 8|x[0] 6"},
    {NAMED(zeros), STORED, EXACT, "(D)", "()|(0,2)|(2,3)"},
    {NAMED(ones), STORED, EXACT, "(D)", "()|(0,2)|(2,3)"},
    {NAMED(full), STORED, EXACT, "(D) s:2.5", "() n:3|(0,2) n:1|(2,3) s:2.5|(2,3) x[3]"},
    {NAMED(zeros_like), STORED, EXACT, "x[D]", "x[]|x[0,2]|x[2,3]"},
    {NAMED(ones_like), STORED, EXACT, "x[D]", "x[]|x[0,2]|x[2,3]"},
    {NAMED(arange), NUMBERS, EXACT, "0 D 1", "0 5 1|9 2 -3|3 3 1|5 0 1|1 6.5 2"},
    {NAMED(linspace), FLOATS, 0, "s:0 s:1 D 0",
     "s:0 s:1 5 0|x[2] x[3,1] 4 1|x[2] s:3 1 -1|x[] x[] 0 0"},
    {NAMED(identity), STORED, EXACT, "R ()", "3 ()|2 (2,1)|0 ()|2 (0)"},
    {NAMED(one_hot), INTEGERS, EXACT, "i[R]:0:R R", "x[5]:0:4 4|x[]:0:3 3|i[2,3]:-4:4 4|x[0] 2"},
    {NAMED(reshape), STORED, EXACT, "x[D] (1,-1)",
     "x[2,3,4] (6,-1)|x[2,3,4] (2,3,2,2)|x[] (1,1)|x[1] ()|x[0,3] (3,0)"},
    {NAMED(contiguous), STORED, EXACT, "x[D]", "x[]|x[0,2]|x[2,1,3]"},
    {NAMED(transpose), STORED, EXACT, "x[2,D] all", "x[2,3,4] (1,-1,0)|x[2,3,4] all|x[] ()|x[0,2] all"},
    {NAMED(swapaxes), STORED, EXACT, "x[2,D] 0 1", "x[2,3,4] 0 -1|x[2,3] 1 1"},
    {NAMED(expand_dims), STORED, EXACT, "x[D] 0", "x[] 0|x[2,3] 1|x[2,3] -1"},
    {NAMED(squeeze), STORED, EXACT, "x[1,D] (0)", "x[1,2,1] all|x[1,2,1] (-1)|x[] all"},
    {NAMED(broadcast_to), STORED, EXACT, "x[D] (2,D)", "x[] (2)|x[3,1] (2,3,4)|x[1] (0)"},
    {NAMED(flip), STORED, EXACT, "x[D] (0)", "x[2,3,4] (0,-1)|x[2,3] all|x[0] all|x[] all"},
    {NAMED(slice), STORED, EXACT, "x[D] '1:-1'",
     "x[4,5] '1:-1, ::2'|x[2,3,4] '-1, None, ..., ::-1'|x[6] '4:1:-2'|x[6] '-9:9'|x[6] '4:2'|"
     "x[2,3] '1, 2'|x[] '...'|x[0,2] '::-1'"},
    {NAMED(set_slice), STORED, EXACT, "x[D] s:1 '::2'",
     "x[4,5] x[2,3] '1:-1, ::2'|x[2,3,4] x[4] '-1, ..., ::-1'|x[6] n:1 '4:1:-2'|x[6] x[0] '4:2'|"
     "x[3] x[3] ':'|x[] x[] '...'"},
    {NAMED(dynamic_slice), STORED, EXACT, "x[D] i[]:0:1 R 0",
     "x[7] i[]:0:5 3 0|x[4,5] i[1]:-5:-1 2 -1|x[2,6,3] i[]:-6:6 1 1|x[3,2] n:1 2 0|x[70] i[]:0:4 67 0|"
     "x[4] i[]:0:5 0 0|x[3,0] i[]:0:2 2 0"},
    {NAMED(set_dynamic_slice), STORED, EXACT, "x[D] x[R] i[]:0:1 0",
     "x[7] x[3] i[]:0:5 0|x[4,5] x[2] i[1]:-5:-1 -1|x[2,6,3] x[3] i[]:-6:6 1|x[3,2] n:1 n:-1 0|"
     "x[4,67] x[2,67] i[]:0:3 0|x[3] x[3] i[]:0:1 0|x[4] x[0] i[]:0:5 0|x[3,0] x[2,0] i[]:0:2 0"},
    {NAMED(concatenate), STORED, EXACT, "2*x[D] 0",
     "x[2] x[3] 0|x[2,1] x[2,0] x[2,3] -1|x[1,2,3] x[2,2,3] 0|x[0,2] x[0,1] 1|9*x[2,1] 1"},
    {NAMED(stack), STORED, EXACT, "2*x[D] 0", "3*x[] 0|2*x[2,3] 1|3*x[2,11] -1|2*x[0] 0|x[2,3] n:1 x[2,3] -1"},
    {NAMED(unstack), STORED, EXACT, "x[1,D] 0 1", "x[3] 0 3|x[2,3,4] -2 3|x[2,0] 0 2"},
    {NAMED(zero_pad), STORED, EXACT, "x[D] (1,1)", "x[2,3] (0,1,2,0)|x[0] (1,1)|x[] ()"},
    {NAMED(constant_pad), STORED, EXACT, "x[D] s:1 (1,1)", "x[2,3] n:1 (0,1,2,0)|x[2] x[] (1,2)"},
    {NAMED(minimum), COMPUTING, 0, TWO_OPERANDS("")},
    {NAMED(maximum), COMPUTING, 0, TWO_OPERANDS("")},
    {NAMED(clip), NUMBERS, 0, "x[D] s:-1 s:1",
     "x[67] s:-1 s:1|x[2,5] x[5] x[2,1]|x[9] none n:1|x[9] n:1 none|t[19] t[19] t[19]|"
     "e[16] n:0 n:2|x[3] e[16,1] n:1|t[9] none n:1|t[9] n:1 none"},
    {NAMED(round), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(floor), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(ceil), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(abs), COMPUTING, EXACT, ONE_OPERAND("")},
    {NAMED(floormod), NUMBERS, 0, TWO_OPERANDS("")},
    {NAMED(where), COMPUTING, EXACT, "b[D] x[D] x[D]",
     "b[67] x[67] x[67]|b[2,1] x[3] x[]|t[5] x[5] n:1|b[4] s:1 s:2|b[0] x[1] x[1]|b[16] e[16] x[16]"},
    {NAMED(cumsum), COMPUTING, 0, "x[D] 0", SCANS "|x[300] 0"},
    {NAMED(cumprod), COMPUTING, 0, "x[D]:0.999:1.001 0", SCANS},
    {NAMED(matmul), COMPUTING, 0, "x[1,1,D] x[1,D,1]",
     "x[3] x[3]|x[2,3] x[3]|x[3] x[2,3,4]|x[2,3] x[3,4]|x[2,1,2,3] x[3,3,2]|x[2,2,3] x[3,4]|"
     "x[2,0] x[0,3]|x[0,2] x[2,3]|x[7,9] x[9,5]|x[1,19] x[19,8]|x[8,19] x[19,1]|x[140] x[140]|"
     "x[13,1] x[1,11]|x[2,5,6] x[2,6,7]"},
    {NAMED(gather_nd), STORED, EXACT, "x[D] i[D,1]:0:D",
     "x[4] i[6,1]:-4:4|x[3,4,2] i[2,3,2]:-3:3|x[3,4] i[1]:0:3|x[3,4] i[0,2]|x[3,0] i[2,1]:0:3"},
    {NAMED(scatter_nd), COMPUTING, 0, "i[D,1]:0:D x[D] (D) 0",
     "i[9,1]:-4:4 x[9] (5) 0|i[9,1]:-4:4 x[9] (5) 1|i[9,1]:-4:4 x[9] (5) 2|i[9,1]:-4:4 x[9] (5) 3|"
     "i[2,3,2]:0:2 x[2,3,2] (3,2,2) 0|i[5,1]:0:3 x[2] (3,2) 3|i[9,1]:0:2 t[9] (3) 2|"
     "i[0,1] x[0] (2) 1"},
    {NAMED(compile_fn), NUMBERS, EXACT, "x[D]", "x[5]"},
    {NAMED(call), NUMBERS, EXACT, "x[D]", "x[]|x[2,3]|x[0]"},
    {NAMED(meshgrid), STORED, EXACT, "2*x[R] 0", "x[2] x[3] 0|x[2] x[3] x[4] 1|x[3] 0|x[0] x[] 0"},
    {NAMED(roll), STORED, EXACT, "x[D] (1) (0)",
     "x[5] (2) (0)|x[3,4] (-5,1) (1,0)|x[3,4] (1) (0,-1)|x[2,3] (4) all|x[0] (1) (0)|x[] (1) all"},
    {NAMED(split), STORED, EXACT, "x[1,D] () 0 1", "x[6] () 0 3|x[2,5] (1,0,4) -1 3|x[0,2] () 0 2"},
    {NAMED(tile), STORED, EXACT, "x[D] (2)", "x[2,3] (2)|x[3] (2,1,2)|x[2,2] (2,3)|x[] (2)|x[2] (0)"},
    {NAMED(repeat), STORED, EXACT, "x[D] (2) 0", "x[2,3] (2) 0|x[2,3] (1,0,3) -1|x[] (3) 0|x[2] (0) 0"},
    {NAMED(tril), COMPUTING, EXACT, "x[R,R] 0", TRIANGLES},
    {NAMED(triu), COMPUTING, EXACT, "x[R,R] 0", TRIANGLES},
    {NAMED(indices_where), COMPUTING, EXACT | NO_GRADIENT | EAGER_ONLY, "b[D]",
     "t[9]|t[2,3,4]|x[]|x[0,2]|e[16]"},
    {NAMED(argmax), COMPUTING, EXACT, "x[D] 0", ORDERINGS "|x[700] 0"},
    {NAMED(argmin), COMPUTING, EXACT, "x[D] 0", ORDERINGS "|x[700] 0"},
    {NAMED(sort), COMPUTING, EXACT, "x[D] 0", ORDERINGS},
    {NAMED(argsort), COMPUTING, EXACT, "x[D] 0", ORDERINGS},
    {NAMED(top_k), COMPUTING, EXACT, "x[D] 1 0",
     "x[7] 3 0|x[2,5,2] 5 1|t[2,60] 9 -1|e[16] 4 0|x[3] 0 0|x[0,3] 2 1"},
    {NAMED(cross), NUMBERS, 0, "x[D,3] x[D,3]", "x[3] x[3]|x[2,1,3] x[4,3]|x[0,3] x[3]"},
    {NAMED(einsum), NUMBERS, 0, "x[R,R] x[R] 'ij,j->i'",
     "x[2,3] x[3,4] 'ij,jk'|x[2,2,3] x[2,3,4] 'bij, bjk -> kbi'|x[3,3] 'ii'|x[3,2,3] 'iji->ji'|"
     "x[2,2,2] 'iii->i'|x[2] x[3] 'j,i'|x[2,1,3] x[4,3] '...i,...i'|x[2,3] x[1,3] 'ij,ij->i'|"
     "x[2,3] x[3,4] x[4,2] 'ij,jk,ki->'|x[2,3] x[4] 'ij,k->i'|x[] x[2] ',i'|x[2,0] x[0,3] 'ij,jk'|"
     "x[2,3,4] 'i...->...i'"},
    {NAMED(gather), STORED, EXACT, "x[D] i[D]:0:D 0",
     "x[4,3] i[2,3]:-4:4 0|x[2,4,3] i[5]:0:4 1|x[2,4] i[]:0:4 -1|x[4] i[0] 0"},
    {NAMED(gather_flat), STORED, EXACT, "x[D] i[D]:0:D", "x[2,3] i[2,4]:-6:6|x[] i[2]:0:1|x[3] i[0]"},
    {NAMED(scatter_flat), COMPUTING, 0, "i[D]:0:D x[D] D 0",
     "i[9]:-4:4 x[9] 5 0|i[9]:0:4 x[9] 5 1|i[2,4]:0:4 x[4] 5 2|i[9]:0:4 x[9] 5 3|i[0] x[0] 2 0|"
     "i[16]:0:6 e[16] 6 1|i[16]:0:6 e[16] 6 2"},
    {NAMED(pad), FLOATS | TYPE(UINT8) | TYPE(FLOAT16), EXACT, "x[R,R] (2,2,2,2) 0",
     "x[3,4] (2,1,0,3) 0|x[3,1] (1,4,2,0) 1|x[3,4] (0,2,3,1) 2|x[1,3] (1,0,7,5) 0|x[0,2] (0,0,5,2) 2"},
    {NAMED(take_along_axis), FLOATS | TYPE(UINT8) | TYPE(FLOAT16), EXACT, "x[R,R] i[R,R]:0:R 1",
     "x[5] i[7]:-5:5 0|x[2,3,4] i[2,5,4]:-3:3 -2|x[1,3,4] i[2,1,2]:0:4 2|x[2,3] i[2,0] 1"},
    {NAMED(scatter_into), FLOATS | TYPE(INT32) | TYPE(BOOL), 0, "x[D] i[R,1]:0:D x[R] 0",
     "x[4,3] i[6,1]:-3:3 x[6,3] 0|x[4,3] i[2,5,2]:0:3 x[5] 1|x[5] i[4,1]:0:4 n:1 2|"
     "x[5,2] i[7,1]:-4:4 x[7,2] 3|x[3] i[0,1] x[0] 3"},
    {NAMED(searchsorted), NUMBERS, EXACT | NO_GRADIENT, "a[R] x[D] 0",
     "a[11] x[3,7] 0|a[2,9] x[3,1,4] 1|a[5] e[16] 0|a[6]:-1:3 t[9] 1|a[0] x[2] 0"},
    {NAMED(interp), FLOATS, 0, "x[D] a[R] x[R]",
     "x[3,5]:-3:3 a[6] x[6]|x[4] a[2,5] x[5]|x[3] a[1] x[1]|x[0] a[2] x[2]"},
    {0},
};
/* clang-format on */
