/* The bracket around every public call. It names errors, checks operands, gives the call a scope
 * for its temporaries, and tells the with-time variant. Brackets nest, so the library composes
 * functions from public ones; the outermost takes the blame and the time. */
#ifndef CORE_CALL_H
#define CORE_CALL_H

#include "core/runtime/tensor.h"

#include <float.h>

#define TENSORS(...) ((const ivyc_tensor *const[]){__VA_ARGS__})
#define COUNT_OF(...) ((int)(sizeof TENSORS(__VA_ARGS__) / sizeof(void *)))

/* The whole body of a public function that gives a status: `work`, evaluated only if the listed
 * operands are usable. */
#define STATUS_CALL(work, ...)                                                                     \
    call_end(call_begin(__func__) && check_operands(TENSORS(__VA_ARGS__), COUNT_OF(__VA_ARGS__))   \
                 ? (work)                                                                          \
                 : failure())

/* The same for a function that has no tensor operand, or checks them itself. */
#define STATUS_CALL0(work) (call_begin(__func__), call_end(work))

/* What a call does to its float32 results. One that has widened 16-bit operands rounds them. */
enum rounding { NO_ROUNDING, TO_FLOAT16, TO_BFLOAT16 };
enum { ROUNDING_BITS = 2 };

static inline enum rounding call_rounding(void) {
    return (enum rounding)(this_thread.roundings % (1U << ROUNDING_BITS));
}

static inline void round_results_to(ivyc_dtype half) {
    if (call_rounding() == NO_ROUNDING)
        this_thread.roundings |= half == IVYC_FLOAT16 ? TO_FLOAT16 : TO_BFLOAT16;
}

/* Always true. */
bool call_begin(const char *function);

/* The part of call_begin that follows telling the timer. */
static inline void call_enter(const char *function) {
    if (this_thread.call_depth++ == 0) {
        this_thread.function = function;
        if (UNLIKELY(switches.check_nan)) this_thread.nans = (struct nans){0};
    }
    this_thread.scope_depth++;
    this_thread.roundings <<= ROUNDING_BITS;
}

static inline ivyc_status call_end(ivyc_status status) {
    scope_close(this_thread.scope_depth);
    this_thread.call_depth--;
    this_thread.roundings >>= ROUNDING_BITS;
    if (is_timed()) timing_call_end(this_thread.timer);
    return status;
}

/* For a thread that has a timer. check_operands and the ends of a call do this for theirs. */
void note_tensor(const ivyc_tensor *x, bool is_result);

/* Refuses NULL, IVYC_NONE, freed handles and traced ones that have outlived their trace. */
bool check_operands(const ivyc_tensor *const *operands, int count);

/* The same for a caller's array, which must have at least `least` entries. */
bool check_operand_list(ivyc_tensor *const *operands, int count, int least);

static inline bool check_optional(const ivyc_tensor *x) {
    return is_none(x) || (check_operands(&x, 1) && x);
}

static inline const ivyc_tensor *const *as_operands(ivyc_tensor *const *list) {
    return (const ivyc_tensor *const *)list;
}

/* Overlays a caller's options, which may be NULL or from an older header, on the defaults. */
bool read_options(void *defaults, size_t size, const void *options);

/* Refuses a setting that is negative, infinite or NaN. */
static inline bool check_magnitude(double value, const char *what) {
    return (value >= 0 && value <= DBL_MAX) ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s is %g; it must be finite and not negative", what,
                      value);
}

/* Around a user's callback, which gets a scope that it cannot end and errors in its own name. The
 * scope stays open, so its handles last until the call ends. */
struct callback {
    const char *function;
    int call_depth, scope_floor, scope_around_call, scope_depth;
    unsigned failures;
    struct blame blame;
    struct nans nans;
};
struct callback callback_begin(void);

/* Gives the callback's status, making sure that a failure has a message. */
ivyc_status callback_end(const struct callback *callback, ivyc_status status);

/* Around work whose callback may start the same work again. nesting_enter gives false, with the
 * error recorded, where that would soon overflow the stack; nesting_leave must then not follow.
 * It goes on refusing until the outermost work ends, so that a callback which calls itself twice
 * and ignores the errors still ends quickly. */
bool nesting_enter(void);
void nesting_leave(void);

#endif
