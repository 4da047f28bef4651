/* Transforms: derivatives, batching, loops and branches of functions that you write.
 *
 * A transform runs at once, like any other function. Outside a trace it computes, and inside one it
 * joins the trace. So transforms nest in any order, with each other, with
 * ivyc_execute_with_gradients and with ivyc_call. These rules hold for them all.
 * - A callback may be traced, any number of times, so it cannot read values.
 * - A callback may use the enclosing code's tensors through `user`, and derivatives flow to them.
 * - Each input is a separate value, even if it is passed twice, or is also reached through `user`.
 * - An array of results may be NULL if it is not wanted, and `outputs` may be `inputs`. A failure
 *   changes no variable, and sets each result to NULL, except in the inputs' array.
 * - Loop bodies, branches and ivyc_vjp's function may assign to variables. No other callback may.
 * - A zero that a transform introduced may be dropped, so a compiled derivative can be finite where
 *   an eager one is NaN. */
#ifndef IVYC_TRANSFORMS_H
#define IVYC_TRANSFORMS_H

#include <ivyc/compile.h>

IVYC_BEGIN

/* A callback, with its user data and the numbers of tensors that it takes and gives. */
typedef struct {
    ivyc_fn fn;
    void *user;
    int num_inputs, num_outputs;
} ivyc_function;

#ifndef __cplusplus

/* An ivyc_function, as an expression. */
#define IVYC_FUNCTION(fn, user, num_inputs, num_outputs)                                           \
    ((ivyc_function){(fn), (user), (num_inputs), (num_outputs)})

/* Tensors, which may be const, as one argument: IVYC_LIST(x, u). In C the list lasts until its
 * block ends, and in C++ until its statement does. */
#define IVYC_LIST(...)                                                                             \
    ((ivyc_tensor *const *)(const void *)(const ivyc_tensor *const[]){__VA_ARGS__})

#else

#define IVYC_FUNCTION(fn, user, num_inputs, num_outputs)                                           \
    (ivyc_function{(fn), (user), static_cast<int>(num_inputs), static_cast<int>(num_outputs)})
#define IVYC_LIST(...) ivyc_tensors_of(__VA_ARGS__).data()

#endif

/* Reverse mode. Gives f's outputs, and for each input the gradient of the sum of all the outputs
 * times their cotangents. A cotangent has its output's shape and type, or is a scalar, or is
 * IVYC_NONE for zero. The gradient of an input that is not a float is IVYC_NONE. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_vjp(ivyc_function f, ivyc_tensor *const *inputs,
                                            ivyc_tensor *const *cotangents, ivyc_tensor **outputs,
                                            ivyc_tensor **grads);

/* Forward mode. Gives f's outputs, and the rate at which each changes as the inputs move along
 * their tangents. A tangent has its input's shape and type, or is a scalar, or is IVYC_NONE for
 * zero. The tangent of a tensor that is not a float is IVYC_NONE. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_jvp(ivyc_function f, ivyc_tensor *const *inputs,
                                            ivyc_tensor *const *tangents, ivyc_tensor **outputs,
                                            ivyc_tensor **output_tangents);

/* Gives f's outputs, and their derivatives by the float inputs that `by` lists. The block
 * jacobians[o * by.count + i] has output o's shape followed by that of input by[i], and the wider
 * of their types. It is IVYC_NONE if the output is not a float. Forward mode is used unless the
 * outputs have fewer elements than those inputs, or f has a custom gradient. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_jacobian(ivyc_function f, ivyc_tensor *const *inputs,
                                                 ivyc_ints by, ivyc_tensor **outputs,
                                                 ivyc_tensor **jacobians);

/* For an f with one float output of one element: gives that value, its gradient by each input that
 * `by` lists, and the second derivatives. The block hessians[i * by.count + j] has the shape of
 * input by[i] followed by that of input by[j]. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_hessian(ivyc_function f, ivyc_tensor *const *inputs,
                                                ivyc_ints by, ivyc_tensor **value,
                                                ivyc_tensor **grads, ivyc_tensor **hessians);

/* Runs f, which is written for one example, on a batch. The inputs that `mapped` lists have the
 * batch on axis 0, and all the examples share the others. Every output gets the batch on axis 0.
 * Random numbers are those that a C loop over the examples would draw. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_vmap(ivyc_function f, ivyc_tensor *const *inputs,
                                             ivyc_ints mapped, ivyc_tensor **outputs);

/* The settings of ivyc_scan. */
typedef struct {
    size_t size;
    int64_t length; /* -1, for that of the sliced inputs; the number of steps */
    bool reverse;   /* false; true runs from the last slice to the first */
    /* 0, for about the square root of the length, or more if they are small; a gradient keeps the
     * carried values of one step in this many, and computes those between again. With 1 it keeps
     * them all. */
    int64_t checkpoint_every;
} ivyc_scan_options;

/* Options for one call, in C. */
#define IVYC_SCAN(...) IVYC_OPTIONS(ivyc_scan_options, .length = -1, __VA_ARGS__)

/* The default options. */
static inline ivyc_scan_options ivyc_scan_defaults(void) {
    ivyc_scan_options options = {sizeof options, -1, false, 0};
    return options;
}

/* A loop of a fixed number of steps. The first `num_carried` inputs pass from step to step, and the
 * others are sliced along axis 0. The body gives the new carried values, which keep their shapes
 * and types, and then any others. `outputs` gets the last carried values, and then those others
 * stacked along a new axis 0, in the order of the slices. A carried scalar takes the type that the
 * body gives it. Random numbers are those that a C loop over the steps would draw. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_scan(ivyc_function body, ivyc_tensor *const *inputs,
                                             int num_carried, ivyc_tensor **outputs,
                                             const ivyc_scan_options *options);

/* Replaces the inputs by the body's outputs for as long as `test` of them is true, but at most
 * `most_steps` times. Reaching that limit is no error. `test` gives one element, which is true if
 * it is not 0. Values keep their shapes and types, as in ivyc_scan. Under ivyc_vmap each example
 * stops by itself. Neither callback may draw random numbers. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_while_loop(ivyc_function test, ivyc_function body,
                                                   ivyc_tensor *const *inputs, int64_t most_steps,
                                                   ivyc_tensor **outputs);

/* Runs one of two functions, as a condition of one element chooses: it is true if it is not 0.
 * Their outputs must agree in shape and type. The other has no effect: a NaN or a bad index in it
 * reaches neither result nor gradient, even under ivyc_vmap. Neither may draw random numbers. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_cond(const ivyc_tensor *condition, ivyc_function if_true,
                                             ivyc_function if_false, ivyc_tensor *const *inputs,
                                             ivyc_tensor **outputs);

/* Runs `forward`, and differentiates it by `backward`. That gets the inputs, the outputs and the
 * outputs' cotangents, and gives a gradient for each input, or IVYC_NONE for zero. The cotangent of
 * an output that is not used is zeros, and of one that is not a float IVYC_NONE. `backward` is
 * itself differentiated for higher orders, and ivyc_jvp needs it to be linear in the cotangents.
 *
 * `backward` is called later, so its `user` must outlast the enclosing gradient or compiled
 * function, and may lead to no tensor but constants. Differentiating by a tensor that `forward`
 * reaches through `user` is an error. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_custom_gradient(ivyc_function forward,
                                                        ivyc_function backward,
                                                        ivyc_tensor *const *inputs,
                                                        ivyc_tensor **outputs);

/* Runs f. A gradient computes f's intermediate values again, and so need not keep them. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_recompute(ivyc_function f, ivyc_tensor *const *inputs,
                                                  ivyc_tensor **outputs);

/* Runs f on real values each time that it is reached, even in a compiled function, so f may read
 * them, print, or call other C code. Each output must have the shape and type of its tensor in
 * `like`. It runs in program order, once for each example under ivyc_vmap, and again if a gradient
 * recomputes its outputs, as that of a loop or a branch does. It must then give the same outputs.
 * It has no gradient, unless ivyc_custom_gradient gives it one. Its `user` must outlast the
 * enclosing gradient or compiled function. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_external(ivyc_function f, ivyc_tensor *const *inputs,
                                                 ivyc_tensor *const *like, ivyc_tensor **outputs);

/* Runs f at once on real values, even while a function is being traced. There its inputs must be
 * constants, scalars or the results of ivyc_array. Its outputs are constants too, and can
 * therefore be read, to work out a shape for example. No gradient passes through it, and f may not
 * assign to variables. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_precompute(ivyc_function f, ivyc_tensor *const *inputs,
                                                   ivyc_tensor **outputs);

IVYC_END

#endif
