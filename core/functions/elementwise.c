/* The functions that work element by element. */
#include "core/functions/operands.h"
#include "core/functions/operations.h"
#include "core/functions/powers.h"
#include "core/graph/execute.h"
#include "core/graph/transfer.h"

#include <math.h>

static const struct operation {
    int operands;
    enum typing typing;
    ivyc_settings settings;
} operations[] = {
#define IVYC_OPERATION(code, NAME, name, operands, typing, ...)                                    \
    [code] = {operands,                                                                            \
              TYPING_##typing == TYPING_LOGICAL && (code) > IVYC_OP_LOGICAL_NOT ? TYPING_BITWISE   \
                                                                                : TYPING_##typing, \
              {.op = (code)}},
#include <ivyc/operations.h>
};

static enum needs needs_of(enum typing typing) {
    if (typing == TYPING_REAL || typing == TYPING_ACTIVATION) return NEEDS_REAL;
    return typing == TYPING_NUMERIC ? NEEDS_NUMBERS : NEEDS_COMPUTING;
}

static bool check_bitwise(ivyc_operation op, const ivyc_tensor *const *xs, int count) {
    bool are_bools = true;
    for (int i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it cannot read the table of counts */
        if (is_float(dtype_of(xs[i])))
            return FAIL_FALSE(IVYC_ERROR_DTYPE, "an operand is %s; it must be an integer",
                              is_scalar(xs[i]) ? "a float scalar" : DTYPE_TEXT(xs[i]));
        are_bools &= dtype_of(xs[i]) == IVYC_BOOL;
    }
    return !are_bools || (op != IVYC_OP_SHIFT_LEFT && op != IVYC_OP_SHIFT_RIGHT) ||
           FAIL_FALSE(IVYC_ERROR_DTYPE, "bools cannot be shifted; cast them to an integer first");
}

/* Has the slot widen the operands inside its loop. IVYC_ERROR_UNSUPPORTED if it cannot. */
static ivyc_status run_on_halves(const struct op *op, const ivyc_tensor *const *xs, int count,
                                 ivyc_dtype half, ivyc_tensor *result) {
    if (is_recording() || switches.check_nan || result->view.count == 0 ||
        !has_slot_for(result->backend, op->primitive->slot, half))
        return IVYC_ERROR_UNSUPPORTED;
    if (!tensor_allocate(result)) return failure();
    struct stretched room[3];
    const ivyc_view *in[3], *out = &result->view;
    for (int i = 0; i < count; i++) in[i] = stretch(&xs[i]->view, out, &room[i]);
    return try_slot(result->backend,
                    &(struct slot_call){op->primitive->slot, in, &out, count, 1, settings_of(op)});
}

/* For operands that promote to a 16-bit float, from place `first` on. As in PyTorch, they are
 * rounded to it, except that a scalar in arithmetic keeps the digits of a float32. */
static const ivyc_tensor *apply_to_halves(const struct op *op, const ivyc_tensor **xs, int first,
                                          int count, ivyc_dtype half, ivyc_tensor *result) {
    if (!result) return NULL;
    bool is_test = dtype_of(result) == IVYC_BOOL;
    for (int i = first; i < count; i++) {
        ivyc_dtype dtype = is_scalar(xs[i]) && !is_test ? IVYC_FLOAT32 : half;
        if (!(xs[i] = convert(xs[i], result->backend, dtype))) return NULL;
    }
    ivyc_status status = run_on_halves(op, xs, count, half, result);
    if (status != IVYC_ERROR_UNSUPPORTED) return status == IVYC_OK ? result : NULL;
    for (int i = first; i < count; i++) xs[i] = widened(xs[i]);
    ivyc_tensor *wide =
        tensor_new(result->backend, is_test ? IVYC_BOOL : IVYC_FLOAT32, shape_of(result));
    return conform(apply_for(wide, op, xs, count), result);
}

static const ivyc_tensor *apply_operation(const struct primitive *primitive, ivyc_operation op,
                                          const ivyc_tensor *const *operands) {
    const struct operation *operation = &operations[op];
    int count = operation->operands;
    struct backend *backend;
    if (!common_backend(operands, count, &backend) ||
        (operation->typing == TYPING_BITWISE && !check_bitwise(op, operands, count)))
        return NULL;
    struct dims shape;
    shape.count = 0;
    const ivyc_tensor *xs[3] = {NULL};
    int bools = operation->typing == TYPING_LOGICAL ? count : operation->typing == TYPING_SELECT;
    for (int i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it cannot read the table */
        xs[i] = operands[i];
        if (!broadcast_with(&shape, shape_of(xs[i]))) return NULL;
        if (i < bools &&
            (!check_arithmetic(dtype_of(xs[i])) || !(xs[i] = convert(xs[i], backend, IVYC_BOOL))))
            return NULL;
    }
    ivyc_dtype dtype = bools < count ? promotion_on(backend, xs + bools, count - bools,
                                                    needs_of(operation->typing))
                                     : IVYC_BOOL;
    if (!dtype) return NULL;
    ivyc_tensor *result =
        tensor_new(backend, operation->typing == TYPING_TEST ? IVYC_BOOL : dtype, as_ints(&shape));
    const struct op *applied = OP(primitive, &operation->settings);
    if (UNLIKELY(is_half(dtype))) return apply_to_halves(applied, xs, bools, count, dtype, result);
    for (int i = bools; i < count; i++) xs[i] = convert(xs[i], backend, dtype);
    return apply_for(result, applied, xs, count);
}

static const ivyc_tensor *elementwise(ivyc_operation op, const ivyc_tensor *const *operands) {
    if (op == IVYC_OP_BITWISE_NOT && dtype_of(operands[0]) == IVYC_BOOL) op = IVYC_OP_LOGICAL_NOT;
    return apply_operation(&operation_primitives[op], op, operands);
}

const ivyc_tensor *true_quotient(const ivyc_tensor *a, const ivyc_tensor *b) {
    if (!this_thread.trace) return ivyc_div(a, b);
    return check_operands(TENSORS(a, b), 2)
               ? apply_operation(&true_division_primitive, IVYC_OP_DIV, TENSORS(a, b))
               : NULL;
}

static inline bool takes_as_it_is(enum typing typing, ivyc_dtype dtype) {
    if (typing == TYPING_LOGICAL) return dtype == IVYC_BOOL;
    if (typing == TYPING_BITWISE) return computes(dtype) && dtype_facts[dtype].kind == KIND_INTEGER;
    enum needs needs = needs_of(typing);
    if (LIKELY(dtype == IVYC_FLOAT32 || dtype == IVYC_FLOAT64)) return true;
    return computes(dtype) && needs != NEEDS_REAL && (needs != NEEDS_NUMBERS || dtype != IVYC_BOOL);
}

/* The common cases go straight to the slot. Anything else, a failure too, is left to the bracketed
 * call. */
static inline bool may_go_direct(const ivyc_tensor *a, const ivyc_tensor *b) {
    return a && b && !is_recording() && !switches.check_nan &&
           !((a->flags | b->flags) & ~(unsigned)(TENSOR_VARIABLE | TENSOR_CONSTANT));
}

/* On views that have x's shape and type. */
__attribute__((always_inline)) static inline ivyc_tensor *
run_direct(ivyc_operation op, const ivyc_tensor *x, const ivyc_view *const *in, bool wrapped) {
    const struct operation *operation = &operations[op];
    const struct slot_entry *slot =
        &(wrapped ? x->backend->timed : x->backend->plain)[SLOT_OF(operation->typing)];
    if (!slot->run || x->view.count == 0 || !takes_as_it_is(operation->typing, dtype_of(x)))
        return NULL;
    ivyc_tensor *result = handle_new(
        x->backend, operation->typing == TYPING_TEST ? IVYC_BOOL : dtype_of(x), shape_of(x));
    if (!result) return NULL;
    const ivyc_view *out = &result->view;
    if (LIKELY(tensor_allocate(result) &&
               slot->run(slot->context, in, &out, &operation->settings) == IVYC_OK))
        return scope_adopt(result);
    tensor_free(result);
    return NULL;
}

/* Operands of one shape, type and backend. */
__attribute__((always_inline)) static inline ivyc_tensor *
direct(ivyc_operation op, const ivyc_tensor *a, const ivyc_tensor *b, bool wrapped) {
    return may_go_direct(a, b) && a->backend && a->backend == b->backend &&
                   dtype_of(a) == dtype_of(b) && same_ints(shape_of(a), shape_of(b))
               ? run_direct(op, a, (const ivyc_view *[]){&a->view, &b->view}, wrapped)
               : NULL;
}

/* Floats in host memory, and a scalar, which then needs no tensor of their type. */
static ivyc_tensor *direct_with_scalar(ivyc_operation op, const ivyc_tensor *a,
                                       const ivyc_tensor *b, bool wrapped) {
    if (!may_go_direct(a, b) || is_scalar(a) == is_scalar(b)) return NULL;
    const ivyc_tensor *x = is_scalar(a) ? b : a, *scalar = is_scalar(a) ? a : b;
    if (device_of(x->backend) || !takes_as_it_is(TYPING_REAL, dtype_of(x)) ||
        !takes_as_it_is(operations[op].typing, dtype_of(x)))
        return NULL;
    union {
        float single;
        double wide;
    } number;
    adaptation_begin(SPAN_SCALAR);
    convert_scalar(dtype_of(scalar), ivyc_view_data(&scalar->view), dtype_of(x), &number);
    adaptation_end();
    static const int64_t no_strides[MAX_RANK];
    ivyc_view repeated = x->view;
    repeated.buffer = &number;
    repeated.offset = 0;
    repeated.strides = no_strides;
    repeated.dense = repeated.count == 1;
    const ivyc_view *in[] = {x == a ? &a->view : &repeated, x == b ? &b->view : &repeated};
    return run_direct(op, x, in, wrapped);
}

static ivyc_tensor *bracketed(const char *function, ivyc_operation op,
                              const ivyc_tensor *const *operands) {
    call_begin(function);
    return call_end_with(
        check_operands(operands, operations[op].operands) ? elementwise(op, operands) : NULL);
}

/* A timed call takes the path that it would have taken untimed. */
static ivyc_tensor *timed(const char *function, ivyc_operation op, const ivyc_tensor *a,
                          const ivyc_tensor *b) {
    timing_call_begin(this_thread.timer, function, this_thread.call_depth == 0);
    ivyc_tensor *result = this_thread.timer ? direct(op, a, b, true) : NULL;
    if (!result && this_thread.timer) result = direct_with_scalar(op, a, b, true);
    if (result) {
        note_tensor(is_scalar(a) ? b : a, false);
        timing_call_end(this_thread.timer);
        return result;
    }
    call_enter(function);
    const ivyc_tensor *const operands[] = {a, b};
    return call_end_with(
        check_operands(operands, operations[op].operands) ? elementwise(op, operands) : NULL);
}

__attribute__((always_inline)) static inline ivyc_tensor *
pairwise(const char *function, ivyc_operation op, const ivyc_tensor *a, const ivyc_tensor *b) {
    int exponent = op == IVYC_OP_POW ? small_exponent(a, b) : 0;
    if (exponent) {
        call_begin(function);
        return call_end_with(check_operands(TENSORS(a, b), 2) ? small_power(a, exponent) : NULL);
    }
    if (may_be_timed()) return timed(function, op, a, b);
    ivyc_tensor *result = direct(op, a, b, false);
    if (UNLIKELY(!result) && operations[op].operands == 2)
        result = direct_with_scalar(op, a, b, false);
    return LIKELY(result) ? result : bracketed(function, op, TENSORS(a, b));
}

#define FUNCTION_OF_1(name, op)                                                                    \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *x) { return pairwise(__func__, op, x, x); }
#define FUNCTION_OF_2(name, op)                                                                    \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *a, const ivyc_tensor *b) {                         \
        return pairwise(__func__, op, a, b);                                                       \
    }
#define FUNCTION_OF_3(name, op) /* written out below */
/* An activation's second operand is a setting, so it comes as a number. */
#define ACTIVATION_OF_1 FUNCTION_OF_1
#define ACTIVATION_OF_2(name, op)                                                                  \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *x, double setting) {                               \
        return TENSOR_CALL(elementwise(op, TENSORS(x, ivyc_scalar(setting))), x);                  \
    }
#define FORM_ACTIVATION(operands) ACTIVATION_OF_##operands
#define FORM_ANY(operands) FUNCTION_OF_##operands
#define FORM_NUMERIC FORM_ANY
#define FORM_REAL FORM_ANY
#define FORM_LOGICAL FORM_ANY
#define FORM_TEST FORM_ANY
#define FORM_SELECT FORM_ANY
#define IVYC_OPERATION(code, NAME, name, operands, typing, ...)                                    \
    FORM_##typing(operands)(name, IVYC_OP_##NAME)
#include <ivyc/operations.h>

ivyc_tensor *ivyc_where(const ivyc_tensor *condition, const ivyc_tensor *a, const ivyc_tensor *b) {
    return bracketed(__func__, IVYC_OP_WHERE, TENSORS(condition, a, b));
}

/* A bound for clip that holds nothing back, and does not turn integers into floats. */
static const ivyc_tensor *open_bound(const ivyc_tensor *x, const ivyc_tensor *other,
                                     double infinity) {
    if (is_float(dtype_of(x)) || is_float(dtype_of(other))) return ivyc_scalar(infinity);
    return infinity < 0 ? ivyc_minimum(x, other) : ivyc_maximum(x, other);
}

static const ivyc_tensor *clip(const ivyc_tensor *x, const ivyc_tensor *low,
                               const ivyc_tensor *high) {
    if (!check_optional(low) || !check_optional(high)) return NULL;
    if (is_none(low) && is_none(high)) return x;
    if (is_none(low)) low = open_bound(x, high, -INFINITY);
    if (is_none(high)) high = open_bound(x, low, INFINITY);
    return elementwise(IVYC_OP_CLIP, TENSORS(x, low, high));
}

ivyc_tensor *ivyc_clip(const ivyc_tensor *x, const ivyc_tensor *low, const ivyc_tensor *high) {
    return TENSOR_CALL(clip(x, low, high), x);
}

/* |a - b| as a float. The difference is taken first, since large integers would round together. */
static const ivyc_tensor *integer_gap(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *gap =
        ivyc_sub(cast_to(ivyc_maximum(a, b), IVYC_INT64), cast_to(ivyc_minimum(a, b), IVYC_INT64));
    gap = cast_to(gap, widest_float(a->backend));
    return ivyc_where(ivyc_less(gap, ivyc_scalar(0)), ivyc_add(gap, ivyc_scalar(0x1p64)), gap);
}

static const ivyc_tensor *allclose(const ivyc_tensor *a, const ivyc_tensor *b, double rtol,
                                   double atol) {
    if (!(rtol >= 0 && atol >= 0))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "the tolerances are %g and %g; neither may be negative", rtol, atol);
    const ivyc_tensor *xs[] = {a, b};
    if (!promote(xs, 2, NEEDS_COMPUTING)) return NULL;
    const ivyc_tensor *equal = ivyc_equal(xs[0], xs[1]);
    bool whole = !is_float(dtype_of(xs[0]));
    b = whole ? cast_to(xs[1], widest_float(xs[1]->backend)) : xs[1];
    const ivyc_tensor *bound = ivyc_add(scaled(ivyc_abs(b), rtol), ivyc_scalar(atol));
    const ivyc_tensor *gap = whole ? integer_gap(xs[0], xs[1]) : ivyc_abs(ivyc_sub(xs[0], b));
    const ivyc_tensor *near = ivyc_less_equal(gap, bound);
    return ivyc_reduce_all(ivyc_logical_or(equal, ivyc_logical_and(near, ivyc_isfinite(gap))),
                           IVYC_ALL_AXES, false);
}

ivyc_tensor *ivyc_allclose(const ivyc_tensor *a, const ivyc_tensor *b, double rtol, double atol) {
    return TENSOR_CALL(allclose(a, b, rtol, atol), a, b);
}
